"""Estimates each person's size, and so their distance, by a vote of their joints' depths."""

import numpy as np

from kinpose.models.skeleton import FACE, FEET, TRUNK, per_joint

_RADIUS_M = per_joint(0.05, (TRUNK, 0.1))  # from the surface to the joint's centre
_VOTE_WEIGHTS = per_joint(1, (TRUNK, 2), (FACE + FEET, 0))
_AGREEMENT_M = 0.2
_SCALE_RANGE = 0.35, 1.7
_PRIOR_WIDTH_IF_UNKNOWN, _PRIOR_WIDTH_IF_KNOWN = 0.25, 0.12
_PRIOR_FLOOR = 0.05


def estimate_body_scales(
    positions: np.ndarray, scores: np.ndarray, surfaces_m: np.ndarray, known_scales: np.ndarray
) -> np.ndarray:
    """Return the (N,) scale on which most joints agree; NaN where no joint has usable depth.

    Args:
        positions: (N, J, 3) poses of standard height.
        scores: (N, J) keypoint scores.
        surfaces_m: (N, J) depth at each joint, which implies a scale.
        known_scales: (N,) earlier estimates, or NaN.
    """
    z = positions[..., 2]
    scales = np.nan_to_num(surfaces_m / (z - _RADIUS_M))
    is_plausible = (scales > _SCALE_RANGE[0]) & (scales < _SCALE_RANGE[1])
    votes = np.where(is_plausible, _VOTE_WEIGHTS * scores, 0)
    disagreements_m = np.abs(scales[:, None] - scales[..., None]) * z[:, None]
    agreeing_votes = np.where(disagreements_m < _AGREEMENT_M, votes[:, None], 0)
    # An occluder's depth implies a very small person, and a wall's a very large one.
    deviations = np.where(
        np.isnan(known_scales[:, None]),
        (scales - 1) / _PRIOR_WIDTH_IF_UNKNOWN,
        (scales / known_scales[:, None] - 1) / _PRIOR_WIDTH_IF_KNOWN,
    )
    priors = np.where(votes > 0, _PRIOR_FLOOR + np.exp(-(deviations**2)), 0)
    support = agreeing_votes.sum(axis=-1) * priors
    weights = agreeing_votes[np.arange(len(positions)), support.argmax(axis=1)]
    means = (weights * scales).sum(axis=1) / (weights.sum(axis=1) + 1e-12)
    return np.where(support.any(axis=1), means, np.nan)
