"""Photometric augmentation."""

import torch
from torch import Tensor

from kinpose.training.augmentation.random_draws import RandomDraws

_PER_IMAGE = 1, 1, 1
_PER_CHANNEL = 1, 1, 3


def jitter_colour(images: Tensor) -> Tensor:
    """Vary the blur, saturation, exposure, white balance and noise of (N, H, W, 3) levels."""
    random = RandomDraws(len(images), images.device)
    colour = images / 255
    defocus = random.draw_uniform(-1, 0.9, *_PER_IMAGE)  # negative values sharpen
    motion_blur = random.draw_uniform(0.5, 1, *_PER_IMAGE) * random.draw_flags(0.1, *_PER_IMAGE)
    smeared = _apply_box_filter(colour, axis=2)
    colour = torch.lerp(colour, _apply_box_filter(smeared, axis=1), defocus)
    colour = torch.lerp(colour, _apply_box_filter(smeared, axis=2), motion_blur)

    saturation = random.draw_uniform(0.55, 1.35, *_PER_IMAGE) * random.draw_flags(0.95, *_PER_IMAGE)
    grey = (colour[..., :1] + colour[..., 1:2] + colour[..., 2:]) / 3
    colour = torch.lerp(grey, colour, saturation).clamp(1e-3, 1)

    dimming = random.draw_uniform(0.5, 2.2, *_PER_IMAGE) * random.draw_flags(0.08, *_PER_IMAGE)
    log_gain = random.draw_normal(0.18, *_PER_IMAGE) + random.draw_normal(0.06, *_PER_CHANNEL)
    gamma = random.draw_normal(0.2, *_PER_IMAGE).exp()
    colour = (gamma * colour.log() + log_gain - dimming).exp()

    noise_level = random.draw_uniform(-0.02, 0.025, *_PER_IMAGE).clamp(min=0)
    noise = noise_level * random.draw_normal(1, *images.shape[1:3], 1)
    return 255 * (colour + random.draw_normal(0.025, *_PER_IMAGE) + noise).clamp(0, 1)


def _apply_box_filter(images: Tensor, axis: int) -> Tensor:
    """Average three neighbours along `axis`, repeating the border."""
    length = images.shape[axis]
    padded = torch.cat(
        [images.narrow(axis, 0, 1), images, images.narrow(axis, length - 1, 1)], axis
    )
    return (padded.narrow(axis, 0, length) + images + padded.narrow(axis, 2, length)) / 3
