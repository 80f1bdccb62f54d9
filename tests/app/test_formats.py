"""Each format, read by a reader that is not ours, and compared with a known motion."""

import csv
import json
import pickle
import pickletools
from dataclasses import replace
from pathlib import Path

import c3d
import cv2
import numpy as np
import pybvh
import pytest
from known_take import FRAMES, both, in_camera, seen, upright, write_take
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.spatial.transform import Rotation
from synthetic_poses import CAMERA

from kinpose.app.session.format import Description
from kinpose.device.files.skeleton_file import read_skeletons
from kinpose.models.skeleton import JOINTS, indices
from kinpose.models.wholebody.points import ROW_NAMES

WRIST, KNEE, ANKLE = indices("left_wrist", "right_knee", "right_ankle")
WALK = np.array([upright(1, frame / 30) for frame in range(FRAMES)])
COCO_17 = ["nose"] + [
    f"{side}_{part}"
    for part in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
    for side in ("left", "right")
]


@pytest.fixture
def export(kinpose, take):
    def export(output, *options):
        status, _, messages = kinpose("export", take, "-o", output, *options)
        assert status == 0, messages
        return Path(output)

    return export


def without_a_wrist_at_one_second(time):
    walker, other = both(time)
    if time == 1:
        walker.pixels[WRIST] = walker.positions[WRIST] = np.nan
    return walker, other


def test_jsonl_holds_the_stored_poses_with_names_and_markers(export, kinpose, take):
    kinpose("edit", take, "--name", "1=Zoë")
    lines = list(map(json.loads, export("x.jsonl").read_bytes().splitlines()))
    wrists = [line["people"][0]["joints"]["left_wrist"]["position"] for line in lines]
    assert wrists == pytest.approx(in_camera(WALK[:, WRIST]), abs=1e-4)
    assert [person.get("name") for person in lines[0]["people"]] == ["Zoë", None]
    assert [(line["frame"], line["markers"]) for line in lines if "markers" in line] == [
        (30, ["heel strike"])
    ]


def test_csv_has_a_row_for_everyone_and_keeps_formulas_as_text(export, kinpose, take):
    write_take(take, lambda time: both(time) if time else ())
    kinpose("edit", take, "--name", "1==1+1", "--name", '2=Zoë, "Z"', "--action", "@sum")
    with export("x.csv", "--axes", "floor").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, strict=True))
    assert len(rows) == 2 * FRAMES - 1
    assert all(None not in row and None not in row.values() for row in rows)
    assert [(row["id"], row["name"]) for row in rows[:3]] == [
        ("", ""),
        ("1", "'=1+1"),
        ("2", 'Zoë, "Z"'),
    ]
    assert (rows[0]["action"], rows[59]["marker"]) == ("'@sum", "heel strike")
    wrists = [[float(row[f"left_wrist_{axis}"]) for axis in "xyz"] for row in rows[1::2]]
    assert wrists == pytest.approx(WALK[1:, WRIST], abs=3e-4)
    assert max(float(row["right_knee_flexion"]) for row in rows[1::2]) == pytest.approx(57.3, abs=1)


def test_npz_loads_without_pickle_and_says_how_it_was_made(export):
    arrays = np.load(export("x.npz", "--axes", "floor", "--low-pass", 6), allow_pickle=False)
    assert arrays["positions"].shape == (FRAMES, 2, len(JOINTS), 3)
    assert arrays["positions"][:, 0] == pytest.approx(WALK, abs=0.003)
    about = json.loads(arrays["about"].item())
    assert (about["participant"], about["choices"]["low_pass"]) == ("P01", 6)


def test_trc_is_in_opensims_axes_with_empty_cells_for_the_unknown(export, take):
    write_take(take, without_a_wrist_at_one_second)
    lines = [line.split("\t") for line in export("x.trc", "--people", 1).read_text().splitlines()]
    facts, names = dict(zip(*lines[1:3], strict=True)), lines[3][2::3]
    assert (facts["DataRate"], facts["NumFrames"], facts["Units"]) == ("30", "60", "m")
    assert {len(line) for line in lines[3:]} == {2 + 3 * int(facts["NumMarkers"])}
    table = np.array([[float(cell or "nan") for cell in line] for line in lines[5:]])
    wrist = table[:, 2:].reshape(FRAMES, -1, 3)[:, names.index("LWrist")]
    forward, left, up = np.where(np.arange(FRAMES) == 30, np.nan, WALK[:, WRIST].T)
    assert wrist == pytest.approx(np.column_stack([forward, up, -left]), abs=3e-4, nan_ok=True)


def test_opensim_reads_the_trc(export, take):
    opensim = pytest.importorskip("opensim")
    write_take(take, without_a_wrist_at_one_second)
    table = opensim.TimeSeriesTableVec3(str(export("a walk.trc", "--people", 1)))
    ankles = [table.getDependentColumn("RAnkle")[row].to_numpy() for row in range(FRAMES)]
    assert ankles == pytest.approx(WALK[:, ANKLE, [0, 2, 1]] * (1, 1, -1), abs=3e-4)
    assert np.isnan(table.getDependentColumn("LWrist")[30][0])
    assert table.getIndependentColumn() == pytest.approx(np.arange(FRAMES) / 30, abs=1e-5)


@pytest.mark.filterwarnings("ignore:.*(analog|ANALOG)")
def test_a_second_library_reads_the_c3d(export, take):
    write_take(take, without_a_wrist_at_one_second)
    export("x.c3d", "--start", 0.5)
    with Path("x_1.c3d").open("rb") as file:
        reader = c3d.Reader(file)
        wrist = [label.strip() for label in reader.point_labels].index("LWrist")
        points = np.array([points[wrist] for _, points, _ in reader.read_frames()])
    assert (reader.point_rate, reader.get("POINT:UNITS").string_value.strip()) == (30, "mm")
    assert np.flatnonzero(points[:, 3] < 0).tolist() == [15]
    assert np.delete(points[:, :3] - 1000 * WALK[15:, WRIST], 15, 0) == pytest.approx(0, abs=0.3)
    assert reader.get("EVENT:TIMES").float_array.ravel() == pytest.approx([0, 0.5])
    assert Path("x_2.c3d").exists()


@pytest.mark.parametrize("person", [1, 2])
def test_the_bvhs_forward_kinematics_give_the_motion_back(export, person):
    motion = pybvh.read_bvh_file(export("x.bvh", "--people", person))
    found = dict(zip(motion.joint_names, motion.joint_positions().swapaxes(0, 1), strict=True))
    truth = np.array([upright(person, frame / 30) for frame in range(FRAMES)])[..., [1, 2, 0]]
    assert motion.frame_time == pytest.approx(1 / 30)
    for bone, joint in {
        "Hips": "pelvis", "Head": "head", "LeftHand": "left_wrist", "RightForeArm": "right_elbow",
        "LeftLeg": "left_knee", "RightFoot": "right_ankle", "RightToeBase": "right_big_toe",
    }.items():  # fmt: skip
        assert found[bone] == pytest.approx(100 * truth[:, JOINTS.index(joint)], abs=0.5), bone


def test_openpose_json_is_in_body_25s_order(export, take):
    write_take(take, without_a_wrist_at_one_second)
    files = sorted(export("poses", "--format", "openpose").iterdir())
    assert (len(files), files[30].name) == (FRAMES, "take_000000000030_keypoints.json")
    person = json.loads(files[30].read_text())["people"][0]
    points, truth = np.reshape(person["pose_keypoints_2d"], (25, 3)), seen(1, 1).pixels
    published = {
        1: "neck", 4: "right_wrist", 8: "pelvis", 13: "left_knee", 15: "right_eye",
        18: "left_ear", 19: "left_big_toe", 21: "left_heel", 23: "right_small_toe",
    }  # fmt: skip
    assert points[[*published], :2] == pytest.approx(truth[indices(*published.values())], abs=0.1)
    assert (points[7].tolist(), person["person_id"]) == ([0, 0, 0], [1])
    assert len(person["pose_keypoints_3d"]) == 100


def test_the_whole_body_reaches_the_formats_that_have_it(export, take):
    def whole(time):
        person, rows = seen(1, time), [*range(len(JOINTS)), *[WRIST] * 110]
        arrays = "pixels", "positions", "scores", "measured", "raw_pixels", "raw_positions"
        wide = replace(person, **{name: getattr(person, name)[rows] for name in arrays})
        return (wide if time >= 1 else person,)

    write_take(take, whole)
    positions = np.load(export("x.npz"))["positions"]
    assert (
        np.isfinite(positions[:, 0, ROW_NAMES.index("face_3"), 0]).tolist() == [0] * 30 + [1] * 30
    )
    (last,) = json.loads(max(export("poses", "--format", "openpose").iterdir()).read_text())[
        "people"
    ]
    assert (len(last["face_keypoints_2d"]), len(last["hand_left_keypoints_3d"])) == (210, 84)
    assert len(json.loads(export("x.json").read_text())[-1]["righthand_kpts"]) == 63
    assert len(read_skeletons(export("x.skeleton"))) == FRAMES


def test_pycocotools_gives_the_known_motion_full_marks(export):
    annotations = [
        {
            "id": 2 * frame + person.id, "image_id": frame, "category_id": 1, "iscrowd": 0,
            "keypoints": np.c_[person.pixels[indices(*COCO_17)], [2] * 17].ravel().tolist(),
            "num_keypoints": 17, "area": 4000, "bbox": [0, 0, 40, 100],
        }
        for frame in range(FRAMES)
        for person in both(frame / 30)
    ]  # fmt: skip
    truth = COCO()
    images = [{"id": frame} for frame in range(FRAMES)]
    truth.dataset = {
        "info": {},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": 1}],
    }
    truth.createIndex()
    scoring = COCOeval(truth, truth.loadRes(str(export("x.json"))), "keypoints")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def test_coco_image_ids_come_from_the_files_names(kinpose, loaded, demo_frames, tmp_path):
    for name in ("000000000139.jpg", "COCO_val2014_000000000785.jpg"):
        cv2.imwrite(str(tmp_path / name), demo_frames[0].colour)
    kinpose("process", tmp_path, "--stills", "-o", results := tmp_path / "x.json")
    assert [each["image_id"] for each in json.loads(results.read_text())] == [139, 139, 785, 785]


def test_a_skeleton_file_agrees_with_ntus_own_of_the_same_clip(kinpose, loaded, data, tmp_path):
    (real,) = (data / "eval/labels").glob("*A058.skeleton")
    (clip,) = (path for path in (data / "eval/ntu").glob("*A058") if path.is_dir())
    assert kinpose("process", clip, "-o", tmp_path / "x.skeleton")[0] == 0
    gaps, pixel_gaps = [], []
    for ours, theirs in zip(
        read_skeletons(tmp_path / "x.skeleton"), read_skeletons(real), strict=True
    ):
        for body in theirs:
            twin = min(ours, key=lambda each: np.linalg.norm(each.points[0] - body.points[0]))
            gaps.append(np.linalg.norm(twin.points - body.points, axis=1))
            pixel_gaps.append(np.linalg.norm(twin.depth_pixels - body.depth_pixels, axis=1))
    assert np.median(gaps, axis=0).max() < 0.16  # of every joint; left and right are 0.2 m apart
    assert np.median(gaps) < 0.07
    assert np.median(pixel_gaps) < 6


@pytest.mark.parametrize(("kind", "shape"), [("pyskl", (17, 2)), ("pyskl3d", (25, 3))])
def test_pyskl_splits_by_participant(kinpose, take, kind, shape):
    for person in ("P1", "P2", "P10"):
        for action in ("wave", "sit"):
            write_take(Path(f"{person}_{action}.mcap"), take=Description(person, action))
    write_take(take, take=Description())
    Path("actions.txt").write_text("jump\nwave\nsit\n")
    options = "--format", kind, "--actions", "actions.txt", "--validation", "P2"
    status, _, messages = kinpose("export", "*.mcap", "-o", "set.pkl", *options)
    assert (status, "take lacks a participant" in messages) == (0, True)
    assert not list(Path().glob(".*"))
    stored = Path("set.pkl").read_bytes()
    assert not any("_core" in str(argument) for _, argument, _ in pickletools.genops(stored))
    split, takes = (pickle.loads(stored)[key] for key in ("split", "annotations"))
    assert split == {
        "xsub_train": ["P1_sit", "P1_wave", "P10_sit", "P10_wave"],
        "xsub_val": ["P2_sit", "P2_wave"],
    }
    assert [each["label"] for each in takes] == [2, 1, 2, 1, 2, 1, -1]
    keypoints = takes[0]["keypoint"]
    assert (takes[0]["total_frames"], keypoints.shape) == (FRAMES, (2, FRAMES, *shape))
    if kind == "pyskl":
        assert keypoints[0, 0, 9] == pytest.approx(seen(1, 0).pixels[WRIST], abs=0.1)
        assert (takes[0]["img_shape"], takes[0]["keypoint_score"].shape) == (
            (256, 448),
            (2, 60, 17),
        )
    else:
        assert keypoints[0, :, 6] == pytest.approx(
            in_camera(WALK[:, WRIST]) * (-1, -1, 1), abs=1e-3
        )


def test_a_video_blurs_the_faces_even_of_those_left_out_or_briefly_lost(export, take):
    write_take(take, lambda time: both(time) if 0.3 < time < 1.5 else (seen(1, time),))
    x, y = seen(2, 0).pixels[JOINTS.index("nose")].astype(int)
    for options, is_sharp in (([], True), (["--blur-faces"], False)):
        video = cv2.VideoCapture(str(export("x.mp4", "--people", 1, "--overwrite", *options)))
        images = [video.read()[1] for _ in range(FRAMES)]
        assert {image[y - 4 : y + 4, x - 4 : x + 4, 1].std() > 20 for image in images} == {is_sharp}
        assert images[0][-20:, -20:].std() > 20


def test_mcaps_reader_finds_what_foxglove_draws(take):
    with take.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        topics = [f"/foxglove/{name}" for name in ("camera", "floor", "scene", "skeletons")]
        last = {
            each.channel.topic: each.decoded_message
            for each in reader.iter_decoded_messages(topics)
        }
    camera, floor, scene, skeletons = map(last.get, topics)
    assert np.reshape(camera.K, (3, 3)) == pytest.approx(CAMERA.matrix)
    points = np.array([(each.x, each.y, each.z) for each in scene.entities[0].lines[0].points])
    turn = Rotation.from_quat([getattr(floor.rotation, name) for name in "xyzw"])
    on_floor = turn.apply(points) + np.array([0, 0, floor.translation.z])
    assert np.linalg.norm(on_floor - WALK[-1, WRIST], axis=1).min() < 1e-6
    pixels = [(each.x - 0.5, each.y - 0.5) for each in skeletons.points[0].points]
    assert pixels == pytest.approx(CAMERA.project(points))
