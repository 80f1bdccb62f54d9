"""Runs kinpose's own refiner, which reads colour, depth or both, and a prompt."""

from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numba
import numpy as np
from scipy.special import expit

from kinpose.inference.backends.base import InferenceBackend, ModuleSpec
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.ops.crops import (
    compose_transforms,
    compute_box_transforms,
    transform_points,
    warp_antialiased,
)
from kinpose.inference.ops.depth_sampling import compute_quantile
from kinpose.inference.pose_batch import Poses2D
from kinpose.models.refiner.preprocessing import (
    CROP_MARGIN,
    CROP_SIZE,
    NO_DEPTH,
    PADDING_BGR,
    PROMPT_JOINTS,
    centre_depth,
)
from kinpose.models.skeleton import TRUNK
from kinpose.models.store import load_weights

if TYPE_CHECKING:
    from torch import nn

_CROP_SHAPE = CROP_SIZE[::-1]
_NO_COLOUR = np.full((1, *_CROP_SHAPE, 3), PADDING_BGR, np.uint8)
_CROP_CENTRE = np.s_[:, 32:-32:8, 32:-32:8]
_MAX_BLANK_LEVELS = 4
# As in `models.refiner.heatmaps`, which imports torch; a test compares the two decoders.
_MEAN_SHIFT_SIGMA_PX = 10.0
_MEAN_SHIFT_STEPS = 2


class RgbdRefiner:
    """A `Refiner` for `models.refiner` weights of either size."""

    crop_size = CROP_SIZE

    def __init__(self, weights: Path, backend: InferenceBackend) -> None:
        def build() -> nn.Module:
            from kinpose.models.refiner.export import ExportedRefiner
            from kinpose.models.refiner.network import PoseRefiner

            return ExportedRefiner(load_weights(PoseRefiner, weights))

        spec = ModuleSpec(weights=weights, variant="refiner", build=build, allows_16_bit=True)
        depth = np.zeros((1, *_CROP_SHAPE), np.float32)
        prompts = np.zeros((1, len(PROMPT_JOINTS), 3), np.float32)
        self._network = backend.compile_module(spec, [_NO_COLOUR, depth, prompts])

    def compute_transforms(self, poses: Poses2D) -> np.ndarray:
        return compute_box_transforms(poses.boxes, CROP_SIZE, CROP_MARGIN)

    def predict_poses(self, inputs: FrameInputs, poses: Poses2D, transforms: np.ndarray) -> Poses2D:
        colour = _crop_colour(inputs, transforms)
        heatmap_logits, *logits = self._network(
            colour,
            _crop_depth(inputs, poses, transforms),
            _create_prompts(poses, transforms),
        )
        keypoints = transform_points(decode_heatmap_logits(heatmap_logits), transforms)
        scores, presence, quality = (expit(array, dtype=float) for array in logits)
        # Given an empty crop, as beyond the depth image, the network repeats its prompt.
        is_blank = np.ptp(colour[_CROP_CENTRE], axis=(1, 2)).max(axis=1) <= _MAX_BLANK_LEVELS
        lacks_depth = np.isnan(inputs.sample_depth(poses.keypoints[:, TRUNK])).all(axis=1)
        presence[is_blank & lacks_depth] = 0
        return Poses2D(keypoints, scores, presence, quality)


def _crop_colour(inputs: FrameInputs, transforms: np.ndarray) -> np.ndarray:
    if inputs.colour is None:
        return _NO_COLOUR.repeat(len(transforms), axis=0)
    return np.array(
        [warp_antialiased(inputs.colour, matrix, CROP_SIZE, PADDING_BGR) for matrix in transforms]
    )


def _crop_depth(inputs: FrameInputs, poses: Poses2D, transforms: np.ndarray) -> np.ndarray:
    if inputs.depth is None:
        return np.full((len(poses), *_CROP_SHAPE), NO_DEPTH, np.float32)
    surfaces = inputs.sample_depth(poses.keypoints)
    references = compute_quantile(surfaces[:, TRUNK], 0.5)
    references = np.where(np.isnan(references), compute_quantile(surfaces, 0.5), references)
    to_depth = compose_transforms(inputs.detector_camera.warp_from(inputs.camera), transforms)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    crops = np.array(
        [cv2.warpAffine(inputs.depth, matrix, CROP_SIZE, flags=flags) for matrix in to_depth]
    )
    crops[np.isnan(references)] = 0  # the person is beyond the sensor's range or field of view
    return centre_depth(crops, references)


def _create_prompts(poses: Poses2D, transforms: np.ndarray) -> np.ndarray:
    offsets = poses.keypoints[:, PROMPT_JOINTS] - transforms[:, None, :, 2]
    points = offsets @ np.linalg.inv(transforms[..., :2]).mT
    is_known = np.isfinite(points[..., :1])
    return np.concatenate([np.where(is_known, points, 0), is_known], axis=-1, dtype=np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True)
def decode_heatmap_logits(logits: np.ndarray) -> np.ndarray:
    """Return (N, J, 2) crop pixels by mean shift from each (N, J, rows, columns) maximum."""
    person_count, joint_count, row_count, column_count = logits.shape
    stride = CROP_SIZE[0] / column_count
    sigma = _MEAN_SHIFT_SIGMA_PX / stride
    cells = np.empty((person_count, joint_count, 2))
    for person, joint in np.ndindex(person_count, joint_count):
        heatmap = logits[person, joint]
        peak_row, peak_column = divmod(heatmap.argmax(), column_count)
        max_logit = heatmap[peak_row, peak_column]
        x, y = float(peak_column), float(peak_row)
        for _ in range(_MEAN_SHIFT_STEPS):
            total = sum_x = sum_y = 0.0
            for row in range(max(int(y - 3 * sigma), 0), min(int(y + 3 * sigma) + 2, row_count)):
                for column in range(
                    max(int(x - 3 * sigma), 0), min(int(x + 3 * sigma) + 2, column_count)
                ):
                    falloff = ((column - x) ** 2 + (row - y) ** 2) / (2 * sigma**2)
                    weight = np.exp(np.float32(heatmap[row, column] - max_logit - falloff))
                    total += weight
                    sum_x += weight * column
                    sum_y += weight * row
            x, y = sum_x / total, sum_y / total
        cells[person, joint] = x, y
    return (cells + 0.5) * stride - 0.5
