"""The graph head's view of a person. It needs no torch.

A hand is a few cells of a heatmap that spans the person, so each point's 1D heatmaps are drawn in
a window about the joint that carries it.
"""

import numpy as np

from kinpose.models.skeleton import BONES, HEAD, JOINTS, LIMB_JOINTS, NECK, PELVIS, SIDES, indices
from kinpose.models.wholebody.points import BODY, POINTS

_STANDARD_BONES_M = 3.6  # the sum of the limbs' and the back's, at the standard height
_SIZING_BONES = BONES[np.isin(BONES[:, 1], [NECK, *LIMB_JOINTS])]


def _carriage(name: str) -> tuple[float, list[int]]:
    """A point's window in metres; the joint at its middle, and the ends of three telling lines."""
    side = next((side for side in SIDES if name.startswith(side)), "")
    if name.startswith("face"):
        return 0.4, indices("head", "head", "nose", "*_ear", "neck", "head")
    if "hand" in name:
        arm = "wrist", "elbow", "wrist", "shoulder", "elbow"
        return 0.5, indices(*(f"{side}_{part}" for part in arm), "*_shoulder")
    if name.endswith(("toe", "heel")):
        foot = "ankle", "ankle", "big_toe", "ankle", "heel", "ankle", "small_toe"
        return 0.6, indices(*(f"{side}_{part}" for part in foot))
    joint = JOINTS.index(name)
    parent = BONES[BONES[:, 1] == joint, 0].item()
    return 1.2, [parent, parent, joint, PELVIS, NECK, NECK, HEAD]


_WINDOWS_M, _JOINTS = map(np.array, zip(*map(_carriage, POINTS), strict=True))
IS_BODY = np.arange(len(POINTS)) < len(BODY)
CARRIERS, _LINE_STARTS, _LINE_ENDS = _JOINTS[:, 0], _JOINTS[:, 1::2], _JOINTS[:, 2::2]


class Windows:
    """Between the rays to people's points, and places from -1 to 1 in each point's window."""

    def __init__(self, bodies: np.ndarray) -> None:
        """`bodies` are (n, joints, 3) in the camera's axes, with no joint missing."""
        starts, ends = _SIZING_BONES.T
        lengths = np.linalg.norm(bodies[:, ends] - bodies[:, starts], axis=-1).sum(axis=1)
        z = bodies[..., 2:] * _STANDARD_BONES_M / lengths[:, None, None]
        plane = bodies[..., :2] / bodies[..., 2:]
        self._middles, self._radii = plane[:, CARRIERS], _WINDOWS_M[:, None] / 2 / z[:, CARRIERS]
        seen = np.concatenate([plane * z.mean(axis=1, keepdims=True), z], axis=-1)
        lines = seen[:, _LINE_ENDS] - seen[:, _LINE_STARTS]
        self._directions = lines / (np.linalg.norm(lines, axis=-1, keepdims=True) + 0.02)
        self.metres = _WINDOWS_M[:, None] / 2  # of one unit, at the standard height

    def places(self, plane: np.ndarray) -> np.ndarray:
        """Of (n, points, 2) x/z and y/z."""
        return (plane - self._middles) / self._radii

    def plane(self, places: np.ndarray) -> np.ndarray:
        return places * self._radii + self._middles

    def inputs(self, plane: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For the joiner. A detail with no score has no evidence."""
        has_place = ((scores > 0) | IS_BODY)[..., None]  # the lifter places even an unseen joint
        features = [scores[..., None], has_place, self._directions.reshape(*scores.shape, -1)]
        places = np.where(has_place, self.places(plane), 0).clip(-1.5, 1.5)
        return places.astype(np.float32), np.concatenate(features, axis=-1, dtype=np.float32)
