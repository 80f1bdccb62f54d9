"""The refiner's backbones: (N, 6, H, W) images and stride-4 prompt maps to stride-8 features."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kinpose.models.fusion.blocks import convolution
from kinpose.models.refiner.preprocessing import CROP_SIZE
from kinpose.models.refiner.transformer import create_transformer

INPUT_CHANNELS = 6  # three of colour, three of depth
PROMPT_CHANNELS = 3  # head, shoulders, hips
TOKEN_GRID = CROP_SIZE[1] // 16, CROP_SIZE[0] // 16  # rows, columns
_TOKEN_COUNT = TOKEN_GRID[0] * TOKEN_GRID[1]

# MobileNetV4-small's blocks, as the arguments of InvertedBottleneck.
_STRIDE_16_BLOCKS = (64, 96, 5, 5, 3), *[(96, 96, 0, 3, 2)] * 4, (96, 96, 3, 0, 4)
_STRIDE_32_BLOCKS = (
    (96, 128, 3, 3, 6),
    (128, 128, 5, 5, 4),
    (128, 128, 0, 5, 4),
    (128, 128, 0, 5, 3),
    *[(128, 128, 0, 3, 4)] * 2,
)


class InvertedBottleneck(nn.Module):
    """MobileNetV4's block. A kernel size of 0 omits that depthwise convolution."""

    def __init__(
        self, inputs: int, outputs: int, start_kernel: int, middle_kernel: int, expansion: int
    ) -> None:
        super().__init__()
        self.is_residual = inputs == outputs
        hidden = inputs * expansion
        self.layers = nn.Sequential()
        if start_kernel:
            self.layers.append(
                convolution(inputs, inputs, start_kernel, groups=inputs, activation=nn.Identity)
            )
        self.layers.append(convolution(inputs, hidden, 1))
        if middle_kernel:
            stride = 1 if self.is_residual else 2
            self.layers.append(convolution(hidden, hidden, middle_kernel, stride, groups=hidden))
        self.layers.append(convolution(hidden, outputs, 1, activation=nn.Identity))

    def forward(self, features: Tensor) -> Tensor:
        return self.layers(features) + features if self.is_residual else self.layers(features)


class MobileBackbone(nn.Module):
    """MobileNetV4-small, followed by four transformer blocks at stride 16."""

    width = 96

    def __init__(self) -> None:
        super().__init__()
        stem = nn.Sequential(
            convolution(INPUT_CHANNELS, 32, stride=2),
            convolution(32, 32, stride=2),
            convolution(32, 32, 1),
        )
        self.blocks = nn.ModuleList(
            [
                stem,
                nn.Sequential(convolution(32, 96, stride=2), convolution(96, 64, 1)),
                nn.Sequential(*(InvertedBottleneck(*shape) for shape in _STRIDE_16_BLOCKS)),
                nn.Sequential(*(InvertedBottleneck(*shape) for shape in _STRIDE_32_BLOCKS)),
            ]
        )
        self.prompt_embedding = nn.Conv2d(PROMPT_CHANNELS, 32, 1, bias=False)
        nn.init.normal_(self.prompt_embedding.weight, std=0.3)
        self.lateral_8 = convolution(64, self.width, 1)
        self.lateral_16 = convolution(96, 160, 1)
        self.lateral_32 = convolution(128, 160, 1)
        self.position_embedding = nn.Parameter(0.2 * torch.randn(1, _TOKEN_COUNT, 160))
        self.transformer = create_transformer(160, head_count=5, expansion=3, depth=4)
        self.upsample = nn.Sequential(convolution(160, 4 * self.width, 1), nn.PixelShuffle(2))
        self.blend = nn.Sequential(
            convolution(self.width, self.width, 5, groups=self.width),
            convolution(self.width, self.width, 1),
        )

    def forward(self, image: Tensor, prompt_maps: Tensor) -> Tensor:
        stride_4 = self.blocks[0](image)
        stride_8 = self.blocks[1](stride_4 + self.prompt_embedding(prompt_maps))
        stride_16 = self.blocks[2](stride_8)
        stride_32 = self.lateral_32(self.blocks[3](stride_16))
        merged = self.lateral_16(stride_16) + functional.interpolate(stride_32, scale_factor=2.0)
        tokens = self.transformer(merged.flatten(2).transpose(1, 2) + self.position_embedding)
        features = self.upsample(tokens.transpose(1, 2).unflatten(2, TOKEN_GRID))
        features = features + self.lateral_8(stride_8)
        return features + self.blend(features)


class TransformerBackbone(nn.Module):
    """DINOv2's ViT-S with 16-pixel patches."""

    width = 192

    def __init__(self) -> None:
        super().__init__()
        self.patch_embedding = nn.Conv2d(INPUT_CHANNELS, 384, 16, 16)
        self.class_token = nn.Parameter(torch.zeros(1, 1, 384))
        self.position_embedding = nn.Parameter(torch.zeros(1, _TOKEN_COUNT, 384))
        self.transformer = create_transformer(384, head_count=6, expansion=4, depth=12)
        self.prompt_embedding = nn.Conv2d(PROMPT_CHANNELS, 384, 4, 4, bias=False)
        nn.init.normal_(self.prompt_embedding.weight, std=0.01)
        self.upsample = nn.Sequential(convolution(384, 4 * self.width, 1), nn.PixelShuffle(2))
        self.blend = convolution(self.width, self.width)

    def forward(self, image: Tensor, prompt_maps: Tensor) -> Tensor:
        patches = self.patch_embedding(image) + self.prompt_embedding(prompt_maps)
        tokens = patches.flatten(2).transpose(1, 2) + self.position_embedding
        tokens = torch.cat([self.class_token.expand(tokens.shape[0], -1, -1), tokens], 1)
        tokens = self.transformer(tokens)[:, 1:]
        features = self.upsample(tokens.transpose(1, 2).unflatten(2, TOKEN_GRID))
        return features + self.blend(features)
