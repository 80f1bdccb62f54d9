"""Divides a batch among sources and modes."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from kinpose.inference.config import Mode
from kinpose.models.errors import TrainingError
from kinpose.training.samples.sample import SampleSource

# The fusion network takes colour for the first rows of a batch, and depth for the last.
_MODE_ORDER = Mode.RGB, Mode.RGBD, Mode.DEPTH


@dataclass(frozen=True, slots=True)
class RowGroup:
    """Consecutive rows of every batch. Fixed shapes let the step be compiled once."""

    source: SampleSource
    mode: Mode
    row_count: int


def plan_batch(
    sources: Sequence[SampleSource], modes: Collection[Mode], batch_size: int
) -> list[RowGroup]:
    """Share `batch_size` rows in proportion to the sources' weights for the given `modes`."""
    weights = {
        (source, mode): source.mode_weights[mode]
        for mode in _MODE_ORDER
        for source in sources
        if mode in modes and mode in source.mode_weights
    }
    if not any(mode.uses_depth and not source.is_photographic for source, mode in weights):
        # Proxy depth alone would teach a network nothing true about depth.
        weights = {key: weight for key, weight in weights.items() if not key[1].uses_depth}
    if not weights:
        raise TrainingError(
            f"None of the data has the inputs to train in mode {' or '.join(modes)}. "
            "Name other data, or change --mode or --fusion."
        )
    bounds = np.cumsum(list(weights.values())) / sum(weights.values())
    row_counts = Counter(np.searchsorted(bounds, (np.arange(batch_size) + 0.5) / batch_size))
    return [
        RowGroup(source, mode, row_counts[index])
        for index, (source, mode) in enumerate(weights)
        if row_counts[index]
    ]
