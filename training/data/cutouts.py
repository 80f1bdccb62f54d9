"""Real people, cut out of photographs by the landmarker, to stand in simulated rooms.

The landmarker also supplies the face and foot points that a photograph's labels lack. Both are
model-labelled, and kept only where it agrees with the labels that there are.
"""

import hashlib
import logging
import os
from dataclasses import dataclass, replace

import cv2
import numpy as np
from platformdirs import user_cache_path
from rich.progress import track
from scipy.spatial.distance import cdist
from scipy.special import softmax

from kinpose.inference.backends.openvino_backend import OpenVinoBackend
from kinpose.inference.pose_batch import Poses2D
from kinpose.inference.refinement.mediapipe_pose import PoseLandmarker
from kinpose.models.errors import ModelError
from kinpose.models.landmarks.pose import CROP_SIZE, JOINT_INDICES, LANDMARK_INDICES
from kinpose.models.skeleton import (
    BONES,
    FACE,
    FEET,
    HEAD,
    JOINTS,
    LIMB_JOINTS,
    NECK,
    PELVIS,
    indices,
    with_midpoints,
)
from kinpose.training.data.coco import Photo

_MASK, _METRES = 2, 4  # among the landmarker's outputs
_AGREEMENT = 0.2  # torso lengths
_FEWEST_AGREEING = 10  # of the twelve limb joints
_THICKEST_M = 0.12  # half a chest
RELIEF_STEP_M = 0.005

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Cutout:
    """In a square crop with the hips at its centre and the spine upright."""

    photo: Photo
    to_photo: np.ndarray  # (2, 3)
    joints: np.ndarray  # (joints, 2) in the crop; NaN where unlabelled
    metres_per_pixel: float
    relief: np.ndarray  # uint8: 0 outside the person, 128 at the depth of their hips

    def colour(self) -> np.ndarray:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        image = self.photo.decode()
        return cv2.warpAffine(
            image, self.to_photo, self.relief.shape, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )


def cut_out(photos: list[Photo]) -> tuple[list[Photo], list[Cutout]]:
    """The photographs with their labels completed, and those of their people who cut out well."""
    digest = hashlib.sha256(b"".join(photo.labels.pixels.tobytes() for photo in photos)).hexdigest()
    cache = user_cache_path("kinpose", ensure_exists=True) / f"cutouts-{digest[:16]}.npz"
    if not cache.exists():
        try:
            landmarker = PoseLandmarker(OpenVinoBackend(), (_MASK, _METRES))
        except ModelError as error:
            log.warning("Training without cut-out people, which need the landmarker. %s", error)
            return photos, []
        rows = [
            (index, *found)
            for index, photo in enumerate(track(photos, "Cutting people out", transient=True))
            if len(photo.labels.pixels) == 1 and (found := _look(landmarker, photo))
        ]
        partial = cache.with_suffix(f".{os.getpid()}.npz")
        np.savez_compressed(partial, *map(np.array, zip(*rows, strict=True)))
        partial.replace(cache)

    completed, cutouts = list(photos), []
    for index, joints, to_photo, scale, relief in zip(*np.load(cache).values(), strict=True):
        completed[index] = replace(
            photos[index], labels=replace(photos[index].labels, pixels=joints[None])
        )
        in_crop = cv2.transform(joints[None], cv2.invertAffineTransform(to_photo))[0]
        cutouts.append(Cutout(photos[index], to_photo, in_crop, scale, relief))
    return completed, cutouts


def _look(
    landmarker: PoseLandmarker, photo: Photo
) -> tuple[np.ndarray, np.ndarray, float, np.ndarray] | None:
    labels = photo.labels.pixels[0]
    is_labelled = np.isfinite(labels[:, 0])
    if not is_labelled[[NECK, PELVIS]].all() or (labels[NECK] == labels[PELVIS]).all():
        return None
    person = Poses2D.from_keypoints(labels[None], is_labelled[None].astype(float))
    (to_photo,) = transforms = landmarker.compute_transforms(person)
    estimate, (mask, landmarks) = landmarker.predict_landmarks(photo.decode(), transforms)
    estimate = estimate.drop_keypoints(estimate.scores < 0.5)
    is_detected = estimate.scores[0] > 0
    pixels = estimate.fill_midpoints().keypoints[0]
    pixels[HEAD] = pixels[indices("*_ear")].mean(axis=0)
    gaps = np.linalg.norm(pixels - labels, axis=1) / person.torso_lengths_px
    agrees = gaps < _AGREEMENT
    if (agrees | ~is_labelled | ~is_detected)[LIMB_JOINTS].sum() < _FEWEST_AGREEING:
        return None
    if agrees[LIMB_JOINTS].sum() < _FEWEST_AGREEING - 3:
        return None

    is_trusted = np.zeros(len(JOINTS), bool)
    for parent, child in BONES:
        if child in FACE + FEET:
            is_trusted[child] = agrees[parent] or is_trusted[parent]
    joints = np.where((is_trusted & ~is_labelled)[:, None], pixels, labels)

    points = np.full((len(JOINTS), 3), np.nan)
    points[JOINT_INDICES] = landmarks.reshape(-1, 3)[LANDMARK_INDICES]
    points = with_midpoints(points)
    points[HEAD] = points[indices("*_ear")].mean(axis=0)
    to_crop = cv2.invertAffineTransform(to_photo)
    in_crop = cv2.transform(np.where(np.isnan(joints), pixels, joints)[None], to_crop)[0]
    known = np.isfinite(in_crop[:, 0] + points[:, 0])
    scale = float(points[known, :2].std(axis=0).sum() / in_crop[known].std(axis=0).sum())
    silhouette = mask.reshape(CROP_SIZE, CROP_SIZE) > 0
    return joints, to_photo, scale, _relief(silhouette, in_crop, points[:, 2], scale)


def _relief(
    silhouette: np.ndarray, pixels: np.ndarray, depths: np.ndarray, metres_per_pixel: float
) -> np.ndarray:
    """A plausible surface: the outline inflated, at the depth of the nearest bone."""
    bones = BONES[np.isfinite(pixels[BONES, 0] + depths[BONES]).all(axis=1)]
    bones = bones[~np.isin(bones[:, 1], FACE)]
    shares = np.linspace(0, 1, 12)[:, None, None]
    ends = np.column_stack([pixels, depths])[bones]
    samples = (ends[:, 0] * (1 - shares) + ends[:, 1] * shares).reshape(-1, 3)
    inside = np.argwhere(silhouette)[:, ::-1]
    apart = cdist(inside, samples[:, :2]) * metres_per_pixel
    # Of two limbs that cross, the one in front shows.
    weights = softmax(-(apart + 0.15 * samples[:, 2]) / 0.008, axis=1)

    margin = cv2.distanceTransform(silhouette.astype(np.uint8), cv2.DIST_L2, 5)[silhouette]
    margin = np.minimum(margin * metres_per_pixel, _THICKEST_M)
    depth = weights @ samples[:, 2] - np.sqrt(margin * (2 * _THICKEST_M - margin)) * 0.8
    relief = np.zeros(silhouette.shape, np.uint8)
    relief[silhouette] = np.clip(128 + depth / RELIEF_STEP_M, 1, 255)
    return relief
