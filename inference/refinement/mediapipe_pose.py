"""Runs Google's pose landmarker as a refiner."""

from collections.abc import Sequence

import numba
import numpy as np
from scipy.special import expit

from kinpose.inference.backends.base import InferenceBackend
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.ops.crops import compute_square_transforms, transform_points, warp_rgb_crops
from kinpose.inference.pose_batch import Poses2D
from kinpose.inference.refinement.keypoint_merge import GUESSED_SCORE
from kinpose.models.downloads import MEDIAPIPE
from kinpose.models.landmarks.pose import CROP_SIZE, JOINT_INDICES, LANDMARK_INDICES
from kinpose.models.skeleton import HEAD, JOINTS, NECK, PELVIS

_OUTPUT_INDICES = 0, 1, 3  # landmarks, presence and heatmaps
_WINDOW_RADIUS_CELLS = 3
_MIN_RADIUS_TORSOS = 1.75
_TORSO_LENGTH_NECKS = 2.5
_CROP_MARGIN = 1.25


class PoseLandmarker:
    """A `Refiner` of colour, made for one whole, unoccluded person."""

    crop_size = CROP_SIZE, CROP_SIZE

    def __init__(self, backend: InferenceBackend, extra_output_indices: Sequence[int] = ()) -> None:
        output_indices = *_OUTPUT_INDICES, *extra_output_indices
        self._network = backend.load_tflite(MEDIAPIPE.path(), output_indices)

    def compute_transforms(self, poses: Poses2D) -> np.ndarray:
        """Centre the hips and turn the spine upright. NaN for a pose without a spine."""
        heads, necks, pelvises = poses.keypoints[:, [HEAD, NECK, PELVIS]].swapaxes(0, 1)
        estimated_pelvises = necks + _TORSO_LENGTH_NECKS * (necks - heads)  # as at a desk
        centres = np.where(np.isnan(pelvises), estimated_pelvises, pelvises)
        spines = necks - centres
        extents = np.fmax.reduce(np.linalg.norm(poses.keypoints - centres[:, None], axis=-1), 1)
        radii = np.maximum(_MIN_RADIUS_TORSOS * np.hypot(*spines.T), extents)
        return compute_square_transforms(centres, spines, 2 * _CROP_MARGIN * radii, CROP_SIZE)

    def predict_poses(self, inputs: FrameInputs, poses: Poses2D, transforms: np.ndarray) -> Poses2D:
        assert inputs.colour is not None
        return self.predict_landmarks(inputs.colour, transforms)[0]

    def predict_landmarks(
        self, colour: np.ndarray, transforms: np.ndarray
    ) -> tuple[Poses2D, list[np.ndarray]]:
        """Return the person in each crop of a BGR image, and the model's extra outputs."""
        crops = warp_rgb_crops(colour, np.nan_to_num(transforms), self.crop_size)
        landmarks, presence, heatmaps, *extra_outputs = self._network(crops)
        landmarks = landmarks.reshape(len(crops), -1, 5)[:, LANDMARK_INDICES]
        points = _refine_by_heatmaps(landmarks, heatmaps, np.array(LANDMARK_INDICES))
        keypoints = np.full((len(crops), len(JOINTS), 2), np.nan)
        keypoints[:, JOINT_INDICES] = transform_points(points, transforms)
        scores = np.zeros(keypoints.shape[:2])
        scores[:, JOINT_INDICES] = expit(landmarks[..., 3:].min(axis=-1))  # visible, and in frame
        is_estimated = (presence > 0.5) & np.isfinite(keypoints[..., 0])
        scores = np.where(is_estimated, np.where(scores > 0.5, scores, GUESSED_SCORE), 0)
        return Poses2D.from_keypoints(keypoints, scores), extra_outputs


@numba.njit(cache=True, nogil=True)
def _refine_by_heatmaps(
    landmarks: np.ndarray, heatmaps: np.ndarray, channels: np.ndarray
) -> np.ndarray:
    """Move each landmark to the centroid of its heatmap nearby, where that is confident."""
    points = landmarks[..., :2].astype(np.float64)
    size = heatmaps.shape[1]
    stride = CROP_SIZE / size
    for person, index in np.ndindex(points.shape[:2]):
        column, row = (points[person, index] / stride).astype(np.int64)
        total = sum_x = sum_y = peak = 0.0
        radius = _WINDOW_RADIUS_CELLS
        for y in range(max(row - radius, 0), min(row + radius + 1, size)):
            for x in range(max(column - radius, 0), min(column + radius + 1, size)):
                weight = 1 / (1 + np.exp(-heatmaps[person, y, x, channels[index]]))
                total += weight
                sum_x += weight * x
                sum_y += weight * y
                peak = max(peak, weight)
        if peak >= 0.5:
            points[person, index] = stride * sum_x / total, stride * sum_y / total
    return points
