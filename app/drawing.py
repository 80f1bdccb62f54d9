"""How people and depth look, in the window and in videos alike."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from kinpose.device.frame import Frame, SourceInfo
from kinpose.inference.results import NOBODY, Person
from kinpose.models.skeleton import BONES, FACE, HEAD, JOINTS, NECK
from kinpose.models.wholebody.points import FACE_LINES, FINGER_LINES, ROW_NAMES, ROWS

Rgb = tuple[int, int, int]

# Okabe and Ito's colour-blind-safe palette.
_PALETTE = (
    (230, 159, 0), (86, 180, 233), (0, 158, 115), (240, 228, 66),
    (204, 121, 167), (213, 94, 0), (0, 114, 178),
)  # fmt: skip
_GREY = 170, 170, 170
DRAWN_BONES = BONES[~np.isin(BONES[:, 1], FACE)]
_FINE_LINES = [ROWS[line] for line in FACE_LINES + FINGER_LINES]
_GUESSED_SCORE = 0.1
DEPTH_RANGE_M = 0.5, 6.0
_DEPTH_COLOURS = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[::-1, None], cv2.COLORMAP_CIVIDIS)
_DEPTH_COLOURS[0] = 0


@dataclass(frozen=True, slots=True)
class Stroke:
    """A bone, and the joint at its end."""

    start: list[float]
    end: list[float]
    colour: Rgb
    is_left: bool
    measured: bool  # drawn filled, and otherwise hollow


def person_colour(person_id: int) -> Rgb:
    return _GREY if person_id == NOBODY else _PALETTE[(person_id - 1) % len(_PALETTE)]


def side_colour(person_id: int, is_left: bool) -> Rgb:
    """Paler on their left."""
    red, green, blue = person_colour(person_id)
    if not is_left:
        return red, green, blue
    return (red + 382) * 2 // 5, (green + 382) * 2 // 5, (blue + 382) * 2 // 5


def fine_lines(person: Person, points: np.ndarray) -> Iterator[tuple[np.ndarray, Rgb]]:
    """The fingers, and the lines of the face, that were seen. Guesses would only clutter."""
    if len(points) > len(JOINTS):
        for rows in _FINE_LINES:
            if (
                np.median(person.scores[rows]) > _GUESSED_SCORE
                and not np.isnan(line := points[rows]).any()
            ):
                yield line, side_colour(person.id, ROW_NAMES[rows[0]].startswith("left"))


def strokes(person: Person, points: np.ndarray) -> Iterator[Stroke]:
    """`points` are where the person's joints appear in some view."""
    is_known, places = np.isfinite(points[:, 0]).tolist(), points.tolist()
    for parent, child in DRAWN_BONES.tolist():
        if is_known[child]:
            start, is_left = places[parent if is_known[parent] else child], "left" in JOINTS[child]
            colour = side_colour(person.id, is_left)
            yield Stroke(start, places[child], colour, is_left, bool(person.measured[child]))


def label(person: Person, points: np.ndarray) -> tuple[str, np.ndarray]:
    """Their id and distance, and the point to write it above. A tilde marks an estimate."""
    about = "" if person.is_measured else "~"
    distance = np.nanmean(person.positions[: len(JOINTS), 2])
    above = 1.8 * points[HEAD] - 0.8 * points[NECK]
    if np.isnan(above[0]):
        above = points[np.nanargmin(points[:, 1])]
    return f"{person.label}: {about}{distance:.1f} m", above


def title(info: SourceInfo) -> str:
    return f"{info.name} (simulated)" if info.simulated else info.name


def depth_picture(frame: Frame, size: tuple[int, int]) -> np.ndarray | None:
    """Aligned with the colour image."""
    return (
        None if frame.depth is None else depth_colours(frame.calibration.align(frame.depth, size))
    )


def depth_colours(metres: np.ndarray) -> np.ndarray:
    """BGR: yellow is near, blue far and black unknown."""
    near, far = DEPTH_RANGE_M
    levels = np.clip((metres - near) * (255 / (far - near)), 1, 255).astype(np.uint8)
    return cv2.applyColorMap(levels * (metres > 0), _DEPTH_COLOURS)
