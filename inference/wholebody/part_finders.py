"""The two sources of face and hand landmarks: Google's landmarkers, or a 133-point refiner."""

from typing import Protocol

import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.backends.base import InferenceBackend
from kinpose.inference.pose_batch import Poses2D
from kinpose.inference.refinement.top_down import TopDownRefiner
from kinpose.inference.wholebody.faces import FaceLandmarker
from kinpose.inference.wholebody.hands import HandLandmarker
from kinpose.inference.wholebody.part_landmarks import PartLandmarks
from kinpose.models.wholebody.points import FACE_POINTS, HANDS, POINTS

_HAND_POINTS = np.array([np.arange(len(POINTS))[hand] for hand in HANDS])


class PartFinder(Protocol):
    def find_parts(
        self,
        colour: np.ndarray,
        camera: Camera,
        bodies: np.ndarray,
        previous: PartLandmarks,
        is_searched: np.ndarray,
    ) -> PartLandmarks:
        """Return the POINTS of N people.

        Args:
            colour: The BGR image of `camera`.
            camera: Its intrinsics.
            bodies: (N, J, 3) metres.
            previous: The result for these people in the previous frame.
            is_searched: (N,) whether to spend time on hands that `previous` lacks.
        """


class MediaPipePartFinder:
    def __init__(self, backend: InferenceBackend) -> None:
        self._hands = HandLandmarker(backend)
        self._faces = FaceLandmarker(backend)

    def find_parts(
        self,
        colour: np.ndarray,
        camera: Camera,
        bodies: np.ndarray,
        previous: PartLandmarks,
        is_searched: np.ndarray,
    ) -> PartLandmarks:
        hands = np.arange(len(bodies)).repeat(2)[:, None], np.tile(_HAND_POINTS, (len(bodies), 1))
        faces = np.s_[:, FACE_POINTS]
        parts = PartLandmarks.create_empty(len(bodies))
        parts[faces] = self._faces.find_faces(colour, camera, bodies, previous[faces])
        parts[hands] = self._hands.find_hands(
            colour, camera, bodies, previous[hands], is_searched.repeat(2)
        )
        return parts


class RefinerPartFinder:
    def __init__(self, refiner: TopDownRefiner) -> None:
        self._refiner = refiner

    def find_parts(
        self,
        colour: np.ndarray,
        camera: Camera,
        bodies: np.ndarray,
        previous: PartLandmarks,
        is_searched: np.ndarray,
    ) -> PartLandmarks:
        keypoints = camera.project(bodies).clip(0, camera.size)
        poses = Poses2D.from_keypoints(keypoints, np.ones(bodies.shape[:2]))
        points, scores = self._refiner.predict_points(
            colour, self._refiner.compute_transforms(poses)
        )
        return PartLandmarks(points, scores, np.zeros(scores.shape))
