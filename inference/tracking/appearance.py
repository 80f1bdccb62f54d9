"""Describes people by the colours of their clothes and hair."""

import numba
import numpy as np

from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.pose_batch import Poses2D
from kinpose.models.skeleton import HEAD, HIPS, JOINTS, NECK, PELVIS, SHOULDERS, indices

_MIN_KEYPOINT_SCORE = 0.3
_MAX_SURFACE_OFFSET_M = 0.45  # from the person's distance, for a sample to be on their body
_BEHIND_M = 0.2
_TRUNK_RADIUS_TORSOS = 0.45
_SAMPLES_PER_PART = 12
_MIN_SAMPLE_COUNT = 4
_BLACK_LEVEL = 10  # below which tints are noise
# Colour distances. One simulated stranger in a hundred is within the first.
_SAME_CLOTHES, _OTHER_CLOTHES, _SAME_PART = 0.18, 0.6, 0.2
_MIN_COMPARED_WEIGHT = 3.0
_MIN_COMPARED_FRACTION = 0.88
_MAX_VIEW_COUNT = 24
_VIEW_INTERVAL_S = 0.3


def _sample_quadrilateral(top: list[int], bottom: list[int], start: float, stop: float) -> list:
    """Return the joint weights of 3×4 points between the pairs of joints `top` and `bottom`."""
    joints = np.eye(len(JOINTS))
    return [
        (1 - across, across) @ ((1 - down) * joints[top] + down * joints[bottom])
        for across in (0.25, 0.5, 0.75)
        for down in np.linspace(start, stop, 4)
    ]


def _sample_bones(starts: list[int], ends: list[int], start: float, stop: float) -> list:
    """Return the joint weights of 12 points along the bones."""
    joints = np.eye(len(JOINTS))
    return [
        (1 - fraction) * joints[first] + fraction * joints[second]
        for first, second in zip(starts, ends, strict=True)
        for fraction in np.linspace(start, stop, _SAMPLES_PER_PART // len(starts))
    ]


_PARTS = (
    (2.0, _sample_quadrilateral(SHOULDERS, HIPS, 0.12, 0.45)),
    (2.0, _sample_quadrilateral(SHOULDERS, HIPS, 0.5, 0.8)),
    (1.0, _sample_bones(SHOULDERS, indices("*_elbow"), 0.2, 0.8)),
    (0.5, _sample_bones(indices("*_elbow"), indices("*_wrist"), 0.2, 0.8)),
    (1.5, _sample_bones(HIPS, indices("*_knee"), 0.3, 0.8)),
    (0.7, _sample_bones(indices("*_knee"), indices("*_ankle"), 0.2, 0.8)),
    (0.5, _sample_bones([NECK], [HEAD], 1.2, 1.4)),  # hair
)
_PART_WEIGHTS = np.array([weight for weight, _ in _PARTS])
_SAMPLE_WEIGHTS = np.concatenate([samples for _, samples in _PARTS])


def compute_descriptors(inputs: FrameInputs, poses: Poses2D, distances: np.ndarray) -> np.ndarray:
    """Return (N, parts, 4) log brightness and tints; NaN for parts that are not visible.

    Shade and exposure shift only the brightness. `distances` are (N,) metres, or NaN.
    """
    if inputs.colour is None:
        return np.full((len(poses), len(_PARTS), 4), np.nan)
    is_unreliable = poses.scores < _MIN_KEYPOINT_SCORE
    pixels = _SAMPLE_WEIGHTS @ np.where(is_unreliable[..., None], 0, poses.keypoints)
    is_hidden = is_unreliable @ (_SAMPLE_WEIGHTS != 0).T
    if len(poses) > 1:
        is_hidden |= _find_occluded(pixels, poses, distances)
    if inputs.depth is not None:
        offsets = inputs.sample_depth(pixels) - distances[:, None]
        is_hidden |= np.abs(offsets) > _MAX_SURFACE_OFFSET_M
    return _average_parts(inputs.colour, pixels, is_hidden | ~inputs.camera.contains(pixels))


def _find_occluded(pixels: np.ndarray, poses: Poses2D, distances: np.ndarray) -> np.ndarray:
    """Return which (N, S, 2) pixels lie on the trunk of another person who is not behind."""
    necks = poses.keypoints[:, NECK]
    spines = poses.keypoints[:, PELVIS] - necks
    offsets = pixels[:, :, None] - necks  # (N, S, N, 2)
    fractions = np.clip(np.vecdot(offsets, spines) / (np.vecdot(spines, spines) + 1), -0.3, 1.6)
    radii = np.linalg.norm(offsets - fractions[..., None] * spines, axis=-1)
    is_behind = (distances > distances[:, None] + _BEHIND_M) | np.eye(len(poses), dtype=bool)
    return ((radii < _TRUNK_RADIUS_TORSOS * poses.torso_lengths_px) & ~is_behind[:, None]).any(-1)


@numba.njit(cache=True, nogil=True)
def _average_parts(colour: np.ndarray, pixels: np.ndarray, is_hidden: np.ndarray) -> np.ndarray:
    descriptors = np.full((len(pixels), len(_PART_WEIGHTS), 4), np.nan)
    for person, part in np.ndindex(descriptors.shape[:2]):
        total = np.zeros(3)
        count = 0
        for sample in range(part * _SAMPLES_PER_PART, (part + 1) * _SAMPLES_PER_PART):
            if not is_hidden[person, sample]:
                x, y = pixels[person, sample]
                total += colour[int(y + 0.5), int(x + 0.5)]
                count += 1
        if count >= _MIN_SAMPLE_COUNT:
            logs = np.log(total / count + _BLACK_LEVEL)
            descriptors[person, part, 0] = logs.mean() / 2
            descriptors[person, part, 1:] = logs - logs.mean()
    return descriptors


class AppearanceGallery:
    """One person's recent descriptors, which show them from several sides."""

    def __init__(self) -> None:
        self._views = np.empty((0, len(_PARTS), 4))
        self._time = -np.inf

    def add_view(self, descriptor: np.ndarray, time: float) -> None:
        """Keep a (parts, 4) descriptor, unless the last is recent or too few parts are visible."""
        is_due = time - self._time >= _VIEW_INTERVAL_S
        if is_due and _PART_WEIGHTS @ np.isfinite(descriptor[:, 0]) >= _MIN_COMPARED_WEIGHT:
            self._views = np.concatenate([self._views[1 - _MAX_VIEW_COUNT :], [descriptor]])
            self._time = time

    def compute_distances(self, descriptors: np.ndarray) -> np.ndarray:
        """Compare (N, parts, 4) descriptors with the closest view; below 1 is a match.

        Returns:
            (N, 2): the mean over the parts, and the worst part, which separates people who differ
            only in hair or sleeves. The first is NaN if few parts can be compared, and the second
            unless nearly all can.
        """
        return _compare_views(self._views, descriptors)


@numba.njit(cache=True, nogil=True)
def _compare_views(views: np.ndarray, descriptors: np.ndarray) -> np.ndarray:
    known_weight = 0.0
    for view in views:
        known_weight = max(known_weight, _PART_WEIGHTS[np.isfinite(view[:, 0])].sum())
    distances = np.full((len(descriptors), 2), np.nan)
    for row, index in np.ndindex(len(descriptors), len(views)):
        total = worst = compared_weight = 0.0
        for part, weight in enumerate(_PART_WEIGHTS):
            distance = np.sqrt(np.sum((views[index, part] - descriptors[row, part]) ** 2))
            if not np.isnan(distance):
                total += weight * min(distance, _OTHER_CLOTHES)
                worst = max(worst, distance)
                compared_weight += weight
        if compared_weight >= _MIN_COMPARED_WEIGHT:
            distances[row, 0] = np.fmin(distances[row, 0], total / compared_weight / _SAME_CLOTHES)
        if compared_weight >= _MIN_COMPARED_FRACTION * known_weight:
            distances[row, 1] = np.fmin(distances[row, 1], worst / _SAME_PART)
    return distances
