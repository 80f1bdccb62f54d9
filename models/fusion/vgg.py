"""The published network's layers: OpenPose's, on the first ten convolutions of VGG-19."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from kinpose.models.fusion.inputs import VggInputs


class Vgg(VggInputs):
    def colour_backbone(self, channels: int, width: int) -> nn.Module:
        blocks = [width // 2] * 2, [width] * 2, [2 * width] * 4
        layers: list[nn.Module] = []
        for block in blocks:
            layers += [*_convolutions([channels, *block], 3), nn.MaxPool2d(2)]
            channels = block[-1]
        top = _convolutions([channels, 4 * width, 4 * width, 2 * width, width], 3)
        return nn.Sequential(*layers, *top)

    def depth_backbone(self, width: int) -> nn.Module:
        return self.colour_backbone(self.depth_channels, width)

    def branch(self, stage: int, width: int, with_fields: bool) -> nn.Module:
        fields, heatmaps = self.layout.field_count, self.layout.heatmap_count

        def layers(outputs: int) -> nn.Sequential:
            if stage == 0:
                wide, last = _convolutions([width] * 4, 3), [width, 4 * width, outputs]
            else:
                wide = _convolutions([fields + heatmaps + width, *[width] * 5], 7)
                last = [width, width, outputs]
            return nn.Sequential(*wide, *_convolutions(last, 1)[:-1])

        return Twins(layers(fields), layers(heatmaps)) if with_fields else layers(heatmaps)

    def confidence(self, heatmaps: Tensor) -> Tensor:
        return heatmaps


class Twins(nn.Module):
    """Fields and heatmaps, which share no layer."""

    def __init__(self, fields: nn.Module, heatmaps: nn.Module) -> None:
        super().__init__()
        self.fields, self.heatmaps = fields, heatmaps

    def forward(self, evidence: Tensor) -> Tensor:
        return torch.cat([self.fields(evidence), self.heatmaps(evidence)], 1)


def _convolutions(channels: list[int], kernel: int) -> list[nn.Module]:
    """From each number of channels to the next, each followed by a ReLU."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(channels):
        convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
        nn.init.kaiming_normal_(convolution.weight)  # with no normalisation, the default dies out
        layers += [convolution, nn.ReLU(inplace=True)]
    return layers
