"""Combines two estimates of the same people, row by row."""

from dataclasses import replace

import numpy as np

from kinpose.inference.ops.pose_distance import compute_pose_distances, find_swapped_sides
from kinpose.inference.pose_batch import Poses2D
from kinpose.models.skeleton import indices

GUESSED_SCORE = 0.01  # of a landmark that only shows how its joint moves
_SAME_PERSON_TORSOS = 0.25
_SAME_KEYPOINT_TORSOS = 0.3
_LANDMARK_WEIGHT = 2.0
_BIG_TOES, _SMALL_TOES = indices("*_big_toe"), indices("*_small_toe")


def average_views(first: Poses2D, second: Poses2D) -> Poses2D:
    """Average the keypoints on which two views agree; elsewhere, take the higher quality's."""
    is_agreed = _find_agreement(first, second)
    is_first_better = (first.quality >= second.quality)[:, None]
    weights = np.array(
        [
            np.where(is_agreed | is_first_better, first.scores, 0),
            np.where(is_agreed | ~is_first_better, second.scores, 0),
        ]
    )
    return Poses2D(
        _average_keypoints(first, second, weights),
        np.where(is_agreed, weights.mean(axis=0), weights.max(axis=0)),
        presence=(first.presence + second.presence) / 2,
        quality=(first.quality + second.quality) / 2,
    )


def merge_landmarks(poses: Poses2D, landmarks: Poses2D) -> Poses2D:
    """Blend in another network's `landmarks`, which win disagreements about the same person."""
    landmarks = landmarks.drop_keypoints(landmarks.scores <= GUESSED_SCORE)
    distances = compute_pose_distances(poses, landmarks, limit=0.5).diagonal()[:, None]
    is_same_person = distances < _SAME_PERSON_TORSOS
    # Telling front from back takes detail, so `landmarks` decide left and right.
    poses = poses.swap_sides(is_same_person & find_swapped_sides(poses, landmarks))

    landmark_scores = np.where(is_same_person, landmarks.scores, 0)
    is_kept = _find_agreement(poses, landmarks) | (landmark_scores == 0)
    # Most models have no small toes, which must not stay behind on the other foot.
    is_kept[:, _SMALL_TOES] &= is_kept[:, _BIG_TOES] & _find_whole_feet(poses)
    own_scores = np.where(is_kept, poses.scores, 0)
    weights = np.array([own_scores, _LANDMARK_WEIGHT * landmark_scores])
    merged = Poses2D.from_keypoints(
        _average_keypoints(poses, landmarks, weights),
        scores=1 - (1 - own_scores) * (1 - landmark_scores / 2),
    ).fill_midpoints()
    return replace(merged, presence=poses.presence)


def _find_whole_feet(poses: Poses2D) -> np.ndarray:
    widths = poses.keypoints[:, _SMALL_TOES] - poses.keypoints[:, _BIG_TOES]
    return np.linalg.norm(widths, axis=-1) < _SAME_KEYPOINT_TORSOS * poses.torso_lengths_px[:, None]


def _find_agreement(first: Poses2D, second: Poses2D) -> np.ndarray:
    distances = np.linalg.norm(first.keypoints - second.keypoints, axis=-1)
    return distances < _SAME_KEYPOINT_TORSOS * first.torso_lengths_px[:, None]


def _average_keypoints(first: Poses2D, second: Poses2D, weights: np.ndarray) -> np.ndarray:
    """Return the mean by (2, N, J) `weights`; NaN where both are 0."""
    totals = weights.sum(axis=0)[..., None]
    sums = np.nansum(weights[..., None] * [first.keypoints, second.keypoints], axis=0)
    return sums / np.where(totals > 0, totals, np.nan)
