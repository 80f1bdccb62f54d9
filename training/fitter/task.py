"""Trains the fitter to mend the shipped lifter's poses, on simulated depth."""

from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kinpose.inference.backends.torch_backend import TorchBackend
from kinpose.inference.pose3d.depth_fitting import DepthFitState
from kinpose.inference.pose3d.lifting import MIN_DISTANCE_M, PoseLifter
from kinpose.models.fitter.network import Fitter
from kinpose.models.skeleton import BONES, FACE, FEET, HEAD, TRUNK, per_joint
from kinpose.models.store import LIFTER_WEIGHTS
from kinpose.training.data.corpus import Corpus
from kinpose.training.fitter.people import Subject, subjects_in
from kinpose.training.lifter.sightings import sight
from kinpose.training.optimisers import MuonAdamW, create_graph_optimiser
from kinpose.training.simulator.motion import PoseSampler
from kinpose.training.simulator.scene import SceneSampler
from kinpose.training.trainer import Batch, TrainingConfig, TrainingModule, run_training

_BATCH = 96
_RATE = 4e-3
_PASSES = 2
_RESTING = 20  # batches, before one is taken up again
_NEW_PER_BATCH = 6  # rendering costs more than learning, so each person is seen many times
_FEWEST_KEPT, _MOST_KEPT = 1000, 12_000
_WEIGHTS = per_joint(1, (FACE, 0.3), (FEET, 0.5))
# The odds that the 2D stages miss a joint.
_MISSED_IF_COVERED = per_joint(0.35, (TRUNK, 0.06))
_MISSED_IF_TURNED_AWAY = per_joint(0.08, (TRUNK, 0.01))
_MISSED_ANYWAY = per_joint(0.025, (TRUNK, 0.003))
_SLIP_M = 0.008  # of colour against depth, from calibration and motion


def train_fitter(config: TrainingConfig, corpus: Corpus, shape: dict[str, Any]) -> None:
    run_training(FitterTask(config.create_network(Fitter, shape), config, corpus))


class FitterTask(TrainingModule):
    network: Fitter

    def __init__(self, network: Fitter, config: TrainingConfig, corpus: Corpus) -> None:
        super().__init__(network.train(), config)
        self._corpus = corpus

    def iter_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        lifting = PoseLifter(LIFTER_WEIGHTS, TorchBackend("cpu", "float32"))
        fresh = self._subjects(rng)
        kept = deque((next(fresh) for _ in range(min(_FEWEST_KEPT, self.config.steps))), _MOST_KEPT)
        resting: deque[Batch] = deque(maxlen=_RESTING)
        for number in count():
            kept.extend(next(fresh) for _ in range(_NEW_PER_BATCH))
            chosen = [kept[index] for index in rng.integers(len(kept), size=_BATCH)]
            chosen[::2] = [each.mirrored() for each in chosen[::2]]
            resting.append(_batch(chosen, lifting, rng))
            yield resting[-1]
            if (
                number % 2
            ):  # its poses stand where the network left them, so it teaches later passes
                yield resting[0]

    def _subjects(self, rng: np.random.Generator) -> Iterator[Subject]:
        scenes = SceneSampler(self._corpus.bodies, PoseSampler(self._corpus.clips), rng)
        while True:
            yield from subjects_in(scenes.sample(rng, int(rng.choice([1, 2, 2, 3, 3, 4]))), rng)

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        fitting, weights, passes = batch["fitting"], batch["weights"], []
        for _ in range(_PASSES):
            inputs = (torch.from_numpy(each).to(self.device) for each in fitting.create_inputs())
            steps, log_errors, odds = self.network(*inputs)
            errors = (steps + steps.new_tensor(fitting.positions) - batch["poses"]).norm(dim=-1)
            terms = (
                errors,
                0.01 * (errors.detach() * torch.exp(-log_errors) + log_errors),
                0.03
                * functional.binary_cross_entropy_with_logits(
                    odds, batch["measurable"], reduction="none"
                ),
            )
            passes.append((torch.stack(terms) * weights).sum(dim=(1, 2)))
            fitting.apply_steps(steps.detach().cpu().numpy())
        return dict(zip(("metres", "doubt", "surface"), torch.stack(passes).mean(0), strict=True))

    def create_optimiser(self) -> MuonAdamW:
        return create_graph_optimiser(self.network, self.config.learning_rate or _RATE)


def _batch(subjects: list[Subject], lifting: PoseLifter, rng: np.random.Generator) -> Batch:
    people, poses = len(subjects), np.array([each.joints for each in subjects])
    inside, shows, exposed, measurable = np.stack([each.states for each in subjects], axis=1)
    seen, scores = sight(poses, ~exposed, rng)
    seen += rng.normal(0, _SLIP_M, (people, 1, 3)) * rng.lognormal(0, 0.7, (people, 1, 1))
    odds = np.select([exposed, shows], [_MISSED_ANYWAY, _MISSED_IF_TURNED_AWAY], _MISSED_IF_COVERED)
    is_missed = ~inside | (rng.random(odds.shape) < odds)
    is_missed[:, FACE + FEET] = False  # they go in groups, or few encodings would be cached
    for parent, child in BONES[~np.isin(BONES[:, 0], TRUNK)]:
        is_missed[:, child] |= is_missed[:, parent]
    is_missed[:, FACE] |= is_missed[:, [HEAD]]
    for part in (FACE, FEET):
        is_missed[:, part] |= rng.random((people, 1)) < 0.12
    is_missed &= (~is_missed).sum(axis=1, keepdims=True) >= 3
    seen[..., 2] = np.maximum(seen[..., 2], MIN_DISTANCE_M)
    rays = np.where(is_missed[..., None], np.nan, seen / seen[..., 2:])

    known = np.array([each.scale for each in subjects]) * rng.normal(1, 0.04, people)
    known[rng.random(people) < 0.3] = np.nan
    images = [(each.camera, each.depth) for each in subjects]
    fitting = DepthFitState(lifting.lift_poses(rays, scores * ~is_missed), images, known)
    weights = _WEIGHTS * np.select([exposed, inside], [1, 0.9], 0.1) * fitting.has_depth[:, None]
    return {
        "fitting": fitting,
        "poses": torch.from_numpy(poses @ fitting.axes.mT).float(),
        "measurable": torch.from_numpy(measurable).float(),
        "weights": torch.from_numpy(weights / weights.sum()).float(),
    }
