import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from synthetic_poses import make_standing_pose

from kinpose.inference.kinematics.joint_angles import compute_joint_angles
from kinpose.models.skeleton import MIRROR, indices, with_midpoints

UP = np.array([0, -1.0, 0])


def rotate_joints(pose, joints, about, axis, degrees):
    """The figure faces the camera, so its left is +x, up is -y and ahead is -z."""
    pose = pose.copy()
    (pivot,) = indices(about)
    joints = indices(*joints)
    turn = Rotation.from_euler(axis, degrees, degrees=True)
    pose[joints] = pose[pivot] + turn.apply(pose[joints] - pose[pivot])
    return with_midpoints(pose)


def make_neutral_pose():
    pose = make_standing_pose()
    for limb in (("*_shoulder", "*_elbow", "*_wrist"), ("*_hip", "*_knee", "*_ankle")):
        roots, *others = np.reshape(indices(*limb), (3, 2))
        for joints in others:
            pose[joints, ::2] = pose[roots, ::2]
    return pose


LEG, ARM = ("left_knee", "left_ankle"), ("left_elbow", "left_wrist")
UPPER_BODY = ("*_shoulder", "*_elbow", "*_wrist", "*_knee", "*_ankle")


@pytest.mark.parametrize(
    ("bend", "expected"),
    [
        ((LEG[1:], "left_knee", "x", 60), {"left_knee_flexion": 60}),
        ((LEG, "left_hip", "x", -40), {"left_hip_flexion": 40}),
        ((LEG, "left_hip", "x", 15), {"left_hip_flexion": -15}),
        ((LEG, "left_hip", "z", -30), {"left_hip_abduction": 30}),
        ((ARM[1:], "left_elbow", "x", -100), {"left_elbow_flexion": 100}),
        ((ARM, "left_shoulder", "z", -130), {"left_shoulder_elevation": 130}),
        (
            (ARM, "left_shoulder", "x", -70),
            {"left_shoulder_elevation": 70, "left_shoulder_plane": 90},
        ),
        ((UPPER_BODY, "pelvis", "x", 25), {"trunk_flexion": 25}),
        ((("*_hip", *UPPER_BODY), "pelvis", "z", 10), {"trunk_side_bend": 10}),
        ((UPPER_BODY[:3], "neck", "y", -20), {"trunk_rotation": 20}),
    ],
)
def test_each_rotation_changes_only_its_angle_from_any_viewpoint(bend, expected):
    pose, view = (
        rotate_joints(make_neutral_pose(), *bend),
        Rotation.from_euler("xyz", (20, 130, -8), degrees=True),
    )

    def get_nonzero_angles(pose):
        angles = compute_joint_angles(view.apply(pose), view.apply(UP))
        return {name: angle for name, angle in angles.items() if abs(angle) > 0.01}

    assert get_nonzero_angles(pose) == pytest.approx(expected, abs=0.01)
    if not any(name.startswith("trunk") for name in expected):
        other = {name.replace("left", "right"): angle for name, angle in expected.items()}
        assert get_nonzero_angles(pose[MIRROR] * (-1, 1, 1)) == pytest.approx(other, abs=0.01)


def test_angles_with_unknown_joints_or_no_floor_are_left_out():
    pose = make_neutral_pose()
    pose[indices("left_ankle")] = np.nan
    absent = (
        compute_joint_angles(make_neutral_pose(), UP).keys()
        - compute_joint_angles(pose, None).keys()
    )
    assert absent == {"left_knee_flexion", "trunk_flexion", "trunk_side_bend"}
