"""Keeps each person's id: by their motion, and after an absence by their appearance."""

import itertools

import numpy as np

from kinpose.inference.config import TrackerParameters
from kinpose.inference.pose_batch import Poses2D
from kinpose.inference.tracking.association import (
    Observations,
    PairDistances,
    compute_pair_distances,
    match_tracks,
)
from kinpose.inference.tracking.reidentification import is_lost_predecessor, reidentify_track
from kinpose.inference.tracking.track import Identity, Track, predict_poses

_ESTABLISHED_OBSERVATION_COUNT = 4  # after which a track continues below `min_start_presence`
_MAX_FRAME_INTERVAL_S = 1.5  # up to which the previous frame's tracks can be matched
_MAX_LOST_TRACK_COUNT = 50
_SWITCH_APPEARANCE_DISTANCE = 1.5
_SWITCH_FRAME_COUNT = 3
_SWITCH_MAX_LOST_TIME_S = 2.0


class Tracker:
    """Associates the observations of successive frames. An id is never used twice."""

    def __init__(self, parameters: TrackerParameters) -> None:
        self.active_tracks: list[Track] = []  # observed in the last frame; some may have no id yet
        self._lost_tracks: list[Track] = []  # the most recently observed first
        self._parameters = parameters
        self._ids = itertools.count(1)
        self._time = -np.inf

    def reset_tracks(self) -> None:
        """Treat every person observed from now on as new."""
        self.active_tracks = []
        self._lost_tracks = []

    def predict_poses(self, time: float) -> tuple[Poses2D, bool]:
        """Return the poses for the refiner to follow, and whether other tracks need the detector.

        Those are the tracks that were just lost, and the young ones that overlap another person:
        the refiner could sustain such a false track with its neighbour's limbs.
        """
        poses = predict_poses(self.active_tracks, time)
        counts = np.array([track.observation_count for track in self.active_tracks])
        is_unproven = counts < self._parameters.min_observations_if_overlapping
        is_unproven &= poses.is_overlapping
        if is_unproven.any():
            return poses[~is_unproven], True
        return poses, any(
            track.identity.id and self._time - track.time <= self._parameters.max_lost_time_s
            for track in self._lost_tracks
        )

    def update_tracks(self, observations: Observations) -> list[Track]:
        """Advance to a new frame, and return `active_tracks` in the order of `observations`."""
        parameters = self._parameters
        time = observations.time
        interval_s = time - self._time
        self._time = time
        known_tracks = self.active_tracks + self._lost_tracks
        distances = compute_pair_distances(observations, known_tracks)
        can_start = observations.poses.presence >= parameters.min_start_presence
        is_eligible = self._find_eligible_pairs(known_tracks, can_start, interval_s)
        matches = match_tracks(distances, known_tracks, time, is_eligible)
        # At a low frame rate, or after a cut, the next frame would resolve nothing.
        is_cut = not matches and any(track.identity.id for track in self.active_tracks)
        can_delay = interval_s <= parameters.confirmation_delay_s and not is_cut

        tracks = {}  # by the row of their observation
        for row in range(len(can_start)):
            if row in matches or can_start[row]:
                track = known_tracks[matches[row]] if row in matches else None
                tracks[row] = self._observe_track(track, observations, row)
        for row, track in tracks.items():
            if time - track.identity.start_time <= parameters.reidentification_window_s:
                # Beside a known person, a new pose is often a stray copy of theirs.
                is_suspect = bool(known_tracks and observations.poses.is_overlapping[row])
                delay_s = self._identify_track(track, row, distances, known_tracks, is_suspect)
                is_delayed = can_delay and time - track.identity.start_time < delay_s
                if track.identity.id is None and not is_delayed:
                    track.identity.id = next(self._ids)
            elif track.identity.id is None:
                track.identity.id = next(self._ids)
        for row, track in tracks.items():
            # A change towards another person's appearance is an id switch, and is not learned.
            own_distance = distances.appearance[row, matches[row]] if row in matches else np.nan
            is_closer = distances.appearance[row] < own_distance
            if not any(known_tracks[column].identity.id for column in np.flatnonzero(is_closer)):
                track.identity.gallery.add_view(observations.descriptors[row], time)
        if parameters.use_id_switch_correction:
            self._correct_id_switches(matches, distances, known_tracks)

        self.active_tracks = list(tracks.values())
        self._lost_tracks = [
            track
            for track in known_tracks
            if track not in self.active_tracks
            and (track.identity.id or time - track.time < parameters.confirmation_delay_s / 2)
        ][:_MAX_LOST_TRACK_COUNT]
        return self.active_tracks

    def _find_eligible_pairs(
        self, tracks: list[Track], can_start: np.ndarray, interval_s: float
    ) -> np.ndarray:
        timeout_s = max(self._parameters.max_lost_time_s, min(interval_s, _MAX_FRAME_INTERVAL_S))
        is_recent = np.array([self._time - track.time <= timeout_s for track in tracks], bool)
        counts = np.array([track.observation_count for track in tracks])
        return is_recent & (can_start[:, None] | (counts >= _ESTABLISHED_OBSERVATION_COUNT))

    def _observe_track(self, track: Track | None, observations: Observations, row: int) -> Track:
        """Update `track` with an observation, or start a track if it is None."""
        pose = observations.poses[row : row + 1]
        is_at_edge = bool(observations.is_at_edge[row])
        track = track or Track(
            identity=Identity(self._time), time=self._time, pose=pose, started_at_edge=is_at_edge
        )
        use_flip_correction = self._parameters.use_flip_correction
        track.update_motion(pose, self._time, use_flip_correction=use_flip_correction)
        track.is_at_edge = is_at_edge
        track.distance_m = observations.distances_m[row]
        return track

    def _identify_track(
        self,
        track: Track,
        row: int,
        distances: PairDistances,
        known_tracks: list[Track],
        is_suspect: bool,
    ) -> float:
        """Give `track` a lost track's identity if it can; return the age before a new id is due."""
        parameters = self._parameters
        if not any(is_lost_predecessor(other, track) for other in known_tracks):
            return parameters.confirmation_delay_s if is_suspect else 0
        lost_track, is_ambiguous = reidentify_track(
            track, row, distances, known_tracks, parameters.same_size_tolerance
        )
        if lost_track:
            track.identity = lost_track.identity
            # Without an id or a recent observation, the lost track is removed.
            lost_track.identity = Identity(-np.inf)
            lost_track.time = -np.inf
        if is_ambiguous:
            return parameters.ambiguous_confirmation_delay_s
        return parameters.confirmation_delay_s

    def _correct_id_switches(
        self, matches: dict[int, int], distances: PairDistances, known_tracks: list[Track]
    ) -> None:
        """Exchange the identities of two people who overlapped, and parted with each other's."""
        own_distances = np.full(len(known_tracks), np.nan)
        for row, column in matches.items():
            own_distances[column] = distances.appearance[row, column]
        for row, column in matches.items():
            track = known_tracks[column]
            is_resembled = (distances.appearance[row] < 1) & ~(own_distances < 1)
            others = [
                other
                for other in itertools.compress(known_tracks, is_resembled)
                if other.identity.id and self._time - other.time <= _SWITCH_MAX_LOST_TIME_S
            ]
            is_mismatched = others and own_distances[column] > _SWITCH_APPEARANCE_DISTANCE
            track.mismatch_count = track.mismatch_count + 1 if is_mismatched else 0
            if track.mismatch_count >= _SWITCH_FRAME_COUNT:
                track.identity, others[0].identity = others[0].identity, track.identity
                track.mismatch_count = others[0].mismatch_count = 0
