import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic_poses import make_standing_pose

from kinpose.inference.pose3d.lifting import solve_root_translation
from kinpose.models.lifter.view import EXACT
from kinpose.models.skeleton import FEET, JOINTS, LIMB_JOINTS, MAIN_JOINTS, NECK, PELVIS, indices
from kinpose.training.data.corpus import Corpus
from kinpose.training.lifter.poses import film, sample_poses


def compute_rays(poses):
    return poses / poses[..., 2:]


def compute_errors(lifted, truth):
    return np.linalg.norm(lifted - truth - (lifted - truth)[..., [PELVIS], :], axis=-1)


@given(st.floats(-1.5, 1.5), st.floats(1.5, 6))
def test_a_pose_is_translated_onto_its_rays(x, z):
    truth = make_standing_pose(x, z)[None]
    positions = solve_root_translation(
        truth - truth[:, PELVIS], compute_rays(truth), np.full((1, len(JOINTS)), 0.8)
    )
    assert positions == pytest.approx(truth, abs=1e-5)


def test_the_shipped_lifter_recovers_a_pose_with_joints_missing(networks):
    truth, scores = make_standing_pose(1.0, 3.0), np.full(len(JOINTS), 0.8)
    scores[indices("*_ankle") + FEET] = 0
    (lifted,) = networks.lifter.lift_poses(
        compute_rays(np.where(scores[:, None], truth, np.nan))[None], scores[None]
    ).positions
    assert compute_errors(lifted, truth)[LIMB_JOINTS].mean() < 0.07
    assert lifted[PELVIS, 2] == pytest.approx(3, rel=0.1)


def test_people_are_lifted_alike_alone_and_together(networks):
    rays = compute_rays(
        np.array([make_standing_pose(-1, 2), make_standing_pose(0, 4), make_standing_pose(1, 3)])
    )
    scores = np.full(rays.shape[:2], 0.8)
    together = networks.lifter.lift_poses(rays, scores).positions
    assert networks.lifter.lift_poses(rays[1:2], scores[1:2]).positions[0] == pytest.approx(
        together[1], abs=1e-4
    )


def test_subjects_not_trained_on_are_lifted_to_within_32_mm(networks, data):
    rng = np.random.default_rng(0)
    poses, pelvises = film(sample_poses(Corpus(data, held_out=True), 1000, rng, 0), rng)
    lifted = networks.lifter.lift_poses(
        compute_rays(poses + pelvises), np.full(poses.shape[:2], EXACT)
    ).positions
    assert compute_errors(lifted, poses)[:, [*MAIN_JOINTS, NECK]].mean() <= 0.032
