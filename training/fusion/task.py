"""Trains a fusion network on colour, depth and both, so that one file serves every mode."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from kinpose.inference.config import Mode
from kinpose.models.errors import TrainingError
from kinpose.models.fusion.layout import OPENPOSE
from kinpose.models.fusion.loading import is_openpose
from kinpose.models.fusion.mobilenet import ColourBackbone
from kinpose.models.fusion.network import FusionNetwork
from kinpose.models.fusion.openpose import from_openpose
from kinpose.models.fusion.settings import Preset, Strategy
from kinpose.training.fusion.augmentation import create_scene_batch
from kinpose.training.fusion.losses import compute_live_losses, compute_paper_losses
from kinpose.training.fusion.pretrained import start_from_imagenet
from kinpose.training.fusion.targets import LIVE_TARGETS, PAPER_TARGETS
from kinpose.training.image_module import ImageModule
from kinpose.training.optimisers import MuonAdamW
from kinpose.training.samples.batch_plan import RowGroup, plan_batch
from kinpose.training.samples.sample import Canvas, Framing, Size
from kinpose.training.samples.sources import TrainingData, create_sources
from kinpose.training.trainer import Batch, TrainingConfig, run_training
from kinpose.training.visualisation import PREVIEW_COUNT, create_previews, save_heatmaps

_NEW_RATE = 2e-3
_TUNING_RATE = 4e-4
_PAPER_RATE = 5e-5
_PRETRAINED_RATE_FACTOR = 0.6
_STRATEGY_MODES = {Strategy.RGB: [Mode.RGB], Strategy.DEPTH: [Mode.DEPTH]}


def train_fusion(
    config: TrainingConfig,
    data: Sequence[TrainingData],
    *,
    crop_size: Size,
    architecture: dict[str, Any],
    modes: Collection[Mode],
    batch_size: int,
) -> None:
    """Train to the end of the schedule. `architecture` overrides the `live` preset's settings."""
    network = _create_network(config, architecture)
    modes = [mode for mode in _STRATEGY_MODES.get(network.strategy, Mode) if mode in modes]
    canvas = Canvas(Framing.SCENE, crop_size)
    sources = create_sources(data, canvas, config.seed) if modes else []  # slow, so only if usable
    plan = plan_batch(sources, modes, batch_size)
    if config.start_from is None:
        network.ignore(
            colour=not any(group.mode.uses_colour for group in plan),
            depth=not any(group.mode.uses_depth for group in plan),
        )
    run_training(FusionModule(network, config, plan, canvas))


def _create_network(config: TrainingConfig, architecture: dict[str, Any]) -> FusionNetwork:
    if config.start_from and not is_openpose(config.start_from):
        return config.create_network(FusionNetwork, architecture)
    torch.manual_seed(config.seed)
    try:
        if config.start_from:
            return from_openpose(config.start_from, **architecture)
        network = FusionNetwork(**(Preset.LIVE.settings | architecture))  # type: ignore[arg-type]
    except ValueError as error:
        raise TrainingError(f"That network cannot be built: {error}.") from error
    if backbone := _get_pretrained_backbone(network):
        start_from_imagenet(backbone)
    return network


def _get_pretrained_backbone(network: FusionNetwork) -> ColourBackbone | None:
    backbone = getattr(network, "colour_backbone", None)
    return backbone if isinstance(backbone, ColourBackbone) else None


class FusionModule(ImageModule):
    """The fusion network with the targets and losses of its family."""

    network: FusionNetwork

    def __init__(
        self, network: FusionNetwork, config: TrainingConfig, plan: list[RowGroup], canvas: Canvas
    ) -> None:
        super().__init__(network, config, plan, canvas)
        self._crop_size = canvas.size
        self._is_paper = network.family.layout is OPENPOSE
        self._colour_count = sum(group.row_count for group in plan if group.mode.uses_colour)
        self._depth_count = sum(group.row_count for group in plan if group.mode.uses_depth)
        self.uses_every_weight = any(group.mode is Mode.RGBD for group in plan)
        backbone = _get_pretrained_backbone(network)
        has_photos = any(group.source.is_photographic for group in plan)
        if backbone and not has_photos and network.strategy is not Strategy.EARLY:
            # The first layers would overfit to the simulator's textures, or to one room.
            backbone.stem.requires_grad_(False).eval()

    def augment_samples(self, samples: Batch) -> Batch:
        renderer = PAPER_TARGETS if self._is_paper else LIVE_TARGETS
        batch = create_scene_batch(samples, self._crop_size, renderer)
        family = self.network.family
        inputs = {}
        if self._colour_count:
            colour = batch["colour"][: self._colour_count]
            inputs["colour_input"] = family.encode_colour(colour, torch)
        if self._depth_count:
            inputs["depth_input"] = family.encode_depth(batch["depth"][-self._depth_count :], torch)
        return batch | {
            name: images.contiguous(memory_format=torch.channels_last)
            for name, images in inputs.items()
        }

    def evaluate_batch(self, batch: Batch) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        stages = self.network(
            batch.get("colour_input"), batch.get("depth_input"), len(batch["fields"])
        )
        compute_losses = compute_paper_losses if self._is_paper else compute_live_losses
        return compute_losses(stages, batch), {"output_heatmaps": stages.heatmaps[-1].detach()}

    def save_preview(self, path: Path) -> None:
        if not (batch := self.newest_batch):
            return
        family = self.network.family
        rows = slice(None, None, -(-len(batch["fields"]) // PREVIEW_COUNT))
        targets, outputs = (
            heatmaps[rows, : family.layout.joint_count].float().amax(1).cpu().numpy()
            for heatmaps in (batch["heatmaps"], family.confidence(batch["output_heatmaps"]))
        )
        previews = create_previews(
            batch["colour"][rows].cpu().numpy(), batch["depth"][rows].cpu().numpy()
        )
        save_heatmaps(path, previews, targets, outputs)

    def create_optimiser(self) -> MuonAdamW:
        default_rate = _TUNING_RATE if self.config.start_from else _NEW_RATE
        if self._is_paper:
            default_rate = _PAPER_RATE
        # Hidden convolutions have no bias; those that emit or fuse maps do, as do all of VGG's.
        hidden_names = {
            f"{name}.weight"
            for name, layer in self.network.named_modules()
            if isinstance(layer, nn.Conv2d) and layer.bias is None and layer.groups == 1
        }
        backbone = _get_pretrained_backbone(self.network)
        pretrained = set(backbone.mobilenet().parameters() if backbone else ())
        return MuonAdamW(
            self.network,
            self.config.learning_rate or default_rate,
            uses_muon=hidden_names.__contains__,
            get_rate_factor=lambda name: (
                _PRETRAINED_RATE_FACTOR if self.network.get_parameter(name) in pretrained else 1
            ),
        )
