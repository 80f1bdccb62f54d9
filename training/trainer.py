"""The training loop: configuration, schedule, checkpoints and distribution, on Lightning."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import cv2
import lightning
import numpy as np
import torch
from lightning.pytorch.callbacks import Callback, ModelCheckpoint, Timer
from lightning.pytorch.loggers import CSVLogger
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from kinpose.models.errors import TrainingError
from kinpose.models.store import load_weights, save_weights

type Batch = dict[str, Any]

_CHECKPOINT_NAME = "resume.ckpt"
_CHECKPOINT_INTERVAL = timedelta(minutes=1)
_LOG_INTERVAL_STEPS = 10
_WARM_UP_STEPS = 60
_MAX_WORKERS = 32


@dataclass(frozen=True, slots=True)
class TrainingConfig:
    """One training run. A run with the same `output_directory` resumes it."""

    output_directory: Path
    steps: int
    learning_rate: float | None = None  # peak; None for the network's default
    decay_fraction: float = 0.6  # of the run, at its end, over which the rate falls to zero
    minutes: float | None = None  # ends the schedule earlier if `steps` takes longer
    seed: int = 0
    processes: int = 1  # on each machine
    machines: int = 1
    workers: int | None = None  # for each process; None for the device's default
    start_from: Path | None = None  # initial weights; None for a new network

    @property
    def weights_path(self) -> Path:
        return self.output_directory / "weights.safetensors"

    def create_network[Network: nn.Module](
        self, network_class: type[Network], architecture: dict[str, Any]
    ) -> Network:
        """Load `start_from`, or else construct a network with the arguments in `architecture`."""
        torch.manual_seed(self.seed)
        if self.start_from is None:
            return network_class(**architecture)
        if architecture:
            raise TrainingError(
                f"{self.start_from} fixes the network's shape. Leave out --from, or the options "
                "that change it."
            )
        return load_weights(network_class, self.start_from)

    def get_rate_factor(self, step: int, elapsed_s: float) -> float:
        """Return the learning rate's multiplier: linear warm-up, plateau, linear decay."""
        progress = max(step / self.steps, elapsed_s / (60 * self.minutes) if self.minutes else 0)
        decay = max(1 - progress, 0) / max(self.decay_fraction, 1e-9)
        return min(1, (step + 1) / _WARM_UP_STEPS, decay)


class TrainingModule(lightning.LightningModule):
    """A network with its endless stream of batches, its losses and its optimiser."""

    def __init__(self, network: nn.Module, config: TrainingConfig) -> None:
        super().__init__()
        self.network = network
        self.config = config
        self.uses_every_weight = True
        self.metrics: dict[str, Tensor] = {}  # of the newest batch; logged beside the losses
        self.resources = ExitStack()  # released when training ends
        self.timer = Timer(timedelta(minutes=config.minutes) if config.minutes else None)

    def iter_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        """Yield training batches without end."""
        raise NotImplementedError

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        """Return the named terms whose sum is minimised."""
        raise NotImplementedError

    def create_optimiser(self) -> torch.optim.Optimizer:
        """Return an optimiser at the peak learning rate."""
        raise NotImplementedError

    def save_preview(self, path: Path) -> None:
        """Write an image of the newest batch, if the task has one."""

    def get_worker_count(self) -> int:
        """Return the number of processes that prepare this process's data."""
        if sys.platform != "linux":  # elsewhere a worker cannot inherit the data by fork
            return 0
        if self.config.workers is not None:
            return self.config.workers
        if self.device.type != "cuda":  # workers would only take cores from the network
            return 0
        return max(min(os.cpu_count() or 1, _MAX_WORKERS) // self.config.processes - 1, 0)

    def get_data_seed(self) -> list[int]:
        """Return a seed that differs between processes, and after resuming."""
        return [self.config.seed, self.global_rank, self.global_step]

    def train_dataloader(self) -> DataLoader[Batch]:
        return create_loader(self.iter_batches, self.get_data_seed(), self.get_worker_count())

    def training_step(self, batch: Batch) -> Tensor:
        losses = self.compute_losses(batch)
        if (self.global_step + 1) % _LOG_INTERVAL_STEPS == 0:  # logging waits for the GPU
            self.log_dict(losses | self.metrics, prog_bar=True, batch_size=1)
        return torch.stack(list(losses.values())).sum()

    def configure_optimizers(self) -> Any:
        optimiser = self.create_optimiser()
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: self.config.get_rate_factor(step, self._get_elapsed_s())
        )
        return [optimiser], [{"scheduler": schedule, "interval": "step"}]

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self.trainer.is_global_zero:
            save_weights(self.network, self.config.weights_path)
            self.save_preview(self.config.output_directory / "samples.jpg")

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        # The command sets the peak rates; the saved ones may belong to other parameter groups.
        for schedule in checkpoint["lr_schedulers"]:
            del schedule["base_lrs"]

    def _get_elapsed_s(self) -> float:
        """Return the first process's training time, so that all use the same learning rate."""
        if not self.config.minutes:
            return 0.0
        return self.trainer.strategy.broadcast(self.timer.time_elapsed())


class _SeededStream[Item](IterableDataset[Item]):
    def __init__(
        self, iter_items: Callable[[np.random.Generator], Iterator[Item]], seed: list[int]
    ) -> None:
        self._iter_items = iter_items
        self._seed = seed

    def __iter__(self) -> Iterator[Item]:
        worker = get_worker_info()
        return self._iter_items(np.random.default_rng([*self._seed, worker.id if worker else 0]))


def create_loader[Item](
    iter_items: Callable[[np.random.Generator], Iterator[Item]],
    seed: list[int],
    worker_count: int,
    *,
    pin_memory: bool = False,
) -> DataLoader[Item]:
    """Run `iter_items` in each of `worker_count` forked processes, or in this one if that is 0."""
    return DataLoader(
        _SeededStream(iter_items, seed),
        batch_size=None,
        num_workers=worker_count,
        multiprocessing_context="fork" if worker_count else None,
        pin_memory=pin_memory,
    )


def run_training(module: TrainingModule) -> None:
    """Train to the end of the schedule, keeping the newest weights in the output directory."""
    config = module.config
    check_processes(config.processes, config.machines)
    _check_output_directory(module)
    config.output_directory.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(0)  # samples are too small for OpenCV's thread pool
    checkpoint = config.output_directory / _CHECKPOINT_NAME
    saver = ModelCheckpoint(
        config.output_directory,
        checkpoint.stem,
        train_time_interval=_CHECKPOINT_INTERVAL,
        enable_version_counter=False,
    )
    callbacks: list[Callback] = [saver, module.timer]
    trainer = lightning.Trainer(
        devices=config.processes,
        num_nodes=config.machines,
        strategy=_choose_strategy(module),
        precision="bf16-mixed" if has_fast_bfloat16() else "32-true",
        max_steps=config.steps,
        callbacks=callbacks,
        logger=CSVLogger(config.output_directory, name="log", flush_logs_every_n_steps=20),
        log_every_n_steps=_LOG_INTERVAL_STEPS,
        enable_model_summary=False,
        benchmark=True,
    )
    with module.resources:
        trainer.fit(
            module, ckpt_path=checkpoint if checkpoint.exists() else None, weights_only=True
        )
    trainer.save_checkpoint(checkpoint)


def check_processes(processes: int, machines: int) -> None:
    """Raise TrainingError if the GPUs or the environment do not allow this distribution."""
    if 0 < (gpu_count := torch.cuda.device_count()) < processes:
        raise TrainingError(
            f"Each process takes a GPU, and there are {gpu_count}. Lower --processes."
        )
    required = {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK"}
    if machines > 1 and "SLURM_JOB_ID" not in os.environ and not required <= set(os.environ):
        raise TrainingError(
            "With --machines, set MASTER_ADDR and MASTER_PORT to the first machine's address and a "
            "free port, and NODE_RANK to 0 there, 1 on the next, and so on."
        )


def has_fast_bfloat16() -> bool:
    """Return whether the training device computes in bfloat16 natively."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _check_output_directory(module: TrainingModule) -> None:
    network = module.network
    config = module.config
    if config.weights_path.exists() and not (
        (config.output_directory / _CHECKPOINT_NAME).exists()
        and load_weights(type(network), config.weights_path).settings == network.settings
    ):
        raise TrainingError(
            f"{config.output_directory} holds weights that this command cannot resume. "
            "Name another output directory."
        )


def _choose_strategy(module: TrainingModule) -> str:
    if module.config.processes * module.config.machines == 1:
        return "auto"
    return "ddp" if module.uses_every_weight else "ddp_find_unused_parameters_true"
