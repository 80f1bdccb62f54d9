"""Trains a refiner in all modes, optionally distilling a larger one."""

from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kinpose.inference.config import Mode
from kinpose.models.errors import TrainingError
from kinpose.models.refiner.config import RefinerSize
from kinpose.models.refiner.network import PoseRefiner, RefinerOutput
from kinpose.models.refiner.preprocessing import NO_DEPTH
from kinpose.models.store import load_weights
from kinpose.training.image_module import ImageModule, compile_for_gpu
from kinpose.training.optimisers import MuonAdamW
from kinpose.training.refiner.augmentation import create_person_batch
from kinpose.training.refiner.losses import compute_distillation_loss, compute_label_losses
from kinpose.training.refiner.pretrained import load_pretrained_backbone
from kinpose.training.samples.batch_plan import RowGroup, plan_batch
from kinpose.training.samples.sample import Canvas, Framing
from kinpose.training.samples.sources import TrainingData, create_sources
from kinpose.training.trainer import Batch, TrainingConfig, has_fast_bfloat16, run_training
from kinpose.training.visualisation import PREVIEW_COUNT, create_previews, save_crop_skeletons

REFINER_CANVAS = Canvas(Framing.PERSON, (208, 272))
_NEW_RATES = {RefinerSize.SMALL: 2e-3, RefinerSize.LARGE: 1e-3}
_TUNING_RATE_FACTOR = 0.2
_MIN_MUON_SIDE = 16
_LAYER_RATE_DECAY = 0.9


def train_refiner(
    config: TrainingConfig,
    data: Sequence[TrainingData],
    *,
    architecture: dict[str, Any],
    modes: Collection[Mode],
    batch_size: int,
    teacher_path: Path | None = None,
) -> None:
    """Train to the end of the schedule. A teacher adds targets for the photographs."""
    teacher = load_weights(PoseRefiner, teacher_path) if teacher_path else None
    network = config.create_network(PoseRefiner, architecture)
    if config.start_from is None:
        load_pretrained_backbone(network.backbone)
    plan = plan_batch(create_sources(data, REFINER_CANVAS, config.seed), modes, batch_size)
    run_training(RefinerModule(network, config, plan, teacher))


class RefinerModule(ImageModule):
    """The refiner with its crops, losses and per-layer learning rates."""

    network: PoseRefiner

    def __init__(
        self,
        network: PoseRefiner,
        config: TrainingConfig,
        plan: list[RowGroup],
        teacher: PoseRefiner | None = None,
    ) -> None:
        super().__init__(network, config, plan, REFINER_CANVAS)
        self._size = RefinerSize(network.settings["size"])
        self._teachers = [teacher] if teacher else []  # a list keeps it out of checkpoints
        self._photo_count = sum(
            group.row_count for group in takewhile(lambda group: group.source.is_photographic, plan)
        )
        if teacher and not self._photo_count:
            raise TrainingError(
                "--teacher labels photographs in rgb mode, and these batches have none. "
                "Add COCO to DATA, or leave out --teacher."
            )

    def augment_samples(self, samples: Batch) -> Batch:
        return create_person_batch(samples)

    def iter_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        teachers = [
            compile_for_gpu(teacher.to(self.device, memory_format=torch.channels_last))  # type: ignore[call-overload]
            for teacher in self._teachers
        ]
        for batch in super().iter_batches(rng):
            for teacher in teachers:
                inputs = (
                    batch[name][: self._photo_count] for name in ("colour", "depth", "prompt")
                )
                autocast = torch.autocast(self.device.type, torch.bfloat16, has_fast_bfloat16())
                with torch.no_grad(), autocast:
                    batch["teacher"] = teacher(*inputs)
            yield batch

    def evaluate_batch(self, batch: Batch) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        output: RefinerOutput = self.network(batch["colour"], batch["depth"], batch["prompt"])
        losses, metrics = compute_label_losses(output, batch)
        if "teacher" in batch:
            losses["teacher"] = compute_distillation_loss(output, batch["teacher"], batch)
        return losses, metrics | {
            "output_keypoints": output.keypoints.detach(),
            "is_output_found": output.score_logits > 0,
        }

    def save_preview(self, path: Path) -> None:
        if not (batch := self.newest_batch):
            return
        rows = slice(None, None, -(-len(batch["colour"]) // PREVIEW_COUNT))
        labels, outputs = (
            torch.where(batch[mask][rows, :, None], batch[name][rows], torch.nan).cpu().numpy()
            for name, mask in (("keypoints", "is_inside"), ("output_keypoints", "is_output_found"))
        )
        depth = batch["depth"][rows].cpu().numpy()
        previews = create_previews(
            batch["colour"][rows].cpu().numpy(), np.where(depth < NO_DEPTH, 3 + 1.5 * depth, 0)
        )
        save_crop_skeletons(path, previews, labels, outputs)

    def create_optimiser(self) -> MuonAdamW:
        default_rate = _NEW_RATES[self._size] * (
            _TUNING_RATE_FACTOR if self.config.start_from else 1
        )
        return MuonAdamW(
            self.network,
            self.config.learning_rate or default_rate,
            uses_muon=self._is_hidden_matrix,
            get_rate_factor=self._get_rate_factor,
        )

    def _is_hidden_matrix(self, name: str) -> bool:
        weight = self.network.get_parameter(name)
        is_matrix = weight.ndim in (2, 4) and min(weight.shape[:2]) >= _MIN_MUON_SIDE
        return is_matrix and not name.startswith("heatmap_head")

    def _get_rate_factor(self, name: str) -> float:
        """Slow down pretrained layers, and in the transformer the early ones most."""
        if self._size is RefinerSize.SMALL:
            return 0.6 if name.startswith("backbone.blocks") else 1
        if name.startswith("backbone.transformer"):
            # Three blocks share a rate, so that the optimiser can batch their matrices.
            depth = 3 * (int(name.split(".")[2]) // 3) + 1
            return 0.35 * _LAYER_RATE_DECAY ** max(12 - depth, 0)
        is_embedding = name.startswith(("backbone.patch", "backbone.position", "backbone.class"))
        return 0.1 if is_embedding else 1
