"""Trains the lifter on simulated bodies, seen exactly or as the 2D stages would see them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kinpose.models.lifter.network import Lifter
from kinpose.models.lifter.view import EXACT, View
from kinpose.models.skeleton import FACE, FEET, MIRROR, per_joint
from kinpose.training.data.corpus import Corpus
from kinpose.training.lifter.poses import film, hidden_by_own_body, sample_poses
from kinpose.training.lifter.sightings import random_gaps, sight
from kinpose.training.optimisers import MuonAdamW, create_graph_optimiser
from kinpose.training.trainer import Batch, TrainingConfig, TrainingModule, run_training

_BATCH = 128
_RATE = 3e-3
_POSE_COUNT = 300_000
_VARIED_SHARE = 0.7
_EXACT_SHARE = 0.3
_GAP_PATTERNS = 2500  # a fixed stock, so that their encodings are computed once
_WEIGHTS = per_joint(1, (FACE + FEET, 0.4))


def train_lifter(config: TrainingConfig, corpus: Corpus, shape: dict[str, Any]) -> None:
    run_training(LifterTask(config.create_network(Lifter, shape), config, corpus))


class LifterTask(TrainingModule):
    network: Lifter

    def __init__(self, network: Lifter, config: TrainingConfig, corpus: Corpus) -> None:
        super().__init__(network.train(), config)
        self._corpus = corpus

    def iter_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        count = min(_POSE_COUNT, self.config.steps * _BATCH // 4)
        stock = sample_poses(self._corpus, count, rng, _VARIED_SHARE)
        stock = np.concatenate([stock, stock[:, MIRROR] * (-1, 1, 1)])
        gaps = (random_gaps(rng) for _ in range(min(_GAP_PATTERNS, count)))
        unseen, dropped = map(np.array, zip(*gaps, strict=True))
        encode, exact = self.network.encoder(), np.s_[: round(_EXACT_SHARE * _BATCH)]
        while True:
            poses, pelvis = film(stock[rng.integers(len(stock), size=_BATCH)], rng)
            seen, scores = sight(poses, hidden_by_own_body(poses), rng)
            seen[exact], scores[exact] = poses[exact], EXACT
            pattern = rng.integers(len(unseen), size=_BATCH)
            view = View.of(np.where(unseen[pattern, :, None], np.nan, seen + pelvis), scores)
            yield {
                "features": torch.from_numpy(view.features),
                "encoding": torch.from_numpy(encode(view.edges & ~dropped[pattern])),
                "poses": torch.from_numpy(view.from_camera(poses)).float(),
            }

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        errors = (self.network(batch["features"], batch["encoding"]) - batch["poses"]).norm(dim=-1)
        return {"metres": (errors * errors.new_tensor(_WEIGHTS / _WEIGHTS.mean())).mean()}

    def create_optimiser(self) -> MuonAdamW:
        return create_graph_optimiser(self.network, self.config.learning_rate or _RATE)
