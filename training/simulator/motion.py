"""Motion capture clips on the shared rig, and random poses drawn from them."""

import tempfile
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pybvh

from kinpose.training.simulator.rig import BONE_NAMES, PARENTS, bones, to_neutral, turn

_DAZ_NAMES = {
    "Hips": "hip", "LowerBack": "abdomen", "Spine": "abdomen", "Spine1": "chest",
    "Neck": "neck", "Neck1": "neck", "Head": "head",
    **{
        side + ours: side[0].lower() + theirs
        for side in ("Left", "Right")
        for ours, theirs in {
            "UpLeg": "Thigh", "Leg": "Shin", "Foot": "Foot", "ToeBase": "Foot",
            "Shoulder": "Collar", "Arm": "Shldr", "ForeArm": "ForeArm", "Hand": "Hand",
        }.items()
    },
}  # fmt: skip
_CHEST, _NECK, _HEAD = bones("Spine1", "Neck1", "Head")
_ARMS = [bones(f"{side}Arm", f"{side}ForeArm", f"{side}Hand") for side in ("Left", "Right")]
_LEGS = [
    bones(*(side + part for part in ("UpLeg", "Leg", "Foot", "ToeBase")))
    for side in ("Left", "Right")
]
# The least and greatest angles, as `_arm` takes them.
_REACHING = (0, -10, -20, 0), (80, 20, 40, 95)
_RAISED = (100, 0, -60, 0), (180, 45, 40, 100)
_ABDUCTED = (-10, 60, -90, 0), (40, 170, 10, 120)
# The same for a kicking leg: hip flexion, hip abduction, knee flexion and plantar flexion.
_KICKING = (-35, -5, 0, -10), (120, 65, 125, 50)
_RAISED_ARM_FRACTION = 0.25
_KICK_FRACTION = 0.1


@dataclass(frozen=True, slots=True)
class Clip:
    name: str  # path in the archive, which starts with the collection
    poses: np.ndarray  # (frames, bones, 3, 3), at 30 Hz


def read_clips(archive: Path) -> list[Clip]:
    """Every BVH file in a zip archive. Joints bear CMU's names or Daz's."""
    with zipfile.ZipFile(archive) as files, tempfile.TemporaryDirectory() as folder:
        names = sorted(name for name in files.namelist() if name.endswith(".bvh"))
        return [
            _retarget(name, pybvh.read_bvh_file(files.extract(name, folder), "+y"))
            for name in names
        ]


def _retarget(name: str, bvh: pybvh.Bvh) -> Clip:
    _, rotations = bvh.to_rotmat()
    for child, parent in sorted(bvh.edges):
        rotations[:, child] = rotations[:, parent] @ rotations[:, child]
    names = [bone if bone in bvh.joint_index else _DAZ_NAMES[bone] for bone in BONE_NAMES]
    heads = bvh.rest_pose_positions()[[bvh.node_index[name] for name in names]]
    poses = rotations[:, [bvh.joint_index[name] for name in names]] @ to_neutral(heads).mT
    return Clip(name, poses.astype(np.float32))


def heading(pose: np.ndarray) -> float:
    """Degrees about y by which the hips are turned from facing +z."""
    across = pose[0, :, 0]
    return float(np.degrees(np.arctan2(-across[2], across[0])))


class PoseSampler:
    """Captured poses, varied with the everyday stances and gestures that the clips lack."""

    def __init__(self, clips: list[Clip], *, includes_exercise: bool = False) -> None:
        """`includes_exercise` adds raised arms and kicks; scenes then add inverted bodies."""
        self.includes_exercise = includes_exercise
        self._clips = clips
        # Long clips count for more, but must not drown the short ones.
        self._odds = np.cumsum([np.sqrt(len(clip.poses)) for clip in clips])

    def sample(self, rng: np.random.Generator, seated: bool = False) -> np.ndarray:
        """A pose that faces +z."""
        pose = self.captured(rng)
        if seated or rng.random() < 0.25:
            pose = at_rest(rng, seated)
        style = rng.random()
        if style < 0.15:
            other = self.captured(rng)
            arms = _ARMS[0] + _ARMS[1]
            pose[arms] = pose[_CHEST] @ other[_CHEST].T @ other[arms]
        elif style < 0.55:
            gesture = _gesture(rng)
            for side, arm in enumerate(_ARMS):
                if rng.random() < 0.5:
                    gesture = _gesture(rng)
                if rng.random() < 0.75:
                    pose[arm] = pose[_CHEST] @ _on_side(side, gesture)
        if self.includes_exercise and rng.random() < _RAISED_ARM_FRACTION:
            pose = raise_arms(pose, rng)
        if self.includes_exercise and not seated and rng.random() < _KICK_FRACTION:
            pose = raise_leg(pose, rng)
        glance = turn("y", rng.normal(0, 20)) @ turn("x", rng.normal(3, 12))
        pose[_HEAD] = pose[_HEAD] @ glance
        return pose

    def reaching(self, rng: np.random.Generator) -> np.ndarray:
        """Standing with one hand or both held out ahead, as to greet, give or push."""
        pose = at_rest(rng, seated=False) if rng.random() < 0.6 else self.captured(rng)
        for side in ((0,), (1,), (0, 1))[rng.integers(3)]:
            pose = with_arms(pose, [side], rng.uniform(*_REACHING))
        return pose

    def clip(self, rng: np.random.Generator) -> Clip:
        return self._clips[np.searchsorted(self._odds, rng.random() * self._odds[-1])]

    def captured(self, rng: np.random.Generator) -> np.ndarray:
        clip = self.clip(rng)
        pose = clip.poses[rng.integers(len(clip.poses))]
        return turn("y", -heading(pose)) @ pose


def with_arms(pose: np.ndarray, sides: Iterable[int], angles: Iterable[float]) -> np.ndarray:
    """Side 0 is the left. The angles are those of `_arm`."""
    pose = pose.copy()
    for side in sides:
        pose[_ARMS[side]] = pose[_CHEST] @ _on_side(side, _arm(*angles))
    return pose


def raise_arms(pose: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return `pose` with one arm or both overhead or abducted."""
    limits = (_RAISED, _ABDUCTED)[rng.integers(2)]
    sides = ((0,), (1,), (0, 1))[rng.integers(3)]
    return with_arms(pose, sides, rng.uniform(*limits))


def raise_leg(pose: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return `pose` with one leg in a kick or a knee lift."""
    flexion, abduction, knee, ankle = rng.uniform(*_KICKING)
    thigh = turn("x", -flexion) @ turn("z", abduction * rng.random())
    shin = thigh @ turn("x", knee * rng.random())
    foot = shin @ turn("x", ankle)
    side = int(rng.integers(2))
    pose = pose.copy()
    pose[_LEGS[side]] = pose[0] @ _on_side(side, np.stack([thigh, shin, foot, foot]))
    return pose


def _on_side(side: int, left: np.ndarray) -> np.ndarray:
    """Rotations of a left limb, mirrored if `side` is the right."""
    mirror = np.diag([-1.0, 1, 1])
    return mirror @ left @ mirror if side else left


def _arm(forward: float, outward: float, inward_twist: float, elbow: float) -> np.ndarray:
    upper = turn("x", -forward) @ turn("z", outward) @ turn("y", -inward_twist)
    lower = upper @ turn("x", -elbow)
    return np.stack([upper, lower, lower])


def _gesture(rng: np.random.Generator) -> np.ndarray:
    """A left arm within its joint limits, relative to the chest."""
    lowest, highest = (
        ((-20, 3, -20, 0), (70, 35, 60, 145)),  # in front of the body
        ((10, 0, 10, 115), (70, 35, 50, 150)),  # hand to the face
        ((10, 5, 60, 85), (35, 20, 85, 115)),  # folded
        ((-35, 20, 50, 50), (-5, 45, 85, 100)),  # hand on the hip or in a pocket
        _REACHING,
        ((-20, 0, -80, 0), (170, 100, 50, 130)),  # anywhere
    )[rng.integers(6)]
    return _arm(*rng.uniform(lowest, highest))


def at_rest(rng: np.random.Generator, seated: bool) -> np.ndarray:
    """Standing or sitting still."""
    pose = np.tile(np.eye(3), (len(BONE_NAMES), 1, 1))
    lean = turn("x", rng.normal(2, 5 if seated else 3)) @ turn("y", rng.normal(0, 4))
    for bone in bones("LowerBack", "Spine", "Spine1", "Neck", "Neck1", "Head", "*Shoulder"):
        pose[bone] = pose[PARENTS[bone]] @ (lean if bone <= _CHEST else np.eye(3))
    for side in range(2):
        hip = rng.uniform(70, 95) if seated else rng.normal(2, 5)
        knee = rng.uniform(55, 110) if seated else abs(rng.normal(3, 7))
        spread = turn("z", rng.uniform(-2, 16 if seated else 8))
        thigh = turn("y", rng.uniform(-3, 18)) @ turn("x", -hip) @ spread
        foot = turn("y", rng.uniform(-5, 25))
        pose[_LEGS[side]] = _on_side(side, np.stack([thigh, thigh @ turn("x", knee), foot, foot]))
        hanging = _arm(*rng.uniform((-10, 4, -10, 3), (10, 15, 40, 75 if seated else 30)))
        pose[_ARMS[side]] = pose[_CHEST] @ _on_side(side, hanging)
    return pose


def made_up_walks(rng: np.random.Generator, count: int = 20) -> list[Clip]:
    """For want of motion capture: four strides each, of swinging limbs."""
    clips = []
    for number in range(count):
        phases = np.linspace(0, 8 * np.pi, 4 * rng.integers(28, 44), endpoint=False)
        stride, swing, elbow = rng.uniform((12, 3, 10), (28, 28, 60))
        poses = np.tile(at_rest(rng, seated=False), (len(phases), 1, 1, 1))
        for (pose, start), side in product(zip(poses, phases, strict=True), range(2)):
            phase = start + side * np.pi
            thigh = turn("x", -5 - stride * np.sin(phase))
            shin = thigh @ turn("x", 5 + 2.2 * stride * max(np.cos(phase + 0.5), 0) ** 2)
            pose[_LEGS[side]] = thigh, shin, shin, shin
            pose[_ARMS[side]] = _on_side(side, _arm(-swing * np.sin(phase), 8, 15, elbow))
        clips.append(Clip(f"walk {number}", poses.astype(np.float32)))
    return clips
