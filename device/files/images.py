"""Reads single images, and refuses those that are too large before decoding them."""

import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from kinpose.device.errors import SourceError

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
MOST_PIXELS = 64_000_000


class Damaged(Exception):
    """The file named is missing, cut short or not an image."""


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise _too_large(path)


def _too_large(path: Path) -> SourceError:
    return SourceError(
        f"{path} has more than {MOST_PIXELS // 10**6} megapixels, the most that kinpose reads. "
        "Scale it down."
    )


def is_depth_file(path: Path) -> bool:
    """Whether it has one channel of more than 8 bits. Only the header is read."""
    return _inspect(path).startswith(("I", "F"))


def _inspect(path: Path) -> str:
    """Checks the size, and returns Pillow's name for the kind of pixel."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            check_size(path, *image.size)
            return image.mode
    except Image.DecompressionBombError:
        raise _too_large(path) from None
    except OSError, ValueError, SyntaxError:
        raise Damaged(path) from None


def read_colour(path: Path) -> np.ndarray:
    """BGR, turned upright by its EXIF tag."""
    return _decode(path, cv2.IMREAD_COLOR)


def read_depth(path: Path) -> np.ndarray:
    depth = _decode(path, cv2.IMREAD_UNCHANGED)
    if depth.dtype != np.uint16 or depth.ndim != 2:
        kind = f"{8 * depth.itemsize}-bit {'grey' if depth.ndim == 2 else 'colour'}"
        raise SourceError(
            f"{path} is {kind}, not 16-bit grey, so its distances are unknown. "
            "Save the sensor's depth as 16-bit PNG."
        )
    return depth


def _decode(path: Path, flags: int) -> np.ndarray:
    _inspect(path)
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    except OSError, cv2.error:
        image = None
    if image is None:
        raise Damaged(path)
    return image
