"""The shipped fitter, on simulated people whose joints are known."""

import numpy as np
import pytest
from synthetic_poses import CAMERA, make_detections, make_standing_pose

from kinpose.inference.detection.head_merge import find_heads_by_mean_shift, merge_heads
from kinpose.inference.pose3d.bone_lengths import BoneLengthEstimator
from kinpose.models.skeleton import HEAD, JOINTS, LIMB_JOINTS, MAIN_JOINTS, indices
from kinpose.training.data.corpus import Corpus
from kinpose.training.simulator import room
from kinpose.training.simulator.motion import at_rest, with_arms
from kinpose.training.simulator.rig import turn
from kinpose.training.simulator.scene import Actor, Scene, exposed
from kinpose.training.simulator.wardrobe import Tailor

WRIST, ELBOW, KNEE, ANKLE = indices("left_wrist", "left_elbow", "left_knee", "left_ankle")
ARMS_OUT = 20, 40, 0, 20


@pytest.fixture(scope="module")
def render_people():
    bodies = sorted(Corpus(held_out=True).bodies, key=lambda body: body.height)
    tailor = Tailor(bodies[0])

    def render_people(*people, arms=ARMS_OUT):
        """People are (rank by height, degrees turned, x, z). Gives joints, exposure and depth."""
        rng = np.random.default_rng(1)
        pose = with_arms(at_rest(rng, seated=False), [0, 1], arms)
        actors = [
            Actor.standing(tailor.dress(bodies[rank], rng), turn("y", degrees) @ pose, x, -z)
            for rank, degrees, x, z in people
        ]
        scene = Scene(actors, room.shell(8, 3, 10), camera_height=1, pitch=0)
        surfaces = scene.render(CAMERA)
        return scene.joints(), exposed(scene.joints(), surfaces), surfaces.depth

    return render_people


@pytest.fixture
def fit_poses(networks):
    def fit_poses(joints, depth):
        """Return the poses fitted to noisy keypoints, and which people have depth."""
        noisy = joints + np.random.default_rng(0).normal(0, 0.02, joints.shape)
        lifted = networks.lifter.lift_poses(noisy / noisy[..., 2:], np.full(joints.shape[:2], 0.8))
        unknown = np.full_like(joints, np.nan)
        return networks.fitter.fit_poses(lifted, CAMERA, depth, unknown[:, 0, 0], unknown)

    return fit_poses


def compute_errors(actual, expected):
    return np.linalg.norm(actual - expected, axis=-1)


@pytest.mark.parametrize("person", [(0, 0, 0, 2.4), (8, 180, -1, 3), (-1, 25, 1, 3.8)])
def test_joints_are_fitted_to_their_centres_at_any_body_scale(render_people, fit_poses, person):
    joints, _, depth = render_people(person)
    poses, _ = fit_poses(joints, depth)
    assert poses.is_measured[0, LIMB_JOINTS].all()
    assert compute_errors(poses.positions, joints)[0, MAIN_JOINTS].mean() < 0.025


@pytest.mark.parametrize("reading_m", [0, 1.8], ids=["hole", "occluder"])
def test_depth_that_is_not_the_persons_is_not_measured(render_people, fit_poses, reading_m):
    joints, _, depth = render_people((8, 0, 0, 3))
    column, row = CAMERA.project(joints[0, WRIST]).astype(int)
    depth[row - 9 : row + 16, column - 12 : column + 16] = reading_m
    poses, _ = fit_poses(joints, depth)
    assert poses.is_measured[0, [WRIST, ELBOW]].tolist() == [False, True]
    assert compute_errors(poses.positions, joints)[0, WRIST] < 0.12


def test_a_keypoint_beside_the_arm_does_not_take_the_walls_depth(render_people, fit_poses):
    joints, _, depth = render_people((8, 0, 0, 3))
    displaced = joints.copy()
    displaced[0, WRIST] += 0.06, -0.06, 0
    assert depth[*CAMERA.project(displaced[0, WRIST]).round().astype(int)[::-1]] > 4
    poses, _ = fit_poses(displaced, depth)
    assert compute_errors(poses.positions, joints)[0, WRIST] < 0.04


def test_self_occluded_hands_are_inferred(render_people, fit_poses):
    joints, is_exposed, depth = render_people((8, 180, 0, 3), arms=(15, 8, 55, 85))
    poses, _ = fit_poses(joints, depth)
    assert not is_exposed[0, WRIST]
    assert not (poses.is_measured & ~is_exposed)[0, LIMB_JOINTS].any()
    assert compute_errors(poses.positions, joints)[0, WRIST] < 0.12


def test_a_half_occluded_person_keeps_their_own_distance(render_people, fit_poses):
    joints, is_exposed, depth = render_people((8, 0, 0, 2.4), (9, 0, 0.3, 3.2))
    poses, _ = fit_poses(joints, depth)
    assert not is_exposed[1, LIMB_JOINTS].all()
    assert not (poses.is_measured & ~is_exposed)[1, LIMB_JOINTS].any()
    assert compute_errors(poses.positions, joints)[1, MAIN_JOINTS].mean() < 0.05


def test_a_person_without_depth_is_not_fitted(render_people, fit_poses):
    joints, _, depth = render_people((8, 0, 0, 3))
    assert fit_poses(joints, 0 * depth)[1].tolist() == [False]


def test_learned_bone_lengths_move_the_uncertain_end_of_a_bone():
    rng = np.random.default_rng(0)
    expected = 0.9 * make_standing_pose()
    is_measured = np.ones(len(JOINTS), bool)
    errors = np.full(len(JOINTS), 0.015)
    estimator = BoneLengthEstimator()
    for positions in rng.normal(expected, 0.008, (60, *expected.shape)):
        estimator.update_scale(positions, is_measured, make_standing_pose())
        estimator.update_lengths(positions, is_measured, errors)
    assert estimator.body_scale == pytest.approx(0.9, abs=0.005)

    positions = expected.copy()
    positions[WRIST] += 0.5 * (expected[WRIST] - expected[ELBOW])
    errors[WRIST] = 0.1
    remaining = compute_errors(estimator.apply_constraints(positions, errors), expected)
    assert remaining[WRIST] < 0.025
    assert remaining[ELBOW] < 0.005


def test_a_mean_shift_finds_heads_from_behind(render_people):
    joints, _, depth = render_people((2, 180, -0.3, 2.2), (-1, 170, 0.3, 3.2))
    poses = make_detections(*joints).replace_joint(HEAD, np.arange(2), np.nan, 0)
    merged = merge_heads(poses, find_heads_by_mean_shift(poses, CAMERA, depth), CAMERA, depth)
    heads = CAMERA.rays(merged.keypoints[:, HEAD]) * joints[:, HEAD, 2:]
    assert compute_errors(heads, joints[:, HEAD]).max() < 0.05
