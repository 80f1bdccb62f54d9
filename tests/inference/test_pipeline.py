import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from kinpose.app.session.poses import poses_to_json
from kinpose.device.files.camera_file import CameraFile
from kinpose.device.frame import Body, Clocks
from kinpose.inference.config import Mode, ModelConfig, PipelineOptions
from kinpose.inference.model_bundle import ModelBundle
from kinpose.inference.pipeline import Pipeline
from kinpose.models.errors import ModelError
from kinpose.models.skeleton import FEET, HEAD, LIMB_JOINTS, PELVIS, indices
from kinpose.models.store import LIFTER_WEIGHTS, REFINER_WEIGHTS

# Where the demo's script has the hips of its two people in frame 29, left to right.
TRUE_PELVISES = [(-0.71, 0.13, 3.11), (0.69, 0.22, 2.41)]


def run_pipeline(networks, frames, mode):
    pipeline = Pipeline(networks)
    return [pipeline.process_frame(frame, mode) for frame in frames]


@pytest.mark.parametrize("mode", Mode)
def test_both_people_of_the_demo_are_found_where_they_are(networks, demo_frames, mode):
    results = run_pipeline(networks, demo_frames, mode)
    assert {tuple(person.id for person in poses.people) for poses in results} == {(1, 2)}
    people = sorted(results[-1].people, key=lambda person: person.pixels[PELVIS, 0])
    for person, truth in zip(people, TRUE_PELVISES, strict=True):
        assert person.positions[PELVIS] == pytest.approx(truth, abs=0.1 if mode.uses_depth else 0.5)
        assert np.isfinite(person.positions[LIMB_JOINTS]).all()
        assert person.measured[HEAD] == mode.uses_depth
    # One walks to the right and the other to the left, so opposite sides face the camera.
    left, right = indices("*_shoulder")
    assert [p.positions[right, 2] < p.positions[left, 2] for p in people] == [True, False]


def test_a_body_scale_from_depth_persists_in_rgb_mode(networks, demo_frames):
    pipeline = Pipeline(networks, PipelineOptions(height=1.2))
    for frame in demo_frames:
        poses = pipeline.process_frame(frame, Mode.RGBD if frame.index < 20 else Mode.RGB)
    distances = sorted((person.positions[PELVIS, 2] for person in poses.people), reverse=True)
    assert distances == pytest.approx([z for _, _, z in TRUE_PELVISES], rel=0.07)
    assert poses.floor.height == pytest.approx(1.15, abs=0.01)


def test_switching_modes_acts_at_once_and_keeps_identities(networks, demo_frames):
    pipeline = Pipeline(networks)
    for frame, mode in zip(demo_frames, list(Mode) * 10, strict=True):
        poses = pipeline.process_frame(frame, mode)
        assert poses.mode is mode
        assert [person.id for person in poses.people] == [1, 2]


@pytest.mark.parametrize(("mode", "unused"), [(Mode.RGB, "depth"), (Mode.DEPTH, "colour")])
def test_a_mode_reads_only_its_own_input(networks, demo_frames, mode, unused):
    without = [replace(frame, **{unused: None}) for frame in demo_frames[:3]]
    expected = poses_to_json(run_pipeline(networks, without, Mode.RGBD)[-1])
    assert poses_to_json(run_pipeline(networks, demo_frames[:3], mode)[-1]) == expected


def test_the_mode_is_stable_while_a_sensors_colour_is_intermittent(networks, demo_frames):
    def make_sensor_frame(index):
        frame, has_colour = demo_frames[index], index not in (2, 4, 6)
        colour = frame.colour if has_colour else None
        return replace(frame, time=index / 4, colour=colour, clocks=Clocks(0, 0, 0))

    modes = [
        poses.mode for poses in run_pipeline(networks, map(make_sensor_frame, range(12)), Mode.RGBD)
    ]
    assert modes == [Mode.RGBD] * 2 + [Mode.DEPTH] * 8 + [Mode.RGBD] * 2


@pytest.mark.parametrize(("mode", "is_tracked"), [("rgbd", True), ("rgbd", False), ("rgb", True)])
def test_the_sdks_head_is_used_if_tracked_and_depth_is(networks, demo_frames, mode, is_tracked):
    frame = demo_frames[0]
    without_sdk = Pipeline(networks).process_frame(frame, Mode(mode)).people
    sdk_head = Pipeline(networks).process_frame(frame, Mode.RGBD).people[0].positions[HEAD] + (
        0.06,
        0,
        0,
    )
    body = Body(7, np.tile(sdk_head, (25, 1)), np.full(25, is_tracked))
    merged = Pipeline(networks).process_frame(replace(frame, bodies=(body,)), Mode(mode)).people
    expected = [person.pixels[HEAD] for person in without_sdk]
    if is_tracked and mode == "rgbd":
        expected[0] = frame.calibration.camera.project(sdk_head)
    assert np.allclose([person.pixels[HEAD] for person in merged], expected, atol=1)


def test_a_person_who_fills_the_image_is_found_once(networks, demo_frames):
    frame = demo_frames[29]
    head = max(
        (p.pixels[HEAD] for p in Pipeline(networks).process_frame(frame).people),
        key=lambda xy: xy[0],
    )
    left, top = np.rint(head - (190, 75)).astype(int)
    portrait = cv2.resize(frame.colour[top : top + 285, left : left + 380], (640, 480))
    (person,) = Pipeline(networks).process_frame(CameraFile().frame(0, 0, portrait)).people
    assert person.pixels[HEAD] == pytest.approx((320, 126), abs=30)


def test_a_blank_frame_has_no_people(networks, demo_frames):
    frame = demo_frames[0]
    blank = replace(frame, colour=np.zeros_like(frame.colour), depth=np.zeros_like(frame.depth))
    assert [Pipeline(networks).process_frame(blank, mode).people for mode in Mode] == [()] * 3


@pytest.mark.parametrize("mode", Mode)
def test_feet_are_reported_in_every_mode(networks, demo_frames, mode):
    people = Pipeline(networks).process_frame(demo_frames[0], mode).people
    assert np.isfinite([person.positions[FEET] for person in people]).all()


def test_a_refiner_file_is_recognised_by_its_settings(networks, demo_frames, tmp_path):
    path = Path(shutil.copy(REFINER_WEIGHTS, tmp_path / "trained.safetensors"))
    models = ModelBundle(ModelConfig(refiner=path))
    assert models.description.endswith("trained")
    actual, expected = (
        run_pipeline(bundle, demo_frames[:1], Mode.DEPTH) for bundle in (models, networks)
    )
    assert poses_to_json(actual[0]) == poses_to_json(expected[0])


@pytest.mark.parametrize(
    "content", [b"not weights", LIFTER_WEIGHTS.read_bytes()], ids=["text", "lifter"]
)
def test_a_file_that_is_no_refiner_is_refused(tmp_path, content):
    path = tmp_path / "weights.safetensors"
    path.write_bytes(content)
    with pytest.raises(ModelError, match="does not hold"):
        ModelBundle(ModelConfig(refiner=path))
