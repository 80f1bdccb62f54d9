"""Starts a MobileNetV2 backbone from its ImageNet weights."""

from torch import nn

from kinpose.models.fusion.blocks import widened
from kinpose.models.fusion.mobilenet import ColourBackbone
from kinpose.training.checkpoint_downloads import download_checkpoint, load_layers

_REPOSITORY = "timm/mobilenetv2_100.ra_in1k"


def start_from_imagenet(backbone: ColourBackbone) -> None:
    """Overwrite the layers that belong to MobileNetV2."""
    tensors = download_checkpoint(_REPOSITORY)
    names = ["conv_stem", "bn1"]
    names += [f"blocks.0.0.{layer}" for layer in ("conv_dw", "bn1", "conv_pw", "bn2")]
    for stage, block_count in enumerate((2, 3, 4, 3), start=1):
        for block in range(block_count):
            layers = "conv_pw", "bn1", "conv_dw", "bn2", "conv_pwl", "bn3"
            names += [f"blocks.{stage}.{block}.{layer}" for layer in layers]
    stem = backbone.get_submodule("stem.0.0")  # in early fusion, it also reads depth
    assert isinstance(stem, nn.Conv2d)
    tensors["conv_stem.weight"] = widened(tensors["conv_stem.weight"], stem)
    load_layers(backbone.mobilenet(), tensors, names)
