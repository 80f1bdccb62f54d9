"""Cuts augmented crops, with their labels, from a batch of stored samples."""

from typing import NamedTuple

import torch
from torch import Tensor

from kinpose.models.refiner.preprocessing import PADDING_BGR
from kinpose.training.augmentation.colour import jitter_colour
from kinpose.training.augmentation.geometry import (
    CropTransform,
    is_inside_image,
    sample_bilinear,
    sample_nearest,
    swap_sides,
)
from kinpose.training.augmentation.proxy_depth import render_proxy_depth
from kinpose.training.augmentation.random_draws import RandomDraws
from kinpose.training.data.labels import JointState
from kinpose.training.trainer import Batch

_FLAT_PHOTO_FRACTION = 0.15  # of the photographs that get proxy depth
_REGISTRATION_ERROR_PX = 1.4
_NARROW_DEPTH_FRACTION = 0.12  # a Kinect's depth ends well inside its colour image


class Crops(NamedTuple):
    """N crops with P person slots each. Coordinates are crop pixels."""

    colour: Tensor  # (N, H, W, 3) BGR levels; PADDING_BGR outside the sample, or if unused
    depth: Tensor  # (N, H, W) metres; 0 without a reading, or if unused
    is_in_sample: Tensor  # (N, H, W)
    keypoints: Tensor  # (N, P, J, 2)
    states: Tensor  # (N, P, J) JointState; ABSENT for pictures that depth shows to be flat
    is_keypoint_in_sample: Tensor  # (N, P, J)


def select_subject(samples: Batch, name: str) -> Tensor:
    """Return each row's value of the per-person field `name` for its subject."""
    subjects = samples["subject"]
    return samples[name][torch.arange(len(subjects), device=subjects.device), subjects]


def get_extents(boxes: Tensor) -> Tensor:
    """Return the larger side of (..., 2, 2) corners."""
    return (boxes[..., 1, :] - boxes[..., 0, :]).amax(-1)


def cut_crops(
    samples: Batch, transform: CropTransform, is_flipped: Tensor, proxy_distances: Tensor
) -> Crops:
    """Apply `transform` and the sensors' faults to a batch from `SampleStream`.

    Args:
        samples: N stored samples.
        transform: From each sample to its crop.
        is_flipped: (N,) whether the transform is a reflection.
        proxy_distances: (N,) metres at which to place the people of a photograph.
    """
    random = RandomDraws(len(is_flipped), is_flipped.device)
    sizes = samples["size"]
    is_photo = samples["is_photo"]
    pixels = transform.compute_source_pixels()
    is_in_sample = is_inside_image(pixels, sizes)
    stored_keypoints = swap_sides(samples["keypoints"], is_flipped, joint_axis=2)
    keypoints = transform.transform_points(stored_keypoints)
    states = swap_sides(samples["states"], is_flipped, joint_axis=2)

    colour = jitter_colour(sample_bilinear(samples["colour"], sizes, pixels))
    has_colour = is_in_sample & samples["uses_colour"][:, None, None]
    colour = torch.where(has_colour[..., None], colour, colour.new_tensor(PADDING_BGR))

    is_flat = torch.where(is_photo, random.draw_flags(_FLAT_PHOTO_FRACTION), samples["is_flat"])
    is_flat = is_flat & samples["uses_depth"]
    proxy_depth = render_proxy_depth(
        keypoints,
        states >= JointState.OCCLUDED.value,
        get_extents(samples["boxes"]) * transform.scales[:, None],
        proxy_distances,
        is_flat,
        transform.crop_size,
    )
    is_registered = (samples["uses_colour"] & ~is_flat)[:, None, None]
    shifts = random.draw_normal(_REGISTRATION_ERROR_PX, 1, 1, 2) * is_registered[..., None]
    depth = sample_nearest(samples["depth_mm"], sizes, pixels + shifts) / 1000
    depth = torch.where(is_photo[:, None, None], proxy_depth, depth)
    is_narrow = is_registered & random.draw_flags(_NARROW_DEPTH_FRACTION, 1, 1)
    depth_start = random.draw_uniform(0, 0.65, 1, 1) * sizes[:, :1, None]
    has_depth = is_in_sample & ~(is_narrow & (pixels[..., 0] < depth_start))
    return Crops(
        colour=colour,
        depth=depth * (has_depth & samples["uses_depth"][:, None, None]),
        is_in_sample=is_in_sample,
        keypoints=keypoints,
        states=torch.where(is_flat[:, None, None], JointState.ABSENT.value, states),
        is_keypoint_in_sample=is_inside_image(stored_keypoints + 1, sizes + 2),
    )
