"""The One-Euro filter (Casiez et al.): a low-pass filter whose cutoff rises with speed."""

import numpy as np

_VELOCITY_CUTOFF_HZ = 4.0


class OneEuroFilter:
    """Filters P points on their real timestamps. A point that was NaN restarts."""

    def __init__(self, min_cutoff_hz: float, cutoff_hz_per_speed: float) -> None:
        self._min_cutoff_hz = min_cutoff_hz
        self._cutoff_hz_per_speed = cutoff_hz_per_speed
        self._time = -np.inf
        self._points = self._velocities = np.empty(0)

    def filter_points(
        self, points: np.ndarray, time: float, speed_units: np.ndarray | float = 1.0
    ) -> np.ndarray:
        """Return the filtered (P, D) `points`, whose speeds count in (P, 1) `speed_units`/s."""
        if self._points.shape != points.shape:
            self._points = points
            self._velocities = np.zeros_like(points)
        elapsed_s = max(time - self._time, 1e-3)
        steps = points - self._points
        steps[np.isnan(steps)] = 0
        alpha = _compute_alpha(_VELOCITY_CUTOFF_HZ, elapsed_s)
        self._velocities += alpha * (steps / elapsed_s - self._velocities)
        speeds = np.sqrt(np.vecdot(self._velocities, self._velocities))[:, None] / speed_units
        cutoffs_hz = self._min_cutoff_hz + self._cutoff_hz_per_speed * speeds
        self._points = points - (1 - _compute_alpha(cutoffs_hz, elapsed_s)) * steps
        self._time = time
        return self._points


def _compute_alpha(cutoff_hz: np.ndarray | float, elapsed_s: float) -> np.ndarray | float:
    return 1 / (1 + 1 / (2 * np.pi * cutoff_hz * elapsed_s))
