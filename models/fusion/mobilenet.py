"""Layers of a real-time size: MobileNetV2 for colour, and small hourglasses for the rest."""

from torch import Tensor, nn

from kinpose.models.fusion.blocks import Detour, Residual, context, convolution, hourglass
from kinpose.models.fusion.inputs import DEPTH_CHANNELS, MobileNetInputs

_BACKGROUND_LOGIT = -4.5  # few cells hold a joint, so training starts from there


class MobileNet(MobileNetInputs):
    def colour_backbone(self, channels: int, width: int) -> nn.Module:
        return ColourBackbone(channels, width)

    def depth_backbone(self, width: int) -> nn.Module:
        return nn.Sequential(
            convolution(DEPTH_CHANNELS, width // 4, stride=2),
            convolution(width // 4, width // 2, stride=2),
            convolution(width // 2, width // 2),
            convolution(width // 2, width, stride=2),
            hourglass(width, blocks=1),
        )

    def branch(self, stage: int, width: int, with_fields: bool) -> nn.Module:
        """Fields and heatmaps share a trunk. The first stage has only its backbone for one."""
        layout = self.layout
        trunk: nn.Module = nn.Identity()
        if stage:
            entry = convolution(layout.field_count + layout.heatmap_count + width, width, 1)
            trunk = nn.Sequential(entry, hourglass(width, blocks=2))
        fields = layout.field_count * with_fields
        output = nn.Conv2d(2 * width, fields + layout.heatmap_count, 1)
        assert output.bias is not None
        nn.init.normal_(output.weight, std=0.01)
        nn.init.zeros_(output.bias[:fields])
        nn.init.constant_(output.bias[fields:], _BACKGROUND_LOGIT)
        return nn.Sequential(trunk, convolution(width, 2 * width, 1), output)

    def confidence(self, heatmaps: Tensor) -> Tensor:
        return heatmaps.sigmoid()


def _inverted_block(inputs: int, outputs: int, stride: int = 1, expansion: int = 6) -> nn.Module:
    wide = inputs * expansion
    layers = [
        *([convolution(inputs, wide, 1, activation=nn.ReLU6)] if expansion > 1 else []),
        convolution(wide, wide, 3, stride, groups=wide, activation=nn.ReLU6),
        convolution(wide, outputs, 1, activation=nn.Identity),
    ]
    return Residual(*layers) if inputs == outputs and stride == 1 else nn.Sequential(*layers)


def _group(inputs: int, outputs: int, stride: int, count: int) -> list[nn.Module]:
    repeats = (_inverted_block(outputs, outputs) for _ in range(count - 1))
    return [_inverted_block(inputs, outputs, stride), *repeats]


class ColourBackbone(nn.Module):
    """MobileNetV2 as far as stride 16, with a top-down path back to stride 8."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            convolution(channels, 32, stride=2, activation=nn.ReLU6),
            _inverted_block(32, 16, expansion=1),
            *_group(16, 24, 2, 2),
        )
        self.middle = nn.Sequential(*_group(24, 32, 2, 3))
        deep = nn.Sequential(*_group(32, 64, 2, 4), *_group(64, 96, 1, 3))
        self.top_down = Detour(width, deep, 96, context(96, 1), convolution(96, 96))
        self.lateral = convolution(32, width, 1)
        self.blend = convolution(width, width)

    def mobilenet(self) -> nn.Sequential:
        """The layers that an ImageNet checkpoint can fill, in order."""
        return nn.Sequential(self.stem, self.middle, self.top_down.down)

    def forward(self, colour: Tensor) -> Tensor:
        fine = self.middle(self.stem(colour))
        return self.blend(self.top_down.merge(self.lateral(fine), self.top_down.down(fine)))
