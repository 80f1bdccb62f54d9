"""Initialises the refiner's backbones from published image classifiers."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kinpose.models.refiner.backbones import TOKEN_GRID, MobileBackbone, TransformerBackbone
from kinpose.training.checkpoint_downloads import download_checkpoint, load_layers

_MOBILENET = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
_DINOV2 = "facebook/dinov2-small"
_DINOV2_GRID = 37, 37
_DINOV2_LAYERS = {
    "norm1": "norm1",
    "projection": "attention.output.dense",
    "norm2": "norm2",
    "fc1": "mlp.fc1",
    "fc2": "mlp.fc2",
}


def load_pretrained_backbone(backbone: nn.Module) -> None:
    """Overwrite the layers that the published checkpoint has. The others keep their values."""
    if isinstance(backbone, MobileBackbone):
        _load_mobilenet(backbone)
    else:
        assert isinstance(backbone, TransformerBackbone)
        _load_dinov2(backbone)


def _add_depth_channels(weight: Tensor) -> Tensor:
    """Extend an RGB kernel so that depth starts as a grey image in which nearer is brighter."""
    grey = weight.sum(1, keepdim=True)
    return torch.cat([weight, 0.2 * grey, -0.2 * grey, -0.6 * grey], 1)


def _load_mobilenet(backbone: MobileBackbone) -> None:
    tensors = download_checkpoint(_MOBILENET)
    tensors["conv_stem.weight"] = _add_depth_channels(tensors["conv_stem.weight"])
    names = ["conv_stem", "bn1"]
    for prefix in ("blocks.0.0", "blocks.0.1", "blocks.1.0", "blocks.1.1"):
        names += [f"{prefix}.conv", f"{prefix}.bn1"]
    for prefix in (f"blocks.{stage}.{block}" for stage in (2, 3) for block in range(6)):
        for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
            if f"{prefix}.{part}.conv.weight" in tensors:
                names += [f"{prefix}.{part}.conv", f"{prefix}.{part}.bn"]
    load_layers(backbone.blocks, tensors, names)


def _load_dinov2(backbone: TransformerBackbone) -> None:
    tensors = download_checkpoint(_DINOV2)
    patches = tensors["embeddings.patch_embeddings.projection.weight"]
    patches = functional.interpolate(patches, (16, 16), mode="bicubic") * (14 / 16) ** 2
    positions = tensors["embeddings.position_embeddings"]
    grid = positions[:, 1:].mT.unflatten(2, _DINOV2_GRID)
    *blocks, _ = backbone.transformer
    state = {
        "class_token": tensors["embeddings.cls_token"] + positions[:, :1],
        "position_embedding": functional.interpolate(grid, TOKEN_GRID, mode="bicubic")
        .flatten(2)
        .mT,
        "patch_embedding.weight": _add_depth_channels(patches),
        "patch_embedding.bias": tensors["embeddings.patch_embeddings.projection.bias"],
        f"transformer.{len(blocks)}.weight": tensors["layernorm.weight"],
        f"transformer.{len(blocks)}.bias": tensors["layernorm.bias"],
    }
    for index in range(len(blocks)):
        source = f"encoder.layer.{index}"
        target = f"transformer.{index}"
        for number in (1, 2):
            state[f"{target}.scale{number}"] = tensors[f"{source}.layer_scale{number}.lambda1"]
        for kind in ("weight", "bias"):
            parts = (f"{source}.attention.attention.{part}" for part in ("query", "key", "value"))
            state[f"{target}.qkv.{kind}"] = torch.cat([tensors[f"{part}.{kind}"] for part in parts])
            for name, source_name in _DINOV2_LAYERS.items():
                state[f"{target}.{name}.{kind}"] = tensors[f"{source}.{source_name}.{kind}"]
    backbone.load_state_dict(backbone.state_dict() | state)
