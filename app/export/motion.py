"""The poses of a whole take, as one table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from kinpose.app.errors import AppError
from kinpose.app.export.formats import Axes
from kinpose.app.session.format import Description, Marker
from kinpose.device.camera import Camera
from kinpose.device.kinect.specs import RATE_HZ
from kinpose.inference.results import Person, Poses
from kinpose.models.skeleton import JOINTS
from kinpose.models.wholebody.points import ROW_NAMES

POINT_FIELDS = "pixels", "positions", "raw_pixels", "raw_positions"


def row_type(joints: int) -> np.dtype:
    """One person at one moment. The other fields are those of a Person."""
    points = [(name, "f4", (joints, 2 if "pixels" in name else 3)) for name in POINT_FIELDS]
    per_joint = [*points, ("scores", "f4", (joints,)), ("measured", "?", (joints,))]
    return np.dtype([("moment", "i4"), ("id", "i4"), ("score", "f4"), *per_joint], align=True)


def unknown_rows(shape: int | tuple[int, ...], joints: int) -> np.ndarray:
    rows = np.zeros(shape, row_type(joints))
    for name in POINT_FIELDS:
        rows[name] = np.nan
    return rows


def joined(parts: Iterable[np.ndarray]) -> np.ndarray:
    """In order of moment and id, with the joints of the widest."""
    parts = [part for part in parts if len(part)] or [unknown_rows(0, len(JOINTS))]
    joints = max(part["scores"].shape[1] for part in parts)
    rows = np.concatenate([_widened(part, joints) for part in parts], dtype=row_type(joints))
    return rows[np.lexsort((rows["id"], rows["moment"]))]


def _widened(rows: np.ndarray, joints: int) -> np.ndarray:
    if rows["scores"].shape[1] == joints:
        return rows
    wide = unknown_rows(len(rows), joints)
    for name in rows.dtype.names or ():
        wide[name][tuple(map(slice, rows[name].shape))] = rows[name]
    return wide


@dataclass(frozen=True)
class About:
    """Where the poses came from."""

    name: str  # the source's, without a suffix
    camera: Camera
    description: Description = field(default_factory=Description)
    markers: tuple[Marker, ...] = ()
    events: tuple[dict[str, Any], ...] = ()  # the others that a recording of it would hold
    provenance: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Motion:
    about: About
    moments: list[Poses]  # every frame, less its people
    rows: np.ndarray  # of `row_type`, in order of moment and id, in the camera's axes
    names: dict[int, str]
    axes: Axes = Axes.CAMERA  # of what is written; the floor's need a floor at every moment

    @classmethod
    def gather(cls, about: About, stream: Iterable[Poses]) -> Self:
        moments, names = [], {}
        types = {len(joints): row_type(len(joints)) for joints in (JOINTS, ROW_NAMES)}
        packed = {joints: bytearray() for joints in types}  # a fifth of the memory of the Persons
        for number, poses in enumerate(stream):
            moments.append(replace(poses, people=()))
            for each in poses.people:
                points = (getattr(each, name) for name in POINT_FIELDS)
                row = number, each.id, each.score, *points, each.scores, each.measured
                packed[len(each.scores)] += np.array(row, types[len(each.scores)]).tobytes()
                if each.name:
                    names[each.id] = each.name
        rows = joined(np.frombuffer(packed[joints], kind) for joints, kind in types.items())
        return cls(about, moments, rows, names)

    def poses(self) -> Iterator[Poses]:
        for moment, span in zip(self.moments, self.spans(), strict=True):
            yield replace(moment, people=self.people_in(span))

    def people_in(self, span: slice) -> tuple[Person, ...]:
        return tuple(
            Person(
                person, score, pixels.astype(float), positions.astype(float), scores.astype(float),
                measured, raw_pixels.astype(float), raw_positions.astype(float),
                self.names.get(person),
            )
            for _, person, score, pixels, positions, raw_pixels, raw_positions, scores, measured
            in self.rows[span].tolist()
        )  # fmt: skip

    def spans(self) -> list[slice]:
        """The rows of each moment."""
        bounds = np.searchsorted(self.rows["moment"], np.arange(len(self.moments) + 1))
        return [slice(*pair) for pair in pairwise(bounds.tolist())]

    @cached_property
    def times(self) -> np.ndarray:
        return np.array([moment.time for moment in self.moments])

    @cached_property
    def ids(self) -> list[int]:
        return np.unique(self.rows["id"]).tolist()

    @property
    def joints(self) -> tuple[str, ...]:
        return ROW_NAMES[: self.rows["scores"].shape[1]]

    @cached_property
    def rate(self) -> float:
        """Frames a second, leaving out gaps; a whole number if it is within 0.5% of one."""
        steps = np.diff(self.times)
        steps = steps[steps > 0]
        if not len(steps):
            return RATE_HZ
        rate = 1 / steps[steps < 1.5 * np.median(steps)].mean()
        return float(round(rate) if abs(rate - round(rate)) < 0.005 * rate else round(rate, 3))

    @cached_property
    def placed(self) -> np.ndarray:
        """The rows, with their positions in `axes`."""
        if self.axes is Axes.CAMERA:
            return self.rows
        rows, floors = self.rows.copy(), [moment.floor for moment in self.moments]
        changes = [n for n, floor in enumerate(floors) if not n or floor is not floors[n - 1]]
        bounds = np.searchsorted(rows["moment"], [*changes, len(floors)])
        for change, (start, stop) in zip(changes, pairwise(bounds), strict=True):
            floor = floors[change]
            assert floor is not None
            for name in ("positions", "raw_positions"):
                rows[name][start:stop] = floor.from_camera(rows[name][start:stop])
        return rows

    def upright(self, positions: np.ndarray) -> np.ndarray:
        """Placed positions as x forward, y left and z up; without the floor, the camera's own."""
        return positions if self.axes is Axes.FLOOR else positions[..., [2, 0, 1]] * (1, -1, -1)

    def track(self, person: int) -> np.ndarray:
        """Their placed row at every moment; unknown where they are absent."""
        own = self.placed[self.rows["id"] == person]
        track = unknown_rows(len(self.moments), len(self.joints))
        track[own["moment"]] = own
        return track

    def markers_by_moment(self) -> dict[int, list[str]]:
        """Each on the frame nearest to it."""
        labels: dict[int, list[str]] = {}
        for marker in self.about.markers:
            labels.setdefault(int(np.abs(self.times - marker.time).argmin()), []).append(
                marker.label
            )
        return labels

    def label(self, person: int) -> str:
        return self.names.get(person, str(person))

    def trimmed(self, start: float, end: float) -> Self:
        kept = np.flatnonzero((self.times >= start) & (self.times <= end))
        rows = self.rows[np.isin(self.rows["moment"], kept)]
        rows["moment"] = np.searchsorted(kept, rows["moment"])
        markers = tuple(each for each in self.about.markers if start <= each.time <= end)
        moments, about = [self.moments[n] for n in kept], replace(self.about, markers=markers)
        return replace(self, about=about, moments=moments, rows=rows)

    def only(self, people: Iterable[int]) -> Self:
        return replace(self, rows=self.rows[np.isin(self.rows["id"], list(people))])

    def find(self, who: str) -> list[int]:
        """Those with that name, or else the one with that id."""
        found = [each for each in self.ids if self.names.get(each) == who]
        if found := found or [each for each in self.ids if str(each) == who]:
            return found
        everyone = ", ".join(map(self.label, self.ids)) or "nobody"
        raise AppError(f"There is no person {who} in {self.about.name}. It shows {everyone}.")
