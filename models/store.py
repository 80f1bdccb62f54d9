"""Reads and writes our own weights: safetensors files that carry their module's settings.

Importing this module does not import torch, which takes seconds.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open

from kinpose.models.errors import ModelError

if TYPE_CHECKING:
    from torch import nn


_ASSETS = Path(str(resources.files("kinpose.assets")))
FUSION_WEIGHTS = _ASSETS / "fusion-live.safetensors"
REFINER_WEIGHTS = _ASSETS / "refiner-small.safetensors"
LIFTER_WEIGHTS = _ASSETS / "lifter.safetensors"
FITTER_WEIGHTS = _ASSETS / "fitter.safetensors"
JOINER_WEIGHTS = _ASSETS / "joiner.safetensors"
MESH_MARKERS = _ASSETS / "markers.npz"


def save_weights(module: nn.Module, path: Path) -> None:
    """Half precision halves the file; buffers, which hold statistics and bases, stay exact."""
    from safetensors.torch import save_file

    parameters = dict(module.named_parameters())
    tensors = {
        name: (tensor.half() if name in parameters else tensor).cpu().contiguous()
        for name, tensor in module.state_dict().items()
    }
    partial = path.with_suffix(".partial")
    save_file(tensors, partial, {"settings": json.dumps(module.settings)})
    partial.replace(path)


def load_weights[Module: "nn.Module"](kind: type[Module], path: Path) -> Module:
    from safetensors.torch import load_file

    with expecting(kind.__name__, path):
        module = kind(**read_settings(path))
        module.load_state_dict(load_file(path))
    return module.eval()


def read_settings(path: Path) -> dict[str, Any]:
    with safe_open(path, "np") as file:
        return json.loads(file.metadata()["settings"])


def read_tensor(path: Path, name: str) -> np.ndarray:
    with safe_open(path, "np") as file:
        return file.get_tensor(name)


@contextmanager
def expecting(kind: str, path: Path) -> Iterator[None]:
    """Whatever goes wrong in reading the file is put down to the file."""
    try:
        yield
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelError(
            f"{path} is missing or does not hold {kind} weights. "
            "Name a file written by `kinpose train`, or reinstall kinpose to restore its own."
        ) from error
