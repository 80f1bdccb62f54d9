"""Masked losses over all stages of a fusion network."""

import torch
from torch import Tensor
from torch.nn import functional

from kinpose.models.fusion.network import Stages
from kinpose.training.trainer import Batch

type Term = tuple[Tensor, Tensor, Tensor]  # output, target and mask

_EARLY_STAGE_WEIGHT = 0.4
_LOSS_SCALE = 100  # most cells are empty, so the means are tiny


def compute_paper_losses(stages: Stages, batch: Batch) -> dict[str, Tensor]:
    """Equations 3 and 4, per sample: squared errors, summed over cells, channels and stages."""
    return {
        name: torch.stack(
            [(mask * (output - target) ** 2).sum() / len(output) for output, target, mask in terms]
        ).sum()
        for name, terms in _collect_terms(stages, batch).items()
        if terms
    }


def compute_live_losses(stages: Stages, batch: Batch) -> dict[str, Tensor]:
    """Use cross-entropy for heatmaps: through a sigmoid, squared error ignores missed joints."""
    terms = _collect_terms(stages, batch)
    fields = [(mask * (output - target) ** 2).mean() for output, target, mask in terms["fields"]]
    heatmaps, depth = (
        [functional.binary_cross_entropy_with_logits(*term) for term in terms[name]]
        for name in ("heatmaps", "depth")
    )
    early = sum([*fields[:-1], *heatmaps[:-1], *depth], start=fields[-1].new_zeros(()))
    return {
        "heatmaps": _LOSS_SCALE * heatmaps[-1],
        "fields": _LOSS_SCALE * fields[-1],
        "early": _LOSS_SCALE * _EARLY_STAGE_WEIGHT * early,
    }


def _collect_terms(stages: Stages, batch: Batch) -> dict[str, list[Term]]:
    """A stage may cover only the rows with colour, which come first, or those with depth."""

    def create_term(output: Tensor, target_name: str, mask_name: str, rows: slice) -> Term:
        return output.float(), batch[target_name][rows], batch[mask_name][rows]

    return {
        "fields": [
            create_term(output, "fields", "field_masks", slice(len(output)))
            for output in stages.fields
        ],
        "heatmaps": [
            create_term(output, "heatmaps", "heatmap_masks", slice(len(output)))
            for output in stages.heatmaps
        ],
        "depth": [
            create_term(output, "heatmaps", "depth_masks", slice(-len(output), None))
            for output in stages.depth_heatmaps
        ],
    }
