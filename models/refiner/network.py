"""The refiner network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kinpose.models.refiner.backbones import MobileBackbone, TransformerBackbone
from kinpose.models.refiner.config import RefinerSize
from kinpose.models.refiner.heatmaps import decode_heatmaps, render_prompt
from kinpose.models.refiner.preprocessing import DEPTH_RANGE_M, NO_DEPTH, PADDING_BGR
from kinpose.models.refiner.transformer import create_transformer
from kinpose.models.skeleton import JOINTS

_COLOUR_DEVIATION = 57.6  # ImageNet's, in 8-bit levels


class RefinerOutput(NamedTuple):
    """Predictions for N crops and J joints."""

    keypoints: Tensor  # (N, J, 2) crop pixels, with pixel centres at integers
    score_logits: Tensor  # (N, J) expected keypoint similarity; 0 if the joint is not in view
    visibility_logits: Tensor  # (N, J) probability that nothing occludes the joint
    depth_offsets: Tensor  # (N, J) metres; see PoseRefiner.forward
    depth_errors: Tensor  # (N, J) expected absolute error of depth_offsets, in metres
    presence_logits: Tensor  # (N,) probability that the prompted person exists
    quality_logits: Tensor  # (N,) expected mean keypoint similarity; 0 if there is no person
    heatmap_logits: Tensor  # (N, J, H / 4, W / 4)


class PoseRefiner(nn.Module):
    """Estimates the pose of the prompted person in each crop of colour, depth or both."""

    def __init__(self, size: str = RefinerSize.SMALL) -> None:
        super().__init__()
        self.settings = {"size": size}
        is_small = RefinerSize(size) is RefinerSize.SMALL
        self.backbone = MobileBackbone() if is_small else TransformerBackbone()
        width = self.backbone.width
        self.heatmap_head = nn.Conv2d(width, 4 * len(JOINTS), 1)
        nn.init.normal_(self.heatmap_head.weight, std=0.01)
        self.joint_embedding = nn.Parameter(0.5 * torch.randn(1, len(JOINTS), width))
        self.peak_embedding = nn.Linear(1, width)
        self.joint_head = create_transformer(width, width // 32, expansion=2, depth=2)
        self.output = nn.Linear(width, 4)
        self.person_output = nn.Linear(width, 2)

    def forward(self, colour: Tensor, depth: Tensor, prompt: Tensor) -> RefinerOutput:
        """Run the network on crops of CROP_SIZE.

        With depth, `depth_offsets` is each joint's z minus the reference of `centre_depth`.
        Without, it is the joint's distance from the camera minus that of the torso's centre.

        Args:
            colour: (N, H, W, 3) BGR from 0 to 255; PADDING_BGR where there is no colour.
            depth: (N, H, W) from `centre_depth`; NO_DEPTH where there is no depth.
            prompt: (N, 5, 3) crop x, crop y and 0/1 presence of each of PROMPT_JOINTS.
        """
        features = self.backbone(_encode_images(colour, depth), render_prompt(prompt))
        logits = functional.pixel_shuffle(self.heatmap_head(features), 2).float()
        probabilities = logits.flatten(2).softmax(-1).reshape(logits.shape)

        # Each joint's token is the features under its heatmap, and the heatmap's sharpness.
        pooling = 4 * functional.avg_pool2d(probabilities.detach(), 2).flatten(2)
        peaks = pooling.amax(-1, keepdim=True).clamp(min=1e-4).log() + 2
        tokens = pooling @ features.flatten(2).transpose(1, 2)
        tokens = self.joint_head(tokens + self.joint_embedding + self.peak_embedding(peaks))
        scores, visibility, offsets, errors = self.output(tokens).float().unbind(-1)
        presence, quality = self.person_output(tokens.mean(1)).float().unbind(-1)
        return RefinerOutput(
            keypoints=decode_heatmaps(probabilities),
            score_logits=scores,
            visibility_logits=visibility,
            depth_offsets=0.2 * offsets,
            depth_errors=0.005 + 0.1 * functional.softplus(errors),
            presence_logits=presence,
            quality_logits=quality,
            heatmap_logits=logits,
        )


def _encode_images(colour: Tensor, depth: Tensor) -> Tensor:
    """Return (N, 6, H, W): normalised RGB, depth validity, and depth at two gains."""
    rgb = [(colour[..., index] - PADDING_BGR[index]) / _COLOUR_DEVIATION for index in (2, 1, 0)]
    is_valid = (depth < (DEPTH_RANGE_M + NO_DEPTH) / 2).to(depth.dtype)
    offsets = depth * is_valid
    planes = torch.stack([*rgb, is_valid, offsets, 2 * torch.tanh(3 * offsets)], -1)
    return planes.permute(0, 3, 1, 2)
