"""The arrays that stages exchange, for N people and the J joints of `models.skeleton.JOINTS`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinpose.device.camera import Camera
from kinpose.models.skeleton import FACE, JOINTS, MAIN_JOINTS, MIRROR, NECK, PELVIS, with_midpoints

MIN_KEYPOINT_COUNT = 3
_SCORED_JOINTS = [*MAIN_JOINTS, NECK]
_CERTAIN_SCORE_SUM = 6.0
_OUTLINE_TORSOS = 0.2  # by which clothes and hands extend past the keypoints


@dataclass(frozen=True)
class Poses2D:
    """Keypoints in one image. Index it with a mask, a slice or indices to select people."""

    keypoints: np.ndarray  # (N, J, 2) pixels; NaN where missing
    scores: np.ndarray  # (N, J) from 0 to 1; 0 where missing
    presence: np.ndarray  # (N,) probability that the person exists
    quality: np.ndarray  # (N,) expected keypoint similarity of the whole pose

    @classmethod
    def from_keypoints(cls, keypoints: np.ndarray, scores: np.ndarray) -> Poses2D:
        """Derive `presence` and `quality` from `scores`, for models that predict neither."""
        body_scores = scores[:, _SCORED_JOINTS]
        score_sums = body_scores.sum(axis=1) + scores[:, FACE].max(axis=1)
        return cls(
            np.where(scores[..., None] > 0, keypoints, np.nan),
            scores,
            presence=np.minimum(score_sums / _CERTAIN_SCORE_SUM, 1),
            quality=score_sums / (np.count_nonzero(body_scores, axis=1) + 2),
        )

    @classmethod
    def concatenate(cls, *batches: Poses2D) -> Poses2D:
        """Return the people of all `batches`, in order."""
        return cls(*map(np.concatenate, zip(*(batch._arrays for batch in batches), strict=True)))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray | slice | list[int]) -> Poses2D:
        return Poses2D(*(array[rows] for array in self._arrays))

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.keypoints, self.scores, self.presence, self.quality

    @cached_property
    def boxes(self) -> np.ndarray:
        """(N, 2, 2) top-left and bottom-right corners of the keypoints."""
        corners = np.fmin.reduce(self.keypoints, axis=1), np.fmax.reduce(self.keypoints, axis=1)
        return np.stack(corners, axis=1)

    @cached_property
    def torso_lengths_px(self) -> np.ndarray:
        """(N,) lengths, estimated from `boxes` where the torso is missing or foreshortened."""
        lengths = np.hypot(*(self.keypoints[:, NECK] - self.keypoints[:, PELVIS]).T)
        diagonals = np.hypot(*(self.boxes[:, 1] - self.boxes[:, 0]).T)
        return 1 + np.where(np.isnan(lengths), diagonals / 1.8, np.fmax(lengths, diagonals / 3.5))

    @property
    def has_extent(self) -> np.ndarray:
        """(N,) whether there are enough main keypoints to crop, track and lift the person."""
        return np.count_nonzero(self.scores[:, _SCORED_JOINTS], axis=1) >= MIN_KEYPOINT_COUNT

    @cached_property
    def is_overlapping(self) -> np.ndarray:
        """(N,) whether each person's outline meets another's."""
        boxes = self.pad_boxes(_OUTLINE_TORSOS)
        starts_before_end = (boxes[:, None, 0] < boxes[:, 1]).all(axis=-1)
        return (starts_before_end & starts_before_end.T).sum(axis=1) > 1

    def pad_boxes(self, margin_torsos: float) -> np.ndarray:
        """Return (N, 2, 2) `boxes` with a margin on every side."""
        return self.boxes + margin_torsos * self.torso_lengths_px[:, None, None] * [[-1], [1]]

    def reproject_keypoints(self, source_camera: Camera, target_camera: Camera) -> Poses2D:
        """Return the poses in the pixels of another scale or crop of the same image."""
        return replace(self, keypoints=target_camera.project(source_camera.rays(self.keypoints)))

    def swap_sides(self, is_swapped: np.ndarray | bool = True) -> Poses2D:
        """Exchange left and right joints where `is_swapped`, which broadcasts to (N, J)."""
        rows = np.arange(len(self))[:, None]
        joints = np.where(is_swapped, MIRROR, np.arange(len(JOINTS)))
        keypoints = self.keypoints[rows, joints]
        return Poses2D(keypoints, self.scores[rows, joints], self.presence, self.quality)

    def replace_joint(
        self, joint: int, rows: np.ndarray, keypoints: np.ndarray, scores: np.ndarray
    ) -> Poses2D:
        """Return a copy in which `joint` of the selected `rows` has these values."""
        poses = replace(self, keypoints=self.keypoints.copy(), scores=self.scores.copy())
        poses.keypoints[rows, joint] = keypoints
        poses.scores[rows, joint] = scores
        return poses

    def drop_keypoints(self, is_dropped: np.ndarray) -> Poses2D:
        """Return a copy in which the keypoints selected by the (N, J) mask are missing."""
        keypoints = np.where(is_dropped[..., None], np.nan, self.keypoints)
        return Poses2D(keypoints, np.where(is_dropped, 0, self.scores), self.presence, self.quality)

    def fill_midpoints(self) -> Poses2D:
        """Put the neck between the shoulders and the pelvis between the hips, where both exist."""
        scores = np.where(self.scores > 0, self.scores, np.nan)
        points = with_midpoints(np.concatenate([self.keypoints, scores[..., None]], axis=-1))
        return Poses2D(points[..., :2], np.fmax(points[..., 2], 0), self.presence, self.quality)


NO_POSES = Poses2D.from_keypoints(np.empty((0, len(JOINTS), 2)), np.empty((0, len(JOINTS))))


@dataclass(frozen=True, slots=True)
class Poses3D:
    """Positions of every joint, detected or not."""

    positions: np.ndarray  # (N, J, 3) metres from the camera: x right, y down, z forward
    is_measured: np.ndarray  # (N, J) whether depth shows the joint's own surface
    expected_errors: np.ndarray  # (N, J) metres
