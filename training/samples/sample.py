"""A labelled image before augmentation, and the protocol of its sources."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.config import Mode

type Size = tuple[int, int]  # width, height

FOCAL_RANGE_PX = 220, 380  # of usual lenses, at the fusion network's input size
_MIN_PIXEL_CAPACITY = 256 * 288
_PERSON_MARGIN_RANGE = 1.4, 1.7


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample:
    """An image of P people with J joints each."""

    colour: np.ndarray | None  # (H, W, 3) uint8 BGR
    depth: np.ndarray | None = None  # (H, W) float32 metres; 0 where there is no reading
    keypoints: np.ndarray  # (P, J, 2) pixels; NaN where the state has no location
    states: np.ndarray  # (P, J) JointState
    boxes: np.ndarray  # (P, 2, 2) corners; a person's UNKNOWN joints are somewhere inside
    weights: np.ndarray  # (P,) relative probability, up to 1, of being the subject of a crop
    distances: np.ndarray | None = None  # (P,) metres to the torso's surface
    positions: np.ndarray | None = None  # (P, J, 3) metres in the camera's frame; NaN if unknown
    is_flat: bool = False  # the people are pictures on a planar surface


class Framing(Enum):
    """What a source's images show."""

    PERSON = auto()  # one subject, filling most of the image
    SCENE = auto()  # part of a frame, at the fusion network's scale


@dataclass(frozen=True, slots=True)
class Canvas:
    """The images that a network needs from its sources."""

    framing: Framing
    size: Size  # of rendered images; a photograph keeps its own aspect ratio

    @property
    def pixel_capacity(self) -> int:
        """The largest area of a sample's image."""
        return max(self.size[0] * self.size[1], _MIN_PIXEL_CAPACITY)

    def create_camera(self, rays: np.ndarray, rng: np.random.Generator) -> Camera:
        """Aim a camera at the person whose joints lie on the (J, 2) rays, as x/z and y/z."""
        size = np.array(self.size)
        low = np.nanmin(rays, axis=0)
        high = np.nanmax(rays, axis=0)
        target = (low + high) / 2
        centre = size / 2
        if self.framing is Framing.PERSON:
            extent = np.maximum(high - low, 0.15) * rng.uniform(*_PERSON_MARGIN_RANGE)
            focal = (size / extent).min()
        else:
            focal = rng.uniform(*FOCAL_RANGE_PX)
            target = (target + rng.uniform(low, high)) / 2
            centre = centre + rng.normal(0, (0.2, 0.12)) * size
        return Camera(*self.size, focal, focal, *(centre - focal * target))


class SampleSource(Protocol):
    """Creates samples. It must work in a forked process."""

    mode_weights: Mapping[Mode, float]  # its parts of a batch, relative to other sources'
    is_photographic: bool  # no depth, and people at an arbitrary scale
    sample_count: int | None  # None if every call gives a new sample
    reuse_count: int  # crops to take of a sample on average; higher where samples are expensive

    def create_sample(self, index: int, rng: np.random.Generator) -> Sample:
        """Return sample `index`, which matters only if there is a `sample_count`."""
