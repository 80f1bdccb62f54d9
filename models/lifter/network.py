"""MöbiusGCN: graph convolutions whose spectral filter is a complex Möbius transformation."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kinpose.models.lifter.encoding import Encoder, laplacian
from kinpose.models.lifter.settings import Encoding
from kinpose.models.lifter.view import FEATURE_COUNT
from kinpose.models.skeleton import BONES, JOINTS


class MobiusBlock(nn.Module):
    """2·Re{U·g(Λ)·Uᵀ·Z·W} + b, with g(λ) = (aλ + b) / (cλ + d) for each eigenvalue.

    Complex numbers are held as pairs of reals, which every runtime supports.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        coefficients = 0.1 * torch.randn(4, 2, len(JOINTS))
        coefficients[1::2, 0] += 1  # starting near g = 1 trains far better than at random
        self.coefficients = nn.Parameter(coefficients)
        self.weight = nn.Parameter(torch.randn(outputs, 2 * inputs) / (2 * inputs**0.5))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def filters(self, values: Tensor, vectors: Tensor) -> Tensor:
        """(2, joints, joints): the real part of 2·U·g(Λ)·Uᵀ, and its negated imaginary part."""
        a, b, c, d = self.coefficients
        (p, q), (r, s) = a * values + b, c * values + d
        gains = 2 * torch.stack([p * r + q * s, p * s - q * r]) / (r * r + s * s + 1e-6)
        return (vectors * gains[:, None]) @ vectors.T

    def forward(self, nodes: Tensor, values: Tensor, vectors: Tensor) -> Tensor:
        """(joints, n, channels): in that order, one product filters the whole batch."""
        real, imaginary = (
            (part @ nodes.flatten(1)).view_as(nodes) for part in self.filters(values, vectors)
        )
        for_real, for_imaginary = self.weight.chunk(2, dim=1)
        return functional.linear(real, for_real, self.bias) + imaginary @ for_imaginary.T


class Jointwise(nn.Module):
    """A linear layer on (joints, n, channels), with other weights for each joint."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(len(JOINTS), inputs, outputs) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(len(JOINTS), 1, outputs))

    def forward(self, nodes: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, nodes, self.weight)


class MobiusStack(nn.Module):
    """Residual blocks, each reading ReLU(f(Z + P)), and then a linear one."""

    values: Tensor
    vectors: Tensor

    def __init__(self, width: int, hidden_blocks: int, outputs: int) -> None:
        super().__init__()
        # Stored with the weights: eigenvalues repeat, so another solver may give another basis.
        values, vectors = np.linalg.eigh(laplacian(BONES))
        self.register_buffer("values", torch.tensor(values, dtype=torch.float32))
        self.register_buffer("vectors", torch.tensor(vectors, dtype=torch.float32))
        self.hidden = nn.ModuleList(MobiusBlock(width, width) for _ in range(hidden_blocks))
        self.mixers = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), Jointwise(width, width), nn.ReLU())
            for _ in self.hidden
        )
        self.last = MobiusBlock(width, outputs)
        nn.init.normal_(self.last.weight, std=0.002)

    def forward(self, nodes: Tensor, position: Tensor | None = None) -> Tensor:
        """(joints, n, width) to (n, joints, outputs)."""
        for block, mixer in zip(self.hidden, self.mixers, strict=True):
            placed = nodes if position is None else nodes + position
            nodes = nodes + block(mixer(placed), self.values, self.vectors)
        return self.last(nodes, self.values, self.vectors).transpose(0, 1)


class Lifter(nn.Module):
    def __init__(
        self, width: int = 80, blocks: int = 7, encoding: Encoding = Encoding.PERTURBED
    ) -> None:
        super().__init__()
        self.settings = {"width": width, "blocks": blocks, "encoding": encoding}
        self._encoding = Encoding(encoding)
        self.first = MobiusBlock(FEATURE_COUNT, width)
        self.position = nn.Linear(len(JOINTS), width)
        self.stack = MobiusStack(width, blocks - 2, outputs=3)

    def encoder(self) -> Encoder:
        return Encoder(self.stack.vectors.cpu().numpy(), self._encoding)

    def forward(self, features: Tensor, encoding: Tensor) -> Tensor:
        """A `View`'s features and its edges' encoding, to (n, joints, 3) in that view's axes."""
        features, encoding = (each.transpose(0, 1).contiguous() for each in (features, encoding))
        nodes = self.first(features, self.stack.values, self.stack.vectors)
        return self.stack(nodes, self.position(4 * encoding))
