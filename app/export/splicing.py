"""Fits poses computed afterwards into the frames that live inference skipped."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kinpose.app.export.motion import Motion, joined
from kinpose.inference.results import NOBODY, Person, Poses
from kinpose.models.skeleton import MAIN_JOINTS, MIRROR

_SAME_PERSON = 0.3  # of their extent in the image
_NEIGHBOUR_S = 0.25
_EITHER_WAY = np.array([MAIN_JOINTS, MIRROR[MAIN_JOINTS]])


def pair_up(people: Sequence[Person], others: Sequence[Person]) -> Iterator[tuple[int, int]]:
    """The places in the two lists of those who lie on one another in the image, nearest first."""
    gaps = np.array([[_gap(each, other) for other in others] for each in people])
    while gaps.size and gaps.min() < _SAME_PERSON:
        row, column = np.unravel_index(gaps.argmin(), gaps.shape)
        gaps[row] = gaps[:, column] = np.inf
        yield int(row), int(column)


def with_ids_of(known: Poses, poses: Poses) -> Poses:
    """Anyone who matches nobody in `known` gets the id NOBODY. People stay sorted by id."""
    twins = {row: known.people[twin] for row, twin in pair_up(poses.people, known.people)}
    people = [
        replace(each, id=twins[row].id, name=twins[row].name)
        if row in twins
        else replace(each, id=NOBODY, name="?")
        for row, each in enumerate(poses.people)
    ]
    return replace(poses, people=tuple(sorted(people, key=lambda person: person.id)))


def _gap(first: Person, second: Person) -> float:
    """Even if they disagree on left and right."""
    own, theirs = first.pixels[MAIN_JOINTS], second.pixels[_EITHER_WAY]
    gaps = np.linalg.norm(own - theirs, axis=-1)
    means = [side[np.isfinite(side)].mean() for side in gaps if np.isfinite(side).any()]
    return min(means) / (np.hypot(*np.ptp(own[np.isfinite(own[:, 0])], 0)) + 1) if means else np.inf


def spliced(stored: Motion, computed: Motion, new_ids: Iterator[int]) -> Motion:
    """`computed` covers the skipped frames of `stored`, and some of the others beside them.

    Where both have a frame, they tell who is who, and by how much the two estimates differ.
    """
    numbers = {moment.frame: number for number, moment in enumerate(stored.moments)}
    places = np.array([numbers[moment.frame] for moment in computed.moments])
    rows = computed.rows.copy()
    rows["moment"] = places[rows["moment"]]
    twins = _twins(stored, computed, places)
    is_skipped = np.array([moment.skipped for moment in stored.moments])
    from_stored = _distances(stored.times, stored.times[~is_skipped])
    added = []
    for person in computed.ids:
        is_theirs = rows["id"] == person
        own, anchors = rows[is_theirs & is_skipped[rows["moment"]]], is_theirs & (twins >= 0)
        if anchors.any():
            added.append(_anchored(own, rows[anchors], stored.rows[twins[anchors]], stored.times))
        elif (from_stored[own["moment"]] > _NEIGHBOUR_S).any():  # or else they would only flicker
            own["id"] = next(new_ids)
            added.append(own)

    # If two claim one id, the better seen one has it.
    new = joined(added)
    new = new[np.lexsort((-new["score"], new["id"], new["moment"]))]
    new = new[np.unique(new[["moment", "id"]], return_index=True)[1]]
    return replace(
        stored, moments=_merged(stored, computed, places), rows=joined([stored.rows, new])
    )


def _twins(stored: Motion, computed: Motion, places: np.ndarray) -> np.ndarray:
    """For each computed row, the stored row of the same person and frame, or -1."""
    twins, spans = np.full(len(computed.rows), -1), stored.spans()
    for place, span in zip(places, computed.spans(), strict=True):
        for row, twin in pair_up(computed.people_in(span), stored.people_in(spans[place])):
            twins[span.start + row] = spans[place].start + twin
    return twins


def _distances(times: np.ndarray, others: np.ndarray) -> np.ndarray:
    padded = np.r_[-np.inf, others, np.inf]
    after = np.searchsorted(padded, times)
    return np.minimum(padded[after] - times, times - padded[after - 1])


def _anchored(
    rows: np.ndarray, anchors: np.ndarray, twins: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """With the id of the nearest twin, and moved so that they join the stored poses smoothly."""
    following = np.searchsorted(anchors["moment"], rows["moment"])
    sides = np.array([following - 1, following])
    exists, sides = (sides >= 0) & (sides < len(anchors)), sides.clip(0, len(anchors) - 1)
    away = np.abs(times[anchors["moment"][sides]] - times[rows["moment"]])
    away = np.where(exists, away, np.inf)
    rows["id"] = twins["id"][np.choose(away.argmin(axis=0), sides)]
    reach = np.clip(away.sum(axis=0), 1e-9, _NEIGHBOUR_S)
    weights = (1 - away / reach).clip(0) * (twins["id"][sides] == rows["id"])
    joints = min(rows["scores"].shape[1], twins["scores"].shape[1])
    for name in ("pixels", "positions"):
        offsets = np.nan_to_num(twins[name][:, :joints] - anchors[name][:, :joints])
        rows[name][:, :joints] += (weights[..., None, None] * offsets[sides]).sum(axis=0)
    return rows


def _merged(stored: Motion, computed: Motion, places: np.ndarray) -> list[Poses]:
    """The stored floor holds throughout: two fits of it differ a little."""
    moments = list(stored.moments)
    floor = next((moment.floor for moment in moments if moment.floor), None)
    for place, moment in zip(places, computed.moments, strict=True):
        floor = stored.moments[place].floor or floor
        if moments[place].skipped:
            moments[place] = replace(moment, floor=floor or moment.floor)
    return moments
