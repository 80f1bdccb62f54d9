"""Trains the shipped graph head, on simulated people."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kinpose.models.wholebody.joiner import Joiner
from kinpose.models.wholebody.points import PARTS, POINTS
from kinpose.models.wholebody.windows import IS_BODY, Windows
from kinpose.training.data.corpus import Corpus
from kinpose.training.optimisers import MuonAdamW, create_graph_optimiser
from kinpose.training.trainer import Batch, TrainingConfig, TrainingModule, run_training
from kinpose.training.wholebody.people import sample_people
from kinpose.training.wholebody.sightings import sight_whole

_BATCH = 48
_RATE = 4e-3
_PEOPLE = 60_000
_SOUND_WEIGHT = 8  # to spoil a good point is worse than to leave a bad one
_WEIGHTS = np.ones(len(POINTS))
_WEIGHTS[PARTS["body"]], _WEIGHTS[PARTS["foot"]] = 0.2, 1.5


def train_joiner(config: TrainingConfig, corpus: Corpus, shape: dict[str, Any]) -> None:
    run_training(JoinerTask(config.create_network(Joiner, shape), config, corpus))


class JoinerTask(TrainingModule):
    def __init__(self, network: Joiner, config: TrainingConfig, corpus: Corpus) -> None:
        super().__init__(network.train(), config)
        self._corpus = corpus

    def iter_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        stock = sample_people(self._corpus, min(_PEOPLE, self.config.steps * _BATCH), rng)
        while True:
            sightings = sight_whole(stock[rng.integers(len(stock), size=_BATCH)], rng)
            windows = Windows(sightings.bodies)
            places, features = windows.inputs(sightings.plane, sightings.scores)
            weights = np.where(sightings.is_sound & ~IS_BODY, _SOUND_WEIGHT, _WEIGHTS)
            arrays = {
                "places": places, "features": features, "truth": windows.places(sightings.truth),
                "metres": windows.metres * weights[..., None],
            }  # fmt: skip
            yield {name: torch.from_numpy(array).float() for name, array in arrays.items()}

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        misses = self.network(batch["places"], batch["features"]) - batch["truth"]
        return {"metres": (misses * batch["metres"]).norm(dim=-1).mean()}

    def create_optimiser(self) -> MuonAdamW:
        return create_graph_optimiser(self.network, self.config.learning_rate or _RATE)
