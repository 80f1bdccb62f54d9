"""What the fitter and the landmarkers would make of simulated people, errors and all."""

from dataclasses import dataclass

import numpy as np

from kinpose.models.skeleton import BONES, FACE, FEET, HEAD, JOINTS, indices, per_joint
from kinpose.models.wholebody.points import (
    BODY,
    FACE_POINTS,
    GROUPS,
    HANDS,
    POINTS,
    ROWS,
    SMALL_TOES,
)
from kinpose.models.wholebody.windows import CARRIERS
from kinpose.training.lifter.poses import film, hidden_by_own_body

(_NOSE,), _WRISTS = indices("nose"), indices("*_wrist")
_JOINT_SCATTER_M = per_joint(0.012, (FACE, 0.01), ([HEAD], 0.016), (FEET, 0.008))
_PASSED_DOWN = 0.6
_GUESS_M = 0.015
_REGIONS = GROUPS.max() + 1


@dataclass(frozen=True, slots=True)
class Sightings:
    bodies: np.ndarray  # (n, joints, 3) as fitted
    plane: np.ndarray  # (n, points, 2) x/z and y/z of the evidence
    scores: np.ndarray  # (n, points); 0 where there is none
    is_corrupt: np.ndarray  # (n, points) evidence that is wrong, rather than imprecise
    truth: np.ndarray  # (n, points, 2)

    @property
    def is_sound(self) -> np.ndarray:
        return (self.scores > 0) & ~self.is_corrupt


def sight_whole(people: np.ndarray, rng: np.random.Generator) -> Sightings:
    """`people` are as `sample_people` gives them."""
    people, pelvises = film(people, rng)
    count, hidden = len(people), hidden_by_own_body(people[:, : len(JOINTS)])
    errors = (
        rng.standard_normal((count, len(JOINTS), 3)) * (_JOINT_SCATTER_M * (1 + hidden))[..., None]
    )
    errors *= rng.lognormal(0, 0.5, (count, 1, 1)) * (1, 1, 2)
    for parent, child in BONES:
        errors[:, child] += _PASSED_DOWN * errors[:, parent]
    has_small_toes = rng.random((count, 1)) < 0.4  # the pose landmarker has none
    errors[:, indices("*_small_toe")] += ~has_small_toes[..., None] * rng.normal(
        0, _GUESS_M, (count, 2, 3)
    )
    bodies = people[:, : len(JOINTS)] + errors

    # A body that is cut off or crouched is often fitted too small or large for its face and hands.
    true, misfit = people[:, ROWS], rng.lognormal(0, 0.3 * rng.random((count, 1, 1)) ** 2)
    carriers = people[:, CARRIERS[len(BODY) :]]
    true[:, len(BODY) :] = carriers + (true[:, len(BODY) :] - carriers) * misfit
    seen, scores = true.copy(), np.zeros((count, len(POINTS)))
    seen[:, : len(BODY)], scores[:, : len(BODY)] = (
        bodies[:, BODY],
        rng.uniform(0.3, 0.95, (count, len(BODY))),
    )
    scores[:, : len(BODY)] *= rng.random((count, len(BODY))) > 0.03 + 0.3 * hidden[:, BODY]
    scores[:, SMALL_TOES] *= has_small_toes
    is_corrupt = np.zeros(scores.shape, bool)

    ahead = people[:, _NOSE] - people[:, HEAD]
    away = ahead[:, 2] / np.linalg.norm(ahead, axis=1)
    odds_of_absence = [np.interp(away, (-0.3, 0.4), (0.12, 1)), *(0.2 + 0.6 * hidden[:, _WRISTS].T)]
    for part, odds, jitter in zip(
        (FACE_POINTS, *HANDS), odds_of_absence, (0.001, 0.002, 0.002), strict=True
    ):
        seen[:, part], is_corrupt[:, part], presence = _spoil(
            true[:, part], GROUPS[part], jitter, rng
        )
        scores[:, part] = presence * (rng.random(count) > odds)[:, None]
    plane, truth = (
        (each + pelvises)[..., :2] / (each + pelvises)[..., 2:] for each in (seen, true)
    )
    return Sightings(bodies + pelvises, plane, scores, is_corrupt & (scores > 0), truth)


def _spoil(
    true: np.ndarray, groups: np.ndarray, jitter_m: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One part's points as a landmarker gives them, which are corrupt, and its presence."""
    count, middle = len(true), true.mean(axis=1, keepdims=True)
    scatter = jitter_m * rng.lognormal(0, 0.5, (count, 1, 1))
    seen = true + scatter * (rng.standard_normal(true.shape) + rng.standard_normal((count, 1, 3)))
    seen += scatter * rng.standard_normal((count, _REGIONS, 3))[:, groups]

    # A covered finger or region is made up; a lone point strays.
    is_covered = (rng.random((count, _REGIONS)) < 0.03)[:, groups]
    seen += is_covered[..., None] * rng.normal(0, 0.025, (count, _REGIONS, 3))[:, groups]
    strays = rng.random(true.shape[:2]) < 0.01
    seen += strays[..., None] * rng.normal(0, 0.03, true.shape)
    # In a blur or a bad crop, the whole part comes out turned, shrunk and displaced.
    is_lost = rng.random((count, 1)) < 0.07
    turns = rng.uniform(0.35, 1.1, (count, 1)) * np.exp(1j * rng.normal(0, 0.9, (count, 1)))
    turned = ((seen - middle)[..., :2] @ (1, 1j)) * turns
    lost = (
        middle[..., :2]
        + np.stack([turned.real, turned.imag], -1)
        + rng.normal(0, 0.025, (count, 1, 2))
    )
    seen[..., :2] = np.where(is_lost[..., None], lost, seen[..., :2])
    doubt = np.where(is_lost, rng.beta(1, 1.5, (count, 1)), rng.beta(0.5, 4, (count, 1)))
    return seen, is_covered | strays | is_lost, 1 - doubt / 2
