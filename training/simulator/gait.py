"""One stride of a captured walk, to be repeated along any route."""

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from kinpose.training.simulator.motion import Clip, heading
from kinpose.training.simulator.rig import turn

STRIDE_IN_HEIGHTS = 0.66


class Gait:
    def __init__(self, walk: Clip) -> None:
        """Takes the cycle, from the middle of the walk, that best returns to its first pose."""
        poses = walk.poses[len(walk.poses) // 4 :]
        mismatch = np.square(poses[24:48] - poses[0]).sum(axis=(1, 2, 3))
        cycle = poses[: 24 + mismatch.argmin()]
        cycle = turn("y", -heading(cycle.mean(axis=0))) @ np.concatenate([cycle, cycle[:1]])
        phases = np.linspace(0, 1, len(cycle))
        self._bones = [Slerp(phases, Rotation.from_matrix(bone)) for bone in cycle.swapaxes(0, 1)]

    def __call__(self, strides: float) -> np.ndarray:
        """The pose after that many, facing +z."""
        return np.array([bone(strides % 1).as_matrix() for bone in self._bones])
