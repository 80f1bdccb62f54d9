"""Groups candidate keypoints into people along the part affinity fields."""

import numba
import numpy as np

from kinpose.inference.detection.peaks import Peaks
from kinpose.inference.ops.assignment import solve_assignment
from kinpose.inference.pose_batch import MIN_KEYPOINT_COUNT, Poses2D
from kinpose.models.fusion.layout import Layout, to_cells
from kinpose.models.skeleton import JOINTS

_SAMPLES_PER_LIMB = 8
_LENGTH_TOLERANCE_M = 0.25  # an occluded joint reads the depth of its occluder
_IMPOSSIBLE_LIMB_FACTOR = 0.4
_TYPICAL_DEPTH_STEP_M = 0.3  # between the ends of one limb
_MAX_PROXIMITY_LINK_TORSOS = 0.45


def group_peaks(peaks: Peaks, fields: np.ndarray, layout: Layout, min_affinity: float) -> Poses2D:
    """Link peaks into poses in the network's pixels, strongest link first, whatever its limb.

    Args:
        peaks: The candidates. Their `points` demote links that are implausible in 3D.
        fields: (limbs, 2, rows, columns) part affinity fields.
        layout: The limbs, and the joints that are attached by proximity instead.
        min_affinity: Below which two peaks are not linked.
    """
    links = _score_links(
        peaks.joints,
        to_cells(peaks.pixels),
        peaks.scores,
        peaks.points,
        fields,
        layout.limbs,
        layout.longest_limbs_m,
        min_affinity,
    )
    # Each peak's group, as a map from joint to peak. Linked peaks share one map.
    groups = [{joint: peak} for peak, joint in enumerate(peaks.joints.tolist())]
    for _, start, end in sorted(links, reverse=True):
        if groups[start].keys().isdisjoint(groups[end]):
            groups[start].update(groups[end])
            for peak in groups[end].values():
                groups[peak] = groups[start]
    people = {id(group): group for group in groups if len(group) >= MIN_KEYPOINT_COUNT}

    keypoints = np.full((len(people), len(JOINTS), 2), np.nan)
    scores = np.zeros((len(people), len(JOINTS)))
    for row, group in enumerate(people.values()):
        keypoints[row, list(group)] = peaks.pixels[list(group.values())]
        scores[row, list(group)] = peaks.scores[list(group.values())]

    torsos_px = Poses2D.from_keypoints(keypoints, scores).fill_midpoints().torso_lengths_px
    for anchor, joint in layout.satellites:
        candidates = np.flatnonzero(peaks.joints == joint)
        distances = np.linalg.norm(keypoints[:, None, anchor] - peaks.pixels[candidates], axis=-1)
        distances /= _MAX_PROXIMITY_LINK_TORSOS * torsos_px[:, None]
        rows, columns = solve_assignment(distances - peaks.scores[candidates], distances < 1, 1)
        keypoints[rows, joint] = peaks.pixels[candidates[columns]]
        scores[rows, joint] = peaks.scores[candidates[columns]]
    return Poses2D.from_keypoints(keypoints, scores).fill_midpoints()


@numba.njit(cache=True, nogil=True)
def _score_links(
    joints: np.ndarray,
    cells: np.ndarray,
    scores: np.ndarray,
    points: np.ndarray,
    fields: np.ndarray,
    limbs: np.ndarray,
    max_lengths_m: np.ndarray,
    min_affinity: float,
) -> list[tuple[float, int, int]]:
    links = []
    for limb in range(len(limbs)):
        for start in np.flatnonzero(joints == limbs[limb, 0]):
            for end in np.flatnonzero(joints == limbs[limb, 1]):
                affinity = _compute_affinity(fields[limb], cells[start], cells[end])
                vector = points[end] - points[start]
                if np.sqrt((vector**2).sum()) > max_lengths_m[limb] + _LENGTH_TOLERANCE_M:
                    affinity *= _IMPOSSIBLE_LIMB_FACTOR
                if affinity > min_affinity:
                    # Where bodies overlap, the fields cannot separate them but depth can.
                    step = 0.0 if np.isnan(vector[2]) else vector[2] / _TYPICAL_DEPTH_STEP_M
                    strength = affinity * scores[start] * scores[end] / (1 + step**2)
                    links.append((strength, int(start), int(end)))
    return links


@numba.njit(cache=True)
def _compute_affinity(field: np.ndarray, start: np.ndarray, end: np.ndarray) -> float:
    """Return how well `field` runs from the cell `start` to `end`, along the whole segment."""
    dx, dy = end - start
    length = np.hypot(dx, dy) + 1e-6
    projections = np.empty(_SAMPLES_PER_LIMB)
    for sample in range(_SAMPLES_PER_LIMB):
        fraction = (sample + 0.5) / _SAMPLES_PER_LIMB
        x = min(max(round(start[0] + fraction * dx), 0), field.shape[2] - 1)
        y = min(max(round(start[1] + fraction * dy), 0), field.shape[1] - 1)
        projections[sample] = (field[0, y, x] * dx + field[1, y, x] * dy) / length
    affinity = (projections.mean() + np.sort(projections)[1]) / 2
    # A limb seen end-on has no direction, so coinciding ends count as evidence.
    return max(affinity, 0.6 - 0.4 * length)
