"""All that differs between the fusion network's two kinds of layers."""

from typing import Protocol

from torch import Tensor, nn

from kinpose.models.fusion.inputs import Inputs


class Family(Inputs, Protocol):
    def colour_backbone(self, channels: int, width: int) -> nn.Module:
        """Gives `width` channels at stride 8."""

    def depth_backbone(self, width: int) -> nn.Module: ...

    def branch(self, stage: int, width: int, with_fields: bool) -> nn.Module:
        """Gives the fields, if wanted, followed by the heatmaps."""

    def confidence(self, heatmaps: Tensor) -> Tensor:
        """A branch's heatmaps on a scale of 0 to 1."""
