"""From the name of a model to a fusion network, or to what is known of it without torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kinpose.models.downloads import OPENPOSE
from kinpose.models.fusion.inputs import Inputs, MobileNetInputs, VggInputs
from kinpose.models.fusion.settings import Backbone, Preset, Strategy
from kinpose.models.store import FUSION_WEIGHTS, expecting, load_weights, read_settings, read_tensor

if TYPE_CHECKING:
    from kinpose.models.fusion.network import FusionNetwork

OPENPOSE_LICENCE = (
    "OpenPose's weights are Carnegie Mellon University's. Its licence allows non-commercial "
    "research only, forbids redistribution, and covers weights fine-tuned from them: "
    "https://github.com/CMU-Perceptual-Computing-Lab/openpose/blob/master/LICENSE"
)


@dataclass(frozen=True, slots=True)
class Facts:
    inputs: Inputs
    strategy: Strategy
    stages: int
    reads_colour: bool
    reads_depth: bool  # also false while no weight joins depth to the output, as in OpenPose's


def weights_file(model: Preset | Path) -> Path:
    if isinstance(model, Path):
        return model
    return FUSION_WEIGHTS if model is Preset.LIVE else OPENPOSE.path()


def is_openpose(path: Path) -> bool:
    return path.suffix.lower() in (".pth", ".pt")


def read_facts(path: Path) -> Facts:
    if is_openpose(path):
        stages = int(Preset.PAPER.settings["stages"])
        return Facts(VggInputs(), Strategy.PROGRESSIVE, stages, True, False)
    with expecting("FusionNetwork", path):
        settings = read_settings(path)
        strategy, width = Strategy(settings["fusion"]), settings["width"]
        colour, depth = strategy is not Strategy.DEPTH, strategy is not Strategy.RGB
        if strategy.joins_features:
            weight = read_tensor(path, "fuse_features.weight")
            colour, depth = bool(weight[:, :width].any()), bool(weight[:, width:].any())
        inputs: Inputs = VggInputs() if settings["backbone"] == Backbone.VGG else MobileNetInputs()
        return Facts(inputs, strategy, settings["stages"], colour, depth)


def load_fusion(path: Path) -> FusionNetwork:
    from kinpose.models.fusion.network import FusionNetwork
    from kinpose.models.fusion.openpose import from_openpose

    return from_openpose(path) if is_openpose(path) else load_weights(FusionNetwork, path)
