"""The output formats, and the choices of an export. Light enough for the command line to import."""

import math
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from kinpose.app.errors import AppError

RATES_HZ = 1, 1000


class Axes(StrEnum):
    CAMERA = "camera"
    FLOOR = "floor"


class Format(StrEnum):
    """Each value is also a module of `kinpose.app.export.writers`."""

    JSONL = "jsonl"
    CSV = "csv"
    NPZ = "npz"
    TRC = "trc"
    C3D = "c3d"
    BVH = "bvh"
    OPENPOSE = "openpose"
    COCO = "coco"
    NTU = "ntu"
    PYSKL = "pyskl"
    PYSKL3D = "pyskl3d"
    MP4 = "mp4"
    MCAP = "mcap"

    @classmethod
    def of(cls, path: Path) -> Format | None:
        return next((each for each in cls if path.suffix.lower() == each.suffix != ""), None)

    @property
    def suffix(self) -> str:
        """Empty for OpenPose's, which is a folder."""
        others = {"openpose": "", "coco": ".json", "ntu": ".skeleton"}
        return ".pkl" if self.is_data_set else others.get(self, f".{self}")

    @property
    def is_mocap(self) -> bool:
        """A file holds one person, at a constant rate, and upright if the floor is known."""
        return self in (Format.TRC, Format.C3D, Format.BVH)

    @property
    def is_data_set(self) -> bool:
        """One file holds all the sources."""
        return self in (Format.PYSKL, Format.PYSKL3D)

    @property
    def has_images(self) -> bool:
        return self in (Format.MP4, Format.MCAP)

    @property
    def has_floor_axes(self) -> bool:
        return not self.has_images and self not in (Format.COCO, Format.PYSKL)


@dataclass(frozen=True, slots=True)
class Choices:
    start: float = 0  # seconds of the source; both ends are included
    end: float = math.inf
    people: tuple[str, ...] = ()  # ids or names; none means everyone
    axes: Axes | None = None  # None for the format's own
    rate: float | None = None  # Hz
    fill: float | None = None  # the longest gap to fill, in seconds
    low_pass: float | None = None  # Hz
    blur_faces: bool = False
    poses_only: bool = False  # a recording without images

    def __post_init__(self) -> None:
        if not 0 <= self.start <= self.end:
            raise AppError("--start and --end are seconds from the first frame, in that order.")
        if self.rate is not None and not RATES_HZ[0] <= self.rate <= RATES_HZ[1]:
            raise AppError("--rate is in frames a second, from {} to {}.".format(*RATES_HZ))
        if self.fill is not None and not self.fill >= 0:
            raise AppError("--fill is the longest gap to fill, in seconds. Give it as 0.3.")
        if self.low_pass is not None and not self.low_pass >= 0.1:
            raise AppError("--low-pass is in Hz, from 0.1. For gait, 6 is usual.")

    def to_json(self) -> dict[str, object]:
        """Part of the journal's fingerprint: it must cover every field, under stable keys."""
        return {
            "start": float(self.start),
            "end": None if self.end == math.inf else float(self.end),
            "people": self.people,
            "axes": self.axes,
            "rate": self.rate,
            "fill": self.fill,
            "low_pass": self.low_pass,
            "blur_faces": self.blur_faces,
            "poses_only": self.poses_only,
        }

    @property
    def needs_continuity(self) -> bool:
        return bool(self.rate or self.fill or self.low_pass)

    def check(self, wanted: Format) -> None:
        if self.axes is Axes.FLOOR and not wanted.has_floor_axes:
            raise AppError(
                f"{wanted.upper()} has no floor axes. Write .jsonl, or leave out --axes floor."
            )
        if self.rate and wanted.has_images:
            raise AppError(f"{wanted.upper()} keeps the source's frames. Leave out --rate.")
        if self.blur_faces and wanted is not Format.MP4:
            raise AppError(
                "Faces are blurred only in a video. Write .mp4, or leave out --blur-faces."
            )
        if self.poses_only and wanted is not Format.MCAP:
            raise AppError("--poses-only is for a recording. Write .mcap, or leave it out.")
