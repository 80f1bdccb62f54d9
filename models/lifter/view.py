"""The lifter's input and output: each person as seen by a camera turned to face them.

Turning the camera removes the distortion of standing off-centre, whatever the lens.
"""

import math
from dataclasses import dataclass
from typing import Self

import numba
import numpy as np

from kinpose.models.skeleton import BONES

FEATURE_COUNT = 5
EXACT = 1.0  # the score of a joint that is known, rather than detected
STANDARD_HEIGHT_M = 1.7  # lifted poses are of a person this tall, about their pelvis


@dataclass(frozen=True, slots=True)
class View:
    axes: np.ndarray  # (n, 3, 3): rows are the turned camera's axes
    features: np.ndarray  # (n, joints, 5): x, y, whether seen, how surely, and the angular size
    edges: np.ndarray  # (n, bones): whether both ends were seen

    @classmethod
    def of(cls, rays: np.ndarray, scores: np.ndarray) -> Self:
        """`rays` is (n, joints, 3) directions from the camera, NaN for unseen joints."""
        seen = ~np.isnan(rays[..., 0])
        axes = facing_axes(rays)
        turned = rays @ axes.mT
        plane = np.where(seen[..., None], turned[..., :2] / turned[..., 2:], 0)
        size = np.sqrt((plane**2).sum(axis=(1, 2)) / seen.sum(axis=1))[:, None, None] + 1e-6
        sureness = seen * np.where(scores == EXACT, 1.5, 2 * scores - 1.5)
        features = np.empty((*seen.shape, FEATURE_COUNT), np.float32)
        features[..., :2], features[..., 4:] = plane / size, 3 * size
        features[..., 2], features[..., 3] = seen, sureness
        return cls(axes, features, seen[:, BONES].all(axis=-1))

    def from_camera(self, poses: np.ndarray) -> np.ndarray:
        return poses @ self.axes.mT

    def to_camera(self, poses: np.ndarray) -> np.ndarray:
        return poses @ self.axes


@numba.njit(cache=True, nogil=True, error_model="numpy")
def facing_axes(points: np.ndarray) -> np.ndarray:
    """(n, 3, 3), whose rows are the axes of a camera turned to each of the (n, joints, 3)."""
    axes = np.empty((len(points), 3, 3))
    for person in range(len(points)):
        x = y = z = 0.0
        for joint in range(points.shape[1]):
            a, b, c = points[person, joint]
            length = math.sqrt(a * a + b * b + c * c)
            if length > 0:
                x, y, z = x + a / length, y + b / length, z + c / length
        length, level = math.sqrt(x * x + y * y + z * z), math.hypot(x, z)
        sine, cosine = y / length, level / length  # of the pitch
        axes[person, 0] = z / level, 0.0, -x / level
        axes[person, 1] = -sine * x / level, cosine, -sine * z / level
        axes[person, 2] = x / length, sine, z / length
    return axes
