"""The pipeline's output. Rows follow `models.skeleton.JOINTS`; unknown joints are NaN."""

from dataclasses import dataclass

import numpy as np

from kinpose.inference.config import Mode
from kinpose.inference.kinematics.floor import Floor
from kinpose.models.skeleton import PELVIS

NOBODY = 0  # in place of an id, where a person is shown but not identified
UNSEEN_SCORE = 0.05  # of a point that was filled in


@dataclass(frozen=True, slots=True)
class Person:
    """One person in one frame. With the whole body, rows follow `wholebody.points.ROW_NAMES`."""

    id: int
    score: float
    pixels: np.ndarray  # (J, 2) in the colour image, or the depth image if there is none
    positions: np.ndarray  # (J, 3) metres from the camera: x right, y down, z forward
    scores: np.ndarray  # (J,)
    measured: np.ndarray  # (J,) whether the position came from depth, rather than inference
    raw_pixels: np.ndarray  # `pixels` before smoothing
    raw_positions: np.ndarray  # `positions` before smoothing
    name: str | None = None  # given by the user

    @property
    def is_measured(self) -> bool:
        """Whether depth gave the distance. If not, it is estimated from the person's height."""
        return bool(self.measured.any())

    @property
    def label(self) -> str:
        return self.name or str(self.id)


@dataclass(frozen=True, slots=True)
class Poses:
    """All people in one frame."""

    frame: int
    name: str | None
    time: float
    mode: Mode
    people: tuple[Person, ...]
    floor: Floor | None = None  # once depth has shown it
    skipped: bool = False  # live inference did not reach this frame, so its people are unknown


def get_measured_pelvises(people: tuple[Person, ...]) -> dict[int, np.ndarray]:
    """Return the (3,) pelvis position, by id, of each person whom depth measures."""
    return {
        person.id: person.positions[PELVIS]
        for person in people
        if person.is_measured and np.isfinite(person.positions[PELVIS, 0])
    }
