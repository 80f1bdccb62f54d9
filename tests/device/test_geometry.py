import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinpose.device.calibration import KinectCalibration, PinholeCalibration
from kinpose.device.camera import Camera
from kinpose.device.kinect.fitting import fit_parameters
from kinpose.device.kinect.registration import Registration
from kinpose.device.kinect.specs import POWERS

CAMERA = Camera(640, 480, 540, 545, 310, 250)
points = st.tuples(st.floats(-2, 2), st.floats(-2, 2), st.floats(0.5, 8)).map(np.array)


@given(points)
def test_projection_agrees_with_opencv_and_inverts(point):
    matrix = np.array([[540.0, 0, 310], [0, 545, 250], [0, 0, 1]])
    expected = cv2.projectPoints(point[None], np.zeros(3), np.zeros(3), matrix, None)[0].ravel()
    assert CAMERA.project(point) == pytest.approx(expected)
    assert CAMERA.rays(expected) * point[2] == pytest.approx(point, abs=1e-9)


@given(st.integers(20, 300), st.integers(20, 220))
def test_a_mirrored_and_shrunk_spot_keeps_its_place_in_the_room(column, row):
    depth = np.zeros((480, 640), np.uint16)
    depth[2 * row : 2 * row + 2, 2 * column : 2 * column + 2] = 10_000
    calibration = PinholeCalibration(CAMERA.mirrored(), 5000, mirrored=True)
    aligned = calibration.align(depth, (320, 240))
    seen = calibration.camera.resized(320, 240).rays(np.argwhere(aligned)[0, ::-1]) * aligned.max()
    stored = CAMERA.rays(np.array([2 * column + 0.5, 2 * row + 0.5])) * 2
    assert seen == pytest.approx(stored * (-1, 1, 1))


@pytest.fixture(scope="module")
def reference(data):
    stored = np.load(data / "kinect" / "registration_reference.npz")
    ir, colour = (
        dict(zip(stored[f"{name}_names"].tolist(), stored[f"{name}_values"].tolist(), strict=True))
        for name in ("ir", "color")
    )
    return stored, ir, colour


def test_registration_agrees_with_libfreenect2(reference):
    stored, ir, colour = reference
    ours = Registration(ir, colour).depth_in_colour(stored["depth"])
    theirs = np.nan_to_num(stored["bigdepth"][1:-1], posinf=0)
    assert np.mean(np.abs(ours - theirs) > 1) < 0.0005


def test_registration_the_other_way_agrees_with_libfreenect2(reference):
    stored, ir, colour = reference
    registration = Registration(ir, colour)
    assert np.array_equal(registration.undistort(stored["depth"]), stored["undistorted"])
    ours = registration.colour_in_depth(stored["depth"], stored["color"])
    assert np.mean((ours != stored["registered"]).any(axis=2)) < 0.0005
    u, v, z = stored["sample_uvz"].T.astype(float)
    pixels = registration.colour_pixels((u - ir["cx"]) / ir["fx"], (v - ir["cy"]) / ir["fy"], z)
    assert pixels == pytest.approx(stored["sample_xy"], abs=1e-3)


@pytest.fixture(params=range(6))
def unit(data, request):
    stored = json.loads((data / "kinect" / "six_units.json").read_text())[request.param]
    return stored["ir"], stored["color"]


def test_both_directions_agree_with_each_other_for_every_unit(reference, unit):
    registration, depth = Registration(*unit), reference[0]["depth"]
    back = registration.colour_in_depth(depth, registration.depth_in_colour(depth)[..., None])
    z, is_seen = registration.undistort(depth), back[..., 0] > 0
    assert is_seen.mean() > 0.75
    assert back[is_seen, 0] == pytest.approx(z[is_seen], rel=0.011)


def test_every_unit_is_recovered_from_its_mapping_alone(unit):
    ir, colour = unit
    points = np.random.default_rng(0).uniform((-0.68, -0.55, 0.6), (0.68, 0.55, 4.5), (2000, 3))
    points[:, :2] *= points[:, 2:]
    matrix = np.array([[ir["fx"], 0, ir["cx"]], [0, ir["fy"], ir["cy"]], [0, 0, 1]])
    distortion = np.array([ir[name] for name in ("k1", "k2", "p1", "p2", "k3")])
    seen = cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, distortion)[0][:, 0]
    rays = *(points[:, :2] / points[:, 2:]).T, 1000 * points[:, 2]
    pixels = Registration(ir, colour).colour_pixels(*rays)
    fit = fit_parameters(points * (1, -1, 1), seen, pixels)
    assert fit[0] == pytest.approx(ir, rel=2e-4, abs=0.005)
    assert Registration(*fit).colour_pixels(*rays) == pytest.approx(pixels, abs=0.05)
    assert fit_parameters(points, seen, pixels) is None  # upside down, as no Kinect is


def test_aligned_depth_gives_the_drivers_points_unmirrored(reference):
    stored, ir, colour = reference
    calibration = KinectCalibration(ir, colour)
    camera = calibration.camera.resized(448, 256)
    depth = calibration.align(np.rint(stored["depth"]).astype(np.uint16), camera.size)
    expected = stored["point_xyz"] * (-1, 1, 1) + (-0.052, 0, 0)  # from the colour camera
    expected = expected[camera.contains(camera.project(expected))]
    columns, rows = np.rint(camera.project(expected)).astype(int).T
    assert len(expected) > 50
    assert np.mean(np.abs(depth[rows, columns] - expected[:, 2]) < 0.01) > 0.9


def test_every_units_focal_length_agrees_with_a_full_projective_fit(data):
    u, v = np.mgrid[20:500:20, 40:380:20].reshape(2, -1)
    for unit in json.loads((data / "kinect" / "six_units.json").read_text()):
        ir, colour = unit["ir"], unit["color"]
        offsets = np.column_stack([u - ir["cx"], v - ir["cy"]])
        terms = {f"x{i}y{j}": ((offsets / 100) ** (i, j)).prod(axis=1) for i, j in POWERS}
        pixels = [sum(colour[f"m{axis}_{k}"] * term for k, term in terms.items()) for axis in "xy"]
        homography = cv2.findHomography(offsets / ir["fx"], np.column_stack(pixels) / 0.002199)[0]
        matrix = cv2.RQDecomp3x3(homography)[1]
        expected = matrix[0, 0] / matrix[2, 2]
        assert KinectCalibration(ir, colour).camera.fx == pytest.approx(expected, rel=0.003)
