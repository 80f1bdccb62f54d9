"""Samples of labelled sensor frames: NTU RGB+D, and recordings."""

from collections.abc import Iterator, Mapping

import cv2
import numpy as np

from kinpose.device.camera import Camera
from kinpose.device.frame import Frame
from kinpose.inference.config import Mode
from kinpose.inference.ops.crops import resize_image
from kinpose.inference.ops.depth_sampling import compute_quantile, sample_foreground_depth
from kinpose.models.errors import TrainingError
from kinpose.models.refiner.preprocessing import PADDING_BGR
from kinpose.models.skeleton import TORSO
from kinpose.training.data.labels import DataSet, Labels
from kinpose.training.samples.sample import Canvas, Framing, Sample

_BATCH_PARTS = 8
_SAMPLES_PER_FRAME = 4  # reading a frame costs far more than cropping it
_BACKGROUND_FRACTION = 0.2  # of scene crops, which show the room's furniture


class FrameSource:
    """Crops the frames of a data set, in a new order of sequences on each pass."""

    is_photographic = False
    sample_count: int | None = None
    reuse_count = 4

    def __init__(self, data: DataSet, canvas: Canvas) -> None:
        self.mode_weights: Mapping[Mode, float] = dict.fromkeys(
            data.modes, _BATCH_PARTS / len(data.modes)
        )
        self._data = data
        self._canvas = canvas
        self._samples: Iterator[Sample] | None = None

    def create_sample(self, index: int, rng: np.random.Generator) -> Sample:
        if self._samples is None:
            self._samples = self._iter_samples(rng)
        return next(self._samples)

    def _iter_samples(self, rng: np.random.Generator) -> Iterator[Sample]:
        has_labels = True
        while has_labels:
            has_labels = False
            for sequence_index in rng.permutation(len(self._data.takes)):
                for frame, labels in self._data.takes[sequence_index]():
                    modes = Mode.list_available(frame.colour is not None, frame.depth is not None)
                    if self._data.modes[0] in modes:
                        has_labels |= labels.is_labelled.any()
                        for _ in range(_SAMPLES_PER_FRAME):
                            yield self._crop_frame(frame, labels, rng)
        raise TrainingError(
            f"No frame of the data ({self._data.description}) has usable labels. "
            "Name data in which people are in full view."
        )

    def _crop_frame(self, frame: Frame, labels: Labels, rng: np.random.Generator) -> Sample:
        frame_camera = frame.calibration.camera
        is_scene = self._canvas.framing is Framing.SCENE
        weights = np.zeros(len(labels.boxes))
        target = rng.random((2, 2)) * frame_camera.size
        if labels.is_labelled.any():
            subject = rng.choice(np.flatnonzero(labels.is_labelled))
            weights[subject] = 1
            if not is_scene or rng.random() > _BACKGROUND_FRACTION:
                target = labels.pixels[subject]
        camera = self._canvas.create_camera(frame_camera.rays(target)[:, :2], rng)
        colour, depth = _resample_frame(frame, camera)
        keypoints = camera.project(frame_camera.rays(labels.pixels))
        distances = None
        if depth is not None:
            distances = compute_quantile(sample_foreground_depth(depth, keypoints[:, TORSO]), 0.5)
        return Sample(
            colour=colour,
            depth=depth,
            keypoints=keypoints,
            states=labels.get_states(),
            boxes=camera.project(frame_camera.rays(labels.boxes)),
            weights=weights,
            distances=distances,
        )


def _resample_frame(frame: Frame, camera: Camera) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return the frame's colour and depth as `camera` sees them."""
    frame_camera = frame.calibration.camera
    scale = min(camera.fx / frame_camera.fx, 1)
    size = round(frame_camera.width * scale), round(frame_camera.height * scale)
    warp = camera.warp_from(frame_camera.resized(*size))
    colour = depth = None
    if frame.colour is not None:
        colour = resize_image(frame.colour, size)
        colour = cv2.warpAffine(colour, warp, camera.size, borderValue=PADDING_BGR)
    if frame.depth is not None:
        depth = frame.calibration.align(frame.depth, size)
        depth = cv2.warpAffine(depth, warp, camera.size, flags=cv2.INTER_NEAREST)
    return colour, depth
