"""Adds faces and hands to 3D bodies: their landmarks, the graph head, and then their depths."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.ops.depth_sampling import compute_quantile, sample_image
from kinpose.inference.pose_batch import Poses3D
from kinpose.inference.wholebody.joiner_runner import JoinerRunner
from kinpose.inference.wholebody.part_finders import PartFinder
from kinpose.inference.wholebody.part_landmarks import PartLandmarks
from kinpose.models.skeleton import FACE
from kinpose.models.wholebody.points import BODY, FACE_POINTS, HANDS
from kinpose.models.wholebody.windows import CARRIERS

_SEARCH_INTERVAL_FRAMES = 3  # for a missing hand, as a search costs up to three crops
_SKIN_M = 0.008
_MAX_PART_SHIFT_M = 0.12  # by which depth may move a whole hand or face
_MAX_POINT_SHIFT_M = 0.03  # and a point, relative to its part


@dataclass(frozen=True, slots=True)
class WholeBodyPoses:
    """The POINTS of N people."""

    positions: np.ndarray  # (N, POINTS, 3) metres
    scores: np.ndarray  # (N, POINTS); 0 where the graph head supplied the point
    is_measured: np.ndarray  # (N, POINTS)


class WholeBodyEstimator:
    """Keeps the landmarks of one frame, which position the crops of the next."""

    def __init__(self, finder: PartFinder, joiner: JoinerRunner) -> None:
        self._finder = finder
        self._joiner = joiner
        self._history: dict[Hashable, tuple[PartLandmarks, int]] = {}  # and frames since a loss

    def estimate_poses(
        self, inputs: FrameInputs, poses: Poses3D, scores: np.ndarray, keys: Sequence[Hashable]
    ) -> WholeBodyPoses:
        """Complete N `poses` with (N, J) keypoint `scores`. `keys` identify them across frames."""
        assert inputs.colour is not None
        bodies = poses.positions
        previous = PartLandmarks.create_empty(len(keys))
        ages = np.zeros(len(keys), int)
        for row, key in enumerate(keys):
            if key in self._history:
                previous[row : row + 1], ages[row] = self._history[key]
        is_searched = ages % _SEARCH_INTERVAL_FRAMES == 0
        parts = self._finder.find_parts(inputs.colour, inputs.camera, bodies, previous, is_searched)
        has_lost_part = ((previous.scores > 0) & (parts.scores == 0)).any(axis=1)
        ages = np.where(has_lost_part, 0, ages + 1)
        self._history = {key: (parts[row : row + 1], ages[row]) for row, key in enumerate(keys)}

        plane = inputs.camera.rays(parts.keypoints)[..., :2]
        plane[:, : len(BODY)] = bodies[:, BODY, :2] / bodies[:, BODY, 2:]
        scores = np.concatenate([scores[:, BODY], parts.scores[:, len(BODY) :]], axis=1)
        plane, scores = self._joiner.join_parts(bodies, plane, scores)

        rays = np.concatenate([plane, np.ones((*scores.shape, 1))], axis=-1)
        z = bodies[:, CARRIERS, 2] + np.where(scores > 0, parts.relative_depths_m, 0)
        face_z = bodies[:, FACE, 2].mean(axis=1, keepdims=True)
        z[:, FACE_POINTS] = np.where(scores[:, FACE_POINTS] > 0, z[:, FACE_POINTS], face_z)
        z[:, : len(BODY)] = bodies[:, BODY, 2]
        is_measured = np.zeros(scores.shape, bool)
        if inputs.depth is not None:
            surfaces_m = sample_image(inputs.depth, inputs.detector_camera.project(rays))
            offsets_m = surfaces_m + _SKIN_M - z
            is_usable = (scores > 0) & poses.is_measured.any(axis=1, keepdims=True)
            offsets_m[~is_usable | (np.abs(offsets_m) >= _MAX_PART_SHIFT_M)] = np.nan
            for part in (FACE_POINTS, *HANDS):
                shifts_m = np.nan_to_num(compute_quantile(offsets_m[:, part], 0.5))[:, None]
                # A finger is narrower than a depth pixel, which often shows what lies behind it.
                is_measured[:, part] = np.abs(offsets_m[:, part] - shifts_m) < _MAX_POINT_SHIFT_M
                z[:, part] += np.where(is_measured[:, part], offsets_m[:, part], shifts_m)
        return WholeBodyPoses(rays * z[..., None], scores, is_measured)
