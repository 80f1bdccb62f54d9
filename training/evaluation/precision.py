"""Average precision and recall by object keypoint similarity (OKS), as COCO defines them."""

from dataclasses import dataclass

import numpy as np

from kinpose.models.skeleton import indices
from kinpose.models.wholebody.points import BODY, PARTS, ROW_NAMES, ROWS
from kinpose.training.data.labels import Labels

Sigmas = dict[int, float]  # the joints that are scored, and how precise each must be


def _by_joint(by_name: dict[str, float]) -> Sigmas:
    return {joint: sigma for name, sigma in by_name.items() for joint in indices(name)}


_LIMBS = _by_joint({
    "*_shoulder": 0.079, "*_elbow": 0.072, "*_wrist": 0.062,
    "*_hip": 0.107, "*_knee": 0.087, "*_ankle": 0.089,
})  # fmt: skip
# COCO's, and the fusion paper's for the neck.
_USUAL = _by_joint({"nose": 0.026, "*_eye": 0.025, "*_ear": 0.035, "neck": 0.026}) | _LIMBS
HEAD_MERGE_SIGMAS = _by_joint({"head": 0.062, "neck": 0.079}) | _LIMBS
# COCO-WholeBody's, in thousandths.
_FEET = 68, 66, 66, 92, 94, 94
_FACE = (
    42, 43, 44, 43, 40, 35, 31, 25, 20, 23, 29, 32, 37, 38, 43, 41, 45, 13, 12, 11, 11, 12, 12, 11,
    11, 13, 15, 9, 7, 7, 7, 12, 9, 8, 16, 10, 17, 11, 9, 11, 9, 7, 13, 8, 11, 12, 10, 34, 8, 8, 9,
    8, 8, 7, 10, 8, 9, 9, 9, 7, 7, 8, 11, 8, 8, 8, 10, 8,
)  # fmt: skip
_HAND = 29, 22, 35, 37, 47, 26, 25, 24, 35, 18, 24, 22, 26, 17, 21, 21, 32, 20, 19, 22, 31
_WHOLE_BODY = [
    *((joint, _USUAL[joint]) for joint in BODY[:17]),
    *zip(ROWS[17:].tolist(), np.divide([*_FEET, *_FACE, *_HAND, *_HAND], 1000), strict=True),
]
PART_SIGMAS = {name: dict(_WHOLE_BODY[points]) for name, points in PARTS.items()}
WHOLE_BODY_SIGMAS = dict(_WHOLE_BODY)
_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)
_MOST_FOUND = 20
_ANY, _MEDIUM, _LARGE = (0, np.inf), (32**2, 96**2), (96**2, np.inf)  # areas


@dataclass(frozen=True, slots=True)
class Outcome:
    """One frame."""

    labels: Labels
    pixels: np.ndarray  # (found, joints, 2); NaN where not reported
    scores: np.ndarray  # (found,)


def usual_sigmas(joints: list[int]) -> Sigmas:
    return {joint: _USUAL[joint] for joint in joints}


def summarise(outcomes: list[Outcome], sigmas: Sigmas) -> dict[str, float]:
    """NaN where nobody is labelled."""
    precision, recall = _curves(outcomes, sigmas, _ANY)
    return {
        "ap": precision.mean(),
        "ap50": precision[0],
        "ap75": precision[5],
        "ap_medium": _curves(outcomes, sigmas, _MEDIUM)[0].mean(),
        "ap_large": _curves(outcomes, sigmas, _LARGE)[0].mean(),
        "ar": recall.mean(),
    }


def per_joint_ap(outcomes: list[Outcome], sigmas: Sigmas) -> dict[str, float]:
    """Each as if it were the only joint."""
    return {
        ROW_NAMES[joint]: _curves(outcomes, {joint: sigma}, _ANY)[0].mean()
        for joint, sigma in sigmas.items()
    }


def _curves(
    outcomes: list[Outcome], sigmas: Sigmas, areas: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Average precision, and recall, at each threshold."""
    matched = [_match(outcome, sigmas, areas) for outcome in outcomes]
    wanted = sum(count for _, _, count in matched)
    if not wanted:
        return np.full(len(_THRESHOLDS), np.nan), np.full(len(_THRESHOLDS), np.nan)
    order = np.argsort(-np.concatenate([scores for scores, _, _ in matched]), kind="stable")
    precisions, recalls = [], []
    for verdicts in np.hstack([each for _, each, _ in matched])[:, order]:
        hits = np.cumsum(verdicts[~np.isnan(verdicts)])
        precision = np.append(hits / np.arange(1, len(hits) + 1), 0)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        precisions.append(envelope[np.searchsorted(hits / wanted, _RECALLS)].mean())
        recalls.append(hits.max(initial=0) / wanted)
    return np.array(precisions), np.array(recalls)


def _match(
    outcome: Outcome, sigmas: Sigmas, areas: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray, int]:
    """Scores; at each threshold, 1 for a hit, 0 for a miss and NaN for neither; people wanted."""
    labels, order = outcome.labels, np.argsort(-outcome.scores, kind="stable")[:_MOST_FOUND]
    found, joints = outcome.pixels[order], list(sigmas)
    centres = np.nanmean(found, axis=1, keepdims=True)  # stand in for joints not reported
    found = np.where(np.isnan(found), centres, found)[:, joints]
    similarity = _similarity(found, labels, sigmas)

    def fits(area: np.ndarray) -> np.ndarray:
        return (area >= areas[0]) & (area <= areas[1])

    is_wanted = np.isfinite(labels.pixels[:, joints, 0]).any(axis=1)
    is_wanted &= fits(labels.areas) & ~labels.is_crowd
    unmatched = np.where(fits(np.ptp(found, axis=1).prod(axis=1)), 0, np.nan)
    verdicts = np.tile(unmatched, (len(_THRESHOLDS), 1))
    for verdict, threshold in zip(verdicts, _THRESHOLDS, strict=True):
        is_free = np.ones(len(is_wanted), bool)
        for index, row in enumerate(similarity):
            if (is_near := is_free & (row >= threshold)).any():
                best = np.argsort(is_near * (row + is_wanted), kind="stable")[-1]
                verdict[index] = 1 if is_wanted[best] else np.nan
                is_free[best] = labels.is_crowd[best]
    return outcome.scores[order], verdicts, int(is_wanted.sum())


def _similarity(found: np.ndarray, labels: Labels, sigmas: Sigmas) -> np.ndarray:
    """(found, labelled). For someone with no joints, anywhere near their box is right."""
    truth, found = labels.pixels[:, list(sigmas)], found[:, None]
    is_known = np.isfinite(truth[..., 0])
    has_joints = is_known.any(axis=1, keepdims=True)
    starts, ends = labels.boxes[:, :1], labels.boxes[:, 1:]
    nearest = np.clip(found, 2 * starts - ends, 2 * ends - starts)
    gaps = found - np.where(has_joints[..., None], np.nan_to_num(truth), nearest)
    spread = 2 * (2 * np.array([*sigmas.values()])) ** 2 * (labels.areas[:, None] + np.spacing(1))
    counts = is_known | ~has_joints
    return (np.exp(-(gaps**2).sum(axis=-1) / spread) * counts).sum(axis=-1) / counts.sum(axis=-1)
