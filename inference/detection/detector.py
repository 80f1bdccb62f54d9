"""The bottom-up detector, whose coarse poses prompt the refiner."""

from dataclasses import replace

import cv2
import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.config import DetectorParameters, Mode
from kinpose.inference.detection.fusion_runner import FusionOutputs, FusionRunner
from kinpose.inference.detection.head_merge import (
    MIN_HEAD_SCORE,
    fill_heads_from_faces,
    find_heads_by_mean_shift,
    merge_heads,
)
from kinpose.inference.detection.paf_grouping import group_peaks
from kinpose.inference.detection.peaks import find_peaks
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.ops.pose_distance import suppress_duplicates
from kinpose.inference.pose_batch import Poses2D

# The receptive field covers too little of a very near person, so they need a smaller image. Its
# depth is moved away to match their apparent size.
_NEAR_SCALE = 0.45
_NEAR_M = 1.3
_MIN_NEAR_FRACTION = 0.03  # of the depth image
_MIN_NEAR_TORSO_PX = 70  # in the full-size input
_DUPLICATE_DISTANCE_TORSOS = 0.3


def prepare_detector(fusion: FusionRunner, mode: Mode, camera: Camera) -> None:
    """Compile what `detect_poses` needs for `camera`'s frames."""
    for scale in (1, _NEAR_SCALE):
        fusion.prepare_mode(mode, fusion.resize_camera(camera, scale).size)


def detect_poses(
    fusion: FusionRunner, inputs: FrameInputs, parameters: DetectorParameters
) -> Poses2D:
    """Return the people in a frame, in `inputs.camera`'s pixels, from at most two network calls."""
    poses = decode_poses(fusion.predict_maps(inputs), inputs, parameters)
    depth = inputs.depth
    may_be_near = depth is None or np.mean((depth > 0) & (depth < _NEAR_M)) >= _MIN_NEAR_FRACTION
    if not (parameters.use_multiscale and may_be_near):
        return poses
    camera = fusion.resize_camera(inputs.camera, _NEAR_SCALE)
    if depth is not None:
        small_depth = cv2.resize(depth, camera.size, interpolation=cv2.INTER_NEAREST)
        depth = np.where(small_depth > 0, small_depth + _NEAR_M, 0)
    small_inputs = replace(inputs, detector_camera=camera, depth=depth)
    near_poses = decode_poses(fusion.predict_maps(small_inputs), small_inputs, parameters)
    min_torso_px = _MIN_NEAR_TORSO_PX * inputs.camera.fx / inputs.detector_camera.fx
    near_poses = near_poses[near_poses.torso_lengths_px > min_torso_px]
    return suppress_duplicates(Poses2D.concatenate(poses, near_poses), _DUPLICATE_DISTANCE_TORSOS)


def decode_poses(
    maps: FusionOutputs, inputs: FrameInputs, parameters: DetectorParameters
) -> Poses2D:
    """Return the people in the fusion network's `maps` of `inputs`, in `inputs.camera`'s pixels."""
    camera = inputs.detector_camera
    grouping_depth = inputs.depth if parameters.use_depth_in_grouping else None
    peaks = find_peaks(maps.heatmaps, camera, grouping_depth, parameters.min_peak_score)
    poses = group_peaks(peaks, maps.fields, maps.layout, parameters.min_limb_affinity)
    poses = poses[poses.presence >= parameters.min_presence]
    if inputs.depth is not None and parameters.use_head_merge:
        if maps.depth_heads is None:
            heads = find_heads_by_mean_shift(poses, camera, inputs.depth)
        else:
            heads = find_peaks(maps.depth_heads, camera, inputs.depth, MIN_HEAD_SCORE)
        poses = merge_heads(poses, heads, camera, inputs.depth)
    return fill_heads_from_faces(poses).reproject_keypoints(camera, inputs.camera)
