"""Transformer layers whose parameters match DINOv2's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_NORM_EPSILON = 1e-6


class TransformerBlock(nn.Module):
    """A pre-norm block with a learned scale for each channel of both residual branches."""

    def __init__(self, width: int, head_count: int, expansion: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.norm1 = nn.LayerNorm(width, _NORM_EPSILON)
        self.qkv = nn.Linear(width, 3 * width)
        self.projection = nn.Linear(width, width)
        self.scale1 = nn.Parameter(torch.ones(width))
        self.norm2 = nn.LayerNorm(width, _NORM_EPSILON)
        self.fc1 = nn.Linear(width, expansion * width)
        self.fc2 = nn.Linear(expansion * width, width)
        self.scale2 = nn.Parameter(torch.ones(width))

    def forward(self, tokens: Tensor) -> Tensor:
        """Transform (N, tokens, width) features."""
        qkv = self.qkv(self.norm1(tokens)).unflatten(2, (3, self.head_count, -1))
        query, key, value = qkv.permute(2, 0, 3, 1, 4).unbind(0)
        attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.scale1 * self.projection(attended.transpose(1, 2).flatten(2))
        return tokens + self.scale2 * self.fc2(functional.gelu(self.fc1(self.norm2(tokens))))


def create_transformer(width: int, head_count: int, expansion: int, depth: int) -> nn.Sequential:
    """Stack `depth` blocks and a final layer normalisation."""
    blocks = (TransformerBlock(width, head_count, expansion) for _ in range(depth))
    return nn.Sequential(*blocks, nn.LayerNorm(width, _NORM_EPSILON))
