"""The base of the trainers whose networks read images."""

import importlib.util
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from kinpose.training.samples.batch_plan import RowGroup
from kinpose.training.samples.sample import Canvas
from kinpose.training.samples.sample_stream import SampleStream
from kinpose.training.trainer import Batch, TrainingConfig, TrainingModule, create_loader


class ImageModule(TrainingModule):
    """Draws stored samples on the training device, and augments them there."""

    def __init__(
        self, network: nn.Module, config: TrainingConfig, plan: list[RowGroup], canvas: Canvas
    ) -> None:
        network.train().to(memory_format=torch.channels_last)
        super().__init__(network, config)
        self.plan = plan
        self.newest_batch: Batch = {}  # with the outputs of `evaluate_batch`, for the preview
        self._canvas = canvas
        self._augment_samples = compile_for_gpu(self.augment_samples)
        self._evaluate_batch = compile_for_gpu(self.evaluate_batch)

    def augment_samples(self, samples: Batch) -> Batch:
        """Turn a batch of `SampleStream` into the network's inputs and targets."""
        raise NotImplementedError

    def evaluate_batch(self, batch: Batch) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """Run the network. Return the losses, and detached outputs; scalar outputs are logged."""
        raise NotImplementedError

    def iter_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        seed = int(rng.integers(1 << 62))
        torch.manual_seed(seed)
        stream = SampleStream(self.plan, self._canvas, self.device)
        samples = stream.iter_batches([seed], self.get_worker_count())
        self.resources.callback(samples.close)
        yield from map(self._augment_samples, samples)

    def train_dataloader(self) -> DataLoader[Batch]:
        # The workers belong to the sample stream; batches are made in this process.
        return create_loader(self.iter_batches, self.get_data_seed(), worker_count=0)

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        losses, outputs = self._evaluate_batch(batch)
        self.metrics = {name: value for name, value in outputs.items() if not value.ndim}
        self.newest_batch = batch | outputs
        return losses


def compile_for_gpu[**Parameters, Result](
    function: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    """Compile `function` for fixed shapes, if CUDA and Triton are available."""
    if torch.cuda.is_available() and importlib.util.find_spec("triton"):
        return torch.compile(function, dynamic=False)
    return function
