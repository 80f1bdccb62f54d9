"""The refiner's losses against labels, and against a teacher network."""

import torch
from torch import Tensor
from torch.nn import functional

from kinpose.models.refiner.heatmaps import compute_log_gaussians
from kinpose.models.refiner.network import RefinerOutput
from kinpose.models.skeleton import FACE, HIPS, JOINTS, PELVIS, indices, per_joint
from kinpose.training.evaluation.precision import HEAD_MERGE_SIGMAS, WHOLE_BODY_SIGMAS
from kinpose.training.trainer import Batch

_HEATMAP_SIGMA_PX = 4.2
_MAX_PIXEL_ERROR = 10  # a larger one is the wrong mode, which only the heatmap can correct
_JOINT_WEIGHTS = per_joint(1, (FACE, 0.6), (indices("*_wrist", "*_ankle"), 1.2)).tolist()
_SIGMA_BY_JOINT = WHOLE_BODY_SIGMAS | HEAD_MERGE_SIGMAS | {PELVIS: HEAD_MERGE_SIGMAS[HIPS[0]]}
_OKS_SIGMAS = [float(_SIGMA_BY_JOINT[joint]) for joint in range(len(JOINTS))]
_MIN_TEACHER_SCORE = 0.3


def compute_label_losses(
    output: RefinerOutput, batch: Batch
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Return the losses for a batch of `create_person_batch`, and its accuracy metrics."""
    is_inside = batch["is_inside"]
    along_x, along_y = compute_log_gaussians(batch["keypoints"], _HEATMAP_SIGMA_PX)
    heatmaps = along_y.softmax(-1)[..., None] * along_x.softmax(-1)[..., None, :]
    distances = _compute_distances(output.keypoints, batch["keypoints"])
    variances = 4 * batch["areas"][:, None] * distances.new_tensor(_OKS_SIGMAS) ** 2
    similarities = torch.exp(-0.5 * distances.detach() ** 2 / variances) * is_inside
    qualities = similarities.sum(1) / is_inside.sum(1).clamp(min=1)
    offset_errors = (output.depth_offsets - batch["depth_offsets"]).abs()

    heatmap_terms = _compute_cross_entropy(output.heatmap_logits, heatmaps)
    score_terms = _compute_binary_entropy(output.score_logits, similarities)
    visibility_terms = _compute_binary_entropy(output.visibility_logits, batch["is_visible"])
    offset_terms = offset_errors / output.depth_errors + output.depth_errors.log()  # Laplace
    presence_terms = _compute_binary_entropy(output.presence_logits, is_inside.any(1))
    quality_terms = _compute_binary_entropy(output.quality_logits, qualities)
    losses = {
        "heatmap": _average(heatmap_terms, is_inside * distances.new_tensor(_JOINT_WEIGHTS)),
        "pixel": 0.1 * _average(distances.clamp(max=_MAX_PIXEL_ERROR), is_inside),
        "score": _average(score_terms, batch["has_score"]),
        "visibility": 0.4 * _average(visibility_terms, batch["has_visibility"]),
        "offset": 0.15 * _average(offset_terms, batch["has_offset"]),
        "person": 0.5 * (presence_terms + quality_terms).mean(),
    }
    metrics = {
        "photo_oks": _average(similarities, is_inside & batch["is_photo"][:, None]),
        "sensor_oks": _average(similarities, is_inside & ~batch["is_photo"][:, None]),
        "offset_mm": 1000 * _average(offset_errors.detach(), batch["has_offset"]),
    }
    return losses, metrics


def compute_distillation_loss(
    output: RefinerOutput, teacher: RefinerOutput, batch: Batch
) -> Tensor:
    """Match the teacher on the batch's first rows, including joints that have no label."""
    rows = slice(len(teacher.keypoints))
    is_inside = batch["is_inside"][rows]
    is_unlabelled = ~batch["has_score"][rows]
    scores = teacher.score_logits.sigmoid()
    weights = scores * (scores > _MIN_TEACHER_SCORE) * is_inside.any(1, keepdim=True)
    heatmaps = teacher.heatmap_logits.flatten(2).softmax(-1)

    heatmap_terms = _compute_cross_entropy(output.heatmap_logits[rows], heatmaps)
    distances = _compute_distances(output.keypoints[rows], teacher.keypoints)
    offset_errors = (output.depth_offsets[rows] - teacher.depth_offsets).abs()
    joint_terms = heatmap_terms + 0.1 * distances.clamp(max=_MAX_PIXEL_ERROR) + offset_errors
    score_terms = _compute_binary_entropy(output.score_logits[rows], scores)
    return 0.7 * _average(joint_terms, weights) + 0.15 * _average(score_terms, is_unlabelled)


def _compute_distances(keypoints: Tensor, targets: Tensor) -> Tensor:
    """Return Euclidean distances, smoothed so that the gradient exists at zero."""
    return ((keypoints - targets).square().sum(-1) + 0.1).sqrt()


def _compute_cross_entropy(logits: Tensor, probabilities: Tensor) -> Tensor:
    return -(probabilities.flatten(2) * logits.flatten(2).log_softmax(-1)).sum(-1)


def _compute_binary_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets.float(), reduction="none")


def _average(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
