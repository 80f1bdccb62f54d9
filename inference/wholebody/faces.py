"""Runs Google's face landmarker on all faces at once."""

import numpy as np
from scipy.special import expit

from kinpose.device.camera import Camera
from kinpose.inference.backends.base import InferenceBackend
from kinpose.inference.ops.crops import compute_square_transforms, transform_points, warp_rgb_crops
from kinpose.inference.wholebody.part_landmarks import PartLandmarks
from kinpose.models.downloads import MEDIAPIPE
from kinpose.models.landmarks.face import CROP_SIZE, LANDMARK_PAIRS
from kinpose.models.skeleton import HEAD, NECK, indices

(_NOSE,) = indices("nose")
_NOSE_TIP, _CHIN, _NOSE_BRIDGE = 30, 8, 27
_MAX_CROP_M = 0.27
_MIN_CROP_PX = 20
_CROP_MARGIN = 1.75  # the 68 points stop short of the forehead
_MAX_TURN_COSINE = 0.5  # between the line of sight and the direction of the nose
_MAX_NOSE_DISTANCE_M = 0.07
_MIN_PRESENCE, _MIN_TRACKING_PRESENCE = 0.5, 0.95


class FaceLandmarker:
    """Finds the 68 points of each face in at most two network calls."""

    def __init__(self, backend: InferenceBackend) -> None:
        self._network = backend.load_tflite(MEDIAPIPE.paths()[2], range(2))

    def find_faces(
        self, colour: np.ndarray, camera: Camera, bodies: np.ndarray, previous: PartLandmarks
    ) -> PartLandmarks:
        """Return the faces of (N, J, 3) `bodies`, starting from those of the previous frame."""
        faces = PartLandmarks.create_empty(*previous.scores.shape)
        heads = bodies[:, HEAD]
        directions = bodies[:, _NOSE] - heads
        pixels_per_m = camera.fx / heads[:, 2]
        norms = np.linalg.norm(directions, axis=1) * np.linalg.norm(heads, axis=1)
        is_facing = np.vecdot(directions, heads) <= _MAX_TURN_COSINE * norms
        rows = np.flatnonzero(is_facing & (_MAX_CROP_M * pixels_per_m >= _MIN_CROP_PX))
        if not len(rows):
            return faces

        pixels_per_m = pixels_per_m[rows]
        max_sides = _MAX_CROP_M * pixels_per_m
        noses, centres, necks = camera.project(bodies[rows][:, [_NOSE, HEAD, NECK]]).swapaxes(0, 1)
        coarse = previous.keypoints[rows]
        coarse += (noses - coarse[:, _NOSE_TIP])[:, None]
        is_new = previous.scores[rows, _NOSE_TIP] <= _MIN_TRACKING_PRESENCE
        if is_new.any():
            transforms = compute_square_transforms(
                (2 * noses + centres) / 3, centres - necks, max_sides, CROP_SIZE
            )
            coarse[is_new] = self.predict_landmarks(colour, transforms[is_new])[0][..., :2]
        points, presence = self.predict_landmarks(colour, compute_face_crops(coarse, max_sides))

        offsets_m = np.linalg.norm(points[:, _NOSE_TIP, :2] - noses, axis=1) / pixels_per_m
        is_own = (presence > _MIN_PRESENCE) & (offsets_m < _MAX_NOSE_DISTANCE_M)
        depths_m = (points[..., 2] - points[:, [_NOSE_TIP], 2]) / pixels_per_m[:, None]
        found = PartLandmarks(points[..., :2], presence[:, None], depths_m + directions[rows, 2:])
        faces[rows[is_own]] = found[is_own]
        return faces

    def predict_landmarks(
        self, colour: np.ndarray, transforms: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (N, 68, 3) pixels, the third away from the camera, and (N,) presence."""
        crops = warp_rgb_crops(colour, transforms, (CROP_SIZE, CROP_SIZE))
        landmarks, logits = self._network(crops)
        points = landmarks.reshape(len(crops), -1, 3)[:, LANDMARK_PAIRS].mean(axis=2)
        z = points[..., 2:] * np.linalg.norm(transforms[:, None, :, :1], axis=2)
        pixels = transform_points(points[..., :2], transforms)
        return np.concatenate([pixels, z], axis=-1), expit(logits.ravel())


def compute_face_crops(keypoints: np.ndarray, max_sides: np.ndarray | float = np.inf) -> np.ndarray:
    """Return (N, 2, 3) transforms about (N, 68, 2) keypoints.

    The landmarker fills any crop, so without `max_sides` a face could grow frame by frame.
    """
    ups = keypoints[:, _NOSE_BRIDGE] - keypoints[:, _CHIN]
    low, high = keypoints.min(axis=1), keypoints.max(axis=1)
    sides = _CROP_MARGIN * np.maximum((high - low).max(axis=1), 1.15 * np.hypot(*ups.T))
    centres = (low + high) / 2 + 0.1 * ups
    return compute_square_transforms(centres, ups, np.minimum(sides, max_sides), CROP_SIZE)
