"""The shipped weights on real recordings, scored by the script that comes with their labels."""

import json
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

from kinpose.app.batch.estimating import estimate_all
from kinpose.app.sources import open_source
from kinpose.device.files.camera_file import CameraFile
from kinpose.device.files.images import read_colour, read_depth
from kinpose.device.kinect.specs import BODY_JOINTS
from kinpose.inference.config import Mode
from kinpose.inference.pipeline import Pipeline
from kinpose.models.skeleton import JOINTS
from kinpose.training.data.corpus import Corpus


@pytest.fixture
def score(data, kinpose, tmp_path, networks, monkeypatch):
    def with_settings(settings):
        monkeypatch.setattr(networks, "config", settings)
        return networks  # already compiled

    monkeypatch.setattr("kinpose.inference.model_bundle.ModelBundle", with_settings)

    def run(source, scorer, labels, *options):
        poses = tmp_path / "poses.jsonl"
        assert (
            kinpose("process", data / "eval" / source, "-o", poses, "--overwrite", *options)[0] == 0
        )
        script, labels = data.parent / "tools" / "score.py", data / "eval" / "labels" / labels
        return json.loads(subprocess.check_output([sys.executable, script, scorer, poses, labels]))

    return run


def test_people_crossing(score):
    both, colour, depth = (score("crowd", "people", "crowd-people.json", "--mode", m) for m in Mode)
    assert both["recall"] >= 0.95
    assert both["joints"] >= 0.9
    assert both["ghosts"] <= 1
    assert both["id_switches"] == 0
    assert min(colour["recall"], depth["recall"]) >= 0.85


def test_photographs(score):
    assert score("coco/images", "coco", "../coco/keypoints.json", "--stills")["ap_large"] >= 0.35


def test_two_people_stay_two(data, networks):
    source = open_source(str(data / "eval" / "ntu" / "two-people.avi"))
    counts = [len(poses.people) for _, poses in estimate_all(source, networks, Mode.RGB)]
    assert counts.count(2) >= 0.95 * len(counts)


def test_strangers_who_come_in_turn_get_ids_of_their_own(data, networks):
    """Three of these wear grey tops, and two black."""
    pipeline, frames = (
        Pipeline(networks),
        open_source(str(data / "eval/video/enter-and-leave.mp4")).frames(),
    )
    visits = {140: set(), 350: set(), 665: set(), 1050: set(), 1330: set()}
    for frame in frames:
        for end, ids in visits.items():
            if end - 40 <= frame.index < end and frame.index % 2:
                ids.update(person.id for person in pipeline.process_frame(frame).people)
    assert list(visits.values()) == [{1}, {2}, {3}, {4}, {5}]


def test_empty_rooms_hold_nobody(data, networks):
    folder, kinect = data / "train" / "rooms-depth", CameraFile(depth_units_per_metre=1000)
    desk, lounge = (read_depth(folder / f"{name}_depth.png") for name in ("desk", "livingroom"))
    frames = [
        kinect.frame(0, 0, None, desk),
        kinect.frame(0, 0, read_colour(folder / "livingroom_rgb.png"), lounge),
        *(CameraFile().frame(0, 0, room) for room in Corpus(data, held_out=True).rooms),
        *islice(open_source(str(data / "eval" / "video" / "enter-and-leave.mp4")).frames(), 45),
    ]
    counts = [
        len(Pipeline(networks).process_frame(frame, mode).people)
        for frame in frames
        for mode in Mode.list_available(frame.colour is not None, frame.depth is not None)
    ]
    assert counts.count(0) >= 0.99 * len(counts)


def test_a_handshake_in_kinect_depth(score):
    figures = score("ntu/S001C001P001R001A058", "sdk", "S001C001P001R001A058.skeleton")
    assert figures["mean_mm"] <= 75
    assert figures["within_15cm"] >= 0.92
    assert figures["head_within_10cm"] >= 0.98
    assert figures["motion"] <= 0.5
    assert figures["ghosts"] == figures["id_switches"] == 0


def test_our_left_wrist_is_the_sdks(data, networks, tmp_path):
    name = "S001C001P001R001A001"
    for part in (f"ntu/{name}_rgb.avi", f"labels/{name}.skeleton"):
        (tmp_path / Path(part).name).symlink_to(data / "eval" / part)
    frame = next(open_source(str(tmp_path / f"{name}.skeleton")).frames())
    (person,) = Pipeline(networks).process_frame(frame).people
    for wrist in ("left_wrist", "right_wrist"):
        theirs = frame.calibration.camera.project(
            frame.bodies[0].positions[BODY_JOINTS.index(wrist)]
        )
        assert person.pixels[JOINTS.index(wrist)] == pytest.approx(theirs, abs=25)


def test_drinking_in_kinect_colour(score):
    figures = score("ntu/S001C001P001R001A001_rgb.avi", "sdk", "S001C001P001R001A001.skeleton")
    assert figures["coverage"] >= 0.95
    assert figures["shape_mm"] <= 55
    assert figures["motion"] <= 0.3
