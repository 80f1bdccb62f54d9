"""What a fusion network is made of. Light enough for the command line to import at once."""

from enum import StrEnum


class Backbone(StrEnum):
    MOBILENET = "mobilenet"
    VGG = "vgg"


class Strategy(StrEnum):
    """Where colour and depth meet."""

    PROGRESSIVE = "progressive"  # in the features, and in the heatmaps of the first stages
    EARLY = "early"  # in the input
    LATE = "late"  # in the features
    RGB = "rgb"
    DEPTH = "depth"

    @property
    def joins_features(self) -> bool:
        return self in (Strategy.PROGRESSIVE, Strategy.LATE)


class Preset(StrEnum):
    LIVE = "live"
    PAPER = "paper"

    @property
    def settings(self) -> dict[str, str | int]:
        if self is Preset.PAPER:
            return {"backbone": Backbone.VGG, "width": 128, "stages": 6, "depth_stages": 3}
        return {"backbone": Backbone.MOBILENET, "width": 64, "stages": 2, "depth_stages": 1}
