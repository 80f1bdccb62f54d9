"""Simulated people with all 133 points: captured bodies, posed fingers and varied faces."""

import numpy as np

from kinpose.models.lifter.view import STANDARD_HEIGHT_M
from kinpose.models.skeleton import PELVIS
from kinpose.models.store import MESH_MARKERS
from kinpose.models.wholebody.points import FACE_POINTS, GROUPS
from kinpose.training.data.corpus import Corpus
from kinpose.training.simulator.motion import PoseSampler
from kinpose.training.simulator.rig import bones

_CARRIERS = np.repeat(bones("Head", "*Hand"), [68, 21, 21])
_LOWER_JAW = [*range(4, 13), *range(55, 60), 65, 66, 67]
_UPPER_LIDS, _LOWER_LIDS = [37, 38, 43, 44], [41, 40, 47, 46]
# Degrees of each finger's three joints, when straight and in a fist.
_STRAIGHT, _CLENCHED = np.array([(-15, -10, -5), (75, 95, 60)])
_THUMB_CLENCHED = np.array([35, 45, 60])


def sample_people(corpus: Corpus, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, rows, 3) about the pelvis at the standard height, in world axes."""
    markers, sampler = np.load(MESH_MARKERS), PoseSampler(corpus.clips)
    vertices, weights = markers["vertices"], markers["weights"][..., None]
    at_rest = np.array([(body.surface.points[vertices] * weights).sum(1) for body in corpus.bodies])
    chosen = rng.integers(len(corpus.bodies), size=count)
    faces, left, right = np.split(at_rest[chosen], [68, 89], axis=1)
    details = np.concatenate(
        [_express(faces, rng), pose_hands(left, 1, rng), pose_hands(right, -1, rng)], axis=1
    )
    people = []
    for body, points in zip((corpus.bodies[index] for index in chosen), details, strict=True):
        transforms = body.transforms(sampler.sample(rng, seated=rng.random() < 0.08))
        carried = (transforms[_CARRIERS, :, :3] @ points[..., None])[..., 0] + transforms[
            _CARRIERS, :, 3
        ]
        rows = np.concatenate([body.joints_at(transforms), carried])
        people.append((rows - rows[PELVIS]) * STANDARD_HEIGHT_M / body.height)
    return np.array(people, np.float32)


def pose_hands(hands: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    """(n, 21, 3) resting hands, within their joints' limits. `side` is 1 for left, -1 for right."""
    hands, count = hands.copy(), len(hands)
    along, across = _unit(hands[:, 9] - hands[:, 0]), _unit(hands[:, 17] - hands[:, 5])
    inward = side * _unit(np.cross(across, along))  # out of the palm
    curls = rng.beta(1.3, 2.5, (count, 1)) + rng.normal(0, 0.1, (count, 5))
    is_gesture = rng.random((count, 1)) < 0.2  # such as pointing
    curls = np.where(is_gesture, rng.beta(0.4, 0.4, (count, 5)), curls).clip(0, 1)
    for finger, curl in enumerate(curls.T):
        first, tip = 1 + 4 * finger, 5 + 4 * finger
        towards, clenched = (inward, _CLENCHED) if finger else (across + inward, _THUMB_CLENCHED)
        axis = _unit(np.cross(hands[:, tip - 1] - hands[:, first], towards))
        for joint in (2, 1, 0):
            share = (curl + rng.normal(0, 0.08, count)).clip(0, 1)
            degrees = _STRAIGHT[joint] + share * (clenched - _STRAIGHT)[joint]
            _turn(hands[:, first + joint : tip], axis, degrees)
        _turn(hands[:, first:tip], inward, rng.normal(0, 7, count) * (1 - curl))
    for axis, spread, limit in ((across, 18, 60), (inward, 9, 25), (along, 35, 80)):
        _turn(hands, axis, rng.normal(0, spread, count).clip(-limit, limit))
    return hands


def _express(faces: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Real faces differ more than anny's, talk and blink."""
    count, regions = len(faces), GROUPS[FACE_POINTS] - GROUPS[FACE_POINTS].min()
    middle = faces.mean(axis=1, keepdims=True)
    faces = middle + (faces - middle) * rng.normal(1, 0.06, (count, 1, 3))
    faces += rng.normal(0, 0.003, (count, regions.max() + 1, 3))[:, regions]
    faces[:, _LOWER_JAW, 1] -= rng.exponential(0.004, (count, 1)).clip(0, 0.03)
    closed = rng.beta(0.5, 2, (count, 1, 1))
    faces[:, _UPPER_LIDS] += closed * (faces[:, _LOWER_LIDS] - faces[:, _UPPER_LIDS])
    return faces


def _turn(points: np.ndarray, axes: np.ndarray, degrees: np.ndarray) -> None:
    """In place, about the first of each (n, m, 3)."""
    arms, axes, angles = points - points[:, :1], axes[:, None], np.radians(degrees)[:, None, None]
    square = arms - axes * (arms * axes).sum(axis=-1, keepdims=True)
    points += square * (np.cos(angles) - 1) + np.cross(axes, arms) * np.sin(angles)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
