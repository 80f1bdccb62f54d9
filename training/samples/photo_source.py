"""Samples of real photographs."""

from collections.abc import Mapping

import cv2
import numpy as np

from kinpose.inference.config import Mode
from kinpose.training.data.coco import Photo
from kinpose.training.samples.sample import Canvas, Sample

_EMPTY_PHOTO_FRACTION = 0.08  # of the photographs with people; half of COCO shows nobody
_CONTEXT = 0.3  # kept about the people, as a fraction of the largest one's extent
_EXTENT_RANGE_PX = 35, 110  # over which a person's weight rises from 0 to 1
_FULL_WEIGHT_JOINT_COUNT = 12


class PhotoSource:
    """Gives each photograph once, cropped to its people if it exceeds the canvas's capacity."""

    # In `rgbd` mode, augmentation adds proxy depth, so that depth does not imply simulated colour.
    mode_weights: Mapping[Mode, float] = {Mode.RGB: 10, Mode.RGBD: 2}
    is_photographic = True
    reuse_count = 1

    def __init__(self, photos: list[Photo], canvas: Canvas) -> None:
        labelled = [photo for photo in photos if photo.labels.is_labelled.any()]
        empty = [photo for photo in photos if not len(photo.labels.boxes)]
        self._photos = labelled + empty[: int(_EMPTY_PHOTO_FRACTION * len(labelled))]
        self._pixel_capacity = canvas.pixel_capacity
        self.sample_count: int | None = len(self._photos)

    def create_sample(self, index: int, rng: np.random.Generator) -> Sample:
        labels = self._photos[index].labels
        image, origin, scale = self._fit_to_capacity(
            self._photos[index].decode(), labels.boxes[labels.is_labelled]
        )
        keypoints = (labels.pixels - origin + 0.5) * scale - 0.5
        boxes = ((labels.boxes - origin) * scale).clip(0, image.shape[1::-1])
        extents = np.ptp(boxes, axis=1).max(axis=1)
        joint_counts = np.isfinite(keypoints[..., 0]).sum(axis=1)
        weights = np.interp(extents, _EXTENT_RANGE_PX, (0, 1))
        weights *= np.minimum(joint_counts / _FULL_WEIGHT_JOINT_COUNT, 1)
        return Sample(
            colour=image,
            keypoints=keypoints,
            states=labels.get_states(),
            boxes=boxes,
            weights=weights,
        )

    def _fit_to_capacity(
        self, image: np.ndarray, boxes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the new image, its origin in the old one, and its scale in x and y."""
        size = np.array(image.shape[1::-1])
        origin = np.zeros(2, int)
        if size.prod() > self._pixel_capacity and len(boxes):
            low = boxes[:, 0].min(axis=0)
            high = boxes[:, 1].max(axis=0)
            extent = high - low + 2 * _CONTEXT * np.ptp(boxes, axis=1).max()
            extent = np.clip(extent, np.sqrt(self._pixel_capacity), size).astype(int)
            origin = np.clip((low + high - extent) / 2, 0, size - extent).astype(int)
            size = extent
            image = image[origin[1] :, origin[0] :][: size[1], : size[0]]
        new_size = (size * min(np.sqrt(self._pixel_capacity / size.prod()), 1)).astype(int)
        image = cv2.resize(image, new_size.tolist(), interpolation=cv2.INTER_AREA)
        return image, origin, new_size / size
