"""Finds candidate keypoints in heatmaps."""

from dataclasses import dataclass

import numba
import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.ops.depth_sampling import sample_foreground_depth
from kinpose.models.fusion.layout import to_pixels

_MAX_PEAKS_PER_JOINT = 16


@dataclass(frozen=True, slots=True)
class Peaks:
    """P candidates, ordered by joint and then by falling score."""

    joints: np.ndarray  # (P,)
    pixels: np.ndarray  # (P, 2) in the network's input
    scores: np.ndarray  # (P,)
    points: np.ndarray  # (P, 3) metres to the surface at `pixels`; NaN without depth


def find_peaks(
    heatmaps: np.ndarray, camera: Camera, depth: np.ndarray | None, min_score: float
) -> Peaks:
    """Return the local maxima of (joints, rows, columns) heatmaps of `camera`'s image."""
    maxima = _find_maxima(heatmaps, min_score)
    maxima = maxima[np.lexsort((-maxima[:, 3], maxima[:, 0]))]
    ranks = np.arange(len(maxima)) - np.searchsorted(maxima[:, 0], maxima[:, 0])
    maxima = maxima[ranks < _MAX_PEAKS_PER_JOINT]
    pixels = to_pixels(maxima[:, 1:3])
    z = np.full(len(pixels), np.nan) if depth is None else sample_foreground_depth(depth, pixels)
    return Peaks(maxima[:, 0].astype(int), pixels, maxima[:, 3], camera.rays(pixels) * z[:, None])


@numba.njit(cache=True, nogil=True)
def _find_maxima(heatmaps: np.ndarray, min_score: float) -> np.ndarray:
    """Return rows of joint, x, y and score."""
    maxima = []
    for joint, y, x in np.ndindex(heatmaps.shape):
        score = heatmaps[joint, y, x]
        if score < min_score:
            continue
        top, left = max(y - 1, 0), max(x - 1, 0)
        window = heatmaps[joint, top : y + 2, left : x + 2]
        # argmax picks one cell of a plateau, which 16-bit arithmetic makes common.
        if window.argmax() == (y - top) * window.shape[1] + x - left:
            fine_x = _refine_peak_subpixel(heatmaps[joint, y], x)
            fine_y = _refine_peak_subpixel(heatmaps[joint, :, x], y)
            maxima.append((float(joint), fine_x, fine_y, float(score)))
    return np.array(maxima) if maxima else np.empty((0, 4))


@numba.njit(cache=True)
def _refine_peak_subpixel(line: np.ndarray, index: int) -> float:
    """Return the centre of the Gaussian through a maximum and its two neighbours."""
    middle = min(max(index, 1), len(line) - 2)
    before, here, after = np.log(line[middle - 1 : middle + 2] + 1e-6)
    curvature = before - 2 * here + after
    if curvature >= 0:
        return float(index)
    return min(max(middle + (before - after) / (2 * curvature), index - 0.5), index + 0.5)
