"""Converts between crop pixels and the refiner's stride-4 heatmaps."""

import torch
from torch import Tensor

from kinpose.models.refiner.preprocessing import CROP_SIZE

HEATMAP_STRIDE = 4
_PROMPT_SIGMA_PX = 10.0
_MEAN_SHIFT_SIGMA_PX = 10.0
_MEAN_SHIFT_STEPS = 2


def get_cell_centres(pixel_count: int, device: torch.device) -> Tensor:
    """Return the pixel coordinate of each heatmap cell along an axis of `pixel_count` pixels."""
    cells = torch.arange(pixel_count // HEATMAP_STRIDE, device=device)
    return (cells + 0.5) * HEATMAP_STRIDE - 0.5


def compute_log_gaussians(points: Tensor, sigma_px: float) -> tuple[Tensor, Tensor]:
    """Return the (..., columns) and (..., rows) log factors of Gaussians at (..., 2) pixels."""
    xs, ys = (get_cell_centres(side, points.device) for side in CROP_SIZE)
    along_x = -0.5 * ((xs - points[..., :1]) / sigma_px) ** 2
    along_y = -0.5 * ((ys - points[..., 1:2]) / sigma_px) ** 2
    return along_x, along_y


def render_prompt(prompt: Tensor) -> Tensor:
    """Draw (N, 5, 3) prompts as (N, 3, rows, columns) maps of the head, shoulders and hips."""
    along_x, along_y = compute_log_gaussians(prompt, _PROMPT_SIGMA_PX)
    maps = along_y.exp()[..., None] * (along_x.exp() * prompt[..., 2:])[..., None, :]
    return torch.stack([maps[:, 0], maps[:, 1] + maps[:, 2], maps[:, 3] + maps[:, 4]], 1)


def decode_heatmaps(probabilities: Tensor) -> Tensor:
    """Return (N, J, 2) pixels by mean shift from each (N, J, rows, columns) heatmap's maximum."""
    xs, ys = (get_cell_centres(side, probabilities.device) for side in CROP_SIZE)
    peak_columns = probabilities.amax(2).argmax(-1)
    peak_rows = probabilities.amax(3).argmax(-1)
    points = torch.stack([xs[peak_columns], ys[peak_rows]], -1)
    for _ in range(_MEAN_SHIFT_STEPS):
        along_x, along_y = compute_log_gaussians(points.detach(), _MEAN_SHIFT_SIGMA_PX)
        weights = probabilities * along_y.exp()[..., None] * along_x.exp()[..., None, :]
        columns = weights.sum(2)
        moments = torch.stack([(columns * xs).sum(-1), (weights.sum(3) * ys).sum(-1)], -1)
        points = moments / (columns.sum(-1, keepdim=True) + 1e-9)
    return points
