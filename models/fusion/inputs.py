"""What each family of fusion network reads and gives, in training and in use. It needs no torch."""

from types import ModuleType
from typing import Any, Protocol

import numpy as np

from kinpose.models.fusion.layout import LIVE, OPENPOSE, Layout

DEPTH_CHANNELS = 4
_IMAGENET_MEAN = 123.675, 116.28, 103.53  # RGB
_IMAGENET_DEVIATION = 58.395, 57.12, 57.375
_MAX_DEPTH_M = 8
_SLOPE_GAIN = 60.0  # a surface turned 45° away reads about 0.3


class Inputs(Protocol):
    """`xp` is the images' array library: NumPy in inference, and torch in training."""

    layout: Layout
    input_pixels: int  # the preferred area of an input image
    size_multiple: int  # the coarsest stride
    depth_channels: int

    def encode_colour(self, bgr: Any, xp: ModuleType = np) -> Any:
        """Convert (..., H, W, 3) levels from 0 to 255 to (..., 3, H, W) float32."""

    def encode_depth(self, metres: Any, xp: ModuleType = np) -> Any:
        """Convert (..., H, W) float32, 0 where unknown, to (..., depth_channels, H, W)."""


class MobileNetInputs:
    layout = LIVE
    input_pixels = 448 * 256
    size_multiple = 32
    depth_channels = DEPTH_CHANNELS

    def encode_colour(self, bgr: Any, xp: ModuleType = np) -> Any:
        """Return RGB, normalised by ImageNet's mean and deviation."""
        planes = _split_channels(bgr, xp)[::-1]
        statistics = zip(planes, _IMAGENET_MEAN, _IMAGENET_DEVIATION, strict=True)
        return xp.stack([(plane - mean) / deviation for plane, mean, deviation in statistics], -3)

    def encode_depth(self, metres: Any, xp: ModuleType = np) -> Any:
        """Return validity, inverse depth and both slopes, which 16-bit inference would lose."""
        slopes_x = _compute_row_slopes(metres, xp)
        slopes_y = _compute_row_slopes(metres.mT, xp).mT
        planes = [xp.ones_like(metres), 8 / (metres + 1.5) - 2, slopes_x, slopes_y]
        return xp.stack(planes, -3) * (metres > 0)[..., None, :, :]


class VggInputs:
    layout = OPENPOSE
    input_pixels = 656 * 368
    size_multiple = 8
    depth_channels = 1

    def encode_colour(self, bgr: Any, xp: ModuleType = np) -> Any:
        return xp.stack(_split_channels(bgr, xp), -3) / 256 - 0.5

    def encode_depth(self, metres: Any, xp: ModuleType = np) -> Any:
        """Give depth the range of colour; the paper does not specify an encoding."""
        return metres.clip(0, _MAX_DEPTH_M)[..., None, :, :] / _MAX_DEPTH_M - 0.5


def _split_channels(image: Any, xp: ModuleType) -> list[Any]:
    return [xp.asarray(image[..., channel], dtype=xp.float32) for channel in range(3)]


def _compute_row_slopes(metres: Any, xp: ModuleType) -> Any:
    """Return compressed central differences. A pixel stands in for a neighbour with no reading."""
    before = xp.concatenate([metres[..., :1], metres[..., :-1]], -1)
    after = xp.concatenate([metres[..., 1:], metres[..., -1:]], -1)
    steps = _SLOPE_GAIN * (
        xp.where(after > 0, after, metres) - xp.where(before > 0, before, metres)
    )
    return 2 * steps / (metres + abs(steps) + 1e-9)
