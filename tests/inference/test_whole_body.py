import json
from itertools import islice

import numpy as np
import pytest

from kinpose.app.session.poses import poses_to_json
from kinpose.app.sources import open_source
from kinpose.inference.config import Mode, PipelineOptions
from kinpose.inference.pipeline import Pipeline
from kinpose.inference.wholebody.hands import assign_hands_to_wrists
from kinpose.models.skeleton import HEAD, JOINTS, indices
from kinpose.models.wholebody.points import FACE_POINTS, HANDS, PARTS, ROW_NAMES, ROWS
from kinpose.models.wholebody.windows import CARRIERS, IS_BODY
from kinpose.training.data.corpus import Corpus
from kinpose.training.wholebody.people import sample_people
from kinpose.training.wholebody.sightings import sight_whole

WRISTS, ROOTS = indices("*_wrist"), [ROWS[hand][0] for hand in HANDS]


def assign_hands(hand_xs, rightness, wrist_xs):
    """Return each assigned hand's wrist, for points on one line at 100 pixels per metre."""
    roots, wrists = (np.outer(xs, (1.0, 0.0)) for xs in (hand_xs, wrist_xs))
    pairs = assign_hands_to_wrists(roots, np.array(rightness), wrists, np.full(len(wrists), 100))
    return dict(zip(*pairs, strict=True))


def test_hands_are_assigned_to_the_nearest_wrists_within_the_gate():
    actual = assign_hands([104, 300, 97, 52], [0.9, 0.5, 0.9, 0.1], [50, 96, 160, 105])
    assert actual == {0: 3, 2: 1, 3: 0}
    assert assign_hands([], [], [50, 96]) == {}


def test_clasped_hands_are_assigned_by_handedness():
    assert assign_hands([100, 101], [0.95, 0.05], [100, 101]) == {0: 1, 1: 0}


def test_the_graph_head_improves_hidden_and_corrupt_points_and_keeps_visible_ones(networks):
    rng = np.random.default_rng(0)
    samples = sight_whole(sample_people(Corpus(held_out=True), 1000, rng), rng)
    joined, scores = networks.joiner.join_parts(samples.bodies, samples.plane, samples.scores)
    carriers = (samples.bodies[..., :2] / samples.bodies[..., 2:])[:, CARRIERS]
    given = np.where(((samples.scores > 0) | IS_BODY)[..., None], samples.plane, carriers)
    before, after = (np.linalg.norm(plane - samples.truth, axis=-1) for plane in (given, joined))
    for part in PARTS.values():
        visible = samples.is_sound[:, part]
        assert after[:, part][visible].mean() <= before[:, part][visible].mean()
    assert after[~samples.is_sound].mean() < 0.75 * before[~samples.is_sound].mean()
    assert after[samples.is_corrupt].mean() < before[samples.is_corrupt].mean()
    assert not scores[samples.scores == 0].any()


def test_with_depth_every_point_gets_a_position_on_its_own_person(networks, demo_frames):
    pipeline = Pipeline(networks, PipelineOptions(whole_body=True))
    poses = [pipeline.process_frame(frame) for frame in demo_frames[:12]][-1]
    for person, record in zip(
        poses.people, json.loads(poses_to_json(poses))["people"], strict=True
    ):
        assert (
            {"face_67", "left_small_toe", "right_heel"} <= set(record["joints"]) <= set(ROW_NAMES)
        )
        reach = np.linalg.norm(person.positions[ROWS] - person.positions[CARRIERS], axis=1)
        assert np.nanmax(reach[23:]) < 0.3
        assert not person.measured[len(JOINTS) :][person.scores[len(JOINTS) :] < 0.1].any()
    assert any(person.measured[len(JOINTS) :].any() for person in poses.people)
    assert {
        len(each.scores) for each in pipeline.process_frame(demo_frames[12], Mode.DEPTH).people
    } == {len(JOINTS)}


def test_both_hands_are_at_their_own_wrists_in_a_real_video(networks, data):
    pipeline, rooted, seen = Pipeline(networks, PipelineOptions(whole_body=True)), [], []
    for frame in islice(open_source(str(data / "eval/video/one-person.mp4")).frames(), 0, None, 2):
        people = pipeline.process_frame(frame).people  # a bystander is further away
        person = min(people, key=lambda person: person.positions[HEAD, 2])
        distances = np.linalg.norm(
            person.positions[ROOTS, None] - person.positions[WRISTS], axis=-1
        )
        rooted.append(
            (distances.diagonal() < 0.08).all() and distances.argmin(axis=1).tolist() == [0, 1]
        )
        seen.append(person.scores[ROOTS] > 0.1)
    assert np.mean(rooted) >= 0.9
    assert np.mean(seen) > 0.6


def test_a_real_face_has_its_eyes_where_the_bodys_are(networks, data):
    frame = next(open_source(str(data / "eval/ntu/S001C001P001R001A001_rgb.avi")).frames())
    (person,) = Pipeline(networks, PipelineOptions(whole_body=True)).process_frame(frame).people
    face = person.pixels[ROWS[FACE_POINTS]]
    assert np.median(person.scores[ROWS[FACE_POINTS]]) > 0.5
    assert np.array([face[42:48].mean(0), face[36:42].mean(0)]) == pytest.approx(
        person.pixels[indices("*_eye")], abs=5
    )
    assert face[8, 1] > person.pixels[HEAD, 1] + 15  # the chin
