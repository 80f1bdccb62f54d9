"""Moves lifted poses onto the depth image, from the skin to each joint's centre."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.backends.base import InferenceBackend, create_module_spec
from kinpose.inference.ops.depth_sampling import sample_depth_windows, sample_foreground_depth
from kinpose.inference.pose3d.lifting import MIN_DISTANCE_M, LiftedPoses
from kinpose.inference.pose3d.scale_estimation import estimate_body_scales
from kinpose.inference.pose_batch import Poses3D
from kinpose.models.fitter.patches import PATCH_FEATURES, POSE_FEATURES, read_patches
from kinpose.models.lifter.view import facing_axes
from kinpose.models.skeleton import JOINTS, MAIN_JOINTS, THICKEST_M, with_midpoints

_PASS_COUNT = 2
# Two fits are blended by these negative powers of the joint's and the pose's expected errors.
_JOINT_ERROR_POWER, _POSE_ERROR_POWER = 3.0, 4.0
_MIN_MEASURED_LOGIT = 4.0  # high, because reporting a guess as measured is the worse error


class DepthFitState:
    """N poses between passes of the fitter. Training gives each its own depth image."""

    def __init__(
        self,
        lifted: LiftedPoses,
        images: Sequence[tuple[Camera, np.ndarray]],
        known_scales: np.ndarray,
    ) -> None:
        self._images = images
        self._scores = lifted.scores
        surfaces_m = [
            sample_foreground_depth(depth, camera.project(pose))
            for (camera, depth), pose in zip(images, lifted.positions, strict=True)
        ]
        scales = estimate_body_scales(
            lifted.positions, lifted.scores, np.array(surfaces_m), known_scales
        )
        self.has_depth = np.isfinite(scales)
        self.axes = facing_axes(lifted.positions)  # (N, 3, 3) of a camera turned to each person
        scales[~self.has_depth] = 1
        self.positions = lifted.positions @ self.axes.mT * scales[:, None, None]  # in `axes`
        self._rays = self.positions[..., :2] / self.positions[..., 2:]

    def create_inputs(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the fitter's (N, J, POSE_FEATURES) and (N, J, PATCH_FEATURES) inputs."""
        positions = self.positions
        patches = np.zeros((len(positions), len(JOINTS), PATCH_FEATURES), np.float32)
        for row, (camera, depth) in enumerate(self._images):
            read_patches(depth, camera.matrix @ self.axes[row].T, positions[row], patches[row])
        centres = positions.mean(axis=1, keepdims=True)
        is_detected = self._scores[..., None] > 0
        to_rays = np.where(is_detected, self._rays * positions[..., 2:] - positions[..., :2], 0)
        scalars = is_detected, 2 * self._scores[..., None] - 1, centres[..., 2:] / 2 - 1
        vectors = 4 * (positions - centres), 5 * to_rays, np.tanh(30 * to_rays)
        features = np.concatenate([*vectors, *np.broadcast_arrays(*scalars)], -1, dtype=np.float32)
        return features.clip(-8, 8), patches

    def apply_steps(self, steps: np.ndarray) -> None:
        """Move the joints by (N, J, 3) metres in `axes`."""
        self.positions = with_midpoints(self.positions + steps)
        self.positions[..., 2] = np.maximum(self.positions[..., 2], MIN_DISTANCE_M)


class DepthFitter:
    """Runs the fitter."""

    def __init__(self, weights: Path, backend: InferenceBackend) -> None:
        examples = [
            np.zeros((1, len(JOINTS), width), np.float32)
            for width in (POSE_FEATURES, PATCH_FEATURES)
        ]
        spec = create_module_spec(weights, "fitter.network.Fitter")
        self._network = backend.compile_module(spec, examples)

    def fit_poses(
        self,
        lifted: LiftedPoses,
        camera: Camera,
        depth: np.ndarray,
        known_scales: np.ndarray,
        previous_positions: np.ndarray,
    ) -> tuple[Poses3D, np.ndarray]:
        """Fit each person from their lifted pose and from their previous one, and blend the two.

        The second start remembers occluded limbs; the first recovers from the second's errors.

        Args:
            lifted: N poses of standard height.
            camera: The camera of `depth`.
            depth: Metres; 0 where unknown.
            known_scales: (N,) heights divided by the standard height, or NaN.
            previous_positions: (N, J, 3) metres, or NaN.

        Returns:
            The fitted poses, and (N,) whether depth shows each person. If not, ignore their pose.
        """
        count = len(known_scales)
        rows = np.tile(np.arange(count), 2)
        doubled = LiftedPoses(lifted.positions[rows], lifted.scores[rows])
        state = DepthFitState(doubled, [(camera, depth)] * len(rows), known_scales[rows])
        starts = previous_positions @ state.axes[count:].mT
        np.copyto(state.positions[count:], starts, where=np.isfinite(starts))
        for _ in range(_PASS_COUNT):
            steps, log_errors, logits = self._network(*state.create_inputs())
            state.apply_steps(steps)

        positions, log_errors, logits = (
            array.reshape(2, count, *array.shape[1:])
            for array in (state.positions @ state.axes, log_errors, logits)
        )
        pose_log_errors = log_errors[..., MAIN_JOINTS].mean(axis=-1, keepdims=True)
        weights = np.exp(-_JOINT_ERROR_POWER * log_errors - _POSE_ERROR_POWER * pose_log_errors)
        weights /= weights.sum(axis=0)
        positions = with_midpoints((weights[..., None] * positions).sum(axis=0))
        is_measured = (weights * logits).sum(axis=0) > _MIN_MEASURED_LOGIT
        is_measured &= find_joints_under_surface(positions, camera, depth)
        errors = np.exp((weights * log_errors).sum(axis=0), dtype=float)
        return Poses3D(positions, is_measured, errors), state.has_depth[:count]


def find_joints_under_surface(
    positions: np.ndarray, camera: Camera, depth: np.ndarray
) -> np.ndarray:
    """Return which (..., J, 3) positions have depth readings just in front, as skin would give."""
    thicknesses_m = positions[..., 2:] - sample_depth_windows(depth, camera.project(positions))
    return ((thicknesses_m > -0.03) & (thicknesses_m < THICKEST_M[:, None])).sum(axis=-1) >= 3
