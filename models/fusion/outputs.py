"""The fusion network as a runtime wants it: with the images of one mode, and plain outputs."""

import torch
from torch import Tensor, nn

from kinpose.models.fusion.network import FusionNetwork, Stages
from kinpose.models.skeleton import HEAD


class LastStage(nn.Module):
    """Gives the fields, the heatmaps and, if it has one, the depth branch's heatmap of heads."""

    def __init__(self, network: FusionNetwork, with_colour: bool, with_depth: bool) -> None:
        super().__init__()
        self.network, self._with_colour, self._with_depth = network, with_colour, with_depth

    def forward(self, *images: Tensor) -> tuple[Tensor, ...]:
        colour = images[0] if self._with_colour else None
        return self._outputs(self.network(colour, images[-1] if self._with_depth else None))

    def _outputs(self, stages: Stages) -> tuple[Tensor, ...]:
        family = self.network.family
        count = family.layout.joint_count
        heads = [maps[:, HEAD : HEAD + 1] for maps in stages.depth_heatmaps[-1:] if count > HEAD]
        heatmaps = stages.heatmaps[-1][:, :count], *heads
        return stages.fields[-1], *(family.confidence(maps).clamp(0, 1) for maps in heatmaps)


class EveryStage(LastStage):
    """Gives the fields, the heatmaps and any of the depth branch's, each stacked by stage."""

    def _outputs(self, stages: Stages) -> tuple[Tensor, ...]:
        confidence = self.network.family.confidence
        heatmaps = (confidence(torch.cat(maps)) for maps in stages[1:] if maps)
        return torch.cat(stages.fields), *heatmaps
