"""Our joints as the Kinect SDK's 25, in its axes: x to the sensor's left, y up and z forward."""

import numpy as np

from kinpose.app.export.motion import Motion
from kinpose.device.kinect.specs import BODY_JOINTS, TRACKED
from kinpose.models.skeleton import SIDES

INFERRED = 1
# Those that we lack, as shares of the way from one of ours to another.
_BETWEEN = {
    "spine_base": ("pelvis", "pelvis", 0),
    "spine_mid": ("pelvis", "neck", 0.57),
    "throat": ("neck", "head", 0.35),
    **{f"{side}_foot": (f"{side}_ankle", f"{side}_big_toe", 0.75) for side in SIDES},
    **{
        f"{side}_{part}": (f"{side}_elbow", f"{side}_wrist", share)
        for side in SIDES
        for part, share in (("hand", 1.3), ("hand_tip", 1.6), ("thumb", 1.35))
    },
}
_OF_A_WHOLE_HAND = {
    f"{side}_{part}": f"{side}_hand_{point}"
    for side in SIDES
    for part, point in (("hand", 9), ("hand_tip", 12), ("thumb", 4))
}


def kinect_joints(motion: Motion, points: np.ndarray) -> np.ndarray:
    """(rows, 25, n), from (rows, joints, n)."""
    at = dict(zip(motion.joints, points.swapaxes(0, 1), strict=True))
    for name, (start, end, share) in _BETWEEN.items():
        at[name] = at[start] + share * (at[end] - at[start])
        if (seen := at.get(_OF_A_WHOLE_HAND.get(name, ""))) is not None:
            at[name] = np.where(np.isnan(seen), at[name], seen)
    return np.stack([at[name] for name in BODY_JOINTS], axis=1)


def kinect_positions(motion: Motion, rows: np.ndarray) -> np.ndarray:
    return kinect_joints(motion, motion.upright(rows["positions"])[..., [1, 2, 0]])


def kinect_states(motion: Motion, rows: np.ndarray) -> np.ndarray:
    """Tracked only if depth measured it, or both the joints that it lies between."""
    measured = dict(zip(motion.joints, rows["measured"].T, strict=True))
    for name, (start, end, share) in _BETWEEN.items():
        measured[name] = measured[start] & measured[end] & (share <= 1)
    return np.where(np.column_stack([measured[name] for name in BODY_JOINTS]), TRACKED, INFERRED)
