import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic_poses import CAMERA, make_detections, make_inputs, make_standing_pose

from kinpose.device.frame import Body
from kinpose.inference.config import DetectorParameters
from kinpose.inference.detection.detector import decode_poses
from kinpose.inference.detection.fusion_runner import FusionOutputs
from kinpose.inference.detection.head_merge import (
    fill_heads_from_faces,
    merge_heads,
    merge_sdk_heads,
)
from kinpose.inference.detection.paf_grouping import group_peaks
from kinpose.inference.detection.peaks import Peaks
from kinpose.inference.pose_batch import Poses3D
from kinpose.models.fusion.layout import LIVE, OPENPOSE
from kinpose.models.skeleton import HEAD, JOINTS, LIMB_JOINTS, NECK, indices

SHOULDER, ELBOW, WRIST = indices("left_shoulder", "left_elbow", "left_wrist")
CELL_CENTRES = np.stack(np.meshgrid(np.arange(56), np.arange(32)), axis=-1) * 8 + 3.5


def render_maps(people, layout=LIVE):
    """Draw ideal heatmaps and fields of (N, J, 2) keypoints."""
    heatmaps = np.zeros((layout.joint_count, 32, 56), np.float32)
    fields = np.zeros((len(layout.limbs), 2, 32, 56), np.float32)
    for keypoints in people:
        offsets = CELL_CENTRES - keypoints[: layout.joint_count, None, None]
        heatmaps = np.fmax(heatmaps, np.exp(-np.sum(offsets**2, axis=-1) / 128, dtype=np.float32))
        for field, (start, end) in zip(fields, keypoints[layout.limbs], strict=True):
            length = np.linalg.norm(end - start)
            direction = (end - start) / length
            along = ((CELL_CENTRES - start) @ direction).clip(0, length)
            radii = np.linalg.norm(CELL_CENTRES - start - along[..., None] * direction, axis=-1)
            field[:, radii < 8] = direction[:, None]
    return FusionOutputs(layout, fields, heatmaps)


def decode_ideal_maps(people, layout=LIVE):
    poses = decode_poses(render_maps(people, layout), make_inputs(), DetectorParameters())
    return poses[np.argsort(poses.boxes[:, 0, 0])]


@given(st.floats(-1.2, -0.2), st.floats(0.7, 1.2), st.floats(2.2, 3.5))
def test_ideal_maps_decode_to_their_people_within_a_pixel(left, spacing, z):
    people = CAMERA.project(np.array([make_standing_pose(x, z) for x in (left, left + spacing)]))
    actual = decode_ideal_maps(people).keypoints
    assert actual[:, LIMB_JOINTS] == pytest.approx(people[:, LIMB_JOINTS], abs=1)


def test_openpose_maps_decode():
    people = CAMERA.project(np.array([make_standing_pose(x, 2) for x in (-0.7, 0.6)]))
    actual = decode_ideal_maps(people, OPENPOSE).keypoints
    assert actual[:, :HEAD] == pytest.approx(people[:, :HEAD], abs=0.1)


def test_a_pose_without_a_neck_peak_is_grouped_whole():
    keypoints = CAMERA.project(make_standing_pose())
    keypoints[NECK] = np.nan
    assert decode_ideal_maps([keypoints]).scores.shape == (1, len(JOINTS))
    assert decode_ideal_maps([keypoints]).scores.all()


def test_empty_maps_decode_to_no_poses():
    assert len(decode_ideal_maps([])) == 0


@pytest.mark.parametrize(("first_wrist_z", "expected_peak"), [(2, 2), (3.5, 3)])
def test_depth_decides_between_two_wrists_on_one_line(first_wrist_z, expected_peak):
    keypoints = CAMERA.project(make_standing_pose(z=2))
    joints = np.array([SHOULDER, ELBOW, WRIST, WRIST])
    pixels = keypoints[joints] + np.array([(0, 0), (0, 0), (0, 0), (-2, -8)])
    points = CAMERA.rays(pixels) * np.c_[[2, 2, first_wrist_z, 2]]
    peaks = Peaks(joints, pixels, np.array([1, 1, 0.9, 0.6]), points)
    poses = group_peaks(peaks, render_maps([keypoints]).fields, LIVE, min_affinity=0.12)
    assert poses.keypoints[0, WRIST] == pytest.approx(pixels[expected_peak])


def test_a_depth_head_joins_the_neck_that_is_nearest_in_3d():
    bodies = np.array([make_standing_pose(0, 2.5), make_standing_pose(0.2, 3.5)])
    depth = np.full((256, 448), 3.5, np.float32)
    depth[:, :230] = 2.5
    point = bodies[1, HEAD] - (0.15, 0.1, 0)  # in the image, right above the near person's neck
    heads = Peaks(np.zeros(1), CAMERA.project(point)[None], np.array([0.9]), point[None])
    bodies[:, HEAD] = np.nan
    merged = merge_heads(make_detections(*bodies), heads, CAMERA, depth)
    assert merged.scores[:, HEAD].tolist() == [0, 0.9]


def test_a_missing_head_is_filled_from_the_face():
    body = make_standing_pose()
    expected = CAMERA.project(body[HEAD])
    body[HEAD] = np.nan
    assert fill_heads_from_faces(make_detections(body)).keypoints[0, HEAD] == pytest.approx(
        expected, abs=2
    )


def test_sdk_heads_are_assigned_in_3d():
    positions = np.array([make_standing_pose(x, z) for x, z in [(0, 2), (0, 3), (1.5, 3)]])
    heads = positions[1, HEAD] + 0.03, positions[0, HEAD] + 0.03, make_standing_pose(-2, 4)[HEAD]
    bodies = tuple(Body(0, np.tile(head, (25, 1)), np.ones(25, bool)) for head in heads)
    poses = Poses3D(positions, np.zeros((3, len(JOINTS)), bool), np.ones((3, len(JOINTS))))
    merged = merge_sdk_heads(poses, bodies)
    assert np.array_equal(merged.positions[:, HEAD], [heads[1], heads[0], positions[2, HEAD]])
    assert merged.is_measured[:, HEAD].tolist() == [True, True, False]
