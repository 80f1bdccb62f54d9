"""Affine maps from stored samples to crops, applied to points and images."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from kinpose.models.skeleton import MIRROR
from kinpose.training.augmentation.random_draws import RandomDraws
from kinpose.training.samples.sample import Size

_FLIP_INDICES = MIRROR.tolist()
_ANY_ROTATION_FRACTION = 0.05  # for lying and inverted people, and rotated sensors


def draw_rotations(random: RandomDraws, deviations: Tensor) -> tuple[Tensor, Tensor]:
    """Return (N, 2, 2) rotations, and (N,) flags of those that also reflect.

    `deviations` is the (N,) standard deviation of the angle in radians.
    """
    angles = torch.where(
        random.draw_flags(_ANY_ROTATION_FRACTION),
        random.draw_uniform(-math.pi, math.pi),
        random.draw_normal(1) * deviations,
    )
    is_flipped = random.draw_flags(0.5)
    sign = torch.where(is_flipped, -1.0, 1.0)
    entries = [sign * angles.cos(), -sign * angles.sin(), angles.sin(), angles.cos()]
    return torch.stack(entries, -1).reshape(-1, 2, 2), is_flipped


def apply_linear(linear: Tensor, points: Tensor) -> Tensor:
    """Multiply (N, ..., 2) points by (N, 2, 2) matrices, elementwise so that kernels fuse."""
    linear = linear.reshape(len(linear), *(1,) * (points.ndim - 2), 2, 2)
    return linear[..., 0] * points[..., :1] + linear[..., 1] * points[..., 1:]


def swap_sides(values: Tensor, is_flipped: Tensor, joint_axis: int) -> Tensor:
    """Exchange left and right joints in the rows where `is_flipped`."""
    swapped = values.index_select(joint_axis, torch.tensor(_FLIP_INDICES, device=values.device))
    return torch.where(is_flipped.reshape(-1, *(1,) * (values.ndim - 1)), swapped, values)


def is_inside_image(points: Tensor, sizes: Tensor) -> Tensor:
    """Test (N, ..., 2) pixels against (N, 2) widths and heights."""
    sizes = sizes.reshape(len(sizes), *(1,) * (points.ndim - 2), 2)
    is_inside = (points >= -0.5) & (points <= sizes - 0.5)
    return is_inside[..., 0] & is_inside[..., 1]


def compute_gaussian(offsets: Tensor) -> Tensor:
    """Return exp(-offsets²), floored so that no product becomes a slow subnormal number."""
    return torch.exp(-offsets.square().clamp(max=30))


def create_pixel_grid(size: Size, device: torch.device) -> Tensor:
    """Return the (1, H, W, 2) x and y of each pixel."""
    xs, ys = (torch.arange(side, device=device, dtype=torch.float32) for side in size)
    return torch.stack(torch.meshgrid(xs, ys, indexing="xy"), -1)[None]


@dataclass(frozen=True)
class CropTransform:
    """Similarity transforms: crop pixel = scale * rotation @ (stored pixel - centre) + target."""

    rotations: Tensor  # (N, 2, 2)
    scales: Tensor  # (N,)
    centres: Tensor  # (N, 2) the stored pixel at the middle of the crop
    crop_size: Size

    def transform_points(self, points: Tensor) -> Tensor:
        """Map (N, ..., 2) stored pixels to crop pixels."""
        centres = self.centres.reshape(len(points), *(1,) * (points.ndim - 2), 2)
        linear = self.rotations * self.scales[:, None, None]
        return apply_linear(linear, points - centres) + self._get_crop_centre()

    def compute_source_pixels(self) -> Tensor:
        """Return the (N, H, W, 2) stored pixel that each crop pixel shows."""
        offsets = create_pixel_grid(self.crop_size, self.scales.device) - self._get_crop_centre()
        inverse = self.rotations.mT / self.scales[:, None, None]
        return apply_linear(inverse, offsets) + self.centres[:, None, None]

    def _get_crop_centre(self) -> Tensor:
        return (torch.tensor(self.crop_size, device=self.scales.device) - 1) / 2


def sample_nearest(images: Tensor, sizes: Tensor, pixels: Tensor) -> Tensor:
    """Read flattened images at the nearest pixel, repeating their borders.

    `grid_sample` cannot do this, because the images of a batch differ in width.

    Args:
        images: (N, capacity, ...) with each image's rows at the start.
        sizes: (N, 2) width and height.
        pixels: (N, H, W, 2) x and y.

    Returns:
        (N, H, W, ...) float32.
    """
    columns, rows = _clamp_pixels(pixels + 0.5, sizes)
    return _gather_pixels(images, rows.int() * sizes[:, :1, None] + columns.int())


def sample_bilinear(images: Tensor, sizes: Tensor, pixels: Tensor) -> Tensor:
    """Like `sample_nearest` for (N, capacity, C) images, with bilinear interpolation."""
    columns, rows = _clamp_pixels(pixels, sizes)
    fraction_x = columns.frac()[..., None]
    left = columns.int()
    right = columns.ceil().int()

    def interpolate_row(row: Tensor) -> Tensor:
        starts = row.int() * sizes[:, :1, None]
        return torch.lerp(
            _gather_pixels(images, starts + left),
            _gather_pixels(images, starts + right),
            fraction_x,
        )

    return torch.lerp(interpolate_row(rows), interpolate_row(rows.ceil()), rows.frac()[..., None])


def _clamp_pixels(pixels: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
    last_columns, last_rows = (sizes - 1).float()[:, None, None].unbind(-1)
    return (
        pixels[..., 0].clamp(min=0).minimum(last_columns),
        pixels[..., 1].clamp(min=0).minimum(last_rows),
    )


def _gather_pixels(images: Tensor, offsets: Tensor) -> Tensor:
    """Read (N, capacity, ...) images at (N, H, W) offsets; faster on a CPU than indexing."""
    starts = images.shape[1] * torch.arange(len(images), device=images.device)[:, None, None]
    values = images.flatten(0, 1).index_select(0, (starts + offsets).flatten())
    return values.unflatten(0, offsets.shape).float()
