"""Poses with known joints, and frames to put them in."""

import cv2
import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.config import Mode
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.pose_batch import Poses2D
from kinpose.models.skeleton import BONES, JOINTS, MIRROR, with_midpoints

CAMERA = Camera(448, 256, 250, 250, 223.5, 127.5)

_LEFT_AND_MIDDLE = {
    "head": (0, -0.7, 0), "nose": (0, -0.68, -0.1), "left_eye": (0.03, -0.72, -0.08),
    "left_ear": (0.07, -0.7, 0), "left_shoulder": (0.18, -0.5, 0), "left_elbow": (0.27, -0.24, 0),
    "left_wrist": (0.33, -0.02, -0.1), "left_hip": (0.1, 0, 0), "left_knee": (0.12, 0.41, 0),
    "left_ankle": (0.14, 0.82, 0), "left_heel": (0.14, 0.87, 0.05),
    "left_big_toe": (0.13, 0.88, -0.16), "left_small_toe": (0.2, 0.88, -0.13),
}  # fmt: skip


def make_standing_pose(x=0.0, z=3.0):
    """Return (J, 3) metres of a person who faces the camera."""
    pose = np.array([_LEFT_AND_MIDDLE.get(name, (np.nan,) * 3) for name in JOINTS])
    pose = np.where(np.isnan(pose), pose[MIRROR] * (-1, 1, 1), pose)
    return with_midpoints(pose) + np.array([x, 0, z])


def make_detections(*poses, score=0.8):
    """Project (J, 3) poses into CAMERA. NaN joints are missing."""
    keypoints = CAMERA.project(np.reshape(poses, (-1, len(JOINTS), 3)))
    return Poses2D.from_keypoints(keypoints, np.where(np.isnan(keypoints[..., 0]), 0, score))


def make_inputs(colour=None, depth=None, time=0.0):
    """Wrap images of CAMERA's size; `depth` is in metres."""
    modes = Mode.list_available(colour is not None, depth is not None)
    return FrameInputs(
        time=time,
        mode=modes[0] if modes else Mode.RGB,
        camera=CAMERA,
        colour=colour,
        detector_camera=CAMERA,
        depth=depth,
    )


def draw_stick_figures(*poses):
    """Return colour and depth in metres of (J, 3) poses before a wall, the last in front."""
    colour = np.full((CAMERA.height, CAMERA.width, 3), 200, np.uint8)
    depth = np.full(colour.shape[:2], 5, np.float32)
    for pose in poses:
        z = pose[0, 2]
        for start, end in CAMERA.project(pose)[BONES].round().astype(int).tolist():
            for image, value in ((colour, (90, 60, 40)), (depth, z)):
                cv2.line(image, start, end, value, round(0.14 * CAMERA.fx / z))
    return colour, depth
