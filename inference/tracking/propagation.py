"""Moves poses between keyframes at less cost than running both refiners on every frame."""

from dataclasses import replace

import numpy as np

from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.ops.optical_flow import FlowTemplate
from kinpose.inference.ops.pose_distance import compute_pose_distances, find_swapped_sides
from kinpose.inference.pose_batch import NO_POSES, Poses2D
from kinpose.inference.refinement.refiner import Refiner, refine_poses
from kinpose.models.skeleton import BONES, FACE, HEAD, LIMB_JOINTS, with_midpoints

_MAX_REFINER_STEP_TORSOS = 0.3  # a joint that jumps further may be confused with its opposite
_MAX_FLOW_STEP_TORSOS = 0.15
_MAX_LOST_JOINT_COUNT = 2
_FLOW_TORSO_PX = 44
_MIN_LANDMARK_SCORE = 0.5


class KeypointPropagator:
    """Alternates between the colour refiner and optical flow, whose errors would accumulate.

    Keypoints move as the colour refiner's own do, so they keep what the other networks added.
    """

    def __init__(self, *, use_optical_flow: bool) -> None:
        self._use_optical_flow = use_optical_flow
        self._poses = NO_POSES  # of the previous frame
        self._landmarks = NO_POSES  # the colour refiner's own estimate of them
        self._templates: list[FlowTemplate] = []

    def record_poses(self, inputs: FrameInputs, poses: Poses2D, landmarks: Poses2D) -> None:
        """Continue from `poses`, if `landmarks` has the colour refiner's estimate of each."""
        self._poses = NO_POSES
        distances = compute_pose_distances(poses, landmarks)
        if len(poses) and (distances < _MAX_REFINER_STEP_TORSOS).any(axis=1).all():
            self._store_frame(inputs, poses, landmarks[distances.argmin(axis=1)])

    def propagate_poses(
        self, refiner: Refiner, inputs: FrameInputs, predictions: Poses2D
    ) -> Poses2D | None:
        """Return the recorded poses in this frame, or None if they need a full refinement.

        Args:
            refiner: The colour refiner.
            inputs: The frame.
            predictions: The tracks' predictions of the same people, which position the crops.
        """
        poses = self._poses
        if len(poses) != len(predictions) or predictions.is_overlapping.any():
            return None
        if (steps := self._compute_flow(inputs)) is not None:
            self._templates = []
            self._poses = _move_poses(poses, steps)
            self._landmarks = _move_poses(self._landmarks, steps)
            return self._poses

        landmarks = refine_poses(refiner, inputs, predictions)
        landmarks = landmarks.swap_sides(find_swapped_sides(landmarks, self._landmarks))
        steps = landmarks.keypoints - self._landmarks.keypoints
        has_jumped = _measure_steps(poses, steps) > _MAX_REFINER_STEP_TORSOS
        steps[has_jumped] = np.nan
        steps[:, HEAD] = steps[:, FACE].mean(axis=1)
        steps = _complete_steps(steps)
        is_uncertain = has_jumped & (landmarks.scores > _MIN_LANDMARK_SCORE)
        if is_uncertain[:, LIMB_JOINTS].any() or np.isnan(steps).any():
            return None
        self._store_frame(inputs, _move_poses(poses, steps), landmarks)
        return self._poses

    def _store_frame(self, inputs: FrameInputs, poses: Poses2D, landmarks: Poses2D) -> None:
        assert inputs.colour is not None
        self._poses = poses
        self._landmarks = landmarks.swap_sides(find_swapped_sides(landmarks, poses))
        if self._use_optical_flow and not poses.is_overlapping.any():
            self._templates = [
                FlowTemplate(inputs.colour, keypoints, _FLOW_TORSO_PX / torso_px)
                for keypoints, torso_px in zip(poses.keypoints, poses.torso_lengths_px, strict=True)
            ]
        else:
            self._templates = []

    def _compute_flow(self, inputs: FrameInputs) -> np.ndarray | None:
        """Return (N, J, 2) pixels, or None if flow is not due or not reliable."""
        if not self._templates or inputs.colour is None:
            return None
        steps = np.array([flow.compute_displacements(inputs.colour) for flow in self._templates])
        lengths = np.where(self._poses.scores > 0, _measure_steps(self._poses, steps), 0)
        lengths = lengths[:, LIMB_JOINTS]
        is_lost = np.isnan(lengths).sum(axis=1) > _MAX_LOST_JOINT_COUNT
        steps = _complete_steps(steps)
        if is_lost.any() or (lengths > _MAX_FLOW_STEP_TORSOS).any() or np.isnan(steps).any():
            return None
        return steps


def _measure_steps(poses: Poses2D, steps: np.ndarray) -> np.ndarray:
    return np.linalg.norm(steps, axis=-1) / poses.torso_lengths_px[:, None]


def _complete_steps(steps: np.ndarray) -> np.ndarray:
    """Move each joint whose own step is unknown with its parent; the pelvis with the neck."""
    steps = with_midpoints(steps)
    for parent, joint in (BONES[0, ::-1], *BONES[np.isnan(steps[:, BONES[:, 1], 0]).any(axis=0)]):
        np.copyto(steps[:, joint], steps[:, parent], where=np.isnan(steps[:, joint]))
    return steps


def _move_poses(poses: Poses2D, steps: np.ndarray) -> Poses2D:
    return replace(poses, keypoints=poses.keypoints + steps)
