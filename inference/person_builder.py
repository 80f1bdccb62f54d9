"""Turns the arrays of a frame into the smoothed `Person` objects that callers see."""

from collections.abc import Sequence
from operator import attrgetter
from weakref import WeakKeyDictionary

import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.pose3d.smoothing import PositionSmoother
from kinpose.inference.pose_batch import Poses2D, Poses3D
from kinpose.inference.results import UNSEEN_SCORE, Person
from kinpose.inference.tracking.track import Track
from kinpose.inference.wholebody.estimator import WholeBodyPoses
from kinpose.models.skeleton import FACE, indices
from kinpose.models.wholebody.points import BODY, FACE_POINTS
from kinpose.models.wholebody.windows import CARRIERS

_PART_ERROR_M = 0.02  # expected, of face and hand points
_NOSE = indices("nose")


class PersonBuilder:
    def __init__(self, *, use_smoothing: bool) -> None:
        self._use_smoothing = use_smoothing
        self._smoothers: WeakKeyDictionary[Track, PositionSmoother] = WeakKeyDictionary()

    def build_people(
        self,
        tracks: Sequence[Track],
        poses_2d: Poses2D,
        poses_3d: Poses3D,
        whole_bodies: WholeBodyPoses | None,
        camera: Camera,
    ) -> tuple[Person, ...]:
        """Return the tracks that have an id, in its order. Rows of the arrays follow `tracks`.

        An undetected joint is reported at its inferred position if that is in the image, except
        for the nose, eyes and ears.
        """
        is_filled = camera.contains(camera.project(poses_3d.positions))
        is_filled[:, FACE] = False
        fill_scores = np.where(is_filled, UNSEEN_SCORE, 0)
        scores = np.where(poses_2d.scores > 0, poses_2d.scores, fill_scores)
        if whole_bodies:
            poses_3d, scores = _append_parts(poses_3d, scores, whole_bodies, camera)
        raw_positions = np.where(scores[..., None] > 0, poses_3d.positions, np.nan)
        raw_pixels = camera.project(raw_positions)
        is_measured = poses_3d.is_measured & (scores > 0)

        people = []
        for row, track in enumerate(tracks):
            if track.identity.id is None:
                continue
            positions = raw_positions[row]
            if self._use_smoothing:
                if track not in self._smoothers:
                    self._smoothers[track] = PositionSmoother()
                positions = self._smoothers[track].smooth_positions(
                    positions, poses_3d.expected_errors[row], track.time
                )
            person = Person(
                id=track.identity.id,
                score=float(poses_2d.quality[row]),
                pixels=camera.project(positions),
                positions=positions,
                scores=scores[row],
                measured=is_measured[row],
                raw_pixels=raw_pixels[row],
                raw_positions=raw_positions[row],
            )
            people.append(person)
        return tuple(sorted(people, key=attrgetter("id")))


def _append_parts(
    poses: Poses3D, scores: np.ndarray, whole_bodies: WholeBodyPoses, camera: Camera
) -> tuple[Poses3D, np.ndarray]:
    """Return `poses` and `scores` with the rows of the face and hands after the joints."""
    # A hand is filled in only at a detected wrist, and a face only about a detected nose.
    is_filled = scores[:, CARRIERS] > UNSEEN_SCORE
    is_filled[:, FACE_POINTS] = scores[:, _NOSE] > 0
    part_scores = np.maximum(whole_bodies.scores, np.where(is_filled, UNSEEN_SCORE, 0))
    part_scores[~camera.contains(camera.project(whole_bodies.positions))] = 0

    positions = poses.positions.copy()
    positions[:, BODY] = np.where(
        poses.is_measured[:, BODY, None], positions[:, BODY], whole_bodies.positions[:, : len(BODY)]
    )

    def append(joints: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.concatenate([joints, points[:, len(BODY) :]], axis=1)

    extended = Poses3D(
        append(positions, whole_bodies.positions),
        append(poses.is_measured, whole_bodies.is_measured),
        append(poses.expected_errors, np.full(part_scores.shape, _PART_ERROR_M)),
    )
    return extended, append(scores, part_scores)
