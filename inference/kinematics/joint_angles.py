"""Joint angles in degrees. Standing straight with the arms down, each is 0.

The vectors are plain floats: on three numbers at a time, NumPy is ten times slower.
"""

import math
from collections.abc import Sequence

import numpy as np

from kinpose.models.skeleton import HIPS, NECK, PELVIS, SHOULDERS, SIDES, indices

type Vector = Sequence[float]

_SIDED_ANGLES = (
    "hip_flexion", "hip_abduction", "knee_flexion",
    "shoulder_elevation", "shoulder_plane", "elbow_flexion",
)  # fmt: skip
ANGLES = (
    *(f"{side}_{angle}" for side in SIDES for angle in _SIDED_ANGLES),
    *("trunk_flexion", "trunk_side_bend", "trunk_rotation"),
)
# Each vector's end and start: the spine, across hips and shoulders, then each side's four bones.
_ENDS, _STARTS = np.transpose([
    (NECK, PELVIS), HIPS, SHOULDERS,
    *(
        indices(f"{side}_{end}", f"{side}_{start}")
        for side in SIDES
        for end, start in [
            ("elbow", "shoulder"), ("wrist", "elbow"), ("knee", "hip"), ("ankle", "knee")
        ]
    ),
])  # fmt: skip
_MIN_PLANE_ELEVATION = math.radians(15)  # below this, an arm is in no plane


def compute_joint_angles(positions: np.ndarray, up: np.ndarray | None) -> dict[str, float]:
    """Return those of ANGLES whose joints are known, in degrees.

    Args:
        positions: (J, 3) metres; NaN for unknown joints.
        up: The floor's normal in the same axes. Without it, the trunk's lean is left out.
    """
    spine, across_hips, across_shoulders, *bones = (positions[_ENDS] - positions[_STARTS]).tolist()
    pelvis = _compute_axes(spine, across_hips)
    chest = _compute_axes(spine, across_shoulders)
    angles = []
    for outward, (upper_arm, forearm, thigh, shin) in ((1, bones[:4]), (-1, bones[4:])):
        ahead, left, above = _project(pelvis, thigh)
        angles += [math.atan2(ahead, -above), math.atan2(outward * left, math.hypot(ahead, above))]
        elevation = math.pi - _compute_angle(upper_arm, spine)
        ahead, left, _ = _project(chest, upper_arm)
        plane = math.atan2(ahead, outward * left) if elevation > _MIN_PLANE_ELEVATION else math.nan
        angles += [
            _compute_angle(thigh, shin),
            elevation,
            plane,
            _compute_angle(upper_arm, forearm),
        ]
    vertical = [math.nan] * 3 if up is None else up.tolist()
    ahead, left, above = _project(_compute_axes(vertical, across_hips), spine)
    angles += [math.atan2(ahead, above), math.atan2(left, math.hypot(ahead, above))]
    ahead, left, _ = _project(pelvis, chest[0])
    angles.append(math.atan2(left, ahead))
    named = zip(ANGLES, map(math.degrees, angles), strict=True)
    return {name: degrees for name, degrees in named if not math.isnan(degrees)}


def _compute_axes(up: Vector, leftward: Vector) -> list[Vector]:
    """Return the unit vectors ahead, left and up."""
    ahead = _normalise(_cross(leftward, up))
    up = _normalise(up)
    return [ahead, _cross(up, ahead), up]


def _project(axes: list[Vector], vector: Vector) -> list[float]:
    x, y, z = vector
    return [a * x + b * y + c * z for a, b, c in axes]


def _compute_angle(first: Vector, second: Vector) -> float:
    return math.atan2(math.hypot(*_cross(first, second)), *_project([first], second))


def _cross(first: Vector, second: Vector) -> Vector:
    a, b, c = first
    x, y, z = second
    return b * z - c * y, c * x - a * z, a * y - b * x


def _normalise(vector: Vector) -> Vector:
    length = math.hypot(*vector) + 1e-12
    return [component / length for component in vector]
