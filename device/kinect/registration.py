"""Maps between a Kinect v2's depth and colour images, by the same formulas as libfreenect2.

The driver's own registration refuses recorded frames. Images here are mirrored, as delivered.
"""

import numba
import numpy as np

from kinpose.device.camera import Camera
from kinpose.device.kinect.specs import (
    COLOUR_SIZE,
    DEPTH_SIZE,
    POWERS,
    cubic_terms,
)

_FOOTPRINT = 5, 3  # colour pixels that one depth pixel covers
_BLOCK = DEPTH_SIZE[0]
_HIDDEN_BEYOND = 0.01  # of its depth, behind the nearest surface at the same colour pixel


class Registration:
    def __init__(self, ir: dict[str, float], colour: dict[str, float]) -> None:
        self._ir, self._colour = ir, colour
        width, height = DEPTH_SIZE
        v, u = np.indices((height, width)).reshape(2, -1)
        a, b = self._rays = (u - ir["cx"]) / ir["fx"], (v - ir["cy"]) / ir["fy"]

        # Where each pixel of the undistorted image lies in the raw one.
        q = a * a + b * b
        radial = 1 + q * (ir["k1"] + q * (ir["k2"] + q * ir["k3"]))
        raw_u = ir["cx"] + ir["fx"] * (
            a * radial + 2 * ir["p1"] * a * b + ir["p2"] * (q + 2 * a * a)
        )
        raw_v = ir["cy"] + ir["fy"] * (
            b * radial + 2 * ir["p2"] * a * b + ir["p1"] * (q + 2 * b * b)
        )
        column, row = (raw_u + 0.5).astype(np.int32), (raw_v + 0.5).astype(np.int32)
        inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        self._raw_index = np.where(inside, row * width + column, -1).astype(np.int32)

        self._parallax = colour["fx"] * colour["shift_m"]
        self._x, self._y = self.colour_pixels(a, b, np.inf).T.astype(np.float32, order="C")

    def colour_pixels(self, a: np.ndarray, b: np.ndarray, z: np.ndarray | float) -> np.ndarray:
        """(n, 2): where the colour camera sees the depth camera's points z·(a, b, 1), in mm."""
        colour, terms = self._colour, cubic_terms(self._ir, a, b)
        x, y = ([colour[f"m{axis}_x{i}y{j}"] for i, j in POWERS] @ terms for axis in "xy")
        x += self._parallax * (1 / z - 1 / colour["shift_d"])  # nearness shifts along x only
        return np.column_stack([colour["cx"] + x, colour["cy"] + y])

    def colour_camera(self) -> Camera:
        """The pinhole that best fits this mapping. The factory's can be 2% off."""
        seen = (self._y >= 0) & (self._y < COLOUR_SIZE[1])
        fx, cx = np.polyfit(self._rays[0][seen], self._x[seen], 1).tolist()
        fy, cy = np.polyfit(self._rays[1][seen], self._y[seen], 1).tolist()
        return Camera(*COLOUR_SIZE, fx, fy, cx, cy)

    def undistort(self, depth: np.ndarray) -> np.ndarray:
        picked = np.where(self._raw_index >= 0, _flat(depth)[self._raw_index], 0)
        return picked.reshape(depth.shape)

    def depth_in_colour(self, depth: np.ndarray, size: tuple[int, int] = COLOUR_SIZE) -> np.ndarray:
        """The nearest depth at each pixel of the colour image scaled to `size`; 0 for none."""
        return _splat(_flat(depth), self._raw_index, self._x, self._y, self._parallax, *size)

    def colour_in_depth(self, depth: np.ndarray, colour: np.ndarray) -> np.ndarray:
        """The colour of each pixel of the undistorted depth image; 0 where it is not seen."""
        z, nearest = self.undistort(depth).ravel(), self.depth_in_colour(depth)
        seen = _gather(z, nearest, colour, self._x, self._y, self._parallax)
        return seen.reshape(*depth.shape, -1)


def _flat(depth: np.ndarray) -> np.ndarray:
    if depth.shape[::-1] != DEPTH_SIZE:
        raise ValueError(f"Kinect depth is 512×424, not {depth.shape[1]}×{depth.shape[0]}")
    return depth.ravel()


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _splat(
    depth: np.ndarray, raw_index: np.ndarray, far_x: np.ndarray, far_y: np.ndarray,
    parallax: float, width: int, height: int,
) -> np.ndarray:  # fmt: skip
    across, down = width / COLOUR_SIZE[0], height / COLOUR_SIZE[1]
    reach_x, reach_y = max(_FOOTPRINT[0] * across, 1) / 2, max(_FOOTPRINT[1] * down, 1) / 2
    # Depths are held less one, so that "none" is the largest and wraps round to 0 at the end.
    nearest = np.full((height, width), 65535, np.uint16)
    # A block's footprints are worked out apart from drawing them, so that the first is vectorised.
    z, edges = np.empty(_BLOCK, np.uint16), np.empty((4, _BLOCK), np.int32)
    for start in range(0, len(raw_index), _BLOCK):
        xs, ys, sources = far_x[start:], far_y[start:], raw_index[start:]
        for n in range(_BLOCK):
            z[n] = depth[sources[n]] if sources[n] >= 0 else 0
        for n in range(_BLOCK):
            x = (xs[n] + parallax / max(z[n], 1) + 0.5) * across + 0.5
            y = (ys[n] + 0.5) * down + 0.5
            edges[0, n], edges[1, n] = max(y - reach_y, 0), min(y + reach_y, height)
            edges[2, n], edges[3, n] = max(x - reach_x, 0), min(x + reach_x, width)
        for n in range(_BLOCK):
            level = np.uint16(z[n] - 1)
            for row in range(np.uint32(edges[0, n]), np.uint32(max(edges[1, n], 0))):
                for column in range(np.uint32(edges[2, n]), np.uint32(max(edges[3, n], 0))):
                    nearest[row, column] = min(nearest[row, column], level)
    nearest += np.uint16(1)
    return nearest


@numba.njit(cache=True, nogil=True)
def _gather(
    depths: np.ndarray, nearest: np.ndarray, colour: np.ndarray,
    far_x: np.ndarray, far_y: np.ndarray, parallax: float,
) -> np.ndarray:  # fmt: skip
    seen = np.zeros((len(depths), colour.shape[2]), colour.dtype)
    for pixel, z in enumerate(depths):
        if z > 0:
            column, row = int(far_x[pixel] + parallax / z + 0.5), int(far_y[pixel] + 0.5)
            is_inside = 0 <= column < COLOUR_SIZE[0] and 0 <= row < COLOUR_SIZE[1]
            if is_inside and z * (1 - _HIDDEN_BEYOND) <= nearest[row, column]:
                seen[pixel] = colour[row, column]
    return seen
