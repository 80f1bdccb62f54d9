"""Images by which to judge a training run or an evaluation."""

from itertools import batched
from pathlib import Path

import cv2
import numpy as np

from kinpose.device.frame import Frame
from kinpose.models.refiner.preprocessing import PADDING_BGR
from kinpose.models.skeleton import BONES

PREVIEW_COUNT = 20  # the most crops of a batch to show
_LABEL_BGR = 0, 255, 0
_OUTPUT_BGR = 255, 0, 255  # adds up to white with the label's colour
_COLUMN_COUNT = 5
_FRAME_WIDTH = 960


def render_depth(metres: np.ndarray) -> np.ndarray:
    """Convert (H, W) depth to a grey BGR image."""
    return cv2.cvtColor(cv2.convertScaleAbs(metres, alpha=40), cv2.COLOR_GRAY2BGR)


def create_previews(colour: np.ndarray, depth: np.ndarray) -> list[np.ndarray]:
    """Return each (H, W, 3) colour crop as uint8, or its depth if the colour is only padding."""
    return [
        render_depth(metres) if (image == PADDING_BGR).all() else image.astype(np.uint8, order="C")
        for image, metres in zip(colour, depth, strict=True)
    ]


def save_heatmaps(
    path: Path, images: list[np.ndarray], targets: np.ndarray, outputs: np.ndarray
) -> None:
    """Write each image, dimmed, under its target heatmap and the network's."""
    tiles = []
    for image, *heatmaps in zip(images, targets, outputs, strict=True):
        target, output = (
            cv2.resize(heatmap, image.shape[1::-1])[..., None] for heatmap in heatmaps
        )
        tiles.append(np.clip(0.6 * image + target * _LABEL_BGR + output * _OUTPUT_BGR, 0, 255))
    _save_tiles(path, tiles)


def save_crop_skeletons(
    path: Path, images: list[np.ndarray], labels: np.ndarray, outputs: np.ndarray
) -> None:
    """Write each image with its (J, 2) labelled and predicted keypoints."""
    for image, label, output in zip(images, labels, outputs, strict=True):
        _draw_skeletons(image, label[None], output[None], thickness=1)
    _save_tiles(path, images)


def save_skeletons(path: Path, frame: Frame, labels: np.ndarray, outputs: np.ndarray) -> None:
    """Write a frame with its (N, J, 2) labelled and predicted keypoints."""
    camera = frame.calibration.camera
    scale = _FRAME_WIDTH / max(camera.size)
    size = round(camera.width * scale), round(camera.height * scale)
    if frame.colour is not None:
        image = cv2.resize(frame.colour, size, interpolation=cv2.INTER_AREA)
    else:
        assert frame.depth is not None
        image = render_depth(frame.calibration.align(frame.depth, size))
    _draw_skeletons(image, scale * labels, scale * outputs, thickness=2)
    _save_image(path, image)


def _draw_skeletons(
    image: np.ndarray, labels: np.ndarray, outputs: np.ndarray, thickness: int
) -> None:
    for people, colour in ((labels, _LABEL_BGR), (outputs, _OUTPUT_BGR)):
        bones = people[:, BONES].reshape(-1, 2, 2)
        lines = bones[np.isfinite(bones).all(axis=(1, 2))].round().astype(np.int32)
        cv2.polylines(image, list(lines), False, colour, thickness, cv2.LINE_AA)


def _save_tiles(path: Path, tiles: list[np.ndarray]) -> None:
    tiles = tiles + [np.zeros_like(tiles[0])] * (-len(tiles) % _COLUMN_COUNT)
    rows = [np.hstack(row) for row in batched(tiles, _COLUMN_COUNT, strict=True)]
    _save_image(path, np.vstack(rows).astype(np.uint8))


def _save_image(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".jpg", image)[1].tobytes())
