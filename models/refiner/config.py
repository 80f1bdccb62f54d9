"""The refiner's sizes. Imports nothing heavy, so that the command line can use it."""

from enum import StrEnum


class RefinerSize(StrEnum):
    SMALL = "small"  # MobileNetV4 and a shallow transformer; real-time on a CPU
    LARGE = "large"  # DINOv2's ViT-S
