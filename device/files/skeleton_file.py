"""NTU RGB+D's .skeleton files: the Kinect SDK's bodies in each frame of a sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinpose.device.errors import SourceError
from kinpose.device.files.text import numbered_lines
from kinpose.device.kinect.specs import BODY_JOINTS

_BODY_FIELDS, _JOINT_FIELDS = 10, 12
_REMEDY = "Restore it from the data set."


@dataclass(frozen=True, slots=True)
class Skeleton:
    """One body in one frame, mirrored as stored."""

    id: int
    points: np.ndarray  # (25, 3) metres, y up
    depth_pixels: np.ndarray  # (25, 2)
    colour_pixels: np.ndarray  # (25, 2)
    states: np.ndarray  # (25,)


def read_skeletons(path: Path) -> list[list[Skeleton]]:
    lines = _Lines(path)
    frames = [[_body(lines) for _ in range(lines.count())] for _ in range(lines.count())]
    lines.expect_end()
    return frames


def _body(lines: _Lines) -> Skeleton:
    identity = lines.whole_number(first_of=_BODY_FIELDS)
    if lines.count() != len(BODY_JOINTS):
        raise lines.error(f"the number of joints, {len(BODY_JOINTS)}")
    rows = np.array([lines.numbers(_JOINT_FIELDS) for _ in BODY_JOINTS])
    return Skeleton(identity, rows[:, :3], rows[:, 3:5], rows[:, 5:7], rows[:, 11])


class _Lines:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: Iterator[tuple[int, str]] = iter(numbered_lines(path))

    def count(self) -> int:
        return self.whole_number(first_of=1)

    def whole_number(self, first_of: int) -> int:
        self.numbers(first_of)
        first = self._line.split()[0]
        if not first.isdecimal():
            raise self.error("a whole number")
        return int(first)

    def numbers(self, count: int) -> list[float]:
        self._number, self._line = next(self._lines, (0, ""))
        if not self._line:
            raise SourceError(f"{self._path} is cut short. {_REMEDY}")
        try:
            values = list(map(float, self._line.split()))
        except ValueError:
            values = []
        if len(values) != count:
            raise self.error(f"{count} numbers, with decimal points" if count > 1 else "a count")
        return values

    def expect_end(self) -> None:
        self._number, self._line = next(self._lines, (0, ""))
        if self._line:
            raise self.error("the end of the file")

    def error(self, wanted: str) -> SourceError:
        return SourceError(
            f'{self._path}, line {self._number}: found "{self._line[:40]}" in place of {wanted}. '
            f"{_REMEDY}"
        )
