import cv2
import numpy as np
import pytest
from synthetic_poses import make_detections, make_inputs, make_standing_pose

from kinpose.inference.ops.optical_flow import FlowTemplate
from kinpose.inference.pose_batch import NO_POSES, Poses2D
from kinpose.inference.tracking.propagation import KeypointPropagator
from kinpose.models.skeleton import indices

NOISE = np.random.default_rng(0).integers(256, size=(32, 56, 3), dtype=np.uint8)
TEXTURE = cv2.resize(NOISE, (448, 256), interpolation=cv2.INTER_CUBIC)
POSES = make_detections(make_standing_pose())


def shift_poses(poses, offset):
    return Poses2D.from_keypoints(poses.keypoints + offset, poses.scores)


class FixedRefiner:
    crop_size = 8, 8

    def __init__(self, landmarks):
        self.landmarks = landmarks
        self.call_count = 0

    def compute_transforms(self, poses):
        return np.zeros((len(poses), 2, 3))

    def predict_poses(self, inputs, poses, transforms):
        self.call_count += 1
        return self.landmarks


def start_propagator(*, use_optical_flow, poses=POSES):
    """The colour refiner's own keypoints lie 4 pixels below the merged ones."""
    propagator = KeypointPropagator(use_optical_flow=use_optical_flow)
    propagator.record_poses(make_inputs(TEXTURE), poses, shift_poses(poses, (0, 4)))
    return propagator


def test_flow_measures_a_known_shift_and_marks_lost_points():
    shifted = np.roll(TEXTURE, (3, -5), axis=(0, 1))
    shifted[:, 300:] = 128
    keypoints = np.array([(100, 100), (200, 200), (np.nan, np.nan), (400, 150)])
    steps = FlowTemplate(TEXTURE, keypoints, scale=0.5).compute_displacements(shifted)
    assert steps[:2] == pytest.approx(np.array([(-5, 3)] * 2), abs=0.3)
    assert np.isnan(steps[2:]).all()


def test_flow_and_the_refiner_alternate_and_keep_the_merged_offsets():
    propagator = start_propagator(use_optical_flow=True)
    refiner = FixedRefiner(NO_POSES)
    for index in range(1, 5):
        refiner.landmarks = shift_poses(POSES, (2 * index, 4))
        inputs = make_inputs(np.roll(TEXTURE, 2 * index, axis=1))
        poses = propagator.propagate_poses(refiner, inputs, POSES)
        assert poses.keypoints == pytest.approx(
            shift_poses(POSES, (2 * index, 0)).keypoints, abs=0.3
        )
        assert refiner.call_count == index // 2


def test_a_left_right_flip_of_the_refiner_is_ignored():
    refiner = FixedRefiner(shift_poses(POSES, (0, 4)).swap_sides())
    propagator = start_propagator(use_optical_flow=False)
    poses = propagator.propagate_poses(refiner, make_inputs(TEXTURE), POSES)
    assert poses.keypoints == pytest.approx(POSES.keypoints)


@pytest.mark.parametrize("fault", ["jump", "nobody", "overlap"])
def test_a_full_refinement_is_requested_after(fault):
    poses = make_detections(
        make_standing_pose(), make_standing_pose(0.3 if fault == "overlap" else 2)
    )
    landmarks = shift_poses(poses, (0, np.nan if fault == "nobody" else 4))
    if fault == "jump":
        landmarks.keypoints[0, indices("left_wrist")] += 30
    propagator = start_propagator(use_optical_flow=False, poses=poses)
    assert propagator.propagate_poses(FixedRefiner(landmarks), make_inputs(TEXTURE), poses) is None
