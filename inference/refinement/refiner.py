"""The protocol of a refiner, and the refinement of a frame's detections and predictions."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.config import RefinementParameters
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.ops.assignment import solve_assignment
from kinpose.inference.ops.crops import compose_transforms
from kinpose.inference.ops.pose_distance import (
    compute_pose_distances,
    find_duplicates,
    suppress_duplicates,
)
from kinpose.inference.pose_batch import Poses2D
from kinpose.inference.refinement.keypoint_merge import average_views
from kinpose.models.skeleton import HIPS, NECK, PELVIS, indices

_MAX_SUPPORT_TORSOS = 0.5
_MIN_SUPPORT_PRESENCE = 0.5
_MAX_UNREFINED_PRESENCE = 0.49  # continues a track but starts none, and makes a keyframe due
_THIGH_LENGTH_TORSOS = 0.85
_KNEES, _ANKLES = indices("*_knee"), indices("*_ankle")


class Refiner(Protocol):
    """A top-down network, which estimates one person's keypoints from a crop."""

    crop_size: tuple[int, int]  # width, height

    def compute_transforms(self, poses: Poses2D) -> np.ndarray:
        """Return (N, 2, 3) maps from each person's crop to the image."""

    def predict_poses(self, inputs: FrameInputs, poses: Poses2D, transforms: np.ndarray) -> Poses2D:
        """Estimate each of `poses` from its crop, in one network call, in image pixels."""


def refine_candidates(
    refiner: Refiner,
    inputs: FrameInputs,
    detections: Poses2D | None,
    predictions: Poses2D,
    parameters: RefinementParameters,
    *,
    use_flip_test: bool = False,
) -> Poses2D:
    """Return the people that a prompted refiner confirms, each once.

    Args:
        refiner: A network that is told which person is meant, and predicts their presence.
        inputs: The frame.
        detections: The detector's poses; None between keyframes.
        predictions: The tracks' predicted poses.
        parameters: Thresholds and pass counts.
        use_flip_test: For the last pass.
    """

    def keep_confirmed(poses: Poses2D) -> Poses2D:
        poses = poses.drop_keypoints(poses.scores < parameters.min_keypoint_score)
        if detections is not None:
            poses = _weigh_detections(poses, detections, parameters)
        is_confirmed = (poses.presence >= parameters.min_presence) & poses.has_extent
        return suppress_duplicates(poses[is_confirmed], parameters.duplicate_distance_torsos)

    def keep_untracked(poses: Poses2D) -> Poses2D:
        is_tracked = find_duplicates(poses, predictions, parameters.duplicate_distance_torsos)
        return poses[~is_tracked.any(axis=1)]

    candidates = predictions
    if detections:
        # A detection may cover only part of a person, so the first passes find their extent.
        new_poses = keep_untracked(detections)
        crop_scale = parameters.detection_crop_scale
        for _ in range(parameters.detection_pass_count - 1):
            new_poses = _extrapolate_legs(new_poses, inputs.camera)
            new_poses = refine_poses(refiner, inputs, new_poses, crop_scale=crop_scale)
            new_poses = keep_untracked(keep_confirmed(new_poses))
            crop_scale = 1.0
        candidates = Poses2D.concatenate(predictions, new_poses)
    candidates = _extrapolate_legs(candidates, inputs.camera)
    poses = keep_confirmed(refine_poses(refiner, inputs, candidates, use_flip_test=use_flip_test))
    if detections and parameters.use_occluded_detections:
        return Poses2D.concatenate(poses, _find_occluded_detections(poses, detections))
    return poses


def _find_occluded_detections(poses: Poses2D, detections: Poses2D) -> Poses2D:
    """Return the detections that the refiner lost by settling on the person in front of them."""
    distances = compute_pose_distances(detections, poses, limit=1.0)
    rows, _ = solve_assignment(distances, distances < _MAX_SUPPORT_TORSOS)
    is_occluded = (distances < _MAX_SUPPORT_TORSOS).any(axis=1)
    is_occluded[rows] = False
    occluded = detections[is_occluded]
    return replace(occluded, presence=occluded.presence.clip(max=_MAX_UNREFINED_PRESENCE))


def _extrapolate_legs(poses: Poses2D, camera: Camera) -> Poses2D:
    """Continue the body to missing knees and ankles, which a crop's margin would never reach."""
    if poses.scores[:, _KNEES + _ANKLES].all():
        return poses
    keypoints = poses.keypoints.copy()
    parents = keypoints[:, HIPS]
    bones = _THIGH_LENGTH_TORSOS * (keypoints[:, [PELVIS]] - keypoints[:, [NECK]])
    for joints in (_KNEES, _ANKLES):
        is_guessed = np.isnan(keypoints[:, joints]) & camera.contains(parents + bones)[..., None]
        keypoints[:, joints] = np.where(is_guessed, parents + bones, keypoints[:, joints])
        bones = keypoints[:, joints] - parents
        parents = keypoints[:, joints]
    return replace(poses, keypoints=keypoints)


def _weigh_detections(
    poses: Poses2D, detections: Poses2D, parameters: RefinementParameters
) -> Poses2D:
    """Raise the presence of detected poses, and reject poor ones without a confident detection."""
    is_supported = find_duplicates(poses, detections, _MAX_SUPPORT_TORSOS)
    gains = np.where(is_supported, detections.presence - poses.presence[:, None], 0)
    presence = poses.presence + parameters.detector_presence_weight * gains.max(axis=1, initial=0)
    is_detected = (is_supported & (detections.presence >= _MIN_SUPPORT_PRESENCE)).any(axis=1)
    is_kept = is_detected | (poses.quality >= parameters.min_undetected_quality)
    return replace(poses, presence=np.where(is_kept, presence, 0))


def refine_poses(
    refiner: Refiner,
    inputs: FrameInputs,
    poses: Poses2D,
    *,
    crop_scale: float = 1.0,
    use_flip_test: bool = False,
) -> Poses2D:
    """Return the refiner's estimate of each of `poses`, from at most one network call.

    Args:
        refiner: The network.
        inputs: The frame.
        poses: Coarse poses, which position the crops.
        crop_scale: Widens each crop about its centre.
        use_flip_test: Add the mirrored crops to the batch, and average the two estimates.
    """
    if not len(poses):
        return poses
    transforms = refiner.compute_transforms(poses)
    centre = np.subtract(refiner.crop_size, 1) / 2

    def scale_crops(scale_x: float, scale_y: float) -> np.ndarray:
        scaling = np.column_stack(
            [np.diag([scale_x, scale_y]), centre * (1 - scale_x, 1 - scale_y)]
        )
        return compose_transforms(transforms, scaling)

    if use_flip_test:
        both = [scale_crops(sign * crop_scale, crop_scale) for sign in (1, -1)]
        doubled = Poses2D.concatenate(poses, poses.swap_sides())
        views = refiner.predict_poses(inputs, doubled, np.concatenate(both))
        refined = average_views(views[: len(poses)], views[len(poses) :].swap_sides())
    else:
        refined = refiner.predict_poses(inputs, poses, scale_crops(crop_scale, crop_scale))
    return refined.drop_keypoints(~inputs.camera.contains(refined.keypoints))
