"""One take's part of a PYSKL data set, in NTU RGB+D's 25 joints and axes."""

from pathlib import Path

import numpy as np

from kinpose.app.export.data_set import save_part
from kinpose.app.export.kinect_skeleton import kinect_positions
from kinpose.app.export.motion import Motion
from kinpose.app.export.writers.pyskl import tracks


def write(path: Path, motion: Motion) -> None:
    keypoints = [kinect_positions(motion, track) for track in tracks(motion)]
    save_part(path, motion, keypoint=np.nan_to_num(keypoints).astype(np.float32))
