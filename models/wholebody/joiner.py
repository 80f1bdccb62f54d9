"""The shipped graph head: it joins the landmarkers' points into one skeleton, and fills gaps."""

import torch
from torch import Tensor, nn

from kinpose.models.wholebody.graph import GraphHead, gaussians, soft_argmax

_CELLS, _SIGMA = 32, 1.3
_FEATURES = 11


class Joiner(nn.Module):
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.settings = {"width": width}
        self.head = GraphHead(2 * _CELLS + _FEATURES + 2, 2 * _CELLS + 1, width)

    def forward(self, places: Tensor, features: Tensor) -> Tensor:
        """Each point's place: its heatmaps' soft argmax, blended with the evidence if any."""
        half = (_CELLS - 1) / 2
        heatmaps = features[..., :1] * gaussians((places + 1) * half, _CELLS, _SIGMA).flatten(2)
        outputs = self.head(torch.cat([heatmaps, features, 2 * places], dim=-1))
        cells = soft_argmax(outputs[..., :-1].unflatten(-1, (2, _CELLS)))
        trust = features[..., 1:2] * (outputs[..., -1:].float() + 2).sigmoid()
        return trust * places + (1 - trust) * (cells / half - 1)
