import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from synthetic_poses import CAMERA, make_standing_pose

from kinpose.inference.kinematics.floor import Floor
from kinpose.inference.kinematics.floor_estimation import FloorEstimator
from kinpose.inference.kinematics.walk_heading import WalkHeadingEstimator
from kinpose.inference.results import Person, get_measured_pelvises
from kinpose.models.skeleton import (
    JOINTS,
)
from kinpose.training.simulator import room
from kinpose.training.simulator.scene import Scene
from kinpose.training.simulator.sensor import Sensor, measure

UP = np.array([0, -1.0, 0])
TABLE = room.box((0, 0.72, -2), (2.5, 0.04, 1.2), room.FIRST_FURNITURE)


def render_depth(height, pitch, roll=0, seed=0, furniture=(TABLE,)):
    scene = Scene([], room.joined([room.shell(7, 3, 11), *furniture]), height, pitch, roll)
    sensor = Sensor(np.ones(room.ROOM_MATERIALS), noise=2, farthest=8)
    return measure(scene.render(CAMERA), sensor, np.random.default_rng(seed))


@given(st.floats(0.9, 2.4), st.floats(5, 40), st.floats(-15, 15))
def test_the_floor_is_found_and_not_the_table(height, pitch, roll):
    floor = FloorEstimator().update_floor(CAMERA, render_depth(height, pitch, roll), 0)
    up = Rotation.from_euler("xz", (pitch, roll), degrees=True).apply(UP)
    assert np.degrees(np.arccos(floor.up @ up)) < 0.5
    assert floor.height == pytest.approx(height, abs=0.015)


def test_walls_and_a_table_are_no_floor():
    depth = render_depth(1.1, -3)
    depth[170:] = 0
    assert FloorEstimator().update_floor(CAMERA, depth, 0) is None
    assert FloorEstimator().update_floor(CAMERA, 0 * depth, 0) is None


def test_the_floor_holds_still_until_the_camera_is_moved():
    update_floor = FloorEstimator().update_floor
    floor = update_floor(CAMERA, render_depth(1.2, 10), 0)
    assert update_floor(CAMERA, render_depth(1.2, 10, seed=1), 1) is floor
    assert update_floor(CAMERA, None, 2) is floor
    assert update_floor(CAMERA, np.ones((256, 448), np.float32), 3) is floor
    assert update_floor(CAMERA, render_depth(1.4, 13), 4).height == pytest.approx(1.4, abs=0.01)


@given(st.floats(0, 360))
def test_floor_axes_are_right_handed_and_turn_anticlockwise(heading):
    floor = Floor(UP, 1.0, heading)
    assert np.linalg.det(floor.axes) == pytest.approx(1)
    angle = np.radians(heading)
    ahead = np.array([-2 * np.sin(angle), 0.25, 2 * np.cos(angle)])
    assert floor.from_camera(ahead) == pytest.approx((2, 0, 0.75), abs=1e-9)


def estimate_heading(path, measured=True):
    estimator = WalkHeadingEstimator()
    flags = np.full(len(JOINTS), measured)
    for frame_index, (x, z) in enumerate(path):
        pose = make_standing_pose(x, z)
        pelvises = get_measured_pelvises((Person(1, 1, pose, pose, flags, flags, pose, pose),))
        heading = estimator.update_heading(pelvises, Floor(UP, 1.0), frame_index / 30)
    return heading


@given(st.floats(5, 355))
def test_a_swaying_walk_gives_its_heading(heading):
    along, angle = np.arange(-1, 1, 0.04), np.radians(heading)
    path = (along + 0.025j * np.sin(5 * along)) * np.exp(1j * angle)
    assert estimate_heading(zip(-path.imag, 3 + path.real, strict=True)) == pytest.approx(
        heading, abs=2
    )


def test_only_a_long_straight_measured_walk_gives_a_heading():
    arc, line = np.linspace(0, 6, 120), np.linspace((-1, 3), (1, 3), 60)
    assert estimate_heading(zip(np.cos(arc), 3 + np.sin(arc), strict=True)) is None
    assert estimate_heading(line[:35]) is None
    assert estimate_heading(line, measured=False) is None
