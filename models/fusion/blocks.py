"""Convolutional building blocks of the fusion network."""

from torch import Tensor, nn
from torch.nn import functional


def convolution(
    inputs: int,
    outputs: int,
    kernel: int = 3,
    stride: int = 1,
    groups: int = 1,
    activation: type[nn.ReLU | nn.ReLU6 | nn.Identity] = nn.ReLU,
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        activation(inplace=True),
    )


def widened(weight: Tensor, layer: nn.Conv2d) -> Tensor:
    """With zeros for the layer's further inputs."""
    return functional.pad(weight, (0, 0, 0, 0, 0, layer.in_channels - weight.shape[1]))


class Residual(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layers(features)


def basic_block(width: int) -> Residual:
    return Residual(convolution(width, width), convolution(width, width, activation=nn.Identity))


class Detour(nn.Module):
    """Adds context from half the resolution: `down` halves it and `inner` works there."""

    def __init__(self, width: int, down: nn.Module, inner_width: int, *inner: nn.Module) -> None:
        super().__init__()
        self.down = down
        self.inner = nn.Sequential(*inner, convolution(inner_width, width, 1))

    def forward(self, features: Tensor) -> Tensor:
        return self.merge(features, self.down(features))

    def merge(self, fine: Tensor, coarse: Tensor) -> Tensor:
        return fine + functional.interpolate(self.inner(coarse), scale_factor=2.0)


def context(width: int, blocks: int) -> Detour:
    """From stride 16 to 32 and back, where a few layers see a whole body."""
    wide = width * 4 // 3
    return Detour(
        width, convolution(width, wide, stride=2), wide, *(basic_block(wide) for _ in range(blocks))
    )


def hourglass(width: int, blocks: int) -> nn.Sequential:
    """From stride 8 to 32 and back."""
    wide = width * 3 // 2
    down = convolution(width, wide, stride=2)
    inner = convolution(wide, wide), context(wide, blocks), convolution(wide, wide)
    return nn.Sequential(Detour(width, down, wide, *inner), convolution(width, width))
