"""Depth for photographs, which have none.

Without it, a network could learn that colour beside depth is always simulated. The shapes are
deliberately vague, so that joints must still be found in colour.
"""

import torch
from torch import Tensor
from torch.nn import functional

from kinpose.training.augmentation.geometry import compute_gaussian, create_pixel_grid
from kinpose.training.augmentation.random_draws import RandomDraws
from kinpose.training.samples.sample import Size

_STRIDE = 4
_OUTLINE_DENSITY = 0.4


def render_proxy_depth(
    keypoints: Tensor,
    is_located: Tensor,
    extents: Tensor,
    distances: Tensor,
    is_flat: Tensor,
    size: Size,
) -> Tensor:
    """Draw a blob about each person in front of a wall, or only a plane where `is_flat`.

    Args:
        keypoints: (N, P, J, 2) crop pixels.
        is_located: (N, P, J) which keypoints exist.
        extents: (N, P) each person's larger side, in crop pixels.
        distances: (N,) metres to the people, or to the plane.
        is_flat: (N,) whether the image is to be a picture on a plane.
        size: The crop's width and height.

    Returns:
        (N, H, W) metres; 0 where there is no reading.
    """
    random = RandomDraws(len(keypoints), keypoints.device)
    extents = extents[:, :, None, None].clamp(min=10)
    centres = keypoints + extents * random.draw_normal(0.045, *keypoints.shape[1:])
    radii = extents * random.draw_uniform(0.085, 0.17, 1, 1, 1)
    xs, ys = (torch.arange(_STRIDE / 2, side, _STRIDE, device=keypoints.device) for side in size)
    along_x = compute_gaussian((xs - centres[..., :1]) / radii)
    along_y = compute_gaussian((ys - centres[..., 1:]) / radii) * is_located[..., None]
    density = along_y.flatten(1, 2).mT @ along_x.flatten(1, 2)
    density = functional.interpolate(density[:, None], size[::-1], mode="bilinear")[:, 0]

    offsets = create_pixel_grid(size, keypoints.device) - torch.tensor(size, device=xs.device) / 2
    tilt_x, tilt_y = random.draw_normal(7e-4, 1, 1, 2).unbind(-1)
    slopes = 1 / (1 + tilt_x * offsets[..., 0] + tilt_y * offsets[..., 1]).clamp(min=0.3)
    distances = distances[:, None, None]
    wall = (distances + random.draw_uniform(0.2, 2.5, 1, 1)) * slopes * random.draw_flags(0.8, 1, 1)
    # Some people return no depth at all: dark clothes, or beyond the sensor's range.
    people = (distances + 0.08 - 0.04 * density.clamp(max=3)) * random.draw_flags(0.9, 1, 1)
    depth = torch.where(density > _OUTLINE_DENSITY, people, wall)
    depth = torch.where(is_flat[:, None, None], distances * slopes, depth)
    noise = random.draw_uniform(0, 0.003, 1, 1) * random.draw_normal(1, *depth.shape[1:])
    return depth * (1 + noise)
