"""A person's scale and bone lengths, learned while depth measures them."""

import numba
import numpy as np

from kinpose.models.skeleton import MAIN_JOINTS, MIRROR, pairs

# The bones whose length does not depend on the pose.
_RIGID_BONES = pairs(
    ("*_shoulder", "*_elbow"), ("*_elbow", "*_wrist"), ("*_hip", "*_knee"), ("*_knee", "*_ankle"),
    ("*_ankle", "*_big_toe"), ("*_ankle", "*_heel"),
)  # fmt: skip
_OPPOSITE_BONES = [_RIGID_BONES.tolist().index(bone) for bone in MIRROR[_RIGID_BONES].tolist()]
_MIN_MEASURED_JOINT_COUNT = 5
_SCALE_WINDOW_FRAMES = 30
_DECAY_PER_MEASUREMENT = 0.997
_MIN_LENGTH_DEVIATION_M = 0.008
_RELAXATION_STEPS = 3


class BoneLengthEstimator:
    """For one person. Arguments are one row of `Poses3D`."""

    def __init__(self) -> None:
        self.body_scale = np.nan  # height divided by the standard height
        self._scale_count = 0
        self._weighted_lengths = np.zeros(len(_RIGID_BONES))
        self._weights = np.zeros(len(_RIGID_BONES))

    def update_scale(
        self, positions: np.ndarray, is_measured: np.ndarray, lifted_positions: np.ndarray
    ) -> None:
        """Compare a fit with the (J, 3) pose of standard height from which it started."""
        joints = np.compress(is_measured[MAIN_JOINTS], MAIN_JOINTS)
        if len(joints) >= _MIN_MEASURED_JOINT_COUNT:
            scale = positions[joints, 2].sum() / lifted_positions[joints, 2].sum()
            previous = self.body_scale if self._scale_count else scale
            self._scale_count = min(self._scale_count + 1, _SCALE_WINDOW_FRAMES)
            self.body_scale = previous + (scale - previous) / self._scale_count

    def update_lengths(
        self, positions: np.ndarray, is_measured: np.ndarray, errors: np.ndarray
    ) -> None:
        """Add the bones whose ends are both measured to the inverse-variance means."""
        bones = is_measured[_RIGID_BONES].all(axis=1)
        starts, ends = _RIGID_BONES[bones].T
        weights = 1 / (errors[starts] ** 2 + errors[ends] ** 2)
        lengths = np.linalg.norm(positions[starts] - positions[ends], axis=1)
        for sums, values in ((self._weighted_lengths, weights * lengths), (self._weights, weights)):
            sums[bones] = _DECAY_PER_MEASUREMENT * sums[bones] + values

    def apply_constraints(self, positions: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Return (J, 3) positions with bones nearer their lengths; uncertain ends move more."""
        weights = self._weights + self._weights[_OPPOSITE_BONES] + 1e-9
        lengths = (self._weighted_lengths + self._weighted_lengths[_OPPOSITE_BONES]) / weights
        return _relax_bones(positions, errors**2, lengths, _MIN_LENGTH_DEVIATION_M**2 + 3 / weights)


@numba.njit(cache=True, nogil=True)
def _relax_bones(
    positions: np.ndarray, variances: np.ndarray, lengths: np.ndarray, length_variances: np.ndarray
) -> np.ndarray:
    for _ in range(_RELAXATION_STEPS):
        previous = positions
        positions = positions.copy()
        for bone, (start, end) in enumerate(_RIGID_BONES):
            vector = previous[end] - previous[start]
            excess = 1 - lengths[bone] / (np.sqrt((vector**2).sum()) + 1e-9)
            total_variance = variances[start] + variances[end] + length_variances[bone]
            step = vector * (excess / total_variance / 2)
            positions[start] += step * variances[start]
            positions[end] -= step * variances[end]
    return positions
