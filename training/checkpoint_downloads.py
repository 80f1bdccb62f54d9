"""Fetches the published checkpoints from which new networks start."""

from collections.abc import Iterable

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from kinpose.models.errors import TrainingError


def download_checkpoint(repository: str) -> dict[str, Tensor]:
    """Return the tensors of a Hugging Face repository's model.safetensors."""
    try:
        return load_file(hf_hub_download(repository, "model.safetensors"))
    except OSError as error:
        raise TrainingError(
            f"A new network starts from {repository}, which could not be downloaded from "
            "Hugging Face. Check the network connection, or add --from live."
        ) from error


def load_layers(module: nn.Module, tensors: dict[str, Tensor], names: Iterable[str]) -> None:
    """Fill the convolutions and batch norms of `module`, in order, from the layers `names`."""
    layers = (layer for layer in module.modules() if isinstance(layer, nn.Conv2d | nn.BatchNorm2d))
    for layer, name in zip(layers, names, strict=True):
        layer.load_state_dict({key: tensors[f"{name}.{key}"] for key in layer.state_dict()})
