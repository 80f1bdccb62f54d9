"""The fitter's view of depth: two small grids about each joint, set square to the line of sight."""

import numba
import numpy as np

_STEPS = np.arange(-3.5, 4)
# Metres between a grid's cells, and before and behind it to which it tells distances apart.
_GRIDS = (0.027, 0.16), (0.08, 0.5)
_CELLS = np.array(
    [
        (spacing * x, spacing * y, 1 / reach)
        for spacing, reach in _GRIDS
        for y in _STEPS
        for x in _STEPS
    ]
)
_SKIN_M = 0.04  # the grids lie this far before the joint
POSE_FEATURES = 10  # of each joint, besides its patch
PATCH_FEATURES = 2 * len(_CELLS)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def read_patches(
    depth: np.ndarray, to_image: np.ndarray, pose: np.ndarray, patches: np.ndarray
) -> None:
    """Fills the (joints, features) `patches`, which must be zero: that stands for a hole.

    `to_image` projects the axes of `pose`, whose z is the line of sight, onto `depth`'s pixels.
    """
    (ux, uy, uz), (vx, vy, vz), (wx, wy, wz) = to_image
    for joint in range(len(pose)):
        z = pose[joint, 2] - _SKIN_M
        for cell in range(len(_CELLS)):
            x, y = pose[joint, 0] + _CELLS[cell, 0], pose[joint, 1] + _CELLS[cell, 1]
            nearness = 1 / max(wx * x + wy * y + wz * z, 0.01)
            u = (ux * x + uy * y + uz * z) * nearness + 0.5
            v = (vx * x + vy * y + vz * z) * nearness + 0.5
            if 0 <= u < depth.shape[1] and 0 <= v < depth.shape[0] and depth[int(v), int(u)]:
                behind = z * (depth[int(v), int(u)] * nearness - 1) * _CELLS[cell, 2]
                behind = min(max(behind, -1.0), 1.0)
                patches[joint, 2 * cell], patches[joint, 2 * cell + 1] = behind, 1 - behind * behind
