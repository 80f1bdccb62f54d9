"""A frame, and the protocol of everything that delivers frames."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from kinpose.device.calibration import Calibration


@dataclass(frozen=True, slots=True)
class Clocks:
    """When a sensor's frame arrived, in seconds."""

    device: float
    monotonic: float
    wall: float
    colour_age: float = 0.0  # by how much the colour image is older than the depth image


@dataclass(frozen=True, slots=True, eq=False)
class Body:
    """A skeleton by the Kinect SDK. Rows follow `device.kinect.specs.BODY_JOINTS`."""

    id: int
    positions: np.ndarray  # (25, 3) metres from the frame's camera, un-mirrored; NaN if unknown
    tracked: np.ndarray  # (25,) whether the SDK saw the joint, rather than guessed it


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    index: int
    time: float  # seconds since the source's first frame
    calibration: Calibration
    colour: np.ndarray | None = None  # (h, w, 3) uint8 BGR, never mirrored
    depth: np.ndarray | None = None  # uint16 as delivered; `calibration.align` makes it usable
    name: str | None = None  # of the image file, if it had one
    clocks: Clocks | None = None
    lost_before: int = 0  # frames that the source dropped or could not read since the last one
    bodies: tuple[Body, ...] = ()

    def __post_init__(self) -> None:
        for image in (self.colour, self.depth):
            if image is not None:
                image.flags.writeable = False  # threads share frames without copying them


@dataclass(frozen=True, slots=True)
class Waiting:
    """In place of frames, several times a second, while a sensor starts or is reconnected."""

    status: str
    time: float  # as a frame's


@dataclass(frozen=True, slots=True)
class SourceInfo:
    name: str
    has_colour: bool
    has_depth: bool
    live: bool = False  # sets its own pace, and never ends
    simulated: bool = False
    frame_count: int | None = None


class Source(Protocol):
    """Making a source is quick and holds nothing open. Any failure is a SourceError."""

    @property
    def info(self) -> SourceInfo: ...

    def frames(self) -> Generator[Frame | Waiting]:
        """From the start. Closing the generator releases the file or the sensor."""
