"""SSGCN's graph head. It reads a vector for each of the 133 points, from whatever made them."""

import numpy as np
import torch
from torch import Tensor, nn

from kinpose.models.wholebody.points import EDGES, GROUPS, POINTS


class SemanticConv(nn.Module):
    """Each edge learns its weight, and a node's own features have a matrix of their own."""

    barred: Tensor

    def __init__(self, edges: np.ndarray, inputs: int, outputs: int) -> None:
        super().__init__()
        is_linked = torch.eye(int(edges.max()) + 1, dtype=torch.bool)
        is_linked[*edges.T] = is_linked[*edges.T[::-1].copy()] = True
        self.register_buffer("barred", torch.where(is_linked, 0, -1e4), persistent=False)
        self.logits = nn.Parameter(torch.zeros(is_linked.shape))
        self.own, self.neighbours = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs, False)

    def forward(self, nodes: Tensor) -> Tensor:
        weights = (self.logits + self.barred).softmax(dim=1)
        own = weights * torch.eye(len(weights), dtype=weights.dtype, device=weights.device)
        return self.own(own.sum(1, keepdim=True) * nodes) + (weights - own) @ self.neighbours(nodes)


class _Norm(nn.BatchNorm1d):
    def forward(self, nodes: Tensor) -> Tensor:
        return super().forward(nodes.flatten(0, 1)).view_as(nodes)


class NonLocal(nn.Module):
    """Adds to each node the mean of all, weighted by an affinity. It starts by adding nothing."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, width // 2) for _ in range(3))
        # The affinity's weights on [query, key], in halves, so that no pair is ever concatenated.
        self.of_query, self.of_key = (nn.Linear(width // 2, 1, bias=False) for _ in range(2))
        self.back = nn.Linear(width // 2, width)
        nn.init.zeros_(self.back.weight)
        nn.init.zeros_(self.back.bias)

    def forward(self, nodes: Tensor) -> Tensor:
        affinity = (
            self.of_query(self.query(nodes)) + self.of_key(self.key(nodes)).transpose(1, 2)
        ).relu()
        return nodes + self.back(affinity @ self.value(nodes) / nodes.shape[1])


def _layer(edges: np.ndarray, inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(SemanticConv(edges, inputs, outputs), _Norm(outputs), nn.ReLU())


class _Block(nn.Module):
    def __init__(self, edges: np.ndarray, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(_layer(edges, width, width), _layer(edges, width, width))
        self.non_local = NonLocal(width)

    def forward(self, nodes: Tensor) -> Tensor:
        return self.non_local(nodes + self.layers(nodes))


class _GroupedBlock(_Block):
    """Runs on the means of the groups, and adds what each gained to its members."""

    members: Tensor

    def __init__(self, width: int) -> None:
        super().__init__(GROUPS[EDGES], width)
        members = nn.functional.one_hot(torch.from_numpy(GROUPS)).float()
        self.register_buffer("members", members, persistent=False)

    def forward(self, nodes: Tensor) -> Tensor:
        groups = (self.members / self.members.sum(dim=0)).T @ nodes
        return nodes + self.members @ (super().forward(groups) - groups)


class GraphHead(nn.Module):
    """(n, points, inputs) to (n, points, outputs)."""

    def __init__(self, inputs: int, outputs: int, width: int, groups: bool = True) -> None:
        super().__init__()
        self.first = _layer(EDGES, inputs, width)
        self.identities = nn.Parameter(torch.zeros(len(POINTS), width))
        middle = _GroupedBlock(width) if groups else _Block(EDGES, width)
        self.blocks = nn.Sequential(
            NonLocal(width), _Block(EDGES, width), middle, _Block(EDGES, width)
        )
        self.last = SemanticConv(EDGES, width, outputs)

    def forward(self, nodes: Tensor) -> Tensor:
        return self.last(self.blocks(self.first(nodes) + self.identities))


def soft_argmax(logits: Tensor) -> Tensor:
    """The expected cell of each 1D heatmap."""
    cells = torch.arange(logits.shape[-1], device=logits.device)
    return (logits.float().softmax(dim=-1) * cells).sum(dim=-1)


def gaussians(centres: Tensor, cells: int, sigma: float) -> Tensor:
    """(..., cells) 1D heatmaps that peak at 1."""
    positions = torch.arange(cells, dtype=centres.dtype, device=centres.device)
    return torch.exp(-(((positions - centres[..., None]) / sigma) ** 2) / 2)
