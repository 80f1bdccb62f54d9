"""The protocol of a backend. Imports no torch, which takes longer than the rest of a start."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from kinpose.models.store import load_weights

if TYPE_CHECKING:
    from torch import nn

# Takes and returns arrays whose first axis is a batch of any positive size. Outputs are float32.
type Network = Callable[..., Sequence[np.ndarray]]


@dataclass(frozen=True, slots=True, kw_only=True)
class ModuleSpec:
    """A torch module, which a backend need not build if it has cached its conversion."""

    weights: Path
    variant: str  # distinguishes the modules that are built from the same weights
    build: Callable[[], nn.Module]
    allows_16_bit: bool = False
    # The axes of every input that a conversion must leave variable. If the batch axis is not
    # among them, a backend may run the samples of a batch in parallel on a fixed-shape graph.
    dynamic_axes: tuple[int, ...] = ()


def create_module_spec(weights: Path, class_name: str) -> ModuleSpec:
    """Describe a float32 module with a dynamic batch; `class_name` is relative to `models`."""

    def build() -> nn.Module:
        return load_weights(pkgutil.resolve_name(f"kinpose.models.{class_name}"), weights)

    return ModuleSpec(weights=weights, variant=class_name, build=build, dynamic_axes=(0,))


class InferenceBackend(Protocol):
    description: str

    def compile_module(self, spec: ModuleSpec, examples: Sequence[np.ndarray]) -> Network:
        """Compile for inputs whose samples have the shapes and types of `examples`."""

    def load_onnx(self, path: Path) -> tuple[Network, tuple[int, int]]:
        """Return a model of (N, 3, height, width) float32 images, and their width and height."""

    def load_tflite(self, path: Path, output_indices: Sequence[int]) -> Network:
        """Return those outputs of a model of (N, height, width, 3) uint8 RGB images."""
