"""Refiners that take a person's box: RTMPose, RTMW and similar ONNX models, and SSGCN."""

from pathlib import Path

import numpy as np

from kinpose.inference.backends.base import InferenceBackend, ModuleSpec, Network
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.ops.crops import compute_box_transforms, transform_points, warp_rgb_crops
from kinpose.inference.pose_batch import Poses2D
from kinpose.models.errors import ModelError
from kinpose.models.skeleton import JOINTS
from kinpose.models.store import load_weights
from kinpose.models.wholebody.points import BODY, POINTS

BOX_MARGIN = 1.25
_IMAGENET_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
_IMAGENET_DEVIATION = np.array([58.395, 57.12, 57.375], np.float32)
_OUTLINE_TORSOS = 0.22  # from the outermost keypoints to the edge of a person's box
_MIN_SCORE = 0.3
_COCO_POINT_COUNT = 17
_HALPE_POINT_COUNT = 26  # its first points are COCO's


def normalise_crops(crops: np.ndarray) -> np.ndarray:
    """Convert (..., height, width, 3) RGB to the (..., 3, height, width) that these models read."""
    return np.ascontiguousarray(np.moveaxis((crops - _IMAGENET_MEAN) / _IMAGENET_DEVIATION, -1, -3))


class TopDownRefiner:
    """A `Refiner` of colour. `network` gives (N, P, 2) crop pixels and (N, P) scores."""

    def __init__(self, network: Network, crop_size: tuple[int, int], point_count: int) -> None:
        self.crop_size = crop_size
        self.is_whole_body = point_count == len(POINTS)
        self._network = network

    def compute_transforms(self, poses: Poses2D) -> np.ndarray:
        return compute_box_transforms(poses.pad_boxes(_OUTLINE_TORSOS), self.crop_size, BOX_MARGIN)

    def predict_poses(self, inputs: FrameInputs, poses: Poses2D, transforms: np.ndarray) -> Poses2D:
        assert inputs.colour is not None
        points, point_scores = self.predict_points(inputs.colour, transforms)
        joints = BODY if self.is_whole_body else BODY[:_COCO_POINT_COUNT]
        keypoints = np.full((len(poses), len(JOINTS), 2), np.nan)
        keypoints[:, joints] = points[:, : len(joints)]
        scores = np.zeros(keypoints.shape[:2])
        scores[:, joints] = point_scores[:, : len(joints)]
        return Poses2D.from_keypoints(keypoints, scores)

    def predict_points(
        self, colour: np.ndarray, transforms: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the model's (N, P, 2) image pixels and (N, P) scores; NaN and 0 where missing."""
        crops = warp_rgb_crops(colour, transforms, self.crop_size)
        points, scores = self._network(normalise_crops(crops))
        is_detected = scores > _MIN_SCORE
        points = np.where(is_detected[..., None], transform_points(points, transforms), np.nan)
        return points, np.where(is_detected, np.minimum(scores, 1), 0)


def load_onnx_refiner(path: Path, backend: InferenceBackend) -> TopDownRefiner:
    """Load a model whose outputs are each point's 1D heatmaps of x and of y (SimCC)."""
    try:
        network, (width, height) = backend.load_onnx(path)
        heatmaps_x, heatmaps_y = network(np.zeros((1, 3, height, width), np.float32))
        _, point_count, column_count = heatmaps_x.shape
        _, _, row_count = heatmaps_y.shape
        is_known_layout = point_count in (_COCO_POINT_COUNT, _HALPE_POINT_COUNT, len(POINTS))
        if not is_known_layout or column_count * height != row_count * width:
            raise ValueError(heatmaps_x.shape, heatmaps_y.shape)
    except ModelError:
        raise
    except Exception as error:  # each runtime has its own exception types
        raise ModelError(
            f"{path} is not an ONNX refiner like RTMPose's end2end.onnx. It must take one image of "
            "a fixed size, and give heatmaps of x and of y for 17, 26 or 133 points."
        ) from error

    def decode_points(crops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = network(crops)
        cells = np.stack([x.argmax(axis=-1), y.argmax(axis=-1)], axis=-1)
        return cells * width / column_count, (x.max(axis=-1) + y.max(axis=-1)) / 2

    return TopDownRefiner(decode_points, (width, height), point_count)


def load_ssgcn_refiner(path: Path, backend: InferenceBackend) -> TopDownRefiner:
    """Load weights from `kinpose train ssgcn`."""
    from kinpose.models.wholebody.ssgcn import CROP_SIZE, Ssgcn, WithScores

    spec = ModuleSpec(
        weights=path, variant="ssgcn", build=lambda: WithScores(load_weights(Ssgcn, path))
    )
    example = np.zeros((1, 3, *CROP_SIZE[::-1]), np.float32)
    return TopDownRefiner(backend.compile_module(spec, [example]), CROP_SIZE, len(POINTS))
