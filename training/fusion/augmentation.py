"""Crops of scenes for the fusion network, with their target maps."""

import torch
from torch import Tensor

from kinpose.models.fusion.layout import STRIDE
from kinpose.training.augmentation.crops import Crops, cut_crops, get_extents, select_subject
from kinpose.training.augmentation.geometry import CropTransform, draw_rotations
from kinpose.training.augmentation.random_draws import RandomDraws
from kinpose.training.data.labels import JointState
from kinpose.training.fusion.targets import TargetRenderer
from kinpose.training.samples.sample import Size
from kinpose.training.trainer import Batch

_MEDIAN_EXTENT_PX = 160  # of a photograph's subject, at the network's scale
_PHOTO_SCALE_RANGE = 0.6, 3.5
_EXTENT_AT_ONE_METRE_PX = 450
_MIN_KNOWN_PEAK = 0.05


def create_scene_batch(samples: Batch, crop_size: Size, renderer: TargetRenderer) -> Batch:
    """Return `colour` and `depth` as in `Crops`, and the target maps with their loss masks."""
    is_photo = samples["is_photo"]
    random = RandomDraws(len(is_photo), is_photo.device)
    sizes = samples["size"].float()
    boxes = select_subject(samples, "boxes")
    has_subject = is_photo & (get_extents(boxes) > 0)
    extents = torch.where(has_subject, get_extents(boxes), _MEDIAN_EXTENT_PX)

    # Rendered scenes already have the network's scale. Photographs get a random one.
    photo_scales = _MEDIAN_EXTENT_PX * random.draw_normal(0.55).exp() / extents
    scales = torch.where(
        is_photo, photo_scales.clamp(*_PHOTO_SCALE_RANGE), random.draw_uniform(1, 1.12)
    )
    subject_centres = torch.lerp(boxes[:, 0], boxes[:, 1], random.draw_uniform(0.2, 0.8, 2))
    subject_centres = subject_centres + random.draw_normal(40, 2) / scales[:, None]
    margins = torch.minimum(0.4 * sizes.new_tensor(crop_size) / scales[:, None], sizes / 2)
    centres = torch.where(
        has_subject[:, None], subject_centres.clamp(margins, sizes - margins), sizes / 2
    )
    rotations, is_flipped = draw_rotations(random, torch.where(is_photo, 0.17, 0.0))
    transform = CropTransform(rotations, scales, centres, crop_size)

    distances = _EXTENT_AT_ONE_METRE_PX * random.draw_normal(0.3).exp() / (scales * extents)
    crops = cut_crops(samples, transform, is_flipped, distances.clamp(0.7, 5))
    targets = _render_targets(crops, _transform_boxes(samples["boxes"], transform), renderer)
    return targets | {
        "colour": crops.colour,
        "depth": crops.depth,
        # The depth branch sees depth alone, so proxy depth must not train it.
        "depth_masks": targets["heatmap_masks"] * ~is_photo[:, None, None, None],
    }


def _transform_boxes(boxes: Tensor, transform: CropTransform) -> Tensor:
    """Return the axis-aligned bounds of the transformed boxes. Empty ones end up out of view."""
    other_corners = torch.stack([boxes[..., 0], boxes[..., 1].flip(-1)], -1)
    corners = transform.transform_points(torch.cat([boxes, other_corners], 2))
    bounds = torch.stack([corners.amin(2) - STRIDE, corners.amax(2) + STRIDE], 2)
    return torch.where(get_extents(boxes)[..., None, None] > 0, bounds, -10.0 * STRIDE)


def _render_targets(crops: Crops, boxes: Tensor, renderer: TargetRenderer) -> Batch:
    is_in_sample = crops.is_in_sample[:, None, STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
    shape = is_in_sample.shape[2], is_in_sample.shape[3]
    cells = (crops.keypoints + 0.5) / STRIDE - 0.5
    is_located = crops.states >= JointState.OCCLUDED.value
    heatmaps = renderer.render_heatmaps(cells, is_located & crops.is_keypoint_in_sample, shape)
    fields = renderer.render_fields(cells, is_located, shape) * is_in_sample
    field_masks, heatmap_masks = renderer.render_masks(
        (boxes + 0.5) / STRIDE - 0.5, crops.states == JointState.UNKNOWN.value, shape
    )
    # A labelled joint counts even inside the box of someone unlabelled.
    is_peak = heatmaps > _MIN_KNOWN_PEAK
    is_peak[:, renderer.joint_count :] = False
    return {
        "heatmaps": heatmaps,
        "fields": fields,
        "heatmap_masks": (heatmap_masks | is_peak).float(),
        "field_masks": (field_masks | (fields != 0)).float(),
    }
