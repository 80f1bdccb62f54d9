"""The figures of an evaluation."""

from typing import Any

import numpy as np

from kinpose.training.evaluation.precision import (
    PART_SIGMAS,
    WHOLE_BODY_SIGMAS,
    Outcome,
    Sigmas,
    per_joint_ap,
    summarise,
)


def report(outcomes: list[Outcome], sigmas: Sigmas) -> dict[str, Any]:
    """For all frames, for those with body-to-body occlusion, and for those with nobody in them."""
    subsets = {"all": outcomes, "occluded": [o for o in outcomes if o.labels.has_occlusion]}
    figures: dict[str, Any] = {
        name: {
            "frames": len(subset),
            **_plain(summarise(subset, sigmas)),
            "joint_ap": _plain(per_joint_ap(subset, sigmas)),
        }
        for name, subset in subsets.items()
    }
    found_in_empty = [len(each.scores) for each in outcomes if not len(each.labels.pixels)]
    figures["empty"] = {"frames": len(found_in_empty), "with_nobody": found_in_empty.count(0)}
    return figures


def whole_body_report(outcomes: list[Outcome]) -> dict[str, Any]:
    """As COCO-WholeBody scores them, with the hand as the mean of left and right."""
    hands = list(PART_SIGMAS["hand"].items())
    left, right = (summarise(outcomes, dict(half)) for half in (hands[:21], hands[21:]))
    figures = {name: summarise(outcomes, PART_SIGMAS[name]) for name in ("body", "foot", "face")}
    figures["hand"] = {name: (left[name] + right[name]) / 2 for name in left}
    figures["whole body"] = summarise(outcomes, WHOLE_BODY_SIGMAS)
    return {name: _plain(each) for name, each in figures.items()}


def _plain(figures: dict[str, float]) -> dict[str, float | None]:
    return {name: None if np.isnan(x) else round(float(x), 3) for name, x in figures.items()}
