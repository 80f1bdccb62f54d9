"""Decides whether a new track is a known person. In doubt it is not, as ids must not pass on."""

import numpy as np

from kinpose.inference.tracking.association import PairDistances
from kinpose.inference.tracking.track import Track

_MAX_OCCLUSION_S = 5.0  # for how long it counts where a person vanished
_MAX_COEXISTENCE_S = 0.5  # two tracks that were visible together for longer are two people
_NEARBY_APPEARANCE_TOLERANCE = 1.7
_NEARBY_MOTION_WEIGHT = 0.25
_MIN_COST_MARGIN = 0.25  # over the next best identity
_SAME_LOG_SCALE, _OTHER_LOG_SCALE = 0.05, 0.12
_MIN_AGE_WITHOUT_COLOUR_S = 0.1  # until a new track's scale and distance are known


def reidentify_track(
    track: Track,
    row: int,
    distances: PairDistances,
    known_tracks: list[Track],
    same_size_tolerance: float,
) -> tuple[Track | None, bool]:
    """Look for the lost track that `track` continues.

    Args:
        track: A young track, which was observed in this frame.
        row: Its observation's row in `distances`.
        distances: The frame's distances to `known_tracks`.
        known_tracks: The tracks that existed before this frame.
        same_size_tolerance: Widens the appearance gate where the body scales agree.

    Returns:
        The lost track, if one matches and no other identity comes close; and whether any matches,
        or might once more of the person is visible.
    """
    start_time = track.identity.start_time
    last_times = np.array([other.time for other in known_tracks])
    is_lost = np.array([is_lost_predecessor(other, track) for other in known_tracks], bool)
    # Beyond the image's edge, anyone may be waiting.
    is_nearby = np.array([not other.is_at_edge for other in known_tracks], bool)
    is_nearby &= (start_time - last_times <= _MAX_OCCLUSION_S) & (not track.started_at_edge)
    motion = np.where(is_nearby, distances.motion[row], np.inf)
    appearance = distances.appearance[row]
    scales = np.array([other.identity.body_scale for other in known_tracks])
    log_scales = np.abs(np.log(track.identity.body_scale / scales))
    size_costs = np.fmax(log_scales, 0) / _OTHER_LOG_SCALE

    nearby_costs = (1 - _NEARBY_MOTION_WEIGHT) * appearance / _NEARBY_APPEARANCE_TOLERANCE
    nearby_costs += _NEARBY_MOTION_WEIGHT * motion
    tolerances = np.where(log_scales < _SAME_LOG_SCALE, same_size_tolerance, 1)
    costs = np.where(motion < 1, nearby_costs, distances.worst_part[row] / tolerances)
    costs = np.maximum(costs, size_costs - 0.5)
    if track.time - start_time >= _MIN_AGE_WITHOUT_COLOUR_S:
        costs = np.where(np.isnan(appearance), np.hypot(0.8 * motion, size_costs), costs)
    is_candidate = is_lost & (last_times - start_time <= _MAX_COEXISTENCE_S) & ~np.isnan(costs)
    costs = np.where(is_candidate, costs, np.inf)

    if not (costs < 1).any():
        is_partly_visible = np.isnan(distances.worst_part[row])
        return None, bool((is_lost & is_partly_visible & (appearance < 1)).any())
    best = int(costs.argmin())
    competing_costs = np.delete(costs, best)
    if motion[best] >= 1:  # clothes alone prove nothing where several people dress alike
        is_present = [other.time == track.time and other is not track for other in known_tracks]
        competing_costs = np.append(competing_costs, appearance[is_present])
    is_unique = not (competing_costs < costs[best] + _MIN_COST_MARGIN).any()
    return (known_tracks[best] if is_unique else None), True


def is_lost_predecessor(other: Track, track: Track) -> bool:
    """Return whether `other` has an id, began before `track`, and was not observed with it now."""
    return (
        other.identity.id is not None
        and other.time < track.time
        and other.identity.start_time < track.identity.start_time
    )
