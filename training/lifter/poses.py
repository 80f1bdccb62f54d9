"""Simulated 3D poses, and cameras to see them with."""

import numpy as np
from scipy.spatial.transform import Rotation

from kinpose.models.lifter.view import STANDARD_HEIGHT_M
from kinpose.models.skeleton import BONES, FACE, FEET, HEAD, JOINTS, NECK, PELVIS, TORSO, per_joint
from kinpose.training.data.corpus import Corpus
from kinpose.training.simulator.motion import PoseSampler

_RADII_M = per_joint(0.05, ([HEAD, NECK, PELVIS], 0.11), (TORSO, 0.08), (FACE + FEET, 0.01))
_HIDDEN_BEHIND_M = 0.08


def sample_poses(
    corpus: Corpus, count: int, rng: np.random.Generator, varied_share: float
) -> np.ndarray:
    """(count, joints, 3) about the pelvis at the standard height, in world axes.

    Those that are not varied with the simulator's stances and gestures are as they were captured.
    """
    sampler, poses = PoseSampler(corpus.clips), np.empty((count, len(JOINTS), 3))
    for index in range(count):
        body = corpus.bodies[rng.integers(len(corpus.bodies))]
        if rng.random() < varied_share:
            pose = sampler.sample(rng, seated=rng.random() < 0.08)
        else:
            pose = sampler.captured(rng)
        joints = body.joints_at(body.transforms(pose))
        poses[index] = (joints - joints[PELVIS]) * STANDARD_HEIGHT_M / body.height
    return poses


def film(poses: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The poses in the axes of random cameras, and (n, 1, 3) where each pelvis is."""
    count = len(poses)
    angles = rng.uniform(0, 360, count), rng.normal(188, 11, count), rng.normal(0, 4, count)
    turned = (
        poses @ Rotation.from_euler("yxz", np.column_stack(angles), degrees=True).as_matrix().mT
    )
    return turned, np.exp(rng.uniform(np.log(1.3), np.log(7), (count, 1, 1))) * (0, 0, 1)


def hidden_by_own_body(poses: np.ndarray) -> np.ndarray:
    """Roughly which of the (n, joints, 3) have one of their own bones in front of them."""
    starts, ends = BONES[~np.isin(BONES[:, 1], FACE + FEET)].T
    x, y, z = poses.astype(np.float32).transpose(2, 0, 1)[..., None]
    x0, y0, z0, x1, y1, z1 = (each[:, end].mT for end in (starts, ends) for each in (x, y, z))
    dx, dy = x1 - x0, y1 - y0
    share = np.clip(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy + 1e-9), 0, 1)
    radii = np.minimum(_RADII_M[starts], _RADII_M[ends])
    covers = np.hypot(x - x0 - share * dx, y - y0 - share * dy) < radii
    return (covers & (z0 + share * (z1 - z0) < z - _HIDDEN_BEHIND_M)).any(axis=-1)
