"""SSGCN as published: a backbone's heatmaps and features, refined by the graph head."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kinpose.models.errors import ModelError
from kinpose.models.fusion.blocks import convolution
from kinpose.models.fusion.mobilenet import ColourBackbone
from kinpose.models.wholebody.graph import GraphHead, soft_argmax
from kinpose.models.wholebody.points import POINTS
from kinpose.models.wholebody.settings import Ablation, Trunk

CROP_SIZE = 192, 256
STRIDE = 4
WIDE, HIGH = (side // STRIDE for side in CROP_SIZE)  # cells of a heatmap
_CHANNELS = 32
_HRNET = "hrnet_w32.ms_in1k"


class Estimate(NamedTuple):
    cells: Tensor  # (n, points, 2): x and y
    heatmaps: Tensor  # (n, points, rows, columns)


class HRNet(nn.Module):
    """timm's HRNet-w32, as far as its finest branch."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        try:
            import timm
        except (ImportError, RuntimeError) as error:  # the latter if torchvision does not fit torch
            raise ModelError(
                'HRNet needs timm and a torchvision made for this torch: pip install ".[paper]"'
            ) from error
        self.network = timm.create_model(
            _HRNET, pretrained, features_only=True, feature_location="", out_indices=(1,)
        )

    def forward(self, crops: Tensor) -> Tensor:
        return self.network(crops)[0]


class Ssgcn(nn.Module):
    def __init__(
        self, trunk: Trunk = Trunk.HRNET, width: int = 512, ablation: Ablation = Ablation.FULL
    ) -> None:
        super().__init__()
        self.settings = {"trunk": trunk, "width": width, "ablation": ablation}
        self.ablation = Ablation(ablation)
        self.backbone: nn.Module = (
            HRNet()
            if trunk == Trunk.HRNET
            else nn.Sequential(
                ColourBackbone(3, _CHANNELS), nn.Upsample(scale_factor=2, mode="bilinear")
            )
        )
        self.detector = nn.Sequential(
            convolution(_CHANNELS, 2 * _CHANNELS), last := nn.Conv2d(2 * _CHANNELS, len(POINTS), 1)
        )
        for parameter in last.parameters():
            nn.init.normal_(parameter, std=0.001)
        self.head = None
        if self.ablation is not Ablation.BASELINE:
            groups = self.ablation is Ablation.FULL
            self.head = GraphHead(WIDE + HIGH + _CHANNELS, WIDE + HIGH, width, groups)

    def forward(self, crops: Tensor) -> Estimate:
        """From (n, 3, height, width) RGB, normalised as for ImageNet."""
        features = self.backbone(crops)
        heatmaps = self.detector(features)
        if self.head is None:
            best = heatmaps.flatten(2).argmax(dim=-1)
            return Estimate(torch.stack([best % WIDE, best // WIDE], dim=-1).float(), heatmaps)
        pooled = heatmaps.flatten(2).softmax(dim=-1) @ features.flatten(2).transpose(1, 2)
        nodes = torch.cat([heatmaps.mean(dim=2), heatmaps.mean(dim=3), pooled], dim=-1)
        axes = self.head(nodes).split([WIDE, HIGH], dim=-1)
        return Estimate(torch.stack([soft_argmax(axis) for axis in axes], dim=-1), heatmaps)


class WithScores(nn.Module):
    """Gives pixels of the crop, and how sure each is."""

    def __init__(self, network: Ssgcn) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        cells, heatmaps = self.network(crops)
        peaks = heatmaps.flatten(2).amax(dim=-1)
        # Unsupervised heatmaps say nothing of confidence.
        return (
            STRIDE * cells,
            peaks * 0 + 1 if self.network.ablation is Ablation.GCN else peaks,
        )
