"""A recording of a known motion, seen by a tilted camera.

Person 1 walks along the floor's x at 1 m/s with their left arm held out to the side, and their
right knee swinging. Person 2 stands still, facing the camera.
"""

import numpy as np
from synthetic_poses import CAMERA, make_standing_pose

from kinpose.app.session.format import Description
from kinpose.app.session.writer import SessionWriter
from kinpose.device.calibration import PinholeCalibration
from kinpose.device.frame import Frame, SourceInfo
from kinpose.inference.config import Mode
from kinpose.inference.kinematics.floor import Floor
from kinpose.inference.results import Person, Poses
from kinpose.models.skeleton import JOINTS, with_midpoints

FLOOR = Floor(np.array([0, -np.cos(0.2), -np.sin(0.2)]), height=1.2, heading=30.0)
FRAMES = 60


def upright(person, time):
    """(joints, 3) in the floor's axes: x forward, y left, z up."""
    pose = make_standing_pose(0, 0)[:, [2, 0, 1]] * (-1, 1, -1) + (0, 0, 0.9)
    if person == 2:
        return pose * (-1, -1, 1) + (3.5, -2.5, 0)
    at = dict(zip(JOINTS, pose, strict=True))
    at["left_elbow"][:] = at["left_shoulder"] + (0, 0.28, 0)
    at["left_wrist"][:] = at["left_elbow"] + (0, 0.25, 0)
    bend = 0.5 - 0.5 * np.cos(2 * np.pi * time)
    swing = np.array([[np.cos(bend), 0, -np.sin(bend)], [0, 1, 0], [np.sin(bend), 0, np.cos(bend)]])
    for name in ("right_ankle", "right_heel", "right_big_toe", "right_small_toe"):
        at[name][:] = at["right_knee"] + (at[name] - at["right_knee"]) @ swing
    return with_midpoints(pose + np.array([2 + time, -0.8, 0]))


def in_camera(points):
    return (points - (0, 0, FLOOR.height)) @ FLOOR.axes


def seen(person, time, noise=0):
    positions = in_camera(upright(person, time))
    raw, every = positions + noise, np.ones(len(JOINTS))
    points = CAMERA.project(positions), positions
    return Person(person, 0.9, *points, 0.8 * every, every > 0, CAMERA.project(raw), raw)


def both(time):
    return seen(1, time), seen(2, time)


def write_take(path, people=both, times=None, take=None, with_images=True, floor=FLOOR):
    """`people` gives those at a time, or None for a frame without poses."""
    times = np.arange(FRAMES) / 30 if times is None else times
    colour = np.random.default_rng(0).integers(0, 256, (*CAMERA.size[::-1], 3), np.uint8)
    with path.open("wb") as file:
        info, take = SourceInfo("Known", True, False), take or Description("P01", "walk", 1)
        writer = SessionWriter(file, info, take, with_images)
        for index, time in enumerate(times.tolist()):
            writer.write_frame(Frame(index, time, PinholeCalibration(CAMERA), colour))
            if (present := people(time)) is not None:
                writer.write_poses(Poses(index, None, time, Mode.RGBD, present, floor))
        writer.write_event(1.0, "marker", label="heel strike")
        writer.finish()
    return path
