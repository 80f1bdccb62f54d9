"""Keeps a pool of samples for each source filled, and draws batches from the pools."""

import math
import threading
from collections import Counter
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice, repeat

import numpy as np
import psutil
import torch
from torch import Tensor
from torch.utils.data import get_worker_info
from torch.utils.data.dataloader import _MultiProcessingDataLoaderIter

from kinpose.training.samples.batch_plan import RowGroup
from kinpose.training.samples.pool import SamplePool, create_record_dtype, pack_samples
from kinpose.training.samples.sample import Canvas, SampleSource
from kinpose.training.trainer import Batch, create_loader

type Chunk = tuple[int, Tensor]  # a source's index, and packed samples

_ENDLESS_POOL_CAPACITY = 8192
_MAX_CHUNK_SIZE = 64
_GPU_MEMORY_FRACTION = 0.35
_HOST_MEMORY_FRACTION = 0.15


class SampleStream:
    """Decouples training from the creation of samples, which a GPU would have to wait for.

    A finite source that fits in its pool is read once. Other pools are overwritten continuously:
    by worker processes as fast as they can, or without workers by one chunk for each batch.
    """

    def __init__(self, plan: list[RowGroup], canvas: Canvas, device: torch.device) -> None:
        self._plan = plan
        self._device = device
        self._pixel_capacity = canvas.pixel_capacity
        row_counts: Counter[SampleSource] = Counter()
        for group in plan:
            row_counts[group.source] += group.row_count
        self._sources = list(row_counts)
        self._pools = [
            self._create_pool(source, row_count / row_counts.total())
            for source, row_count in row_counts.items()
        ]
        demands = [row_count / source.reuse_count for source, row_count in row_counts.items()]
        scale = min(_MAX_CHUNK_SIZE / max(demands), 1)
        self._chunk_sizes = [math.ceil(scale * demand) for demand in demands]

    def iter_batches(self, seed: list[int], worker_count: int) -> Generator[Batch]:
        """Yield the fields of `create_record_dtype` for each row, with its subject and flags."""
        is_pinned = self._device.type == "cuda"
        chunks = iter(create_loader(self._iter_chunks, seed, worker_count, pin_memory=is_pinned))
        with ExitStack() as cleanup:
            if isinstance(chunks, _MultiProcessingDataLoaderIter):
                # torch stops workers only on garbage collection, which a traceback can delay.
                cleanup.callback(chunks._shutdown_workers)
            while not all(pool.added_count for pool in self._pools):
                self._add_chunk(next(chunks))
            refill: Future[None] | None = None
            if worker_count:
                stop = threading.Event()
                executor = cleanup.enter_context(ThreadPoolExecutor(1))
                cleanup.callback(stop.set)
                refill = executor.submit(self._add_chunks_until, chunks, stop)
            while True:
                if refill is None:
                    for chunk in islice(chunks, len(self._pools)):
                        self._add_chunk(chunk)
                elif refill.done():
                    refill.result()  # raises a worker's exception
                yield self._draw_batch()

    def _create_pool(self, source: SampleSource, batch_fraction: float) -> SamplePool:
        if self._device.type == "cuda":
            memory = _GPU_MEMORY_FRACTION * torch.cuda.mem_get_info(self._device)[1]
        else:
            memory = _HOST_MEMORY_FRACTION * psutil.virtual_memory().total
        dtype = create_record_dtype(self._pixel_capacity, has_depth=not source.is_photographic)
        capacity = math.ceil(batch_fraction * memory / dtype.itemsize)
        capacity = min(capacity, source.sample_count or _ENDLESS_POOL_CAPACITY)
        return SamplePool(dtype, capacity, self._device)

    def _iter_chunks(self, rng: np.random.Generator) -> Iterator[Chunk]:
        """Yield a chunk of each source in turn, until all are exhausted."""
        index_streams = [
            _iter_sample_indices(source, pool.capacity, rng)
            for source, pool in zip(self._sources, self._pools, strict=True)
        ]
        is_active = True
        while is_active:
            is_active = False
            for source_index, source in enumerate(self._sources):
                indices = islice(index_streams[source_index], self._chunk_sizes[source_index])
                if samples := [source.create_sample(index, rng) for index in indices]:
                    is_active = True
                    yield source_index, pack_samples(samples, self._pools[source_index].dtype)

    def _add_chunk(self, chunk: Chunk) -> None:
        source_index, records = chunk
        self._pools[source_index].add_records(records)

    def _add_chunks_until(self, chunks: Iterator[Chunk], stop: threading.Event) -> None:
        for chunk in chunks:
            if stop.is_set():
                return
            self._add_chunk(chunk)

    def _draw_batch(self) -> Batch:
        parts = []
        for group in self._plan:
            part = self._pools[self._sources.index(group.source)].draw_samples(group.row_count)
            part["depth_mm"] = part["depth_mm"].expand(-1, self._pixel_capacity)
            flags = {
                "uses_colour": group.mode.uses_colour,
                "uses_depth": group.mode.uses_depth,
                "is_photo": group.source.is_photographic,
            }
            for name, value in flags.items():
                part[name] = torch.full((group.row_count,), value, device=self._device)
            parts.append(part)
        return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}


def _iter_sample_indices(
    source: SampleSource, capacity: int, rng: np.random.Generator
) -> Iterator[int]:
    if source.sample_count is None:
        yield from repeat(0)
        return
    indices = np.arange(source.sample_count)
    if worker := get_worker_info():
        indices = indices[worker.id :: worker.num_workers]
    yield from rng.permutation(indices).tolist()
    while source.sample_count > capacity and len(indices):
        yield from rng.permutation(indices).tolist()
