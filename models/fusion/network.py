"""Fusion of colour and depth. Letters in comments are those of the fusion paper."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kinpose.models.fusion.family import Family
from kinpose.models.fusion.mobilenet import MobileNet
from kinpose.models.fusion.settings import Backbone, Strategy
from kinpose.models.fusion.vgg import Vgg


class Stages(NamedTuple):
    """Each stage's output, first to last. `Family.confidence` scales the heatmaps."""

    fields: list[Tensor]  # L
    heatmaps: list[Tensor]  # S
    depth_heatmaps: list[Tensor]  # D


class FusionNetwork(nn.Module):
    """`stages` (T) refine the maps in turn. If the fusion is progressive, the first
    `depth_stages` (R) have a depth branch.
    """

    def __init__(
        self,
        width: int = 64,
        stages: int = 2,
        depth_stages: int = 1,
        backbone: str = Backbone.MOBILENET,
        fusion: str = Strategy.PROGRESSIVE,
    ) -> None:
        super().__init__()
        self.strategy = Strategy(fusion)
        is_progressive = self.strategy is Strategy.PROGRESSIVE
        if is_progressive and not 1 <= depth_stages < stages:
            raise ValueError("depth stages must be at least 1, and fewer than stages")
        depth_stages *= is_progressive
        self.settings = {
            "width": width, "stages": stages, "depth_stages": depth_stages,
            "backbone": backbone, "fusion": fusion,
        }  # fmt: skip
        family: Family = Vgg() if Backbone(backbone) is Backbone.VGG else MobileNet()
        self.family, self._width, heatmaps = family, width, family.layout.heatmap_count

        if self.strategy is not Strategy.DEPTH:
            channels = 3 + family.depth_channels * (self.strategy is Strategy.EARLY)
            self.colour_backbone = family.colour_backbone(channels, width)
        if self.strategy not in (Strategy.RGB, Strategy.EARLY):
            self.depth_backbone = family.depth_backbone(width)
        if self.strategy.joins_features:
            self.fuse_features = nn.Conv2d(2 * width, width, 1)
        self.branches = nn.ModuleList(family.branch(t, width, True) for t in range(stages))
        self.depth_branches = nn.ModuleList(
            family.branch(r, width, False) for r in range(depth_stages)
        )
        self.fuse_heatmaps = nn.ModuleList(
            nn.Conv2d(2 * heatmaps, heatmaps, 1) for _ in range(depth_stages)
        )

    @torch.no_grad()
    def ignore(self, colour: bool, depth: bool) -> None:
        """Marks inputs that a new network will not be trained on."""
        if self.strategy.joins_features:
            self.fuse_features.weight[:, : self._width] *= not colour
            self.fuse_features.weight[:, self._width :] *= not depth

    def forward(self, colour: Tensor | None, depth: Tensor | None, batch: int = 1) -> Stages:
        """`colour` belongs to the first samples of the batch and `depth` to the last.

        A sample that lacks one of them has zeros for its features, which cost nothing to compute.
        In progressive fusion, the first stage's outputs cover only the samples with its input.
        """
        stages = Stages([], [], [])
        if self.strategy is Strategy.PROGRESSIVE:
            self._fuse_progressively(colour, depth, batch, stages)
            return stages
        evidence = features = self._features(colour, depth, batch)
        for stage in range(len(self.branches)):
            evidence = torch.cat([*self._infer(stage, evidence, stages), features], 1)
        return stages

    def _features(self, colour: Tensor | None, depth: Tensor | None, batch: int) -> Tensor:
        if self.strategy is Strategy.RGB:
            return self.colour_backbone(colour)
        if self.strategy is Strategy.DEPTH:
            return self.depth_backbone(depth)
        if self.strategy is Strategy.EARLY:
            channels = 3, self.family.depth_channels
            return self.colour_backbone(torch.cat(_side_by_side(colour, depth, channels, batch), 1))
        colour = None if colour is None else self.colour_backbone(colour)
        depth = None if depth is None else self.depth_backbone(depth)
        both = _side_by_side(colour, depth, (self._width, self._width), batch)
        return self.fuse_features(torch.cat(both, 1))

    def _fuse_progressively(
        self, colour: Tensor | None, depth: Tensor | None, batch: int, stages: Stages
    ) -> None:
        if colour is not None:
            features = self.colour_backbone(colour)
            colour = torch.cat([*self._infer(0, features, stages), features], 1)
        if depth is not None:
            features = self.depth_backbone(depth)
            depth = torch.cat([self._infer_depth(0, features, stages), features], 1)
        sizes = [self.family.layout.field_count, self.family.layout.heatmap_count, self._width]
        colour, depth = _side_by_side(colour, depth, (sum(sizes), sum(sizes[1:])), batch)
        fields, heatmaps, colour_features = colour.split(sizes, 1)
        depth_heatmaps, depth_features = depth.split(sizes[1:], 1)
        fused_features = self.fuse_features(torch.cat([colour_features, depth_features], 1))

        for stage in range(1, len(self.branches)):
            if stage <= len(self.depth_branches):
                fused = self.fuse_heatmaps[stage - 1](torch.cat([heatmaps, depth_heatmaps], 1))
                evidence = torch.cat([fields, fused, fused_features], 1)  # L, M, F_rgbd
            else:
                evidence = torch.cat([fields, heatmaps, colour_features], 1)  # L, S, F_rgb
            fields, heatmaps = self._infer(stage, evidence, stages)
            if stage < len(self.depth_branches):
                depth_heatmaps = self._infer_depth(stage, evidence, stages)

    def _infer(self, stage: int, evidence: Tensor, stages: Stages) -> tuple[Tensor, Tensor]:
        sizes = [self.family.layout.field_count, self.family.layout.heatmap_count]
        fields, heatmaps = self.branches[stage](evidence).split(sizes, 1)
        stages.fields.append(fields)
        stages.heatmaps.append(heatmaps)
        return fields, self.family.confidence(heatmaps)

    def _infer_depth(self, stage: int, evidence: Tensor, stages: Stages) -> Tensor:
        stages.depth_heatmaps.append(self.depth_branches[stage](evidence))
        return self.family.confidence(stages.depth_heatmaps[-1])


def _side_by_side(
    first: Tensor | None, last: Tensor | None, channels: tuple[int, int], batch: int
) -> tuple[Tensor, Tensor]:
    """Each in a batch of zeros: `first` at its start and `last` at its end."""
    present = first if first is not None else last
    assert present is not None, "the network needs colour or depth"

    def fill(maps: Tensor | None, count: int, at_end: bool) -> Tensor:
        if maps is None:
            return present.new_zeros(batch, count, *present.shape[2:])
        if missing := batch - maps.shape[0]:
            return functional.pad(maps, (0, 0) * 3 + ((missing, 0) if at_end else (0, missing)))
        return maps

    return fill(first, channels[0], at_end=False), fill(last, channels[1], at_end=True)
