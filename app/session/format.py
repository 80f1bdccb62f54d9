"""What the writer and the reader share."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import msgspec
import numpy as np

from kinpose.device.calibration import Calibration
from kinpose.device.frame import Body, Clocks

FORMAT_VERSION = 1
HEADER = "kinpose"  # the metadata record that opens a recording
TOTALS = "kinpose.totals"  # the one that closes it, if it ended normally


class Topic(StrEnum):
    CALIBRATION = "/calibration"
    COLOUR = "/colour"
    DEPTH = "/depth"
    FRAME = "/frame"  # completes the calibration and images before it
    POSES = "/poses"
    EVENTS = "/events"
    TRUTH = "/truth"  # of simulated people
    # The same again, as Foxglove draws it. kinpose does not read these.
    CAMERA = "/foxglove/camera"
    SKELETONS = "/foxglove/skeletons"
    SCENE = "/foxglove/scene"
    FLOOR = "/foxglove/floor"


@dataclass(frozen=True, slots=True)
class Description:
    """What the user says of a take."""

    participant: str = ""
    action: str = ""
    take: int | None = None
    notes: str = ""


@dataclass(frozen=True, slots=True)
class Marker:
    time: float
    label: str


@dataclass(frozen=True, slots=True)
class Totals:
    frames: int
    seconds: float  # from the first frame to the last
    dropped: int
    complete: bool  # False if the recording was cut short, as by a crash


class StoredBody(msgspec.Struct):
    id: str  # 64 bits, which many JSON readers would round
    positions: list[list[float | None]]
    tracked: list[bool]

    @classmethod
    def of(cls, body: Body) -> Self:
        return cls(str(body.id), body.positions.round(4).tolist(), body.tracked.tolist())

    def restored(self) -> Body:
        return Body(int(self.id), np.array(self.positions, float), np.array(self.tracked))


class Entry(msgspec.Struct, omit_defaults=True):
    """A message of Topic.FRAME."""

    frame: int
    time: float
    name: str | None
    has_colour: bool
    has_depth: bool
    clocks: Clocks | None
    dropped_before: int
    bodies: tuple[StoredBody, ...] = ()


@dataclass(frozen=True, slots=True)
class StoredFrame:
    """A frame with its images still encoded, so that copying it loses nothing."""

    entry: Entry
    calibration: Calibration
    colour: bytes | None
    depth: bytes | None
