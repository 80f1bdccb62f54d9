"""Compares a frame's observations with the tracks."""

from dataclasses import dataclass

import numpy as np

from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.ops.assignment import solve_assignment
from kinpose.inference.ops.depth_sampling import compute_quantile
from kinpose.inference.ops.pose_distance import compute_pose_distances
from kinpose.inference.pose_batch import Poses2D
from kinpose.inference.tracking.appearance import compute_descriptors
from kinpose.inference.tracking.track import Track, predict_poses
from kinpose.models.skeleton import MAIN_JOINTS, TRUNK

_EDGE_MARGIN_TORSOS = 0.3
# Each gate is its first value, plus the second for every second since the last observation.
_IMAGE_GATE_TORSOS = 0.8, 1.4
_DEPTH_GATE_M = 0.45, 0.6
_UNKNOWN_APPEARANCE_DISTANCE = 0.7
_APPEARANCE_WEIGHT = 0.3
_LOST_COST_PER_S = 0.5
_YOUNG_TRACK_COST = 0.3  # until it is one second old
_UNMATCHED_COST = 2.5


@dataclass(frozen=True, slots=True, kw_only=True)
class Observations:
    """The N people of one frame, with the cues that distinguish them."""

    time: float
    poses: Poses2D
    surfaces_m: np.ndarray  # (N, main joints) depth at the keypoints; NaN without depth
    distances_m: np.ndarray  # (N,) their medians
    descriptors: np.ndarray  # (N, parts, 4) from `compute_descriptors`
    is_at_edge: np.ndarray  # (N,) entering or leaving the image


@dataclass(frozen=True, slots=True, kw_only=True)
class PairDistances:
    """(N, M) distances between observations and tracks, each divided by its gate."""

    motion: np.ndarray  # from the predicted keypoints and depth
    appearance: np.ndarray  # NaN if too few parts can be compared
    worst_part: np.ndarray  # NaN unless nearly all parts can be compared


def extract_observations(inputs: FrameInputs, poses: Poses2D) -> Observations:
    """Read each person's depth and colours from the frame."""
    surfaces_m = inputs.sample_depth(poses.keypoints[:, MAIN_JOINTS])
    distances_m = compute_quantile(surfaces_m, 0.5)
    return Observations(
        time=inputs.time,
        poses=poses,
        surfaces_m=surfaces_m,
        distances_m=distances_m,
        descriptors=compute_descriptors(inputs, poses, distances_m),
        is_at_edge=_find_at_edge(inputs, poses),
    )


def _find_at_edge(inputs: FrameInputs, poses: Poses2D) -> np.ndarray:
    left, right = 0.0, float(inputs.camera.width)
    if inputs.colour is None and inputs.depth is not None:
        # A Kinect's depth ends well inside its colour image.
        has_depth = inputs.depth.any(axis=0)
        scale = inputs.camera.width / len(has_depth)
        left += scale * int(has_depth.argmax())
        right -= scale * int(has_depth[::-1].argmax())
    margins = _EDGE_MARGIN_TORSOS * poses.torso_lengths_px
    starts, stops = poses.boxes[..., 0].T
    trunk_bottoms = np.fmax.reduce(poses.keypoints[:, TRUNK, 1], axis=1)
    is_at_side = (starts < left + margins) | (stops > right - margins)
    return is_at_side | (trunk_bottoms > inputs.camera.height - margins)


def compute_pair_distances(observations: Observations, tracks: list[Track]) -> PairDistances:
    """Compare every observation with every track."""
    elapsed_s = observations.time - np.array([track.time for track in tracks])
    image_distances = compute_pose_distances(
        observations.poses, predict_poses(tracks, observations.time)
    )
    track_distances_m = np.array([track.distance_m for track in tracks])
    offsets_m = np.abs(observations.surfaces_m[:, None] - track_distances_m[:, None])
    # A half-occluded person reads the occluder's depth, so a quarter of the joints must agree.
    depth_distances = np.fmax(compute_quantile(offsets_m, 0.25), 0)
    motion = np.hypot(
        image_distances / (_IMAGE_GATE_TORSOS[0] + _IMAGE_GATE_TORSOS[1] * elapsed_s),
        depth_distances / (_DEPTH_GATE_M[0] + _DEPTH_GATE_M[1] * elapsed_s),
    )
    colours = np.empty((*motion.shape, 2))
    for column, track in enumerate(tracks):
        colours[:, column] = track.identity.gallery.compute_distances(observations.descriptors)
    return PairDistances(motion=motion, appearance=colours[..., 0], worst_part=colours[..., 1])


def match_tracks(
    distances: PairDistances, tracks: list[Track], time: float, is_eligible: np.ndarray
) -> dict[int, int]:
    """Return the track index of each matched observation, among the (N, M) eligible pairs."""
    appearance = np.where(
        np.isnan(distances.appearance), _UNKNOWN_APPEARANCE_DISTANCE, distances.appearance
    )
    # Tracks that were seen recently, or have existed for long, take precedence.
    track_costs = [
        _LOST_COST_PER_S * (time - track.time)
        + (_YOUNG_TRACK_COST if time - track.identity.start_time < 1 else 0)
        for track in tracks
    ]
    costs = distances.motion + _APPEARANCE_WEIGHT * appearance + track_costs
    is_within_gate = distances.motion * np.maximum(appearance, 1) < 1
    rows, columns = solve_assignment(costs, is_eligible & is_within_gate, _UNMATCHED_COST)
    return dict(zip(rows.tolist(), columns.tolist(), strict=True))
