"""Samples images at keypoints, allowing for the holes and edges of depth."""

import numba
import numpy as np

_WINDOW_PX = 5


def sample_image(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return the image's value nearest to each of the (..., 2) pixels; NaN outside it."""
    is_inside = ((pixels > -0.5) & (pixels < np.subtract(image.shape[1::-1], 0.5))).all(axis=-1)
    columns, rows = (pixels[is_inside] + 0.5).astype(int).T
    values = np.full(is_inside.shape + image.shape[2:], np.nan, np.float32)
    values[is_inside] = image[rows, columns]
    return values


def sample_depth_windows(depth: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return (..., 25) metres in a window about each of the (..., 2) pixels; NaN where unknown."""
    samples = _sample_windows(depth, np.ascontiguousarray(pixels).reshape(-1, 2))
    return samples.reshape(*pixels.shape[:-1], _WINDOW_PX**2)


def sample_foreground_depth(depth: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return (...) metres at (..., 2) pixels, preferring a limb to the background beside it."""
    return compute_quantile(sample_depth_windows(depth, pixels), 0.25)


def compute_quantile(samples: np.ndarray, fraction: float) -> np.ndarray:
    """Reduce the last axis, ignoring NaN. `np.nanquantile` is 100 times slower on short rows."""
    rows = np.sort(samples.reshape(-1, samples.shape[-1]), axis=1)
    ranks = (np.isfinite(rows).sum(axis=1) * fraction).astype(int)
    return rows[np.arange(len(rows)), ranks].reshape(samples.shape[:-1])


@numba.njit(cache=True, nogil=True)
def _sample_windows(depth: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    samples = np.full((len(pixels), _WINDOW_PX**2), np.nan, np.float32)
    for row, sample in np.ndindex(samples.shape):
        x = pixels[row, 0] + sample % _WINDOW_PX - _WINDOW_PX // 2 + 0.5
        y = pixels[row, 1] + sample // _WINDOW_PX - _WINDOW_PX // 2 + 0.5
        if 0 < x < depth.shape[1] and 0 < y < depth.shape[0] and depth[int(y), int(x)] > 0:
            samples[row, sample] = depth[int(y), int(x)]
    return samples
