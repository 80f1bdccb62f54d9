"""Measures whether two poses show the same person."""

import math

import numba
import numpy as np

from kinpose.inference.pose_batch import Poses2D
from kinpose.models.skeleton import MAIN_JOINTS, MIRROR

_JOINTS = np.array(MAIN_JOINTS)


def compute_pose_distances(first: Poses2D, second: Poses2D, limit: float = math.inf) -> np.ndarray:
    """Return (N, M) score-weighted mean distances between main joints, whichever side is left.

    Args:
        first: N poses.
        second: M poses in the same image.
        limit: The most that one joint can contribute.

    Returns:
        Distances in units of the shorter torso; infinite for poses without a common joint.
    """
    return _compute_sided_distances(first, second, limit).min(axis=0)


def find_swapped_sides(first: Poses2D, second: Poses2D) -> np.ndarray:
    """Return (N, 1): whether each pair of rows agrees better with left and right exchanged."""
    straight, crossed = _compute_sided_distances(first, second, 0.5).diagonal(axis1=1, axis2=2)
    return (crossed < straight)[:, None]


def find_duplicates(first: Poses2D, second: Poses2D, max_distance_torsos: float) -> np.ndarray:
    """Return (N, M): which pairs of poses show the same person."""
    return compute_pose_distances(first, second, limit=1.0) < max_distance_torsos


def suppress_duplicates(poses: Poses2D, max_distance_torsos: float) -> Poses2D:
    """Keep the pose of highest quality among those of each person, best first."""
    if len(poses) < 2:
        return poses
    poses = poses[np.argsort(-poses.quality)]
    is_duplicate = find_duplicates(poses, poses, max_distance_torsos)
    is_kept = np.zeros(len(poses), bool)
    for row in range(len(poses)):
        is_kept[row] = not is_duplicate[row, is_kept].any()
    return poses[is_kept]


def _compute_sided_distances(first: Poses2D, second: Poses2D, limit: float) -> np.ndarray:
    first_points, second_points = (
        np.concatenate([poses.keypoints, poses.scores[..., None]], -1) for poses in (first, second)
    )
    units = np.minimum(first.torso_lengths_px[:, None], second.torso_lengths_px)
    return _compute_distances(first_points, second_points, units, limit)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _compute_distances(
    first: np.ndarray, second: np.ndarray, units: np.ndarray, limit: float
) -> np.ndarray:
    """Return (2, N, M): with the sides of `second` as given, and swapped."""
    distances = np.full((2, len(first), len(second)), np.inf)
    for is_swapped, row, column in np.ndindex(distances.shape):
        total = weight_sum = 0.0
        for joint in _JOINTS:
            x, y, score = first[row, joint]
            other_x, other_y, other_score = second[column, MIRROR[joint] if is_swapped else joint]
            weight = score * other_score
            if weight > 0:
                distance = math.hypot(x - other_x, y - other_y) / units[row, column]
                total += weight * min(distance, limit)
                weight_sum += weight
        if weight_sum > 0:
            distances[is_swapped, row, column] = total / weight_sum
    return distances
