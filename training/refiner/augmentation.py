"""Crops of one person for the refiner, with the errors of a detector or a tracker."""

import torch
from torch import Tensor

from kinpose.models.refiner.preprocessing import (
    CROP_MARGIN,
    CROP_SIZE,
    PADDING_BGR,
    PROMPT_JOINTS,
    centre_depth,
)
from kinpose.models.skeleton import FEET, JOINTS, NECK, PELVIS, indices
from kinpose.training.augmentation.crops import cut_crops, get_extents, select_subject
from kinpose.training.augmentation.geometry import (
    CropTransform,
    apply_linear,
    create_pixel_grid,
    draw_rotations,
    is_inside_image,
    swap_sides,
)
from kinpose.training.augmentation.random_draws import RandomDraws
from kinpose.training.data.labels import AREA_PER_BOX, JointState
from kinpose.training.trainer import Batch

_IS_LEG = [joint in indices("*_knee", "*_ankle") + FEET for joint in range(len(JOINTS))]
_NEGATIVE_FRACTION = 0.2  # of attempts; most land on a person, and are discarded
_NEGATIVE_CLEARANCE_PX = 25
_HALF_BODY_FRACTION = 0.1
_OCCLUDER_FRACTION = 0.3
_DEFAULT_DISTANCE_M = 3.0
_AREA_RANGE_PX2 = 3000, 14_000
_FAR_PX = 1e4


def create_person_batch(samples: Batch) -> Batch:
    """Return the refiner's inputs, and targets for the N subjects' J joints.

    Inputs are `colour`, `depth` and `prompt`. Targets are `keypoints` (N, J, 2), `depth_offsets`
    (N, J) and the keypoint similarity's `areas` (N,), with boolean (N, J) masks: `is_inside` the
    crop, `is_visible`, `has_score`, `has_visibility` and `has_offset`.
    """
    is_photo = samples["is_photo"]
    random = RandomDraws(len(is_photo), is_photo.device)
    deviations = torch.where(is_photo, 0.35, 0.15) * random.draw_flags(0.5)
    rotations, is_flipped = draw_rotations(random, deviations)
    stored_keypoints = swap_sides(select_subject(samples, "keypoints"), is_flipped, joint_axis=1)
    stored_states = swap_sides(select_subject(samples, "states"), is_flipped, joint_axis=1)
    is_located = stored_states >= JointState.OCCLUDED.value
    is_located = is_located & is_inside_image(stored_keypoints + 1, samples["size"] + 2)
    boxes = select_subject(samples, "boxes")
    transform = _frame_subjects(stored_keypoints, is_located, get_extents(boxes), rotations, random)
    prompt = _draw_prompts(transform.transform_points(stored_keypoints), is_located, random)

    # A negative keeps a prompt, as a false detection would, but shows nobody there.
    has_subject = is_located.any(1)
    prompt = torch.where(has_subject[:, None, None], prompt, prompt.roll(1, 0))
    background, is_clear = _draw_background_points(samples, transform.scales, random)
    is_negative = ~has_subject | (is_clear & random.draw_flags(_NEGATIVE_FRACTION))
    centres = torch.where(is_negative[:, None], background, transform.centres)
    transform = CropTransform(rotations, transform.scales, centres, CROP_SIZE)

    distances = select_subject(samples, "distances").nan_to_num(_DEFAULT_DISTANCE_M)
    crops = cut_crops(samples, transform, is_flipped, distances)
    subjects = {"subject": samples["subject"], "keypoints": crops.keypoints, "states": crops.states}
    keypoints = select_subject(subjects, "keypoints")
    states = torch.where(
        is_negative[:, None], JointState.ABSENT.value, select_subject(subjects, "states")
    )
    references = distances + random.draw_normal(0.07)
    references = references + random.draw_normal(0.3) * random.draw_flags(0.1)

    occluders = _draw_occluders(random)
    frames = _draw_frame_bounds(random)
    colour, depth = _occlude_images(crops.colour, crops.depth, occluders, distances, samples)
    is_in_frame = _is_within(create_pixel_grid(CROP_SIZE, random.device), frames)
    is_in_frame = is_in_frame & crops.is_in_sample
    colour = torch.where(is_in_frame[..., None], colour, colour.new_tensor(PADDING_BGR))

    is_inside = is_located & (states >= JointState.OCCLUDED.value) & _is_within(keypoints, frames)
    is_occluded = (states == JointState.OCCLUDED.value) | _is_within(keypoints, occluders)
    has_score = states != JointState.UNKNOWN.value
    offsets = _compute_depth_offsets(samples, is_flipped, references)
    areas = AREA_PER_BOX * (boxes[:, 1] - boxes[:, 0]).prod(1) * transform.scales**2
    return {
        "colour": colour,
        "depth": centre_depth(depth * is_in_frame, references),
        "prompt": prompt,
        "keypoints": keypoints,
        "depth_offsets": offsets.nan_to_num(),
        "areas": areas.clamp(*_AREA_RANGE_PX2),
        "is_inside": is_inside,
        "is_visible": is_inside & ~is_occluded,
        "has_score": has_score,
        "has_visibility": has_score & (states != JointState.LOCATED.value),
        "has_offset": is_inside & offsets.isfinite(),
        "is_photo": is_photo,
    }


def _frame_subjects(
    keypoints: Tensor, is_located: Tensor, extents: Tensor, rotations: Tensor, random: RandomDraws
) -> CropTransform:
    """Fit a crop to a random subset of each subject's keypoints, as inference would."""
    is_leg = torch.tensor(_IS_LEG, device=random.device)
    is_half_body = random.draw_flags(_HALF_BODY_FRACTION, 1) & (extents[:, None] > 120)
    is_framed = is_located & ~(is_half_body & is_leg) & random.draw_flags(0.9, len(JOINTS))
    is_framed = torch.where(is_framed.sum(1, keepdim=True) > 4, is_framed, is_located)
    rotated = apply_linear(rotations, keypoints)
    low = torch.where(is_framed[..., None], rotated, _FAR_PX).amin(1)
    high = torch.where(is_framed[..., None], rotated, -_FAR_PX).amax(1)
    crop_size = keypoints.new_tensor(CROP_SIZE)
    spans = torch.maximum(((high - low) / crop_size).amax(1), 0.45 * extents / CROP_SIZE[1])
    spans = torch.where(is_located.any(1), spans.clamp(min=0.1), random.draw_uniform(0.2, 0.8))
    scales = 1 / (spans * CROP_MARGIN * random.draw_uniform(-0.2, 0.26).exp())
    centres = (low + high) / 2 + crop_size * random.draw_normal(0.04, 2) / scales[:, None]
    return CropTransform(rotations, scales, apply_linear(rotations.mT, centres), CROP_SIZE)


def _draw_prompts(keypoints: Tensor, is_located: Tensor, random: RandomDraws) -> Tensor:
    """Return (N, 5, 3) prompts with jitter, a common shift, outliers and missing points."""
    joints = torch.tensor(PROMPT_JOINTS, device=random.device)
    count = len(PROMPT_JOINTS)
    errors = random.draw_normal(1, count, 2) * random.draw_uniform(2, 8, 1, 1)
    errors = errors + random.draw_normal(3.5, 1, 2)
    errors = errors + random.draw_normal(30, count, 2) * random.draw_flags(0.03, count, 1)
    is_kept = random.draw_uniform(0, 1, count) > random.draw_uniform(-0.4, 0.5, 1)
    is_prompted = is_located[:, joints] & is_kept & random.draw_flags(0.92, 1)
    return torch.cat([keypoints[:, joints] + errors, is_prompted[..., None].float()], -1)


def _draw_background_points(
    samples: Batch, scales: Tensor, random: RandomDraws
) -> tuple[Tensor, Tensor]:
    """Return (N, 2) stored pixels, and whether each is clear of every person's box."""
    points = random.draw_uniform(0.1, 0.9, 1, 2) * samples["size"][:, None]
    clearance = _NEGATIVE_CLEARANCE_PX / scales[:, None, None]
    low, high = samples["boxes"].unbind(2)
    is_near = ((points > low - clearance) & (points < high + clearance) & (high > low)).all(-1)
    return points[:, 0], ~is_near.any(1)


def _draw_occluders(random: RandomDraws) -> Tensor:
    """Return (N, 2, 2) rectangles: objects anywhere, desks across the legs, or empty ones."""
    is_desk = random.draw_flags(0.2, 1)
    desk_corners = torch.stack(
        [random.draw_uniform(-0.4, 0.25), random.draw_uniform(0.5, 0.8)], dim=1
    )
    corners = torch.where(is_desk, desk_corners, random.draw_uniform(-0.1, 0.9, 2))
    sizes = random.draw_uniform(0.15, 0.55, 2) * torch.where(is_desk, 3.0, 1.0)
    sizes = sizes * random.draw_flags(_OCCLUDER_FRACTION, 1)
    return torch.stack([corners, corners + sizes], 1) * sizes.new_tensor(CROP_SIZE)


def _draw_frame_bounds(random: RandomDraws) -> Tensor:
    """Return the (N, 2, 2) part of each crop that is within the frame; usually all of it."""
    left = random.draw_uniform(0.1, 0.45) * random.draw_flags(0.04)
    top = random.draw_uniform(0.07, 0.27) * random.draw_flags(0.03)
    right = 1 - random.draw_uniform(0.1, 0.45) * random.draw_flags(0.04)
    bottom = 1 - random.draw_uniform(0.1, 0.5) * random.draw_flags(0.08)
    fractions = torch.stack([left, top, right, bottom], 1).reshape(-1, 2, 2)
    return fractions * fractions.new_tensor(CROP_SIZE) - 0.5


def _is_within(points: Tensor, bounds: Tensor) -> Tensor:
    """Test (N or 1, ..., 2) points against (N, 2, 2) corners."""
    low, high = bounds.reshape(len(bounds), *(1,) * (points.ndim - 2), 2, 2).unbind(-2)
    is_within = (points >= low) & (points < high)
    return is_within[..., 0] & is_within[..., 1]


def _occlude_images(
    colour: Tensor, depth: Tensor, occluders: Tensor, distances: Tensor, samples: Batch
) -> tuple[Tensor, Tensor]:
    """Fill each occluder with another crop's colour, inverted, and with nearer depth."""
    random = RandomDraws(len(colour), colour.device)
    is_covered = _is_within(create_pixel_grid(CROP_SIZE, colour.device), occluders)
    textures = colour.roll(1, 0).flip(1).roll(CROP_SIZE[0] // 2, 2)
    covers_colour = is_covered & samples["uses_colour"][:, None, None]
    covers_depth = is_covered & samples["uses_depth"][:, None, None]
    occluder_depth = (distances - random.draw_uniform(0.2, 0.9)).clamp(min=0.5)
    return (
        torch.where(covers_colour[..., None], textures, colour),
        torch.where(covers_depth, occluder_depth[:, None, None], depth),
    )


def _compute_depth_offsets(samples: Batch, is_flipped: Tensor, references: Tensor) -> Tensor:
    """Return the (N, J) targets of `PoseRefiner.forward`'s depth offsets; NaN if unknown."""
    positions = swap_sides(select_subject(samples, "positions"), is_flipped, joint_axis=1)
    torso_ranges = ((positions[:, NECK] + positions[:, PELVIS]) / 2).norm(dim=-1, keepdim=True)
    return torch.where(
        samples["uses_depth"][:, None],
        positions[..., 2] - references[:, None],
        positions.norm(dim=-1) - torso_ranges,
    )
