"""The joints that kinpose reports, and how they connect."""

import numpy as np

JOINTS = (
    # OpenPose's 18, in its order
    "nose", "neck",
    "right_shoulder", "right_elbow", "right_wrist", "left_shoulder", "left_elbow", "left_wrist",
    "right_hip", "right_knee", "right_ankle", "left_hip", "left_knee", "left_ankle",
    "right_eye", "left_eye", "right_ear", "left_ear",
    "head",
    "left_big_toe", "left_small_toe", "left_heel", "right_big_toe", "right_small_toe", "right_heel",
    "pelvis",
)  # fmt: skip
SIDES = ("left", "right")


def indices(*names: str) -> list[int]:
    """Positions in JOINTS. A name such as `*_hip` stands for the left joint, then the right."""
    return [
        JOINTS.index(name.replace("*", side))
        for name in names
        for side in (SIDES if "*" in name else SIDES[:1])
    ]


def pairs(*links: tuple[str, str]) -> np.ndarray:
    """(n, 2) joint indices. A link with `*` stands for one on each side of the body."""
    return np.concatenate(
        [np.column_stack(np.broadcast_arrays(indices(a), indices(b))) for a, b in links]
    )


def per_joint(default: float, *exceptions: tuple[list[int], float]) -> np.ndarray:
    table = np.full(len(JOINTS), default, float)
    for joints, value in exceptions:
        table[joints] = value
    return table


HEAD, NECK, PELVIS = indices("head", "neck", "pelvis")
SHOULDERS, HIPS = indices("*_shoulder"), indices("*_hip")
TORSO = SHOULDERS + HIPS
FACE = indices("nose", "*_eye", "*_ear")
FEET = indices("*_heel", "*_big_toe", "*_small_toe")
LIMB_JOINTS = TORSO + indices("*_elbow", "*_wrist", "*_knee", "*_ankle")
MAIN_JOINTS = [HEAD, *LIMB_JOINTS]
TRUNK = [HEAD, NECK, PELVIS, *TORSO]
# How far before a joint's centre a surface can be, and still be that of its own part of the body.
THICKEST_M = per_joint(0.12, (TRUNK, 0.2), ([PELVIS], 0.25), (FACE, 0.06))

# A tree from the pelvis, as (parent, child).
BONES = pairs(
    ("pelvis", "neck"), ("neck", "head"),
    ("head", "nose"), ("nose", "*_eye"), ("head", "*_ear"),
    ("neck", "*_shoulder"), ("*_shoulder", "*_elbow"), ("*_elbow", "*_wrist"),
    ("pelvis", "*_hip"), ("*_hip", "*_knee"), ("*_knee", "*_ankle"),
    ("*_ankle", "*_heel"), ("*_ankle", "*_big_toe"), ("*_big_toe", "*_small_toe"),
)  # fmt: skip


def _twin(name: str) -> str:
    side, _, part = name.partition("_")
    return f"{SIDES[1 - SIDES.index(side)]}_{part}" if side in SIDES else name


# Indexing with this swaps left and right.
MIRROR = np.array(indices(*map(_twin, JOINTS)))


def with_midpoints(points: np.ndarray) -> np.ndarray:
    """A copy of (..., joints, n) with the neck between the shoulders and pelvis between the hips.

    Where a shoulder or hip is NaN, the given value stays.
    """
    points = points.copy()
    for centre, (left, right) in ((NECK, SHOULDERS), (PELVIS, HIPS)):
        middle = (points[..., left, :] + points[..., right, :]) / 2
        np.copyto(points[..., centre, :], middle, where=~np.isnan(middle))
    return points
