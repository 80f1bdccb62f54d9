"""Poses as JSON: a line of a .jsonl export, and a message of a recording."""

import math
from functools import lru_cache
from itertools import compress
from typing import Any, Literal

import msgspec
import numpy as np

from kinpose.app.export.formats import Axes
from kinpose.inference.config import Mode
from kinpose.inference.kinematics.floor import Floor
from kinpose.inference.kinematics.joint_angles import compute_joint_angles
from kinpose.inference.results import Person, Poses
from kinpose.models.skeleton import JOINTS
from kinpose.models.wholebody.points import ROW_NAMES

Pixel = tuple[float, float]
Position = tuple[float, float, float]
_ROWS = {name: row for row, name in enumerate(ROW_NAMES)}
_STATES = "inferred", "measured"
_UNKNOWN = (*[math.nan] * 10, 0, 0)


class _Joint(msgspec.Struct, omit_defaults=True, gc=False):
    pixel: Pixel
    position: Position
    score: float
    state: Literal["inferred", "measured"]
    raw_pixel: Pixel | None = None
    raw_position: Position | None = None


class _Floor(msgspec.Struct, frozen=True):
    up: Position
    forward: Position | None
    camera_height: float


class _Person(msgspec.Struct):
    id: int
    score: float
    joints: dict[str, _Joint]


class _Poses(msgspec.Struct):
    frame: int
    name: str | None
    time: float
    mode: Mode
    people: list[_Person]
    floor: _Floor | None = None


class _Id(msgspec.Struct, gc=False):
    id: int


class _Ids(msgspec.Struct, gc=False):
    time: float
    people: list[_Id]


def poses_to_json(
    poses: Poses,
    axes: Axes = Axes.CAMERA,
    with_raw: bool = False,
    extras: dict[str, Any] | None = None,
) -> bytes:
    record = {
        "frame": poses.frame,
        "name": poses.name,
        "time": round(float(poses.time), 6),
        "mode": poses.mode,
        "axes": axes,
        "floor": poses.floor and _floor_to_json(poses.floor),
        "people": [_person_to_json(each, poses.floor, axes, with_raw) for each in poses.people],
    }
    if poses.skipped:
        record["skipped"] = True
    return msgspec.json.encode(record | (extras or {}))


def poses_from_json(data: bytes) -> Poses:
    """Of a recording, whose positions are in the camera's axes."""
    stored = msgspec.json.decode(data, type=_Poses)
    people = tuple(map(_person_from_json, stored.people))
    floor = _floor_from_json(stored.floor) if stored.floor else None
    return Poses(stored.frame, stored.name, stored.time, stored.mode, people, floor)


def ids_from_json(data: bytes) -> tuple[float, list[int]]:
    """The time and who is there, at a fraction of the cost of their joints."""
    stored = msgspec.json.decode(data, type=_Ids)
    return stored.time, [person.id for person in stored.people]


@lru_cache(maxsize=4)
def _floor_to_json(floor: Floor) -> _Floor:
    forward, _, up = floor.axes.round(5).tolist()
    return _Floor(up, None if floor.heading is None else forward, round(floor.height, 4))


@lru_cache(maxsize=4)
def _floor_from_json(stored: _Floor) -> Floor:
    floor = Floor(np.divide(stored.up, math.hypot(*stored.up)), stored.camera_height)
    if stored.forward is None:
        return floor.with_heading(None)
    ahead, left, _ = floor.axes @ stored.forward
    return floor.with_heading(round(math.degrees(math.atan2(left, ahead)), 2) % 360)


def _person_to_json(
    person: Person, floor: Floor | None, axes: Axes, with_raw: bool
) -> dict[str, Any]:
    convert = floor.from_camera if floor and axes is Axes.FLOOR else np.asarray
    columns = [
        person.pixels.round(1).tolist(),
        convert(person.positions).round(4).tolist(),
        person.scores.round(3).tolist(),
        [_STATES[is_measured] for is_measured in person.measured.tolist()],
    ]
    if with_raw:
        columns += [person.raw_pixels.round(1).tolist(), person.raw_positions.round(4).tolist()]
    joints = zip(ROW_NAMES, map(_Joint, *columns, strict=False), strict=False)
    angles = compute_joint_angles(person.positions, floor.up if floor else None)
    return {
        "id": person.id,
        **({"name": person.name} if person.name else {}),
        "score": round(float(person.score), 3),
        "distance": "measured" if person.is_measured else "estimated",
        "joints": dict(compress(joints, np.isfinite(person.pixels[:, 0]).tolist())),
        "angles": {name: round(degrees, 1) for name, degrees in angles.items()},
    }


def _person_from_json(stored: _Person) -> Person:
    places = [_ROWS[name] for name in stored.joints]
    rows = [_UNKNOWN] * len(JOINTS if max(places, default=0) < len(JOINTS) else ROW_NAMES)
    for place, joint in zip(places, stored.joints.values(), strict=True):
        rows[place] = (
            *joint.pixel, *joint.position,
            *(joint.raw_pixel or joint.pixel), *(joint.raw_position or joint.position),
            joint.score, joint.state == "measured",
        )  # fmt: skip
    table = np.array(rows)
    return Person(
        stored.id, stored.score, table[:, :2], table[:, 2:5], table[:, 10], table[:, 11] > 0,
        raw_pixels=table[:, 5:7], raw_positions=table[:, 7:10],
    )  # fmt: skip
