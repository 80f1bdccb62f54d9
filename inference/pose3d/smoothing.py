"""Smooths one person's positions over time."""

import numpy as np

from kinpose.inference.ops.one_euro import OneEuroFilter

_ERROR_RANGE_M = 0.025, 0.1


class PositionSmoother:
    """Direction and distance differ in noise, so each has its own filter."""

    def __init__(self) -> None:
        self._directions = OneEuroFilter(min_cutoff_hz=1.0, cutoff_hz_per_speed=28.0)
        self._distances = OneEuroFilter(min_cutoff_hz=1.0, cutoff_hz_per_speed=13.0)

    def smooth_positions(
        self, positions: np.ndarray, errors: np.ndarray, time: float
    ) -> np.ndarray:
        """Filter (P, 3) metres, more strongly where the (P,) expected errors are larger."""
        z = positions[:, 2:]
        speed_units = errors[:, None].clip(*_ERROR_RANGE_M) / _ERROR_RANGE_M[0]
        directions = self._directions.filter_points(positions / z, time, speed_units / z)
        return directions * self._distances.filter_points(z, time, speed_units)
