"""The floor, which gives upright axes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Floor:
    """Its axes start beneath the camera: x forward, y to the left of that, z up."""

    up: np.ndarray  # (3,) unit vector in the camera's axes
    height: float  # of the camera, in metres
    # Of x, in degrees anticlockwise from the camera's direction; None until a walk has given it.
    heading: float | None = 0.0

    @cached_property
    def axes(self) -> np.ndarray:
        """(3, 3) rows x, y and z, in the camera's axes."""
        left = np.cross(self.up, (0, 0, 1))
        left /= np.linalg.norm(left)
        angle = np.radians(self.heading or 0)
        forward = np.cos(angle) * np.cross(left, self.up) + np.sin(angle) * left
        return np.array([forward, np.cross(self.up, forward), self.up])

    def with_heading(self, heading: float | None) -> Floor:
        """Return the same plane with another `heading`."""
        return self if heading == self.heading else replace(self, heading=heading)

    def from_camera(self, points: np.ndarray) -> np.ndarray:
        """Convert (..., 3) metres from the camera's axes to the floor's."""
        return points @ self.axes.T + (0, 0, self.height)
