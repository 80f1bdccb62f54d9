"""Names and values that users' files and scripts depend on. They may gain keys, but not change.

Commit 65649e2 wrote the files in data/released. Never regenerate them: add files beside them.
Its take.mcap holds a synthetic motion with every record, event kind and edit step of format 1.
"""

import csv
import gzip
import hashlib
import inspect
import json
import pickle
import pkgutil
import re
import shutil
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import c3d
import numpy as np
import pytest
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from mcap.reader import make_reader
from safetensors.numpy import save_file

import kinpose as api
from kinpose.app.gui.preferences import Preferences
from kinpose.models.store import load_weights

DATA = Path(__file__).parent / "data"
RELEASED = DATA / "released"
COMMANDS = json.loads((RELEASED / "commands.json").read_text())
NETWORK_CLASSES = {
    "fusion-mobilenet": "fusion.network:FusionNetwork",
    "fusion-vgg": "fusion.network:FusionNetwork",
    "lifter": "lifter.network:Lifter",
    "fitter": "fitter.network:Fitter",
    "joiner": "wholebody.joiner:Joiner",
    "ssgcn": "wholebody.ssgcn:Ssgcn",
}
LIMB_MARKERS = ["Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle", "BigToe", "SmallToe", "Heel"]
MARKERS = ["Hip", "Neck", "Head", "Nose", *(side + name for side in "LR" for name in LIMB_MARKERS)]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    for name in ("take.mcap", "take.edits.json"):
        shutil.copy(RELEASED / name, tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_command(kinpose):
    def run_command(*arguments):
        status, output, messages = kinpose(*arguments)
        assert status == 0, messages
        return output

    return run_command


def assert_includes(actual, expected, location=""):
    """Like ==, except that the dictionaries in `actual` may have more keys."""
    if isinstance(expected, dict):
        assert actual.keys() >= expected.keys(), location
        for key, value in expected.items():
            assert_includes(actual[key], value, f"{location}/{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), location
        for index, value in enumerate(expected):
            assert_includes(actual[index], value, f"{location}/{index}")
    else:
        assert actual == expected, location


def read_json(path):
    return json.loads(Path(path).read_bytes())


def read_jsonl(path):
    return list(map(json.loads, Path(path).read_bytes().splitlines()))


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def read_npz(path):
    with np.load(path) as arrays:
        return dict(arrays)


def read_mcap(path):
    """Return the metadata records by name and the messages by topic, using no kinpose code."""
    messages = defaultdict(list)
    with Path(path).open("rb") as file:
        reader = make_reader(file)
        metadata = {record.name: record.metadata for record in reader.iter_metadata()}
        for _, channel, message in reader.iter_messages():
            content = message.data
            if channel.message_encoding == "json":
                content = json.loads(content)
            elif channel.topic in ("/colour", "/depth"):
                image = CompressedImage.FromString(content)
                content = {"format": image.format, "data": image.data}
            messages[channel.topic].append(content)
    return metadata, dict(messages)


@pytest.mark.parametrize(("suffix", "read_file"), [("csv", read_csv), ("jsonl", read_jsonl)])
def test_a_released_recording_exports_the_same_text(run_command, suffix, read_file):
    run_command("export", "take.mcap", "--stored-only", "-o", f"take.{suffix}")
    assert_includes(read_file(f"take.{suffix}"), read_file(RELEASED / f"take.{suffix}"))


def test_a_released_recording_gives_the_same_arrays(run_command):
    run_command("export", "take.mcap", "--stored-only", "-o", "take.npz")
    exported, expected = read_npz("take.npz"), read_npz(RELEASED / "take.npz")
    arrays = api.read("take.mcap", stored_only=True)
    expected_about = json.loads(expected.pop("about").item())
    assert_includes(json.loads(exported["about"].item()), expected_about)
    assert arrays.about.keys() >= expected_about.keys()
    for name, values in expected.items():
        np.testing.assert_array_equal(exported[name], values, err_msg=name)
        np.testing.assert_array_equal(getattr(arrays, name), values, err_msg=name)
    assert list(api.JOINTS) == expected["joints"].tolist()
    ankle = expected["positions"][:, 0, api.JOINTS.index("left_ankle")]
    np.testing.assert_array_equal(arrays.joint(name="left_ankle", person=1), ankle)


def test_info_describes_a_released_recording_as_before(run_command):
    actual = json.loads(run_command("info", "take.mcap", "--json"))
    expected = read_json(RELEASED / "info.json")
    assert datetime.fromisoformat(actual["started"]) == datetime.fromisoformat(
        expected.pop("started")
    )
    assert_includes(actual, expected)


@pytest.mark.parametrize("source", [RELEASED / "take.mcap", DATA / "format-1.mcap"])
def test_a_rewritten_recording_has_the_released_records(run_command, source):
    shutil.copy(source, "unedited.mcap")
    run_command("export", "unedited.mcap", "--stored-only", "-o", "copy.mcap")
    metadata, messages = read_mcap("copy.mcap")
    expected_metadata, expected_messages = read_mcap(source)
    assert metadata["kinpose"].keys() >= expected_metadata["kinpose"].keys()
    for record, fields in expected_metadata.items():
        for key in fields.keys() - {"program"}:
            assert_includes(json.loads(metadata[record][key]), json.loads(fields[key]), key)
    assert messages.keys() >= expected_messages.keys() - {"/truth"}
    for topic in ("/calibration", "/colour", "/depth", "/frame"):
        assert_includes(messages[topic], expected_messages[topic], topic)
    for actual, expected in zip(messages["/poses"], expected_messages["/poses"], strict=True):
        for person, expected_person in zip(actual["people"], expected.pop("people"), strict=True):
            # Angles are recomputed from the rounded positions. The earliest recordings have none.
            for name, degrees in expected_person.pop("angles", {}).items():
                assert person["angles"][name] == pytest.approx(degrees, abs=0.5)
            assert_includes(person, expected_person)
        assert_includes(actual, expected)
    events = {event["kind"]: event for event in messages["/events"]}
    assert_includes(events, {event["kind"]: event for event in expected_messages["/events"]})


def test_edit_writes_the_released_steps(run_command):
    Path("take.edits.json").unlink()
    run_command("edit", "take.mcap", "--name", "1=Zoë")
    run_command("edit", "take.mcap", "--swap", "1,2", "--from", 0.03)
    run_command("edit", "take.mcap", "--merge", "3=1")
    description = "--participant", "P02", "--action", "run", "--take", 2, "--notes", "second"
    run_command("edit", "take.mcap", *description)
    assert_includes(read_json("take.edits.json"), read_json(RELEASED / "take.edits.json"))


@pytest.mark.filterwarnings("ignore:.*(analog|ANALOG)")
def test_mocap_marker_names(run_command):
    for name in ("take.trc", "take.c3d"):
        run_command("export", "take.mcap", "--stored-only", "--people", 1, "-o", name)
    assert Path("take.trc").read_text().splitlines()[3].split() == ["Frame#", "Time", *MARKERS]
    with Path("take.c3d").open("rb") as file:
        assert [label.strip() for label in c3d.Reader(file).point_labels] == MARKERS


def test_pyskl_keys(run_command):
    run_command("export", "take.mcap", "--stored-only", "-o", "take.pkl")
    data_set = pickle.loads(Path("take.pkl").read_bytes())
    annotation = {
        "frame_dir": "take", "total_frames": 4, "participant": "P02", "action": "run", "label": 0,
        "img_shape": (1080, 1920), "original_shape": (1080, 1920),
    }  # fmt: skip
    split = {"xsub_train": ["take"], "xsub_val": []}
    assert_includes(data_set, {"split": split, "actions": ["run"], "annotations": [annotation]})
    assert data_set["annotations"][0]["keypoint"].shape == (2, 4, 17, 2)
    assert data_set["annotations"][0]["keypoint_score"].shape == (2, 4, 17)


def test_the_events_of_a_released_recording_configure_inference(run_command):
    """Frame 2 has no poses. Computing them reads the settings, setup and Kinect calibration."""
    run_command("export", "take.mcap", "-o", "take.jsonl")
    lines = read_jsonl("take.jsonl")
    assert [line["frame"] for line in lines if not line.get("skipped")] == [0, 1, 2, 3]


def test_a_new_recording_has_the_released_event_fields(run_command):
    options = "--refiner", "none", "--device", "cpu", "--height", 1.82, "--forward", 30
    run_command("process", "take.mcap", "-o", "new.mcap", "--end", 0, *options)
    events = {event["kind"]: event for event in read_mcap("new.mcap")[1]["/events"]}
    expected = {
        "settings": {"model": "live", "refiner": "none", "device": "cpu", "stills": False},
        "setup": {"height": 1.82, "forward": 30, "whole_body": False},
        "mode": {"mode": "rgbd"},
    }
    assert_includes(events, expected)
    assert events["networks"]["runtime"]
    assert events["networks"]["sha256"].keys() >= {"fusion", "refiner", "lifter", "fitter"}


@pytest.mark.network
def test_bench_keys(run_command):
    report = json.loads(run_command("bench", "--json", "--frames", 1, "--mode", "rgbd"))
    timing = report["modes"]["rgbd"]
    assert report.keys() >= {"source", "runtime", "cores"}
    assert timing.keys() >= {"people", "stages", "pipeline", "memory_mb"}
    assert timing["stages"].keys() >= {
        "registration", "fusion", "refinement", "tracking", "lifting", "depth fit", "smoothing",
        "floor",
    }  # fmt: skip
    for times in (timing["pipeline"], *timing["stages"].values()):
        assert times.keys() >= {"runs", "median_ms", "p99_ms", "mean_ms"}


def test_eval_reads_released_ground_truth_and_keeps_its_keys(run_command):
    options = "--json", "--mode", "rgbd", "--refiner", "none"
    report = json.loads(run_command("eval", "take.mcap", *options))
    expected = {"all": {"frames": 1}, "occluded": {"frames": 0}, "empty": {"with_nobody": 0}}
    assert_includes(report["modes"]["rgbd"], expected)
    assert report["data"].startswith("simulated")
    assert report["modes"]["rgbd"]["all"].keys() >= {
        "ap", "ap50", "ap75", "ap_medium", "ap_large", "ar", "joint_ap",
    }  # fmt: skip


@pytest.mark.parametrize("name", NETWORK_CLASSES)
def test_weights_with_the_released_settings_and_tensor_names_load(name):
    stored = json.loads(gzip.decompress((RELEASED / "weights.json.gz").read_bytes()))[name]
    tensors = {key: np.ones(shape, np.float16) for key, shape in stored["shapes"].items()}
    save_file(tensors, "weights.safetensors", {"settings": json.dumps(stored["settings"])})
    network_class = pkgutil.resolve_name(f"kinpose.models.{NETWORK_CLASSES[name]}")
    network = load_weights(network_class, Path("weights.safetensors"))
    assert all((parameter == 1).all() for parameter in network.parameters())
    assert_includes(network.settings, stored["settings"])


def test_released_window_preferences_survive_loading_and_saving(tmp_path, monkeypatch):
    monkeypatch.setattr("kinpose.app.gui.preferences.user_config_path", lambda _: tmp_path)
    shutil.copy(RELEASED / "window.json", tmp_path)
    preferences = Preferences.load()
    Path("window.json").unlink()
    preferences.save()
    assert_includes(read_json("window.json"), read_json(RELEASED / "window.json"))


@pytest.mark.parametrize(
    ("arguments", "recipe"),
    [
        (
            "export --stored-only --model live --refiner none --device cpu --forward left",
            {"command": "export", "stored_only": True, "model": "live", "refiner": "none",
             "device": "cpu", "forward": "left"},
        ),
        (
            "process --mode rgbd --refiner none --device cpu --height 1.82 --forward left",
            {"command": "process", "mode": "rgbd", "camera": None,
             "settings": {"model": "live", "refiner": "none", "device": "cpu", "stills": False},
             "setup": {"height": 1.82, "forward": 90.0, "walk": 0, "whole_body": False}},
        ),
    ],
    ids=["export", "process"],
)  # fmt: skip
def test_a_journal_entry_is_recognised_by_its_json_fingerprint(kinpose, arguments, recipe):
    inputs = {name: Path(name).resolve() for name in ("take.mcap", "take.edits.json")}
    document = {
        "source": str(inputs["take.mcap"]),
        "inputs": {
            str(path): [path.stat().st_size, path.stat().st_mtime_ns] for path in inputs.values()
        },
        "output": "take.csv",
        "format": "csv",
        "recipe": recipe,
        "export": {
            "start": 0.0, "end": 2.0, "people": ["1"], "axes": "floor", "rate": 60.0, "fill": 0.2,
            "low_pass": 6.0, "blur_faces": False, "poses_only": False,
        },
    }  # fmt: skip
    fingerprint = hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:32]
    Path("out").mkdir()
    Path("out/take.csv").touch()
    Path("out/.kinpose-journal").write_text(json.dumps({"job": fingerprint, "files": ["take.csv"]}))
    options = "--format csv --end 2 --people 1 --axes floor --rate 60 --fill 0.2 --low-pass 6"
    status, _, messages = kinpose(*arguments.split(), "*.mcap", "-o", "out", *options.split())
    assert "1 of 1 sources are done already" in messages
    assert status == 0


@pytest.mark.parametrize("command", COMMANDS)
def test_released_options_and_their_choices_are_listed(run_command, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "300")
    text = run_command(*command.split()[1:], "--help")
    options = re.findall(r"^[│| *]+((?:--?[\w-]+[ ,]+)+)", text, re.MULTILINE)
    choices = re.findall(r"[\w-]+(?:\|[\w-]+)+", text)
    assert set(re.findall(r"[\w-]+", " ".join(options + choices))) >= set(COMMANDS[command])


@pytest.mark.parametrize(
    "option",
    [
        *(f"--model={name}" for name in ("live", "paper")),
        *(f"--refiner={name}" for name in ("mediapipe", "rtmpose-m", "rtmw-l", "none")),
        *(f"--forward={name}" for name in ("away", "towards", "left", "right", "walk")),
        *(f"--format={name}" for name in ("jsonl", "csv", "npz", "trc", "c3d", "bvh", "openpose")),
        *(f"--format={name}" for name in ("coco", "ntu", "pyskl", "pyskl3d", "mp4", "mcap")),
    ],
)
def test_released_option_values_are_accepted(kinpose, option):
    """Options are validated before the source is opened."""
    _, _, messages = kinpose("export", "absent.mcap", "-o", "out.jsonl", option)
    assert "No such file or directory: absent.mcap" in messages


@pytest.mark.parametrize(
    ("name", "positional", "keywords"),
    [
        ("read", "recording", "start end people axes rate fill low_pass stored_only"),
        ("Estimator", "camera", "model refiner device whole_body height stills"),
        ("Estimator.__call__", "self colour depth", "time"),
        ("Camera", "width height fx fy cx cy", ""),
        ("joint_angles", "positions up", ""),
    ],
)
def test_documented_python_parameters(name, positional, keywords):
    parameters = list(inspect.signature(pkgutil.resolve_name(f"kinpose:{name}")).parameters)
    assert parameters[: len(positional.split())] == positional.split()
    assert set(parameters) >= set(keywords.split())


def test_documented_python_results(demo_frames):
    frame = demo_frames[0]
    camera = frame.calibration.camera
    metres = frame.calibration.align(frame.depth, (camera.width, camera.height))
    estimator = api.Estimator(camera, refiner="none")
    for _ in range(10):
        poses = estimator(frame.colour, metres)
    assert sorted(person.id for person in poses.people) == [1, 2]
    positions = poses.people[0].positions
    assert positions[api.JOINTS.index("head")][2] > 1
    assert "trunk_flexion" in api.joint_angles(positions, poses.floor.up)
