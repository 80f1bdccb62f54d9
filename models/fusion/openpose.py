"""Starts the published network from OpenPose's checkpoint, which is not ours to ship."""

import pickle
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from kinpose.models.downloads import OPENPOSE, sha256
from kinpose.models.errors import ModelError
from kinpose.models.fusion.blocks import widened
from kinpose.models.fusion.network import FusionNetwork
from kinpose.models.fusion.settings import Preset

_BACKBONE_LAYERS = (
    "conv1_1", "conv1_2", "conv2_1", "conv2_2", "conv3_1", "conv3_2", "conv3_3", "conv3_4",
    "conv4_1", "conv4_2", "conv4_3_CPM", "conv4_4_CPM",
)  # fmt: skip
_FIELDS, _HEATMAPS = 1, 2  # its names for the branches are L1 and L2


def from_openpose(checkpoint: Path, **changes: Any) -> FusionNetwork:
    """Preset `paper`, with those changes. Until it is trained, it computes exactly OpenPose."""
    network = FusionNetwork(**(Preset.PAPER.settings | changes))  # type: ignore[arg-type]
    # torch reads the published file's legacy format only with the unrestricted unpickler, which
    # can run code. Its pinned SHA-256 shows that it is that file.
    is_published = sha256(checkpoint) in OPENPOSE.files.values()
    try:
        tensors = torch.load(checkpoint, "cpu", weights_only=not is_published)
        with torch.no_grad():
            _fill(network, tensors)
    except (pickle.UnpicklingError, EOFError, KeyError, TypeError, RuntimeError) as error:
        raise ModelError(
            f"{checkpoint} is not OpenPose's body_pose_model.pth, or does not fit this network. "
            "Any other file must hold plain tensors, such as conv1_1.weight, in torch's zip format."
        ) from error
    return network.eval()


def _fill(network: FusionNetwork, tensors: dict[str, Tensor]) -> None:
    def copy(path: str, names: tuple[str, ...]) -> None:
        layers = [m for m in network.get_submodule(path).modules() if isinstance(m, nn.Conv2d)]
        for layer, name in zip(layers, names, strict=True):
            weight = tensors[f"{name}.weight"]
            if name == _BACKBONE_LAYERS[0] and layer.in_channels == 1:
                weight = weight.sum(1, keepdim=True)  # depth, seen as grey
            elif name == _BACKBONE_LAYERS[0]:
                weight = widened(weight, layer)
            layer.load_state_dict({"weight": weight, "bias": tensors[f"{name}.bias"]})

    for backbone in ("colour_backbone", "depth_backbone"):
        if hasattr(network, backbone):
            copy(backbone, _BACKBONE_LAYERS)
    for stage in range(len(network.branches)):
        copy(f"branches.{stage}.fields", _branch_layers(stage, _FIELDS))
        copy(f"branches.{stage}.heatmaps", _branch_layers(stage, _HEATMAPS))
    for stage in range(len(network.depth_branches)):
        copy(f"depth_branches.{stage}", _branch_layers(stage, _HEATMAPS))
    # Each fusion passes its colour half on, and ignores its depth half.
    for name, layer in network.named_modules():
        if name.startswith("fuse_") and isinstance(layer, nn.Conv2d):
            identity = torch.eye(layer.out_channels)[..., None, None]
            layer.load_state_dict(
                {"weight": widened(identity, layer), "bias": torch.zeros(layer.out_channels)}
            )


def _branch_layers(stage: int, branch: int) -> tuple[str, ...]:
    if stage == 0:
        return tuple(f"conv5_{n}_CPM_L{branch}" for n in range(1, 6))
    return tuple(f"Mconv{n}_stage{stage + 1}_L{branch}" for n in range(1, 8))
