"""Fills the simulator's body cache before `make test` starts its workers, which would each do so.

anny parses its blend shapes with a torch call per vertex, which takes most of its first start.
The replacement here returns the same tensors.
"""

import gzip
from unittest.mock import patch

import numpy as np
import torch

from kinpose.training.data.corpus import Corpus


def load_blend_shape(filename, vertices_count, world_transformation, dtype):
    with gzip.open(filename, "rt") as file:
        rows = np.array(file.read().split(), np.float64).reshape(-1, 4)  # vertex index, x, y, z
    offsets = np.zeros((vertices_count, 3))
    offsets[rows[:, 0].astype(int)] = rows[:, 1:]
    return world_transformation.apply(torch.as_tensor(offsets, dtype=dtype))


if __name__ == "__main__":
    with patch("anny.models.full_model.load_blend_shape", load_blend_shape):
        print(f"{len(Corpus().bodies)} simulated bodies are cached.")
