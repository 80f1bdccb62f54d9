"""The errors, scores and gaps of the 2D stages, without running them.

The figures follow the pipeline's output on simulated takes: the error halves with each 0.28 of
score, has a long tail, and is passed down a limb.
"""

import numpy as np

from kinpose.models.skeleton import (
    BONES,
    FACE,
    FEET,
    HEAD,
    HIPS,
    JOINTS,
    MIRROR,
    PELVIS,
    SHOULDERS,
    SIDES,
    TORSO,
    indices,
    per_joint,
    with_midpoints,
)

_MIDDLES, _ENDS = indices("*_elbow", "*_knee"), indices("*_wrist", "*_ankle")
_LOWER_LEGS = indices("*_knee", "*_ankle") + FEET
_SCATTER_M = per_joint(0.145, (FACE, 0.09), ([HEAD], 0.11), (SHOULDERS, 0.12), (HIPS, 0.13))
_TAIL = per_joint(0.4, (_MIDDLES, 0.55), (_ENDS, 0.65))
_DOUBT_IF_HIDDEN = per_joint(0.25, (_MIDDLES + _ENDS + FEET, 0.6), (indices("*_wrist"), 0.85))
_WORSE_IF_HIDDEN = per_joint(0.3, (_MIDDLES + _ENDS, 0.55))
_PASSED_DOWN = per_joint(0, (_ENDS, 0.5), (FACE, 0.6), (FEET, 0.9))
_BLUNDER_ODDS = per_joint(0, (_MIDDLES, 0.01), (_ENDS, 0.025))  # twice that if hidden
_DOUBLED_LIMB_ODDS = 0.12, 0.015  # if its end is hidden, and if not
_SWAPPED_LEGS_ODDS = 0.015


def sight(
    poses: np.ndarray, hidden: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Points on the rays where the (n, joints, 3) would be found, and the joints' scores."""
    count, shape = len(poses), hidden.shape
    is_hard = hidden | (rng.random(shape) < 0.08)
    scores = rng.beta(7, 1.7, (count, 1)) + rng.normal(0, 0.07, shape)
    scores = np.clip(scores - is_hard * rng.random(shape) * _DOUBT_IF_HIDDEN, 0.1, 0.97)
    spread = _SCATTER_M * np.exp(
        _WORSE_IF_HIDDEN * hidden - 2.5 * scores + _TAIL * rng.standard_normal(shape)
    )
    errors = rng.standard_normal(poses.shape) * spread[..., None]

    # A blunder lands on the other side's joint, or anywhere within reach.
    is_blunder = rng.random(shape) < _BLUNDER_ODDS * (1 + hidden)
    is_twin, to_twin = rng.random((*shape, 1)) < 0.5, poses[:, MIRROR] - poses
    blunders = np.where(is_twin, to_twin, rng.normal(0, 0.22, poses.shape))
    errors += is_blunder[..., None] * blunders
    # A whole limb, most of all a hidden one, is often drawn on the other side's.
    odds = np.where(hidden[:, _ENDS], *_DOUBLED_LIMB_ODDS)
    is_doubled = (rng.random(odds.shape) < odds)[..., None]
    to_middle, to_end = (is_doubled * to_twin[:, joints] for joints in (_MIDDLES, _ENDS))
    errors[:, _MIDDLES] += to_middle
    errors[:, _ENDS] += to_end - _PASSED_DOWN[_ENDS, None] * to_middle
    scores *= 1 - is_blunder * rng.uniform(0, 0.7, shape)
    for parent, child in BONES:
        errors[:, child] += _PASSED_DOWN[child] * errors[:, parent]

    # Labellers, and so models, differ on how wide and how high the hips and shoulders are.
    for pair, width in ((HIPS, 0.14), (SHOULDERS, 0.05)):
        outward = poses[:, pair] - poses[:, pair].mean(axis=1, keepdims=True)
        errors[:, pair] += outward * rng.normal(0, width, (count, 1, 1))
        errors[:, pair, 1] += rng.normal(0, 0.1 * width, (count, 1))
    seen, swapped = poses + errors, np.argwhere(rng.random(count) < _SWAPPED_LEGS_ODDS)
    seen[swapped, _LOWER_LEGS] = seen[swapped, MIRROR[_LOWER_LEGS]]
    return with_midpoints(seen), scores


def random_gaps(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Which joints go unseen, and which further edges are dropped."""
    unseen = rng.random(len(JOINTS)) < rng.choice([0, 0, 0.04, 0.15])
    unseen[TORSO] &= rng.random() < 0.3
    side = rng.choice(SIDES)
    groups = (
        (0.12, FEET),
        (0.1, FEET + indices("*_ankle")),
        (0.1, _LOWER_LEGS),
        (0.04, _LOWER_LEGS + HIPS),
        (0.08, FACE),
        (0.06, [*FACE, HEAD]),
        (0.12, indices(f"{side}_wrist", f"{side}_elbow")),
        (0.08, indices("*_wrist")),
        (0.04, indices(*(name for name in JOINTS if name.startswith(side)))),
    )
    for odds, joints in groups:
        unseen[joints] |= rng.random() < odds
    unseen[PELVIS] = unseen[HIPS].any()
    unseen[TORSO] &= unseen.sum() < len(JOINTS) - 3
    dropped = np.zeros(len(BONES), bool)
    dropped[rng.integers(len(BONES), size=rng.choice([0, 0, 1, 2]))] = True
    return unseen, dropped
