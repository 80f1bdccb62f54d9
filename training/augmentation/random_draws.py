"""Random tensors for the rows of a batch."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class RandomDraws:
    """Each method returns independent values of shape (row_count, *shape)."""

    row_count: int
    device: torch.device

    def draw_uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return low + (high - low) * torch.rand(self.row_count, *shape, device=self.device)

    def draw_normal(self, deviation: float, *shape: int) -> Tensor:
        return deviation * torch.randn(self.row_count, *shape, device=self.device)

    def draw_flags(self, probability: float, *shape: int) -> Tensor:
        return self.draw_uniform(0, 1, *shape) < probability
