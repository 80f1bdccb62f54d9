"""Solves a skeleton of fixed bones, with rotations, from joint positions.

Its axes are BVH's: x to the person's left, y up and z forward. At rest it stands in a T.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from kinpose.models.skeleton import JOINTS, SIDES

_X, _Y, _Z = np.eye(3)
_TRUST_IN_PARENT = 0.25  # against a hinge's axis, whose length is the sine of its bend
_SURE = 100.0
_SPINE_BASE = 0.15  # of the way from pelvis to neck
_USUAL_M = {"neck": 0.5, "head": 0.2, "hip": 0.1, "shoulder": 0.18, "elbow": 0.28, "wrist": 0.25,
            "knee": 0.42, "ankle": 0.42, "big_toe": 0.17}  # fmt: skip


@dataclass(frozen=True, slots=True, eq=False)
class Bone:
    name: str
    parent: Bone | None
    offset: np.ndarray  # from the parent, at rest
    places: np.ndarray  # (frames, 3)
    turns: Rotation  # (frames,) from rest
    tip: np.ndarray | None = None  # the offset of its end, if it has no children


class Rig:
    """Each bone aims from where its parents put it at its measured end, so errors do not add up."""

    def __init__(self, positions: np.ndarray) -> None:
        """(frames, joints, 3) metres. A joint that is NaN leaves its bone as at rest."""
        self._at = dict(zip(JOINTS, positions.swapaxes(0, 1), strict=False))
        self.bones: list[Bone] = []
        at, torso = self._at, self._length("pelvis", "neck")
        rest = Rotation.identity(len(positions))
        across, spine = (at["left_hip"] - at["right_hip"]), at["neck"] - at["pelvis"]
        origin = np.where(np.isnan(at["pelvis"]), at["neck"] - torso * _Y, at["pelvis"])
        turns = _aimed(rest, _X, across, _Y, _SURE * spine)
        self.bones.append(hips := Bone("Hips", None, np.zeros(3), np.nan_to_num(origin), turns))

        across = _SURE * (at["left_shoulder"] - at["right_shoulder"])
        chest = self._add("Spine", hips, _SPINE_BASE * torso * _Y, "neck", _Y, _X, across)
        top, ears = (1 - _SPINE_BASE) * torso * _Y, _SURE * (at["left_ear"] - at["right_ear"])
        neck = self._add("Neck", chest, top, "head", _Y, _X, ears)
        self._add("Head", neck, self._length("neck", "head") * _Y, tip=0.1 * _Y)
        for side, outward in zip(SIDES, (_X, -_X), strict=True):
            self._add_arm(side, chest, top, outward)
        for side, outward in zip(SIDES, (_X, -_X), strict=True):
            self._add_leg(side, hips, outward)

    def _add_arm(self, side: str, chest: Bone, top: np.ndarray, outward: np.ndarray) -> None:
        shoulder, elbow, wrist = (f"{side}_{part}" for part in ("shoulder", "elbow", "wrist"))
        name, hinge = side.title(), self._hinge(shoulder, elbow, wrist)
        bone = self._add(f"{name}Shoulder", chest, top, shoulder, outward)
        offset = self._length("neck", shoulder) * outward
        bone = self._add(f"{name}Arm", bone, offset, elbow, outward, np.cross(outward, _Z), hinge)
        offset = self._length(shoulder, elbow) * outward
        bone = self._add(f"{name}ForeArm", bone, offset, wrist, outward)
        self._add(f"{name}Hand", bone, self._length(elbow, wrist) * outward, tip=0.1 * outward)

    def _add_leg(self, side: str, hips: Bone, outward: np.ndarray) -> None:
        hip, knee, ankle, toe = (f"{side}_{part}" for part in ("hip", "knee", "ankle", "big_toe"))
        name, offset = side.title(), self._length("pelvis", hip) * outward
        bone = self._add(f"{name}UpLeg", hips, offset, knee, -_Y, _X, self._hinge(hip, knee, ankle))
        bone = self._add(f"{name}Leg", bone, -self._length(hip, knee) * _Y, ankle, -_Y)
        to_toe = np.array([0, -0.35, 0.94])  # with the foot flat
        bone = self._add(f"{name}Foot", bone, -self._length(knee, ankle) * _Y, toe, to_toe)
        self._add(f"{name}ToeBase", bone, self._length(ankle, toe) * to_toe, tip=0.03 * _Z)

    def _add(
        self, name: str, parent: Bone, offset: np.ndarray, target: str | None = None,
        along: np.ndarray = _Y, axis: np.ndarray = _X, seen_axis: np.ndarray | None = None,
        tip: np.ndarray | None = None,
    ) -> Bone:  # fmt: skip
        places, turns = parent.places + parent.turns.apply(offset), parent.turns
        if target:
            turns = _aimed(turns, along, self._at[target] - places, axis, seen_axis)
        self.bones.append(bone := Bone(name, parent, offset, places, turns, tip))
        return bone

    def _length(self, start: str, end: str) -> float:
        lengths = np.linalg.norm(self._at[end] - self._at[start], axis=1)
        usual = _USUAL_M[end.removeprefix("left_").removeprefix("right_")]
        return usual if np.isnan(lengths).all() else float(np.nanmedian(lengths))

    def _hinge(self, root: str, middle: str, end: str) -> np.ndarray:
        at = self._at
        return np.cross(_unit(at[middle] - at[root]), _unit(at[end] - at[middle]))


def _aimed(
    turns: Rotation, along: np.ndarray, wanted: np.ndarray, axis: np.ndarray,
    seen_axis: np.ndarray | None,
) -> Rotation:  # fmt: skip
    """Swings the rest direction `along` to `wanted`, then twists `axis` towards `seen_axis`."""
    now = turns.apply(along)
    wanted = np.where(np.isnan(wanted), now, _unit(wanted))
    pivot = np.cross(now, wanted) + 1e-9 * turns.apply(axis)  # which decides a half turn
    swing = np.arctan2(np.linalg.norm(pivot, axis=1), np.vecdot(now, wanted))
    turns = Rotation.from_rotvec(_unit(pivot) * swing[:, None]) * turns
    if seen_axis is None:
        return turns
    carried = turns.apply(axis)
    goal = np.nan_to_num(seen_axis) + _TRUST_IN_PARENT * carried
    twist = np.arctan2(np.vecdot(np.cross(carried, goal), wanted), np.vecdot(carried, goal))
    return Rotation.from_rotvec(wanted * twist[:, None]) * turns


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-30)
