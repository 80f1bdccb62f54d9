"""Our joints as the markers of Pose2Sim's Halpe26 set, which its OpenSim set-ups find by name."""

import numpy as np

from kinpose.models.skeleton import HEAD, NECK, PELVIS, SIDES, indices

_OF_A_SIDE = "shoulder", "elbow", "wrist", "hip", "knee", "ankle", "big_toe", "small_toe", "heel"
MARKERS = {
    "Hip": "pelvis", "Neck": "neck", "Head": "head", "Nose": "nose",
    **{
        side[0].upper() + part.title().replace("_", ""): f"{side}_{part}"
        for side in SIDES
        for part in _OF_A_SIDE
    },
}  # fmt: skip
# That set's Head is the crown, and its Neck lies above the shoulders. In lengths of our torso:
_CROWN, _THROAT = 0.22, 0.16


def marker_positions(joints: np.ndarray) -> np.ndarray:
    """(frames, markers, 3), from (frames, joints, 3)."""
    joints = joints.astype(float)
    spine, neck = joints[:, NECK] - joints[:, PELVIS], joints[:, HEAD] - joints[:, NECK]
    torso, neck_length = (np.linalg.norm(each, axis=1, keepdims=True) for each in (spine, neck))
    joints[:, HEAD] += _CROWN * torso * neck / (neck_length + 1e-9)
    joints[:, NECK] += _THROAT * spine
    return joints[:, indices(*MARKERS.values())]
