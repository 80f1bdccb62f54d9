"""A ring buffer of samples on the training device."""

import threading

import numpy as np
import torch
from torch import Tensor

from kinpose.models.skeleton import JOINTS
from kinpose.training.data.labels import JointState
from kinpose.training.samples.sample import Sample

MAX_PEOPLE = 14
_WEIGHT_LEVELS = 100  # weights are integers, so that their cumulative sum is exact
_MAX_COORDINATE_PX = 4000


def create_record_dtype(pixel_capacity: int, *, has_depth: bool) -> np.dtype:
    """Return the fixed-size layout of a sample, in which a chunk is one tensor to transfer.

    Images are stored row by row from the start of their field, whatever their width.
    """
    joints = MAX_PEOPLE, len(JOINTS)
    fields = [
        ("size", np.int32, (2,)),
        ("weights", np.int32, (MAX_PEOPLE,)),
        ("keypoints", np.float32, (*joints, 2)),
        ("positions", np.float32, (*joints, 3)),
        ("boxes", np.float32, (MAX_PEOPLE, 2, 2)),
        ("distances", np.float32, (MAX_PEOPLE,)),
        ("depth_mm", np.int16, (pixel_capacity if has_depth else 1,)),
        ("colour", np.uint8, (pixel_capacity, 3)),
        ("states", np.int8, joints),
        ("is_flat", np.bool_, ()),
    ]
    return np.dtype(fields, align=True)


def pack_samples(samples: list[Sample], dtype: np.dtype) -> Tensor:
    """Return (len(samples), dtype.itemsize) bytes."""
    records = np.zeros(len(samples), dtype)
    records["positions"] = records["distances"] = np.nan
    for sample, record in zip(samples, records, strict=True):
        _pack_images(sample, record)
        _pack_people(sample, record)
    return torch.from_numpy(records.view(np.uint8).reshape(len(samples), dtype.itemsize))


def _pack_images(sample: Sample, record: np.void) -> None:
    record["is_flat"] = sample.is_flat
    if (colour := sample.colour) is not None:
        record["size"] = colour.shape[1::-1]
        record["colour"][: colour[..., 0].size] = colour.reshape(-1, 3)
    if (depth := sample.depth) is not None:
        record["size"] = depth.shape[::-1]
        record["depth_mm"][: depth.size] = np.minimum(1000 * depth, 32_000).round().ravel()


def _pack_people(sample: Sample, record: np.void) -> None:
    order = np.argsort(-sample.weights, kind="stable")
    kept = order[:MAX_PEOPLE]
    slots = slice(len(kept))
    keypoints = np.nan_to_num(sample.keypoints[kept])
    record["keypoints"][slots] = keypoints.clip(-_MAX_COORDINATE_PX, _MAX_COORDINATE_PX)
    record["states"][slots] = sample.states[kept]
    record["boxes"][slots] = sample.boxes[kept]
    record["weights"][slots] = np.round(_WEIGHT_LEVELS * sample.weights[kept])
    if sample.distances is not None:
        record["distances"][slots] = sample.distances[kept]
    if sample.positions is not None:
        record["positions"][slots] = sample.positions[kept]
    if len(order) > MAX_PEOPLE:  # the last slot becomes one unlabelled crowd
        corners = sample.boxes[order[MAX_PEOPLE - 1 :]].reshape(-1, 2)
        record["boxes"][-1] = corners.min(axis=0), corners.max(axis=0)
        record["states"][-1] = JointState.UNKNOWN
        record["weights"][-1] = 0
    # An empty slot stands for an image of nobody. Every record can be drawn.
    record["weights"][0] = max(record["weights"][0], 1) if len(kept) else _WEIGHT_LEVELS


class SamplePool:
    """Holds the newest `capacity` records. One thread may add while another draws."""

    def __init__(self, dtype: np.dtype, capacity: int, device: torch.device) -> None:
        self.dtype = dtype
        self.capacity = capacity
        self.added_count = 0
        self._records = torch.empty(capacity, dtype.itemsize, dtype=torch.uint8, device=device)
        self._cumulative_weights: Tensor | None = None
        self._lock = threading.Lock()
        self._field_types = {
            name: torch.from_numpy(np.empty(0, dtype[name].base)).dtype
            for name in dtype.names or ()
        }

    def add_records(self, records: Tensor) -> None:
        """Overwrite the oldest records with the output of `pack_samples`."""
        device = self._records.device
        records = records[-self.capacity :].to(device, non_blocking=True)
        with self._lock:
            rows = (torch.arange(len(records), device=device) + self.added_count) % self.capacity
            self._records[rows] = records
            self.added_count += len(records)
            self._cumulative_weights = None

    def draw_samples(self, count: int) -> dict[str, Tensor]:
        """Draw people by weight. Return their records' fields, and their slots as `subject`."""
        with self._lock:
            if self._cumulative_weights is None:
                weights = self._view_field(self._records[: self.added_count], "weights")
                self._cumulative_weights = weights.flatten().cumsum(0)
            cumulative = self._cumulative_weights
            thresholds = torch.randint(1 << 62, (count,), device=cumulative.device) % cumulative[-1]
            people = torch.searchsorted(cumulative, thresholds, right=True)
            records = self._records.index_select(0, people // MAX_PEOPLE)
        fields = {name: self._view_field(records, name) for name in self._field_types}
        return fields | {"subject": people % MAX_PEOPLE}

    def _view_field(self, records: Tensor, name: str) -> Tensor:
        assert self.dtype.fields is not None
        field, offset, *_ = self.dtype.fields[name]
        values = records[:, offset : offset + field.itemsize].view(self._field_types[name])
        return values.view(len(records), *field.shape)
