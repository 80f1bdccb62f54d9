"""The maps that a fusion network should draw for known joints: the paper's equations 5 to 11.

Coordinates are output cells. A batch has N images, each with P person slots of J joints.
"""

import math

import torch
from torch import Tensor

from kinpose.models.fusion.layout import LIVE, OPENPOSE, Layout
from kinpose.training.augmentation.geometry import compute_gaussian

_LIMB_HALF_WIDTH_CELLS = 1.0


class TargetRenderer:
    """Draws the heatmaps, part affinity fields and loss masks of one channel layout."""

    def __init__(self, layout: Layout, sigma_cells: float, overshoot_cells: float) -> None:
        """Peaks are exp(-d² / sigma_cells²); fields extend `overshoot_cells` past both joints."""
        self.joint_count = layout.joint_count
        self._has_background = layout.has_background
        self._limbs = layout.limbs.tolist()
        self._sigma_cells = sigma_cells
        self._overshoot_cells = overshoot_cells

    def render_heatmaps(self, cells: Tensor, is_located: Tensor, shape: tuple[int, int]) -> Tensor:
        """Return (N, heatmaps, *shape) for (N, P, J, 2) cells and (N, P, J) flags."""
        xs, ys = _create_axes(shape, cells.device)
        x, y = cells[:, :, : self.joint_count, None, None].unbind(-1)
        along_x = compute_gaussian((xs - x) / self._sigma_cells)
        along_y = compute_gaussian((ys - y) / self._sigma_cells)
        heatmaps = (along_y * is_located[:, :, : self.joint_count, None, None] * along_x).amax(1)
        if self._has_background:
            return torch.cat([heatmaps, 1 - heatmaps.amax(1, keepdim=True)], 1)
        return heatmaps

    def render_fields(self, cells: Tensor, is_located: Tensor, shape: tuple[int, int]) -> Tensor:
        """Return (N, 2 × limbs, *shape) unit vectors along limbs, averaged where people overlap."""
        xs, ys = _create_axes(shape, cells.device)
        starts, ends = torch.tensor(self._limbs, device=cells.device).unbind(1)
        x, y = cells[:, :, starts, None, None].unbind(-1)
        dx, dy = (cells[:, :, ends] - cells[:, :, starts])[..., None, None, :].unbind(-1)
        length = torch.sqrt(dx**2 + dy**2).clamp(min=1e-3)
        directions = dx / length, dy / length
        along = (xs - x) * directions[0] + (ys - y) * directions[1]
        across = (ys - y) * directions[0] - (xs - x) * directions[1]
        is_on_limb = (
            (is_located[:, :, starts] & is_located[:, :, ends])[..., None, None]
            & (across.abs() <= _LIMB_HALF_WIDTH_CELLS)
            & (along >= -self._overshoot_cells)
            & (along <= length + self._overshoot_cells)
        ).float()
        sums = torch.stack([(is_on_limb * component).sum(1) for component in directions], 2)
        return (sums / is_on_limb.sum(1).clamp(min=1)[:, :, None]).flatten(1, 2)

    def render_masks(
        self, boxes: Tensor, is_unknown: Tensor, shape: tuple[int, int]
    ) -> tuple[Tensor, Tensor]:
        """Return the fields' and heatmaps' masks: false in a person's box for unknown joints.

        Args:
            boxes: (N, P, 2, 2) corners.
            is_unknown: (N, P, J) joints that may be anywhere in the box.
            shape: Rows and columns of the maps.
        """
        xs, ys = _create_axes(shape, boxes.device)
        left, top, right, bottom = boxes.flatten(2)[:, :, None, None, None].unbind(-1)
        is_in_box = (xs >= left) & (xs <= right) & (ys >= top) & (ys <= bottom)
        is_known = ~(is_in_box & is_unknown[..., None, None]).any(1)
        starts, ends = torch.tensor(self._limbs, device=boxes.device).unbind(1)
        field_masks = (is_known[:, starts] & is_known[:, ends]).repeat_interleave(2, dim=1)
        heatmap_masks = is_known[:, : self.joint_count]
        if self._has_background:
            heatmap_masks = torch.cat([heatmap_masks, heatmap_masks.all(1, keepdim=True)], 1)
        return field_masks, heatmap_masks


def _create_axes(shape: tuple[int, int], device: torch.device) -> tuple[Tensor, Tensor]:
    ys, xs = (torch.arange(side, device=device) for side in shape)
    return xs, ys[:, None]


PAPER_TARGETS = TargetRenderer(OPENPOSE, sigma_cells=3, overshoot_cells=0)  # σ has no stated unit
# Narrow peaks keep two people's joints apart, and the overshoot gives short limbs a field.
LIVE_TARGETS = TargetRenderer(LIVE, sigma_cells=0.75 * math.sqrt(2), overshoot_cells=0.7)
