"""NTU RGB+D's .skeleton. Like the data set's own, its pixels are those of mirrored images."""

from pathlib import Path

import numpy as np

from kinpose.app.export.kinect_skeleton import kinect_joints, kinect_positions, kinect_states
from kinpose.app.export.motion import Motion
from kinpose.app.export.writers.csv import as_cells
from kinpose.device.camera import Camera
from kinpose.device.kinect.specs import BODY_JOINTS, DEPTH_SIZE, TRACKED, TYPICAL_DEPTH_LENS

_DEPTH_CAMERA = Camera(*DEPTH_SIZE, *TYPICAL_DEPTH_LENS)


def write(path: Path, motion: Motion) -> None:
    """Orientations, hand states and leaning are not estimated, and so are 0."""
    rows = motion.rows
    table = np.zeros((len(rows), len(BODY_JOINTS), 11))
    table[..., :3] = kinect_positions(motion, motion.placed)
    table[..., 3:5] = _DEPTH_CAMERA.project(kinect_joints(motion, rows["positions"]) * (-1, 1, 1))
    table[..., 5:7] = kinect_joints(motion, rows["pixels"])
    table[..., 5] = motion.about.camera.width - 1 - table[..., 5]
    is_known = np.isfinite(table[..., 0])
    table, states = np.where(is_known[..., None], table.round(4), 0), kinect_states(motion, rows)
    with path.open("w", encoding="ascii") as file:
        print(len(motion.moments), file=file)
        for span in motion.spans():
            print(span.stop - span.start, file=file)
            for row in range(span.start, span.stop):
                file.write(f"{rows['id'][row]} 0 0 0 0 0 0 0 0 {TRACKED}\n{len(BODY_JOINTS)}\n")
                joints = zip(
                    table[row].tolist(), (states[row] * is_known[row]).tolist(), strict=True
                )
                file.writelines(as_cells([*values, state], " ") + "\n" for values, state in joints)
