import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import pytest
from ntu_sample import COLOUR, write_sample

from kinpose.app import display
from kinpose.app.errors import AppError
from kinpose.app.session.reader import Session
from kinpose.models.skeleton import JOINTS

COMMAND = [sys.executable, "-m", "kinpose"]


def files_here():
    return sorted(path.name for path in Path().iterdir())


@pytest.fixture(autouse=True)
def clip(tmp_path, monkeypatch, demo_frames, networks):
    """A folder named `clip` in the working directory: two frames of people, then a blank one."""
    monkeypatch.setattr(
        "kinpose.inference.model_bundle.ModelBundle", lambda _: networks
    )  # already compiled
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clip").mkdir()
    for number, image in enumerate(
        [demo_frames[0].colour, demo_frames[1].colour, 0 * demo_frames[0].colour]
    ):
        cv2.imwrite(f"clip/{number}.jpg", image)


def test_process_writes_a_line_for_every_frame(kinpose, tmp_path):
    status, _, messages = kinpose("process", "clip", "-o", "out/poses.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "out/poses.jsonl").read_text().splitlines()]
    assert status == 0
    assert "Running on" in messages
    assert [(line["frame"], line["name"], line["mode"], len(line["people"])) for line in lines] == [
        (0, "0.jpg", "rgb", 2), (1, "1.jpg", "rgb", 2), (2, "2.jpg", "rgb", 0),
    ]  # fmt: skip
    joints = lines[0]["people"][0]["joints"]
    assert set(joints) <= set(JOINTS)
    assert list(joints["left_knee"]) == ["pixel", "position", "score", "state"]


def test_process_counts_damaged_frames_up_to_the_last(kinpose):
    for name in ("0a.jpg", "3.jpg"):
        Path("clip", name).write_text("junk")
    assert "3 frames, and 2 missing or damaged" in kinpose("process", "clip", "-o", "p.jsonl")[2]


def test_the_left_wrist_is_the_same_wrist_in_every_source(kinpose, demo_frames, tmp_path):
    frame = demo_frames[0]
    write_sample(tmp_path, [frame])
    for folder, image in (("plain", frame.colour), ("mirrored", frame.colour[:, ::-1])):
        Path(folder).mkdir()
        cv2.imwrite(f"{folder}/0.png", image)
    lens = {"fx": 1060, "fy": 1060, "cx": 959.5, "cy": 539.5, "mirrored": True}
    Path("mirrored/camera.json").write_text(json.dumps(lens))
    assert kinpose("record", "demo", "-o", "take.mcap", "--seconds", 0.01)[0] == 0
    assert kinpose("process", "plain", "mirrored", "take.mcap", COLOUR, "-o", "out")[0] == 0

    wrists = []
    for path in sorted(Path("out").glob("*.jsonl")):
        people = [person["joints"] for person in json.loads(path.read_text())["people"]]
        facing_us = min(people, key=lambda joints: joints["pelvis"]["position"][2])
        wrists.append([facing_us[f"{side}_wrist"]["pixel"][0] for side in ("left", "right")])
    assert len(wrists) == 4
    assert all(each == pytest.approx(wrists[0], abs=25) for each in wrists)
    assert abs(wrists[0][0] - wrists[0][1]) > 2 * 25


def test_several_sources_go_to_a_folder(kinpose, tmp_path):
    assert kinpose("process", "clip", "clip/1.jpg", "-o", "out", "--format", "mp4")[0] == 0
    counts = [
        cv2.VideoCapture(f"out/{name}.mp4").get(cv2.CAP_PROP_FRAME_COUNT) for name in ("clip", "1")
    ]
    assert counts == [3, 1]


def test_nothing_is_replaced_unasked_or_by_a_failed_run(kinpose, tmp_path):
    (tmp_path / "poses.jsonl").write_text("precious")
    (tmp_path / "bad.png").write_text("junk")
    assert "--overwrite" in kinpose("process", "clip", "-o", "poses.jsonl")[2]
    assert kinpose("process", "bad.png", "-o", "poses.jsonl", "--overwrite")[0] == 1
    assert (tmp_path / "poses.jsonl").read_text() == "precious"
    assert files_here() == ["bad.png", "clip", "poses.jsonl"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("process [red]gone.mp4 -o x.jsonl", "[red]gone.mp4 does not exist"),
        ("process clip -o x.txt", "add --format"),
        ("process clip demo -o x.jsonl", "must name a folder"),
        ("process clip clip -o out", "one at a time"),
        ("process clip -o x.jsonl --mode rgbd", "needs depth"),
        ("process clip -o x.jsonl --model best", "not live, paper or a file"),
        ("process clip/0.jpg -o clip/0.jpg --format mp4 --overwrite", "the source itself"),
        ("process kinect -o x.jsonl", "Record it first"),
        ("record demo -o x.mp4", "x.mcap"),
        ("record kinect:none -o x.mcap", "Kinect"),
        ("info gone.mcap", "No such file"),
        ("train lifter clip -o run", "is none of"),
    ],
)
def test_mistakes_get_a_remedy_and_leave_no_file(kinpose, arguments, message):
    status, _, messages = kinpose(*arguments.split())
    assert (status, files_here()) == (1, ["clip"])
    assert message in messages


def test_record_then_info(kinpose):
    assert kinpose("record", "demo", "-o", "take.mcap", "--seconds", 1)[0] == 0
    facts = json.loads(kinpose("info", "take.mcap", "--json")[1])
    assert (facts["frames"], facts["dropped"], facts["simulated"]) == (30, 0, True)
    assert facts["seconds"] == pytest.approx(1, abs=0.05)


def test_a_killed_recording_opens(tmp_path):
    path = tmp_path / "take.mcap"
    with subprocess.Popen([*COMMAND, "record", "demo", "-o", path, "--seconds", "100"]) as process:
        while process.poll() is None and not (path.exists() and path.stat().st_size > 3e6):
            time.sleep(0.1)
        process.send_signal(signal.SIGKILL)
    session = Session(path)
    assert not session.totals().complete
    assert len(list(session.frames())) == session.totals().frames > 5


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_it_says_so_and_writes_a_video(kinpose, monkeypatch, tmp_path):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "clip-poses.mp4").write_text("precious")
    assert "no display" in kinpose("clip")[2]
    assert cv2.VideoCapture("clip-poses-2.mp4").read()[1].shape == (1080, 1920, 3)


def test_missing_libraries_come_with_the_line_that_installs_them():
    with pytest.raises(AppError, match=r"sudo apt-get install libabsent1$"):
        display.require_libraries({"libabsent.so.1": "libabsent1"})


def test_the_window_and_process_run_offline_without_mediapipe_and_say_so(tmp_path):
    offline = {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": "",
        "KINPOSE_MODELS": str(tmp_path / "models"),
    }
    arguments = ["clip", "--screenshot", "window.png", "--after-frames", "2"]
    subprocess.run([*COMMAND, *arguments], env=os.environ | offline, check=True)
    banner = (cv2.imread("window.png") == (0xCD, 0xF3, 0xFF)).all(axis=2)
    assert banner.sum() > 5000
    arguments = ["process", "clip", "-o", "x.jsonl"]
    result = subprocess.run(
        [*COMMAND, *arguments], env=os.environ | offline, capture_output=True, text=True
    )
    assert result.returncode == 0
    assert "with the small refiner alone" in result.stderr


def test_bench_times_each_stage_in_each_mode(kinpose, loaded):
    status, output, _ = kinpose("bench", "--frames", 3, "--json")
    modes = json.loads(output)["modes"]
    assert (status, list(modes)) == (0, ["rgbd", "rgb", "depth"])
    for timing in modes.values():
        whole, stages = timing["pipeline"], timing["stages"]
        assert (timing["people"], whole["runs"]) == (2, 3)
        assert {"fusion", "lifting", "smoothing"} <= set(stages)
        assert sum(each["mean_ms"] for each in stages.values()) == pytest.approx(
            whole["mean_ms"], rel=0.02
        )
    assert "99th percentile" in kinpose("bench", "--frames", 1, "--mode", "rgb")[1]
