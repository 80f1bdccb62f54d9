"""Sparse Lucas-Kanade optical flow, from one frame to the next."""

import cv2
import numpy as np

from kinpose.inference.ops.crops import warp_rgb_crops

_MARGIN_PX = 20
_MAX_ROUND_TRIP_PX = 0.7  # by which a point may miss its start when it is tracked back
_CRITERIA = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03


class FlowTemplate:
    """A grey crop about (P, 2) `keypoints`, resized by `scale`. It does not reference the frame."""

    def __init__(self, colour: np.ndarray, keypoints: np.ndarray, scale: float) -> None:
        origin = np.fmin.reduce(keypoints) - _MARGIN_PX / scale
        self._scale = scale
        self._transform = np.column_stack([np.eye(2) / scale, origin])
        self._points = ((keypoints - origin) * scale).astype(np.float32)
        self._size = tuple((np.fmax.reduce(self._points).astype(int) + _MARGIN_PX).tolist())
        self._crop = self._crop_grey(colour)

    def compute_displacements(self, colour: np.ndarray) -> np.ndarray:
        """Return the (P, 2) pixels by which each keypoint has moved; NaN where it is lost."""
        crop = self._crop_grey(colour)
        rows = np.flatnonzero(np.isfinite(self._points[:, 0]))
        starts = self._points[rows]
        ends = _track_points(self._crop, crop, starts)
        returns = _track_points(crop, self._crop, ends)
        is_consistent = np.hypot(*(returns - starts).T) < _MAX_ROUND_TRIP_PX
        displacements = np.full(self._points.shape, np.nan)
        displacements[rows[is_consistent]] = (ends - starts)[is_consistent] / self._scale
        return displacements

    def _crop_grey(self, colour: np.ndarray) -> np.ndarray:
        (crop,) = warp_rgb_crops(colour, self._transform[None], self._size)
        return cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)


def _track_points(first: np.ndarray, second: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return where the points are in `second`; far outside it for those that are lost."""
    moved, is_found, _ = cv2.calcOpticalFlowPyrLK(
        first, second, points, points.copy(), winSize=(9, 9), maxLevel=2, criteria=_CRITERIA
    )
    return np.where(is_found, moved.reshape(-1, 2), np.float32(-1e3))
