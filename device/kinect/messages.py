"""What passes between a driver, its child process and the parent."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from kinpose.device.kinect.specs import COLOUR_SIZE, DEPTH_SIZE

# Half a second of each stream: loading the networks can keep the parent from running for 0.3 s.
SLOT_COUNT = 16
SLOTS = np.dtype([
    ("colour", np.uint8, (SLOT_COUNT, *COLOUR_SIZE[::-1], 3)),
    ("depth", np.uint16, (SLOT_COUNT, *DEPTH_SIZE[::-1])),
])  # fmt: skip


class Stream(StrEnum):
    COLOUR = "colour"
    DEPTH = "depth"


@dataclass(frozen=True, slots=True)
class Request:
    """Which sensor to open, and how."""

    serial: str | None = None  # None for the first
    decoder: str | None = None  # None for the fastest
    failed_decoders: tuple[str, ...] = ()
    wait_for_sensor: bool = False  # rather than fail if it is absent


@dataclass(frozen=True, slots=True)
class Loaded:
    """The first news: binding and driver are installed."""

    decoders: tuple[str, ...] = ()  # that it was built with, fastest first


@dataclass(frozen=True, slots=True)
class Searching:
    """The sensor is absent, and the driver goes on looking."""


@dataclass(frozen=True, slots=True)
class Opening:
    """Sent before anything that can crash, so that the parent knows what to try next."""

    serial: str | None
    decoder: str | None


@dataclass(frozen=True, slots=True)
class Started:
    """Images should follow."""


@dataclass(frozen=True, slots=True)
class Parameters:
    ir: dict[str, float]
    colour: dict[str, float]


@dataclass(frozen=True, slots=True)
class RawBody:
    id: int
    points: np.ndarray  # (25, 3) metres in the SDK's axes: mirrored, and y up
    states: np.ndarray  # (25,)


@dataclass(frozen=True, slots=True)
class Stamp:
    stream: Stream
    ticks: int
    sequence: int
    bodies: tuple[RawBody, ...] = ()


@dataclass(frozen=True, slots=True)
class Picture:
    """A view of the driver's memory, which dangles as soon as the driver is resumed."""

    stamp: Stamp
    pixels: np.ndarray  # mirrored: BGRX bytes, or millimetres


@dataclass(frozen=True, slots=True)
class Delivery:
    """A picture, waiting in a slot of shared memory until the parent sends the slot back."""

    stamp: Stamp
    slot: int
    monotonic: float
    wall: float


# None means that nothing is new. A driver never blocks for long, and fails with a SourceError.
News = Loaded | Searching | Opening | Started | Parameters | Picture | None
Driver = Callable[[Request], Generator[News]]
