"""The bones that bodies and motions share.

A pose is each bone's world rotation away from the neutral stance: upright, facing +z, with arms and
legs hanging straight down. Bodies and motion files rest in other stances, and each is converted.
"""

import numpy as np
from scipy.spatial.transform import Rotation

_LIMB_PARENTS = {
    "*UpLeg": "Hips", "*Leg": "*UpLeg", "*Foot": "*Leg", "*ToeBase": "*Foot",
    "*Shoulder": "Spine1", "*Arm": "*Shoulder", "*ForeArm": "*Arm", "*Hand": "*ForeArm",
}  # fmt: skip
_PARENT_NAMES = {
    "Hips": "Hips", "LowerBack": "Hips", "Spine": "LowerBack", "Spine1": "Spine",
    "Neck": "Spine1", "Neck1": "Neck", "Head": "Neck1",
    **{
        bone.replace("*", side): parent.replace("*", side)
        for side in ("Left", "Right")
        for bone, parent in _LIMB_PARENTS.items()
    },
}  # fmt: skip
BONE_NAMES = tuple(_PARENT_NAMES)
PARENTS = np.array([BONE_NAMES.index(parent) for parent in _PARENT_NAMES.values()])


def bones(*names: str) -> list[int]:
    """Positions in BONE_NAMES. `*Arm` stands for the left arm, then the right."""
    return [
        BONE_NAMES.index(name.replace("*", side))
        for name in names
        for side in (("Left", "Right") if "*" in name else ("",))
    ]


_HANGING = bones("*UpLeg", "*Leg", "*Arm", "*ForeArm")


def to_neutral(heads: np.ndarray) -> np.ndarray:
    """(bones, 3, 3) world rotations from a skeleton resting at `heads` to the neutral stance."""
    rotations = np.tile(np.eye(3), (len(BONE_NAMES), 1, 1))
    for bone, parent in enumerate(PARENTS):
        rotations[bone] = rotations[parent]
        if bone in _HANGING:
            direction = rotations[bone] @ (heads[bone + 1] - heads[bone])
            swing = Rotation.align_vectors([0, -1, 0], direction)[0]
            rotations[bone] = swing.as_matrix() @ rotations[bone]
    return rotations


def turn(axis: str, degrees: float) -> np.ndarray:
    """A rotation about one axis. SciPy takes twenty times as long, and a scene needs dozens."""
    first, second = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
    angle = np.radians(degrees)
    rotation = np.eye(3)
    rotation[first, first] = rotation[second, second] = np.cos(angle)
    rotation[second, first] = np.sin(angle)
    rotation[first, second] = -rotation[second, first]
    return rotation
