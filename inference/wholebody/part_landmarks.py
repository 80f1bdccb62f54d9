"""Landmarks of faces and hands, from whichever model gives them."""

from dataclasses import dataclass

import numpy as np

from kinpose.models.wholebody.points import POINTS


@dataclass(frozen=True, slots=True)
class PartLandmarks:
    """P points of each of N people, or of each of their hands."""

    keypoints: np.ndarray  # (N, P, 2) pixels; NaN where missing
    scores: np.ndarray  # (N, P); 0 where missing
    relative_depths_m: np.ndarray  # (N, P) behind the joint that anchors the point

    @classmethod
    def create_empty(cls, count: int, point_count: int = len(POINTS)) -> PartLandmarks:
        """Return landmarks that are all missing."""
        shape = count, point_count
        return cls(np.full((*shape, 2), np.nan), np.zeros(shape), np.zeros(shape))

    def __getitem__(self, index: np.ndarray | slice | tuple) -> PartLandmarks:
        return PartLandmarks(
            self.keypoints[index], self.scores[index], self.relative_depths_m[index]
        )

    def __setitem__(self, index: np.ndarray | slice | tuple, other: PartLandmarks) -> None:
        self.keypoints[index] = other.keypoints
        self.scores[index] = other.scores
        self.relative_depths_m[index] = other.relative_depths_m
