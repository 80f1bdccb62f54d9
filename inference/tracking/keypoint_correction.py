"""Corrects frames in which the networks exchange a person's left and right."""

import math

import numpy as np

from kinpose.models.skeleton import FEET, JOINTS, LIMB_JOINTS, MIRROR, indices

_IS_LEG = np.isin(np.arange(len(JOINTS)), indices("*_knee", "*_ankle") + FEET)
_GROUPS = np.array([_IS_LEG, ~_IS_LEG])  # each can flip without the other
_VOTERS = _GROUPS & np.isin(np.arange(len(JOINTS)), LIMB_JOINTS)
_MIN_GAIN_TORSOS = 0.1
_MAX_CONFIRMED_S = 0.5
_DECAY_S = 0.15  # while left and right coincide


class FlipCorrector:
    """Accepts a flip once it has lasted as long as the previous assignment, up to 0.5 s."""

    def __init__(self) -> None:
        self._confirmed_s = [0.0] * len(_GROUPS)

    def find_flipped_joints(
        self, keypoints: np.ndarray, predicted: np.ndarray, torso_length_px: float, elapsed_s: float
    ) -> np.ndarray:
        """Return which of the (J, 2) `keypoints` to swap, given the track's `predicted` ones."""
        straight = np.hypot(*(keypoints - predicted).T)
        crossed = np.hypot(*(keypoints[MIRROR] - predicted).T)
        gains = (straight - crossed) / torso_length_px
        is_flipped = np.zeros(len(JOINTS), bool)
        for group, voters in enumerate(_VOTERS & np.isfinite(gains)):
            gain = gains[voters].sum() / max(np.count_nonzero(voters), 1)
            confirmed_s = self._confirmed_s[group]
            if gain < -_MIN_GAIN_TORSOS:
                confirmed_s = min(confirmed_s + elapsed_s, _MAX_CONFIRMED_S)
            elif gain < _MIN_GAIN_TORSOS:
                confirmed_s *= math.exp(-elapsed_s / _DECAY_S)
            else:
                confirmed_s = max(confirmed_s - elapsed_s, 0)
                is_flipped[_GROUPS[group]] = confirmed_s > 0
            self._confirmed_s[group] = confirmed_s
        return is_flipped
