from dataclasses import replace

import numpy as np
import pytest
from synthetic_poses import draw_stick_figures, make_detections, make_inputs, make_standing_pose

from kinpose.inference.config import KeyframeParameters, Mode, PipelineConfig
from kinpose.inference.pipeline import Pipeline
from kinpose.inference.pose_batch import NO_POSES
from kinpose.inference.tracking.keyframe_scheduler import KeyframeReason, KeyframeScheduler
from kinpose.models.skeleton import MAIN_JOINTS

FIRST = make_standing_pose(-1)
MOVED = make_standing_pose(-0.9)
SECOND = make_standing_pose(1, 4)


def draw_inputs(mode, time, *bodies):
    colour, depth = draw_stick_figures(*bodies)
    return make_inputs(
        colour if mode.uses_colour else None, depth if mode.uses_depth else None, time
    )


def get_reason_after_keyframe(mode, inputs, predictions, *, has_unfollowed_track=False):
    scheduler = KeyframeScheduler(KeyframeParameters())
    scheduler.record_keyframe(draw_inputs(mode, 0, FIRST), make_detections(FIRST))
    return scheduler.get_reason(inputs, predictions, has_unfollowed_track=has_unfollowed_track)


@pytest.mark.parametrize("mode", Mode)
@pytest.mark.parametrize(
    ("time", "bodies", "expected"),
    [
        (0.1, [MOVED], None),
        (0.1, [MOVED, SECOND], KeyframeReason.SCENE_CHANGED),
        (0.5, [MOVED], KeyframeReason.INTERVAL),
    ],
)
def test_only_time_or_a_change_away_from_the_tracks_is_a_reason(mode, time, bodies, expected):
    inputs = draw_inputs(mode, time, *bodies)
    assert get_reason_after_keyframe(mode, inputs, make_detections(MOVED)) is expected


def test_the_tracks_and_the_mode_are_reasons():
    inputs = draw_inputs(Mode.RGB, 0.1, FIRST)
    poses = make_detections(FIRST)
    assert get_reason_after_keyframe(Mode.RGB, inputs, NO_POSES) is KeyframeReason.NO_TRACKS
    assert get_reason_after_keyframe(Mode.RGBD, inputs, poses) is KeyframeReason.VIEW_CHANGED
    reason = get_reason_after_keyframe(Mode.RGB, inputs, poses, has_unfollowed_track=True)
    assert reason is KeyframeReason.UNFOLLOWED_TRACK


def test_a_low_presence_is_a_reason():
    poses = make_detections(FIRST, score=0.2)
    reason = get_reason_after_keyframe(Mode.RGB, draw_inputs(Mode.RGB, 0.1, FIRST), poses)
    assert reason is KeyframeReason.LOW_PRESENCE


def run_pipeline(models, frames, mode, config=None):
    """Return each frame's people, and the number of keyframes."""
    pipeline = Pipeline(models, config=config)
    people = []
    keyframe_count = 0
    for frame in frames:
        people.append(pipeline.process_frame(frame, mode).people)
        keyframe_count += "fusion" in pipeline.stage_timer.seconds
    return people, keyframe_count


@pytest.mark.parametrize("mode", Mode)
def test_tracks_followed_between_keyframes_agree_with_fresh_detections(networks, demo_frames, mode):
    frames = demo_frames[:14]
    people, keyframe_count = run_pipeline(networks, frames, mode)
    assert keyframe_count <= 3
    detected = Pipeline(networks).process_frame(frames[-1], mode).people
    actual, expected = (
        np.array(sorted(person.raw_pixels[MAIN_JOINTS].tolist() for person in group))
        for group in (people[-1], detected)
    )
    assert np.median(np.linalg.norm(actual - expected, axis=-1)) < 6


def test_an_interval_of_zero_makes_every_frame_a_keyframe(networks, demo_frames):
    config = PipelineConfig(keyframes=KeyframeParameters(interval_s=0))
    assert run_pipeline(networks, demo_frames[:3], Mode.RGB, config)[1] == 3


def test_a_new_person_is_reported_in_their_first_frame(networks, demo_frames):
    both = demo_frames[0]
    colour = both.colour.copy()
    colour[:, 960:] = 120
    frames = [replace(both, time=index / 30, colour=colour) for index in range(3)]
    people, keyframe_count = run_pipeline(networks, [*frames, replace(both, time=0.1)], Mode.RGB)
    assert list(map(len, people)) == [1, 1, 1, 2]
    assert keyframe_count == 2


def test_a_person_who_vanishes_is_not_followed(networks, demo_frames):
    blank = replace(demo_frames[2], colour=np.full_like(demo_frames[0].colour, 120))
    people, _ = run_pipeline(networks, [*demo_frames[:2], blank], Mode.RGB)
    assert list(map(len, people)) == [2, 2, 0]
