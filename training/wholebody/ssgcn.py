"""Trains SSGCN on photographs labelled as in COCO-WholeBody."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from kinpose.inference.ops.crops import compute_box_transforms, transform_points, warp_rgb_crops
from kinpose.inference.refinement.top_down import BOX_MARGIN, normalise_crops
from kinpose.models.errors import TrainingError
from kinpose.models.wholebody.graph import gaussians
from kinpose.models.wholebody.points import POINT_MIRROR, ROWS
from kinpose.models.wholebody.settings import Ablation
from kinpose.models.wholebody.ssgcn import CROP_SIZE, HIGH, STRIDE, WIDE, HRNet, Ssgcn
from kinpose.training.augmentation.colour import jitter_colour
from kinpose.training.data.coco import Photo
from kinpose.training.fusion.pretrained import start_from_imagenet
from kinpose.training.trainer import Batch, TrainingConfig, TrainingModule, run_training

_RATE = 1e-3
_SIGMA_CELLS = 4
_HEATMAP_WEIGHT = 0.1  # λ


def train_ssgcn(
    config: TrainingConfig, photos: list[Photo], shape: dict[str, Any], batch_size: int
) -> None:
    network = config.create_network(Ssgcn, shape)
    if config.start_from is None and isinstance(network.backbone, HRNet):
        try:
            network.backbone = HRNet(pretrained=True)
        except OSError as error:
            raise TrainingError(
                "HRNet's ImageNet weights could not be downloaded from Hugging Face. Check the "
                "network, or add --trunk mobilenet."
            ) from error
    elif config.start_from is None:
        start_from_imagenet(network.get_submodule("backbone.0"))  # type: ignore[arg-type]
    run_training(SsgcnTask(network, config, photos, batch_size))


class SsgcnTask(TrainingModule):
    network: Ssgcn

    def __init__(
        self, network: Ssgcn, config: TrainingConfig, photos: list[Photo], batch_size: int
    ) -> None:
        super().__init__(network.train(), config)
        self._batch_size = batch_size
        self.uses_every_weight = False  # HRNet also fuses its coarser branches at the end
        self._people = [
            (photo, row)
            for photo in photos
            for row in np.flatnonzero(photo.labels.is_labelled).tolist()
        ]

    def iter_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        while True:
            chosen = rng.integers(len(self._people), size=self._batch_size).tolist()
            people = (self._people[index] for index in chosen)
            crops, cells = zip(*(_sample(photo, row, rng) for photo, row in people), strict=True)
            yield {
                "crops": torch.from_numpy(np.array(crops)),
                "cells": torch.from_numpy(np.array(cells, np.float32)),
            }

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        """0.1·L2D + L1D, per labelled point. An ablation lacks one or the other."""
        (cells, heatmaps), ablation = self.network(batch["crops"]), self.network.ablation
        is_labelled, true = batch["cells"][..., 0].isfinite(), batch["cells"].nan_to_num()
        weights, losses = is_labelled / is_labelled.sum().clamp(min=1), {}
        if ablation is not Ablation.GCN:
            across, down = (
                gaussians(true[..., 0], WIDE, _SIGMA_CELLS),
                gaussians(true[..., 1], HIGH, _SIGMA_CELLS),
            )
            squares = (
                (heatmaps.float() - down[..., None] * across[..., None, :]).square().sum(dim=(2, 3))
            )
            losses["2D"] = _HEATMAP_WEIGHT * (squares * weights).sum()
        if ablation is not Ablation.BASELINE:
            losses["1D"] = ((cells - true).abs().sum(dim=-1) * weights).sum()
        return losses

    def create_optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.network.parameters(), self.config.learning_rate or _RATE)


def _sample(photo: Photo, row: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A varied crop of one person, and their points in its heatmaps' cells."""
    pivot = rng.normal(np.divide(CROP_SIZE, 2), 25).tolist()
    variation = cv2.getRotationMatrix2D(pivot, rng.normal(0, 15), rng.uniform(0.75, 1.3))
    to_image = compute_box_transforms(photo.labels.boxes[row], CROP_SIZE, BOX_MARGIN)
    to_image = to_image @ np.vstack([variation, (0, 0, 1)])
    points = photo.labels.pixels[row, ROWS]
    if rng.random() < 0.5:
        to_image, points = (
            to_image @ [[-1, 0, CROP_SIZE[0]], [0, 1, 0], [0, 0, 1]],
            points[POINT_MIRROR],
        )
    cells = transform_points(points, cv2.invertAffineTransform(to_image)) / STRIDE
    cells[((cells < 0) | (cells > (WIDE - 1, HIGH - 1))).any(axis=1)] = np.nan
    crops = torch.from_numpy(warp_rgb_crops(photo.decode(), to_image[None], CROP_SIZE))
    return normalise_crops(jitter_colour(crops)[0].numpy()), cells
