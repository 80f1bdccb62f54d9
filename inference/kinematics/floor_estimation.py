"""Fits the floor plane to depth."""

import numba
import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.kinematics.floor import Floor

_GRID_STEP_PX = 5
_MAX_DEPTH_M = 6.0
_HYPOTHESIS_COUNT = 150
_TRIANGLE_STEPS = 3  # grid steps between the corners that give a hypothesis
_MAX_TILT_DEGREES = 60
_MIN_CAMERA_HEIGHT_M = 0.15
_INLIER_DISTANCE_M = 0.025
_BENEATH_DISTANCE_M = 0.12
_BENEATH_PENALTY = 6  # a table has points beneath it; a floor has only reflections
_MIN_INLIER_FRACTION = 0.015  # of the image
_MIN_SPREAD_M = 0.1  # a line across walls and furniture is not a floor
_CHECK_INTERVAL_S = 0.25
_MIN_SUPPORT_RATIO = 0.85  # of the current plane to a new fit, for the current one to stay


class FloorEstimator:
    """Keeps the plane constant until the camera moves, so that the floor's axes do not jitter."""

    def __init__(self) -> None:
        self._floor: Floor | None = None
        self._time = -np.inf

    def update_floor(self, camera: Camera, depth: np.ndarray | None, time: float) -> Floor | None:
        """Return the floor, checked against `depth` in metres; None until one is found."""
        if depth is None or time - self._time < _CHECK_INTERVAL_S:
            return self._floor
        self._time = time
        grid = _sample_points(camera, depth)
        if fitted := _fit_floor(grid):
            points = grid.reshape(-1, 3)
            min_support = _MIN_SUPPORT_RATIO * _compute_support(points, fitted.up, fitted.height)
            current = self._floor
            if not current or _compute_support(points, current.up, current.height) < min_support:
                self._floor = fitted
        return self._floor


def _sample_points(camera: Camera, depth: np.ndarray) -> np.ndarray:
    """Return (rows, columns, 3) metres; NaN where unknown."""
    rows, columns = np.mgrid[: camera.height : _GRID_STEP_PX, : camera.width : _GRID_STEP_PX]
    z = depth[rows, columns]
    z = np.where((z > 0) & (z < _MAX_DEPTH_M), z, np.nan)
    return (camera.rays(np.stack([columns, rows], axis=-1)) * z[..., None]).astype(np.float32)


def _fit_floor(grid: np.ndarray) -> Floor | None:
    """Return the level plane with most points on it and fewest beneath it."""
    step = _TRIANGLE_STEPS
    corners = grid[step:, step:]
    ups = np.cross(grid[:-step, step:] - corners, grid[step:, :-step] - corners)
    ups /= np.linalg.norm(ups, axis=-1, keepdims=True) + 1e-12
    heights = -(ups * corners).sum(axis=-1)
    is_level = -ups[..., 1] > np.cos(np.radians(_MAX_TILT_DEGREES))
    is_level &= heights > _MIN_CAMERA_HEIGHT_M
    if not is_level.any():
        return None
    stride = is_level.sum() // _HYPOTHESIS_COUNT + 1
    planes = zip(ups[is_level][::stride].astype(float), heights[is_level][::stride], strict=True)
    points = grid[np.isfinite(grid[..., 0])]
    up, height = max(planes, key=lambda plane: _compute_support(points, plane[0], float(plane[1])))
    for tolerance_m in _INLIER_DISTANCE_M * np.array([2, 1, 0.6]):
        inliers = points[np.abs(np.vecdot(points, up) + height) < tolerance_m].astype(float)
        if len(inliers) < max(_MIN_INLIER_FRACTION * grid[..., 0].size, 3):
            return None
        centred = inliers - inliers.mean(axis=0)
        variances, directions = np.linalg.eigh(np.einsum("ni,nj", centred, centred) / len(inliers))
        up = directions[:, 0] * -np.sign(directions[1, 0])
        height = -inliers.mean(axis=0) @ up
    is_supported = _compute_support(points, up, height) > len(inliers) / 3
    return Floor(up, float(height)) if is_supported and variances[1] > _MIN_SPREAD_M**2 else None


@numba.njit(cache=True, nogil=True)
def _compute_support(points: np.ndarray, up: np.ndarray, height: float) -> int:
    # Not a matrix product: BLAS's threads would keep spinning, and slow the networks by a third.
    support = 0
    for row in range(len(points)):
        above = points[row, 0] * up[0] + points[row, 1] * up[1] + points[row, 2] * up[2] + height
        if abs(above) < _INLIER_DISTANCE_M:
            support += 1
        elif above < -_BENEATH_DISTANCE_M:
            support -= _BENEATH_PENALTY
    return support
