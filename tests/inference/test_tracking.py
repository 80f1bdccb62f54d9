import numpy as np
import pytest
from synthetic_poses import CAMERA, make_detections, make_inputs, make_standing_pose

from kinpose.inference.config import TrackerParameters
from kinpose.inference.pipeline import Pipeline
from kinpose.inference.tracking.association import extract_observations
from kinpose.inference.tracking.tracker import Tracker
from kinpose.training.data.corpus import Corpus
from kinpose.training.evaluation.motion import Matched
from kinpose.training.simulator.kinect import COLOUR_CAMERA
from kinpose.training.simulator.scripts import Scripts
from kinpose.training.simulator.studio import Studio

RED, GREEN, BLUE = (40, 40, 170), (60, 140, 50), (150, 70, 40)


class TrackerHarness:
    """People are (clothes, x, z), and are drawn as rectangles."""

    def __init__(self, has_colour=True, has_depth=True):
        self.tracker = Tracker(TrackerParameters())
        self.time = 0.0
        self._has_colour = has_colour
        self._has_depth = has_depth

    def step_frame(self, *people):
        """Return the id of each person."""
        colour = np.full((256, 448, 3), 200, np.uint8)
        depth = np.full((256, 448), 5, np.float32)
        for clothes, x, z in sorted(people, key=lambda person: -person[2]):
            corners = CAMERA.project(np.array([(x - 0.35, -0.9, z), (x + 0.35, 0.9, z)]))
            (left, top), (right, bottom) = corners.clip(0).astype(int)
            colour[top:bottom, left:right] = clothes
            depth[top:bottom, left:right] = z
        self.time += 1 / 30
        inputs = make_inputs(
            colour if self._has_colour else None, depth if self._has_depth else None, self.time
        )
        poses = make_detections(*(make_standing_pose(x, z) for _, x, z in people))
        tracks = self.tracker.update_tracks(extract_observations(inputs, poses))
        return [track.identity.id for track in tracks]

    def run_for(self, seconds, *people):
        """Return the ids in the last frame."""
        return [self.step_frame(*people) for _ in range(round(30 * seconds))][-1]

    def walk_person(self, clothes, start, stop):
        """Return the ids that one person had on the way."""
        xs = np.arange(start, stop, np.sign(stop - start) / 20)
        return {self.step_frame((clothes, x, 3.0))[0] for x in xs} - {None}


@pytest.mark.parametrize("has_images", [(True, True), (True, False), (False, True)])
def test_identities_survive_a_crossing_with_one_person_hidden(has_images):
    harness, ids = TrackerHarness(*has_images), set()
    for x in np.arange(-1, 1, 1 / 30):
        far_people = [(BLUE, -x, 3.2)] if abs(x) > 0.2 else []
        ids |= set(enumerate(harness.step_frame((RED, x, 2.5), *far_people)))
    assert ids == {(0, 1), (1, 2)}


@pytest.mark.parametrize("has_images", [(True, True), (True, False), (False, True)])
def test_an_id_survives_two_seconds_of_occlusion(has_images):
    harness = TrackerHarness(*has_images)
    assert harness.walk_person(RED, -1.5, -0.5) == {1}
    harness.run_for(2)
    assert harness.walk_person(RED, 0.5, 1.5) == {1}


def test_a_returning_person_is_reidentified_and_a_stranger_is_not():
    harness = TrackerHarness()
    assert harness.walk_person(RED, 1, 2.5) == {1}
    harness.run_for(1)
    assert harness.walk_person(GREEN, 2.5, 1.5) == {2}
    harness.time += 600
    assert harness.walk_person(RED, -2.5, -1) == {1}


def test_a_lost_track_needs_the_detector_for_half_a_second():
    harness = TrackerHarness()
    harness.run_for(1, (RED, 0, 3))
    for expected in (True, False):
        harness.run_for(0.3)
        assert harness.tracker.predict_poses(harness.time)[1] is expected


def test_a_young_track_is_not_followed_while_it_overlaps_another():
    harness = TrackerHarness()
    harness.run_for(1, (RED, 0, 3))
    for expected_count in (1, 2):
        harness.run_for(0.2, (RED, 0, 3), (BLUE, 0.5, 3.5))
        poses, needs_detector = harness.tracker.predict_poses(harness.time)
        assert len(poses) == expected_count
        assert needs_detector is (expected_count == 1)


def test_a_prediction_extrapolates_the_velocity():
    harness = TrackerHarness()
    harness.walk_person(RED, -1, 0.01)  # 1.5 m/s
    predicted, _ = harness.tracker.predict_poses(harness.time + 0.2)
    expected = CAMERA.project(make_standing_pose(0.3))  # 25 pixels on
    assert predicted.keypoints[0] == pytest.approx(expected, abs=2)


def test_depth_alone_does_not_reidentify_after_an_exit():
    harness = TrackerHarness(has_colour=False)
    assert harness.walk_person(RED, 1, 2.5) == {1}
    harness.run_for(1)
    assert harness.walk_person(GREEN, 2.5, 1) == {2}


def test_where_people_dress_alike_an_id_is_not_guessed():
    harness = TrackerHarness()
    assert harness.run_for(1, (BLUE, -1, 3), (BLUE, 2.4, 3)) == [1, 2]
    harness.run_for(1, (BLUE, -1, 3))
    assert harness.run_for(1, (BLUE, -1, 3), (BLUE, 2.4, 3)) == [1, 3]


def test_an_occluder_does_not_take_the_id():
    harness = TrackerHarness()
    harness.run_for(1, (RED, 0, 2.4))
    assert harness.run_for(0.3, (GREEN, 0.1, 1.7)) == [2]
    assert harness.run_for(0.2, (GREEN, 0.4, 1.7), (RED, -0.2, 2.4)) == [2, 1]


def test_an_id_switch_is_corrected_by_appearance():
    harness = TrackerHarness(has_depth=False)
    assert harness.run_for(1, (RED, -0.4, 3), (BLUE, 0.4, 3)) == [1, 2]
    assert harness.run_for(0.2, (BLUE, -0.4, 3), (RED, 0.4, 3)) == [2, 1]


@pytest.mark.parametrize(("seconds", "ids"), [(1, [[1]] * 3), (60, [[1], [2], [3]])])
def test_tracker_confirms_immediately_at_low_frame_rate(seconds, ids):
    harness, actual = TrackerHarness(has_colour=False), []
    for _ in range(3):
        harness.time += seconds
        actual.append(harness.step_frame((RED, 0, 3)))
    assert actual == ids


def test_tracker_confirms_immediately_after_a_cut():
    harness = TrackerHarness()
    assert [
        harness.step_frame(person) for person in ((RED, -2, 3), (GREEN, 0, 3), (BLUE, 2, 3))
    ] == [
        [1],
        [2],
        [3],
    ]


def update_tracker(tracker, poses, time):
    return tracker.update_tracks(extract_observations(make_inputs(time=time), poses))


def test_low_presence_continues_a_track_but_starts_none():
    tracker = Tracker(TrackerParameters())
    faint = make_detections(make_standing_pose(), score=0.15)
    assert update_tracker(tracker, faint, 0) == []
    for index in range(1, 6):
        tracks = update_tracker(tracker, make_detections(make_standing_pose()), index / 30)
    assert update_tracker(tracker, faint, 0.2) == tracks


@pytest.mark.parametrize(("frame_count", "is_accepted"), [(8, False), (25, True)])
def test_a_left_right_flip_is_accepted_only_if_it_persists(frame_count, is_accepted):
    tracker = Tracker(TrackerParameters())
    original = make_detections(make_standing_pose())
    swapped = original.swap_sides()
    for index, poses in enumerate([original] * 30 + [swapped] * frame_count):
        (track,) = update_tracker(tracker, poses, index / 30)
    assert np.array_equal(track.pose.keypoints, (swapped if is_accepted else original).keypoints)


@pytest.fixture
def run_script(networks):
    def run_script(script, step=1):
        corpus, pipeline = Corpus(held_out=True), Pipeline(networks)
        film = Studio(corpus, 0).film(0, getattr(Scripts(corpus, 0), script)()[::step], coarse=True)
        return Matched.of(
            [(pipeline.process_frame(frame), truth) for frame, truth in film], COLOUR_CAMERA
        )

    return run_script


def test_a_simulated_hug_keeps_both_ids(run_script):
    metrics = run_script("hug", step=2)
    assert (metrics.ids > 0).mean() > 0.9
    assert metrics.id_faults() == (0, 0)


def test_a_simulated_turn_has_no_flip(run_script):
    metrics = run_script("turn", step=2)
    assert (metrics.ids == 1).all()
    assert metrics.flips() == 0
    assert metrics.errors(exposed=True).mean() < 0.035
