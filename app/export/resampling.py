"""Resampling, filling of short gaps, and zero-lag filtering."""

from dataclasses import replace

import numpy as np

from kinpose.app.errors import AppError
from kinpose.app.export.motion import POINT_FIELDS, Motion, joined, unknown_rows
from kinpose.inference.results import UNSEEN_SCORE, Poses

_SAME_MOMENT_S = 2e-5
_NEXT_FRAME = 1.5  # periods; two samples further apart have a gap between them
_FILTER_ORDER = 2  # forwards and backwards, which makes it the usual fourth
_CUTOFF_OF_ONE_PASS = (2**0.5 - 1) ** -0.25  # Winter's: so that both together halve the power there
_MOST_POINTS = 40_000_000  # about 2 GB of rows


def resampled(
    motion: Motion, rate: float | None, fill: float = 0, low_pass: float | None = None
) -> Motion:
    """At `rate`, or at its own frames. Gaps of up to `fill` seconds are bridged, as inferred."""
    period = 1 / motion.rate
    if low_pass and low_pass >= motion.rate / 2:
        raise AppError(
            f"--low-pass must be below half the source's {motion.rate:g} frames a second."
        )
    if rate and len(motion.rows) * rate * period * len(motion.joints) > _MOST_POINTS:
        raise AppError(f"At {rate:g} Hz this would not fit in memory. Trim it, or lower --rate.")
    moments = _moments_at(motion, rate) if rate else motion.moments
    times, parts = np.array([moment.time for moment in moments]), []
    for person in motion.ids:
        rows = motion.rows[motion.rows["id"] == person]
        own = motion.times[rows["moment"]]
        if low_pass:
            even = _grid(own[0], own[-1] + period / 2, motion.rate).clip(max=own[-1])
            rows, own = _interpolated(rows, own, even, period, fill), even
            rows = _filtered(rows, low_pass * period)
        first, last = np.searchsorted(times, (own[0] - _SAME_MOMENT_S, own[-1] + _SAME_MOMENT_S))
        rows = _interpolated(rows, own, times[first:last], period, fill)
        rows["moment"], rows["id"] = np.arange(first, last), person
        parts.append(rows[rows["scores"].any(axis=1)])
    rows = joined(parts)
    for number in np.unique(rows["moment"]).tolist():
        if moments[number].skipped:
            moments = list(moments) if moments is motion.moments else moments
            moments[number] = replace(moments[number], skipped=False)
    return replace(motion, moments=moments, rows=rows)


def _grid(start: float, end: float, rate: float) -> np.ndarray:
    return start + np.arange(int((end - start + _SAME_MOMENT_S) * rate) + 1) / rate


def _moments_at(motion: Motion, rate: float) -> list[Poses]:
    """Numbered on from the first. Each has the mode and floor of the frame before it."""
    times = _grid(motion.times[0], motion.times[-1], rate)
    before = np.searchsorted(motion.times, times + _SAME_MOMENT_S) - 1
    first = round(times[0] * rate)
    return [
        replace(motion.moments[earlier], frame=first + number, name=None, time=time)
        for number, (earlier, time) in enumerate(zip(before.tolist(), times.tolist(), strict=True))
    ]


def _interpolated(
    rows: np.ndarray, times: np.ndarray, targets: np.ndarray, period: float, fill: float
) -> np.ndarray:
    """One person's rows at other times, linearly, each joint between its own sightings."""
    count, joints = rows["scores"].shape
    is_known, numbers = np.isfinite(rows["positions"][..., 0]), np.arange(count)[:, None]
    last_known = np.maximum.accumulate(np.where(is_known, numbers, 0))
    next_known = np.minimum.accumulate(np.where(is_known, numbers, count - 1)[::-1])[::-1]
    before = last_known[(np.searchsorted(times, targets + _SAME_MOMENT_S) - 1).clip(0)]
    after = next_known[np.searchsorted(times, targets - _SAME_MOMENT_S).clip(max=count - 1)]
    span, columns = times[after] - times[before], np.arange(joints)
    is_gap = span > _NEXT_FRAME * period
    is_usable = is_known[before, columns] & is_known[after, columns]
    is_usable &= ~is_gap | (span < fill + _NEXT_FRAME * period)
    share = ((targets[:, None] - times[before]) / np.where(span > 0, span, np.inf)).astype("f4")

    def between(name: str, share: np.ndarray) -> np.ndarray:
        first = rows[name][before, columns]
        return first + share * (rows[name][after, columns] - first)

    result = unknown_rows(len(targets), joints)
    for name in POINT_FIELDS:
        result[name] = between(name, np.where(is_usable, share, np.nan)[..., None])
    result["scores"] = is_usable * np.where(is_gap, UNSEEN_SCORE, between("scores", share))
    result["measured"] = rows["measured"][before, columns] & rows["measured"][after, columns]
    result["measured"] &= ~is_gap
    result["score"] = np.interp(targets, times, rows["score"])
    return result


def _filtered(rows: np.ndarray, cycles_per_frame: float) -> np.ndarray:
    """From the raw points, since the live smoothing lags. Each unbroken stretch is on its own."""
    from scipy.signal import butter, filtfilt  # slow to import

    cutoff = np.arctan(np.tan(np.pi * cycles_per_frame) * _CUTOFF_OF_ONE_PASS) / np.pi
    coefficients, padding = butter(_FILTER_ORDER, cutoff, fs=1), round(2 / cycles_per_frame)
    points = np.concatenate([rows["raw_pixels"], rows["raw_positions"]], axis=-1)
    for joint in points.swapaxes(0, 1):
        edges = np.diff(np.isfinite(joint[:, 0]), prepend=False, append=False)
        for start, stop in np.flatnonzero(edges).reshape(-1, 2):
            if stop - start > padding / 2:  # in less than one cycle, the filter would not settle
                padded = min(padding, stop - start - 1)
                joint[start:stop] = filtfilt(*coefficients, joint[start:stop], 0, padlen=padded)
    rows["pixels"], rows["positions"] = points[..., :2], points[..., 2:]
    return rows
