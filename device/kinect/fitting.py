"""Recovers a unit's calibration from points whose pixels the SDK gave in both images."""

import numpy as np

from kinpose.device.kinect.specs import POWERS, SHARED_COLOUR, cubic_terms

_FEWEST_POINTS = 12
_WORST_FIT_PX = 4  # median, in the colour image
_NOISE_PX = 0.3

# A typical unit, and how much units differ. It decides what the points leave open, as when they
# are the joints of one person in the middle of the image.
_TYPICAL_LENS = np.array([
    # cx, cy, and the focal length times 1, k1, k2 and k3
    (257, 206, 365.5, 33, -99, 35),
    (10, 10, 5, 3, 3, 3),
])  # fmt: skip
_TYPICAL_CUBICS = {
    "x": {(0, 0): 0.145, (1, 0): 0.638, (3, 0): 5e-4, (1, 2): 4e-4},
    "y": {(0, 1): 0.638, (0, 3): 6e-4, (2, 1): 5e-4},
}
_SPREAD_BY_DEGREE = 0.05, 0.01, 7e-4, 2e-4
_TYPICAL_BASELINE_MM, _BASELINE_SPREAD_MM = 52, 1


def fit_parameters(
    points: np.ndarray, depth_pixels: np.ndarray, colour_pixels: np.ndarray
) -> tuple[dict[str, float], dict[str, float]] | None:
    """The infrared and colour parameters, or None if no Kinect maps these (n, 3) points so.

    Points are metres in the SDK's axes. Those that it could not map may be zero or infinite.
    """
    is_mapped = np.isfinite(np.hstack([points, depth_pixels, colour_pixels])).all(axis=1)
    is_mapped &= (points[:, 2] > 0.3) & colour_pixels.any(axis=1)
    if is_mapped.sum() < _FEWEST_POINTS:
        return None
    points, depth_pixels = points[is_mapped].astype(float), depth_pixels[is_mapped]
    rays = points[:, :2] / points[:, 2:] * (1, -1)
    ir = _fit_lens(rays, depth_pixels)
    terms = cubic_terms(ir, *rays.T).T
    shift = SHARED_COLOUR["fx"] * (1 / (1000 * points[:, 2]) - 1 / SHARED_COLOUR["shift_d"])

    colour, misses = dict(SHARED_COLOUR), []
    for axis, pixels in zip("xy", colour_pixels[is_mapped].T, strict=True):
        priors = [(_TYPICAL_CUBICS[axis].get(p, 0), _SPREAD_BY_DEGREE[sum(p)]) for p in POWERS]
        names, design = [f"m{axis}_x{i}y{j}" for i, j in POWERS], terms
        if axis == "x":  # nearness shifts a point along x only
            priors.append((_TYPICAL_BASELINE_MM, _BASELINE_SPREAD_MM))
            names, design = [*names, "shift_m"], np.column_stack([terms, shift])
        offsets = pixels - colour[f"c{axis}"]
        values = _solve(design, offsets, *np.transpose(priors))
        colour |= zip(names, values.tolist(), strict=True)
        misses.append(design @ values - offsets)
    is_kinect = np.median(np.hypot(*misses)) < _WORST_FIT_PX and abs(ir["fx"] / 365 - 1) < 0.1
    return (ir, colour) if is_kinect else None


def _fit_lens(rays: np.ndarray, pixels: np.ndarray) -> dict[str, float]:
    radial = (rays**2).sum(axis=1, keepdims=True) ** np.arange(4)
    centres = np.broadcast_to(np.eye(2), (len(rays), 2, 2))
    design = np.concatenate([centres, rays[..., None] * radial[:, None]], axis=-1).reshape(-1, 6)
    cx, cy, focal, *scaled = _solve(design, pixels.ravel(), *_TYPICAL_LENS).tolist()
    k1, k2, k3 = (value / focal for value in scaled)
    return {
        "fx": focal, "fy": focal, "cx": cx, "cy": cy,
        "k1": k1, "k2": k2, "k3": k3, "p1": 0.0, "p2": 0.0,
    }  # fmt: skip


def _solve(
    design: np.ndarray, pixels: np.ndarray, typical: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """Least squares, drawn towards `typical`."""
    rows = np.vstack([design * spread / _NOISE_PX, np.eye(len(typical))])
    misses = np.concatenate([(pixels - design @ typical) / _NOISE_PX, np.zeros(len(typical))])
    return typical + spread * np.linalg.lstsq(rows, misses)[0]
