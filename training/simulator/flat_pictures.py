"""Turns a rendered person into a picture of one, such as a poster or a screen."""

import numpy as np

from kinpose.training.simulator.raster import Surfaces
from kinpose.training.simulator.room import FIRST_FURNITURE

_TILT_DEVIATION = 0.35, 0.1  # of the board's normal, in x and y


def flatten_person(
    surfaces: Surfaces, is_person: np.ndarray, distance_m: float, rng: np.random.Generator
) -> None:
    """Replace a person's geometry with a planar board that covers them. Render colour first.

    Args:
        surfaces: Modified in place.
        is_person: (H, W) mask of the person's pixels.
        distance_m: Depth of the board's centre.
        rng: Source of the board's tilt and border.
    """
    if not is_person.any():
        return
    pixels = np.argwhere(is_person)
    border = rng.exponential(0.2, (2, 2)) * np.ptp(pixels, axis=0).max()
    top, left = np.maximum(pixels.min(axis=0) - border[0], 0).astype(int)
    bottom, right = np.minimum(pixels.max(axis=0) + border[1] + 1, is_person.shape).astype(int)
    board = np.s_[top:bottom, left:right]

    rays = surfaces.camera.rays(np.mgrid[board][::-1].transpose(1, 2, 0))
    centre = rays.mean(axis=(0, 1))
    normal = centre + np.append(rng.normal(0, _TILT_DEVIATION), 0)
    normal /= np.linalg.norm(normal)
    surfaces.depth[board] = distance_m * (centre @ normal) / np.maximum(rays @ normal, 0.1)
    surfaces.normal[board] = -normal
    surfaces.material[board] = FIRST_FURNITURE
