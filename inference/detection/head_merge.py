"""The head merge: the head comes from depth, which sees it from behind and in the dark."""

from dataclasses import replace

import numpy as np

from kinpose.device.camera import Camera
from kinpose.device.frame import Body
from kinpose.device.kinect.specs import BODY_JOINTS
from kinpose.inference.detection.peaks import Peaks
from kinpose.inference.ops.assignment import solve_assignment
from kinpose.inference.ops.depth_sampling import sample_foreground_depth, sample_image
from kinpose.inference.pose_batch import Poses2D, Poses3D
from kinpose.models.skeleton import FACE, HEAD, NECK, PELVIS

MIN_HEAD_SCORE = 0.25
_MAX_NECK_DISTANCE_M = 0.4
_SAME_HEAD_DISTANCE_M = 0.1
_SDK_HEAD = BODY_JOINTS.index("head")

_HEAD_ABOVE_NECK_M = 0.2
_SEARCH_GRID_M = np.mgrid[-0.3:0.3:0.015, -0.3:0.3:0.015, :1].reshape(3, -1).T
_KERNEL_M = 0.08, 0.08, 0.15
_SHIFT_COUNT = 5
_MIN_KERNEL_WEIGHT = 8
_MEAN_SHIFT_SCORE = 0.6


def find_heads_by_mean_shift(poses: Poses2D, camera: Camera, depth: np.ndarray) -> Peaks:
    """Search the depth above each neck, for networks that have no heatmap of heads."""
    necks = _locate_necks(poses, camera, depth)[:, None]
    spines = poses.keypoints[:, NECK] - poses.keypoints[:, PELVIS]
    spines = np.where(np.isnan(spines), 0, spines) + np.array([0, -1e-6])
    ups = np.pad(spines / np.hypot(*spines.T)[:, None], ((0, 0), (0, 1)))[:, None]
    heads = necks + _HEAD_ABOVE_NECK_M * ups
    pixels = camera.project(heads + _SEARCH_GRID_M)
    points = camera.rays(pixels) * sample_image(depth, pixels)[..., None]
    is_above_chin = np.vecdot(points - necks, ups) > _HEAD_ABOVE_NECK_M / 2
    points[~is_above_chin] = 1e3  # beyond any kernel
    for _ in range(_SHIFT_COUNT):
        weights = np.exp(-np.square((points - heads) / _KERNEL_M).sum(axis=-1) / 2)[:, None]
        totals = weights.sum(axis=-1, keepdims=True)
        heads = weights @ points / np.where(totals < _MIN_KERNEL_WEIGHT, np.nan, totals)
    heads = heads[np.isfinite(heads[..., 0])]
    scores = np.full(len(heads), _MEAN_SHIFT_SCORE)
    return Peaks(np.full(len(heads), HEAD), camera.project(heads), scores, heads)


def merge_heads(poses: Poses2D, heads: Peaks, camera: Camera, depth: np.ndarray) -> Poses2D:
    """Give each of the `heads` found in depth to the person whose neck is nearest in 3D.

    A head that the person already has elsewhere is kept if its score is higher.
    """
    rows, columns = _assign_heads(_locate_necks(poses, camera, depth), heads.points)
    pixels = heads.pixels[columns]
    metres_per_pixel = heads.points[columns, 2] / camera.fx
    distances_m = np.hypot(*(poses.keypoints[rows, HEAD] - pixels).T) * metres_per_pixel
    scores = np.maximum(heads.scores[columns], poses.scores[rows, HEAD])
    is_used = (distances_m < _SAME_HEAD_DISTANCE_M) | (scores > poses.scores[rows, HEAD])
    return poses.replace_joint(HEAD, rows[is_used], pixels[is_used], scores[is_used])


def fill_heads_from_faces(poses: Poses2D) -> Poses2D:
    """Put each missing head at the score-weighted mean of the nose, eyes and ears."""
    rows = (poses.scores[:, HEAD] == 0) & poses.scores[:, FACE].any(axis=1)
    weights = poses.scores[rows][:, FACE]
    sums = np.nansum(weights[..., None] * poses.keypoints[rows][:, FACE], axis=1)
    return poses.replace_joint(HEAD, rows, sums / weights.sum(1)[:, None], weights.mean(axis=1))


def merge_sdk_heads(poses: Poses3D, bodies: tuple[Body, ...]) -> Poses3D:
    """Replace heads by those that the Kinect SDK tracks."""
    tracked = [body.positions[_SDK_HEAD] for body in bodies if body.tracked[_SDK_HEAD]]
    heads = np.reshape(tracked, (-1, 3))
    rows, columns = _assign_heads(poses.positions[:, NECK], heads)
    merged = replace(poses, positions=poses.positions.copy(), is_measured=poses.is_measured.copy())
    merged.positions[rows, HEAD] = heads[columns]
    merged.is_measured[rows, HEAD] = True
    return merged


def _locate_necks(poses: Poses2D, camera: Camera, depth: np.ndarray) -> np.ndarray:
    necks = poses.keypoints[:, NECK]
    return camera.rays(necks) * sample_foreground_depth(depth, necks)[:, None]


def _assign_heads(necks: np.ndarray, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distances = np.linalg.norm(necks[:, None] - heads, axis=-1)
    return solve_assignment(distances, distances < _MAX_NECK_DISTANCE_M)
