"""The coloured point cloud, drawn in NumPy so that it needs no OpenGL."""

import cv2
import numpy as np

from kinpose.app.drawing import depth_colours
from kinpose.device.frame import Frame

_WIDTH = 256  # points across the image


def cloud_of(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) metres from the camera, and (n,) colours as BGRA. The frame must have depth."""
    assert frame.depth is not None
    camera = frame.calibration.camera
    camera = camera.resized(_WIDTH, round(_WIDTH * camera.height / camera.width))
    metres = frame.calibration.align(frame.depth, camera.size)
    bgr = depth_colours(metres) if frame.colour is None else cv2.resize(frame.colour, camera.size)
    rows, columns = np.nonzero(metres)
    z = metres[rows, columns]
    x, y = (columns - camera.cx) / camera.fx * z, (rows - camera.cy) / camera.fy * z
    colours = cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA).view(np.uint32)[rows, columns, 0]
    return np.column_stack([x, y, z]), colours


def splat(
    places: np.ndarray, distances: np.ndarray, colours: np.ndarray, size: tuple[int, int]
) -> np.ndarray:
    """A BGRA image, clear where no point falls. Nearer points cover those behind."""
    x, y = places.astype(np.int32).T
    inside = np.flatnonzero((x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1]))
    # NumPy sorts 16-bit numbers in linear time.
    order = inside[np.argsort((-500 * distances[inside]).astype(np.int16), kind="stable")]
    image = np.zeros(size[::-1], np.uint32)
    image[y[order], x[order]] = colours[order]
    bgra = image.view(np.uint8).reshape(*image.shape, 4)
    return cv2.copyTo(bgra, bgra[..., 3], cv2.dilate(bgra, np.ones((2, 2))))  # closes the cracks
