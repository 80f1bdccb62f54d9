"""Runs Google's hand landmarker on all wrists at once. Wrist 2n is person n's left one."""

import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.backends.base import InferenceBackend
from kinpose.inference.ops.assignment import solve_assignment
from kinpose.inference.ops.crops import compute_square_transforms, transform_points, warp_rgb_crops
from kinpose.inference.wholebody.part_landmarks import PartLandmarks
from kinpose.models.downloads import MEDIAPIPE
from kinpose.models.skeleton import indices

_CROP_SIZE = 224
_WRISTS, _ELBOWS = indices("*_wrist"), indices("*_elbow")
_PALM = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]
_SEARCH_CROP_M = 0.27
_PALM_OFFSET_M = 0.03  # beyond the wrist
_MIN_CROP_PX = 21
_MIN_PRESENCE, _MIN_TRACKING_PRESENCE, _MIN_RETRY_PRESENCE = 0.5, 0.3, 0.002
_PASS_COUNT = 3
_MAX_WRIST_DISTANCE_M = 0.11
_WRONG_SIDE_COST_M = 0.05  # of overruling the landmarker's handedness
_DUPLICATE_DISTANCE_M = 0.025
_SPAN_RANGE_M = 0.03, 0.3


class HandLandmarker:
    """Finds the 21 points of each hand in at most three network calls."""

    def __init__(self, backend: InferenceBackend) -> None:
        self._network = backend.load_tflite(MEDIAPIPE.paths()[1], range(4))

    def find_hands(
        self,
        colour: np.ndarray,
        camera: Camera,
        bodies: np.ndarray,
        previous: PartLandmarks,
        is_searched: np.ndarray,
    ) -> PartLandmarks:
        """Return the hand at each wrist.

        Args:
            colour: The BGR image of `camera`.
            camera: Its intrinsics.
            bodies: (N, J, 3) metres.
            previous: The 2N hands of the previous frame, which position their crops.
            is_searched: (2N,) whether to search for a hand that `previous` lacks.
        """
        wrists = bodies[:, _WRISTS].reshape(-1, 3)
        forearms = wrists - bodies[:, _ELBOWS].reshape(-1, 3)
        forearms /= np.linalg.norm(forearms, axis=1, keepdims=True) + 1e-9
        roots = camera.project(wrists)
        palms = camera.project(wrists + _PALM_OFFSET_M * forearms)
        pixels_per_m = camera.fx / wrists[:, 2]
        sides = _SEARCH_CROP_M * pixels_per_m
        search_crops = compute_square_transforms(palms, palms - roots, sides, _CROP_SIZE)
        is_tracked = previous.scores[:, 0] > 0
        tracked_crops = _compute_hand_crops(
            previous.keypoints - previous.keypoints[:, :1] + roots[:, None]
        )
        transforms = np.where(is_tracked[:, None, None], tracked_crops, search_crops)
        min_presence = np.where(is_tracked, _MIN_TRACKING_PRESENCE, _MIN_PRESENCE)

        candidates = PartLandmarks.create_empty(*previous.scores.shape)
        rightness = np.zeros(len(wrists))
        is_in_view = (sides >= _MIN_CROP_PX) & camera.contains(roots)
        rows = np.flatnonzero(is_in_view & (is_tracked | is_searched))
        for pass_index in range(_PASS_COUNT):
            if not len(rows):
                break
            found, rightness[rows] = self._predict_landmarks(colour, transforms[rows])
            # The landmarker is precise only in an aligned crop, which its last answer provides.
            is_aligned = is_tracked[rows] | (pass_index > 0)
            is_accepted = is_aligned & (found.scores[:, 0] > min_presence[rows])
            candidates[rows[is_accepted]] = found[is_accepted]
            transforms[rows] = _compute_hand_crops(found.keypoints)
            if pass_index == 0:
                transforms[is_tracked] = search_crops[is_tracked]
            is_retried = is_tracked[rows] | (found.scores[:, 0] > _MIN_RETRY_PRESENCE)
            rows = rows[is_retried & ~is_accepted]

        # A crop may show a neighbour's hand, so the hands are assigned to all wrists afresh.
        rows = np.flatnonzero(_find_distinct_hands(candidates.keypoints, pixels_per_m))
        hand_indices, wrist_indices = assign_hands_to_wrists(
            candidates.keypoints[rows, 0], rightness[rows], roots, pixels_per_m
        )
        hands = PartLandmarks.create_empty(*previous.scores.shape)
        hands[wrist_indices] = candidates[rows[hand_indices]]
        return hands

    def _predict_landmarks(
        self, colour: np.ndarray, transforms: np.ndarray
    ) -> tuple[PartLandmarks, np.ndarray]:
        """Return each crop's hand, and the probability that it is a right hand."""
        crops = warp_rgb_crops(colour, transforms, (_CROP_SIZE, _CROP_SIZE))
        points, presence, rightness, metres = self._network(crops)
        keypoints = transform_points(points.reshape(len(crops), -1, 3)[..., :2], transforms)
        z = metres.reshape(len(crops), -1, 3)[..., 2]
        return PartLandmarks(keypoints, presence, z - z[:, :1]), rightness.ravel()


def assign_hands_to_wrists(
    roots: np.ndarray, rightness: np.ndarray, wrists: np.ndarray, pixels_per_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of matched hands and wrists, by distance and handedness.

    Args:
        roots: (H, 2) pixels of each hand's first point.
        rightness: (H,) probability that each is a right hand.
        wrists: (2N, 2) pixels, alternately left and right.
        pixels_per_m: (2N,) at each wrist's distance.
    """
    distances_m = np.linalg.norm(roots[:, None] - wrists, axis=-1) / pixels_per_m
    side_costs = _WRONG_SIDE_COST_M * np.abs(rightness[:, None] - np.arange(len(wrists)) % 2)
    return solve_assignment(distances_m + side_costs, distances_m < _MAX_WRIST_DISTANCE_M)


def _compute_hand_crops(keypoints: np.ndarray) -> np.ndarray:
    """Follow the landmarker's training: fingers up, about the palm, and twice its size."""
    ups = (keypoints[:, 5] + 2 * keypoints[:, 9] + keypoints[:, 13]) / 4 - keypoints[:, 0]
    ups /= np.linalg.norm(ups, axis=1, keepdims=True) + 1e-9
    axes = np.stack([ups[:, ::-1] * (-1, 1), ups], axis=1)
    aligned = keypoints[:, _PALM] @ axes.mT
    low, high = aligned.min(axis=1), aligned.max(axis=1)
    centres = np.vecmat((low + high) / 2 + (0, 0.1) * (high - low), axes)
    return compute_square_transforms(centres, ups, 2 * (high - low).max(axis=1), _CROP_SIZE)


def _find_distinct_hands(keypoints: np.ndarray, pixels_per_m: np.ndarray) -> np.ndarray:
    """Return which (H, 21, 2) hands exist, have a hand's size, and repeat no earlier one."""
    spans_m = np.linalg.norm(np.ptp(keypoints, axis=1), axis=1) / pixels_per_m
    is_hand = (spans_m > _SPAN_RANGE_M[0]) & (spans_m < _SPAN_RANGE_M[1])
    distances = np.linalg.norm(keypoints[:, None] - keypoints, axis=-1).mean(axis=-1)
    is_duplicate = is_hand & (distances < _DUPLICATE_DISTANCE_M * pixels_per_m[:, None])
    return is_hand & ~np.tril(is_duplicate, -1).any(axis=1)
