"""What a lab measures with, through the command line: floor axes, heights and repeatability."""

import json
from dataclasses import replace

import numpy as np
import pytest

from kinpose.app.session.writer import SessionWriter
from kinpose.device.frame import SourceInfo
from kinpose.training.data.corpus import Corpus
from kinpose.training.simulator.scripts import Scripts
from kinpose.training.simulator.studio import Studio


def save(path, frames):
    with path.open("wb") as file:
        writer = SessionWriter(file, SourceInfo("Walk", True, True, simulated=True))
        for frame in frames:
            writer.write_frame(frame, 0)
        writer.finish()
    return path


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """Someone walks two metres before a tilted camera: the frames, the file and their height."""
    corpus = Corpus(held_out=True)
    scenes = Scripts(corpus, 2).walk()[::2]
    frames = [frame for frame, _ in Studio(corpus, 0).film(1, scenes, coarse=True)]
    path = save(tmp_path_factory.mktemp("walk") / "walk.mcap", frames)
    return frames, path, scenes[0].actors[0].figure.body.height


@pytest.fixture
def process(kinpose, tmp_path, networks, monkeypatch):
    monkeypatch.setattr(
        "kinpose.inference.model_bundle.ModelBundle", lambda _: networks
    )  # already compiled

    def process(source, *options):
        output = tmp_path / "poses.jsonl"
        code, _, messages = kinpose("process", source, "-o", output, "--overwrite", *options)
        if code:
            assert not output.exists()
            return messages
        return [json.loads(line) for line in output.read_text().splitlines()]

    return process


def path_of(lines, joint):
    return np.array([line["people"][0]["joints"][joint]["position"] for line in lines])


def test_a_walk_in_floor_axes_runs_along_x_from_its_first_frame(process, walk):
    frames, path, height = walk
    lines = process(path, "--axes", "floor", "--forward", "walk")
    assert len(lines) == len(frames)
    pelvis = path_of(lines, "pelvis")
    assert pelvis[-1] - pelvis[0] == pytest.approx((1.85, 0, 0), abs=0.13)
    assert (path_of(lines, "left_hip") > path_of(lines, "right_hip"))[:, 1].all()
    ankles = np.minimum(path_of(lines, "left_ankle"), path_of(lines, "right_ankle"))
    assert np.median(ankles[:, 2]) == pytest.approx(0.08, abs=0.04)
    assert np.median(path_of(lines, "head")[:, 2]) == pytest.approx(height - 0.12, abs=0.06)
    (person,) = lines[5]["people"]
    assert person["distance"] == "measured"
    assert abs(person["angles"]["trunk_side_bend"]) < 5


def test_a_file_processed_twice_gives_the_same_poses(process, walk):
    assert process(walk[1]) == process(walk[1])


def test_without_depth_distance_follows_the_height_given(process, walk, tmp_path):
    frames, _, height = walk
    path = save(tmp_path / "start.mcap", frames[:4])
    measured, assumed, given = (
        process(path, *options)
        for options in ([], ["--mode", "rgb"], ["--mode", "rgb", "--height", height])
    )
    assert (given[0]["floor"], given[0]["people"][0]["distance"]) == (None, "estimated")
    assert path_of(given, "neck") == pytest.approx(
        path_of(assumed, "neck") * height / 1.7, abs=0.01
    )
    assert path_of(given, "neck")[:, 2] == pytest.approx(path_of(measured, "neck")[:, 2], rel=0.1)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--height", 182], "in metres"),
        (["--height", "nan"], "in metres"),
        (["--whole-body", "--mode", "depth"], "found in colour"),
        (["--refiner", "rtmpose"], "rtmpose-m, rtmw-l"),
        (["--forward", "north"], "away, towards"),
        (["--forward", "inf"], "away, towards"),
        (["--axes", "floor", "--mode", "rgb"], "a mode with depth"),
        (["--axes", "floor", "--stills"], "share no floor"),
        (["--axes", "floor", "--format", "mp4"], "Write .jsonl"),
        (["--axes", "floor", "--forward", "Walk"], "Nobody walked"),
    ],
)
def test_what_cannot_be_measured_is_refused(process, walk, tmp_path, options, remedy):
    assert remedy in process(save(tmp_path / "start.mcap", walk[0][:2]), *options)


def test_floor_axes_are_refused_where_no_floor_shows(process, walk, tmp_path):
    frames = [replace(each, depth=np.full_like(each.depth, 3000)) for each in walk[0][:2]]
    assert "too little of the floor" in process(
        save(tmp_path / "wall.mcap", frames), "--axes", "floor"
    )
