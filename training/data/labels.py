"""Frames with known joints, wherever they come from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from kinpose.device.camera import Camera
from kinpose.device.frame import Frame
from kinpose.inference.config import Mode
from kinpose.models.skeleton import LIMB_JOINTS, NECK, indices

PAPER_JOINTS = [*indices("nose"), NECK, *LIMB_JOINTS]  # the 14 that the fusion paper scores
AREA_PER_BOX = 0.53  # COCO's estimate of a silhouette


class JointState(IntEnum):
    """What the labels say about a joint. States from OCCLUDED up have a location."""

    UNKNOWN = 0  # masked from the loss
    ABSENT = 1  # not in the image, or impossible to locate
    OCCLUDED = 2
    VISIBLE = 3
    LOCATED = 4  # visibility unknown


@dataclass(frozen=True, slots=True)
class Labels:
    """The people in one image."""

    pixels: np.ndarray  # (n, joints, 2); NaN where unlabelled
    boxes: np.ndarray  # (n, 2, 2) top-left and bottom-right corners
    areas: np.ndarray  # (n,) square pixels
    is_crowd: np.ndarray  # (n,) a box around many people, with no joints
    annotated_states: np.ndarray | None = None  # (n, joints) JointState, if the labels have flags

    @classmethod
    def around(cls, pixels: np.ndarray, outlines: np.ndarray, camera: Camera) -> Self:
        """Boxes enclose the (n, m, 2) `outlines`. Whatever lies outside the image is left out."""
        is_inside = camera.contains(outlines).any(axis=1)
        pixels, outlines = pixels[is_inside], np.clip(outlines[is_inside], 0, camera.size)
        corners = np.fmin.reduce(outlines, axis=1), np.fmax.reduce(outlines, axis=1)
        return cls(
            np.where(camera.contains(pixels)[..., None], pixels, np.nan),
            np.stack(corners, axis=1),
            AREA_PER_BOX * (corners[1] - corners[0]).prod(axis=1),
            np.zeros(len(pixels), bool),
        )

    def get_states(self) -> np.ndarray:
        """Return the (n, joints) JointState values, including joints derived from the labels."""
        is_located = np.isfinite(self.pixels[..., 0])
        states = self.annotated_states
        if states is None:
            states = np.full(is_located.shape, JointState.UNKNOWN)
        return np.where(is_located & (states < JointState.OCCLUDED), JointState.LOCATED, states)

    @property
    def is_labelled(self) -> np.ndarray:
        """(n,) whether each person has any joint."""
        return np.isfinite(self.pixels[..., 0]).any(axis=1)

    @property
    def has_occlusion(self) -> bool:
        """Whether two labelled people's boxes overlap: the fusion paper's equations 12 and 13."""
        starts, ends = self.boxes[self.is_labelled].swapaxes(0, 1)
        sides = np.minimum(ends, ends[:, None]) - np.maximum(starts, starts[:, None])
        return bool(np.triu(np.maximum(sides, 0).prod(axis=-1), k=1).any())


Take = Callable[[], Iterator[tuple[Frame, Labels]]]


@dataclass(frozen=True, slots=True)
class DataSet:
    description: str  # says whether it is real, and who made its labels
    modes: list[Mode]
    joints: list[int]  # those that are scored
    takes: Sequence[Take]  # each can be read without the others
