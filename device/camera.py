"""The pinhole camera that relates pixels to metres."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True, slots=True)
class Camera:
    """Intrinsics, with pixel centres at whole numbers. Axes: x right, y down, z forward."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def assumed(cls, width: int, height: int) -> Self:
        """A stand-in for uncalibrated images: 71° across the longer side, like a webcam."""
        focal = 0.7 * max(width, height)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) points to (..., 2) pixels."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """(..., 2) pixels to the (..., 3) points that they show at z = 1."""
        plane = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        return np.concatenate([plane, np.ones_like(plane[..., :1])], axis=-1)

    def contains(self, pixels: np.ndarray) -> np.ndarray:
        """Which of the (..., 2) pixels lie in the image. NaN does not."""
        x, y = pixels[..., 0] + 0.5, pixels[..., 1] + 0.5
        return (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)

    def resized(self, width: int, height: int) -> Self:
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return type(self)(width, height, self.fx * across, self.fy * down, cx, cy)

    def warp_from(self, other: Camera) -> np.ndarray:
        """The 2×3 map from the pixels of another scale or crop of the same image to ours."""
        origin = self.project(other.rays(np.zeros(2)))
        return np.column_stack([np.diag([self.fx / other.fx, self.fy / other.fy]), origin])

    def mirrored(self) -> Self:
        """The camera of the same image flipped left to right."""
        return replace(self, cx=self.width - 1 - self.cx)
