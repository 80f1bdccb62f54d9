"""Scores a simulated take's 3D poses: places, steadiness, angles and identities."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from kinpose.device.camera import Camera
from kinpose.inference.kinematics.joint_angles import compute_joint_angles
from kinpose.inference.results import Poses
from kinpose.models.skeleton import JOINTS, MAIN_JOINTS, MIRROR, PELVIS, SIDES, TORSO
from kinpose.training.data.simulated import true_pixels
from kinpose.training.simulator.studio import Truth

_SAME_PERSON_M = 0.3  # in the image plane
_DEPTH_RANGE_M = 0.5, 4.3  # of the pelvis, so that the sensor reaches all of the person
_DEPTH_FIELD = 0.62  # the same across: depth sees less to each side than colour
_SETTLING_FRAMES = 10


@dataclass(frozen=True, slots=True)
class Matched:
    """A take's true people beside those reported for them. All start (frames, people).

    A frame's time is its depth image's, and the simulator takes that one frame before colour.
    """

    true: np.ndarray  # (..., joints, 3) at the moment of the depth image
    later: np.ndarray  # and of the colour image
    found: np.ndarray  # (..., joints, 3); NaN where not reported
    ids: np.ndarray  # 0 where not reported
    is_wanted: np.ndarray  # at least half in view, and within the sensor's range
    inside: np.ndarray  # (..., joints) in the image
    exposed: np.ndarray  # (..., joints)
    measured: np.ndarray  # (..., joints) reported as such

    @classmethod
    def of(cls, take: list[tuple[Poses, Truth]], camera: Camera) -> Self:
        later = np.array([truth.positions for _, truth in take[1:]])
        take = [(poses, truth) for (_, truth), (poses, _) in pairwise(take)]
        true = np.array([truth.positions for _, truth in take])
        pixels, found = true_pixels(true, camera), np.full_like(true, np.nan)
        ids, measured = np.zeros(true.shape[:2], int), np.zeros(true.shape[:3], bool)
        for frame, (poses, _) in enumerate(take):
            for row, column in _pair_up(true[frame], poses, camera):
                person = poses.people[column]
                ids[frame, row], found[frame, row] = person.id, person.positions
                measured[frame, row] = person.measured
        shares = np.array([truth.visible[:, MAIN_JOINTS].mean(axis=1) for _, truth in take])
        z, (nearest, farthest) = true[..., PELVIS, 2], _DEPTH_RANGE_M
        is_wanted = (shares >= 0.5) & (z > nearest) & (z < farthest)
        is_wanted &= np.abs(true[..., PELVIS, 0]) < _DEPTH_FIELD * z
        exposed = np.array([truth.exposed for _, truth in take])
        return cls(true, later, found, ids, is_wanted, camera.contains(pixels), exposed, measured)

    def at_colour(self) -> Self:
        return replace(self, true=self.later)

    def errors(self, exposed: bool) -> np.ndarray:
        """Metres, for the reported main joints in the image that are exposed, or are not."""
        errors = np.linalg.norm(self.found - self.true, axis=-1)
        return errors[self.scored(exposed)]

    def scored(self, exposed: bool) -> np.ndarray:
        is_main = np.isin(np.arange(len(JOINTS)), MAIN_JOINTS)
        counts = self.is_wanted[..., None] & is_main & self.inside & (self.exposed == exposed)
        return counts & np.isfinite(self.found[..., 0])

    def jitter(self) -> np.ndarray:
        """Each exposed main joint's root-mean-square distance from its own mean."""
        found = self.found[_SETTLING_FRAMES:, self.scored(exposed=True)[_SETTLING_FRAMES:].all(0)]
        return np.sqrt(found.var(axis=0).sum(axis=-1))

    def lag(self, joint: int) -> float:
        """The delay, in frames, of the true path that best fits the first person's joint."""
        true, found = self.true[:, 0, joint], self.found[:, 0, joint]
        frames, delays = np.arange(len(true)), np.arange(-2, 5, 0.05)
        misses = [
            np.nanvar(
                found - np.column_stack([np.interp(frames - delay, frames, x) for x in true.T]),
                axis=0,
            ).sum()
            for delay in delays
        ]
        return float(delays[np.argmin(misses)])

    def knee_errors(self) -> np.ndarray:
        """Degrees, for both knees, hidden or not."""
        names = [f"{side}_knee_flexion" for side in SIDES]
        true, found = (
            [
                [compute_joint_angles(pose, None).get(name, np.nan) for name in names]
                for pose in poses[self.is_wanted]
            ]
            for poses in (self.true, self.found)
        )
        return np.subtract(found, true).ravel()

    def flips(self) -> int:
        """Frames in which someone's torso fits better with left and right swapped."""
        about = [poses - poses[..., [PELVIS], :] for poses in (self.found, self.true)]
        straight, crossed = (
            np.linalg.norm(about[0][..., order, :] - about[1][..., TORSO, :], axis=-1).sum(axis=-1)
            for order in (TORSO, MIRROR[TORSO])
        )
        return int((self.is_wanted & (crossed < straight)).sum())

    def id_faults(self) -> tuple[int, int]:
        """How often someone's id changed, and how often an id passed to someone else."""
        counts = self.is_wanted & (self.ids > 0)
        people, ids = np.nonzero(counts)[1], self.ids[counts]
        changed = sum(np.count_nonzero(np.diff(ids[people == each])) for each in set(people))
        passed = sum(np.count_nonzero(np.diff(people[ids == each])) for each in set(ids))
        return int(changed), int(passed)

    def ends_with_first_ids(self) -> bool:
        counts = self.is_wanted & (self.ids > 0)
        each = [ids[shows] for ids, shows in zip(self.ids.T, counts.T, strict=True)]
        return all(len(ids) and ids[0] == ids[-1] for ids in each)


def _pair_up(true: np.ndarray, poses: Poses, camera: Camera) -> list[tuple[int, int]]:
    """By place in the image, so that a wrong distance counts as an error and not as a miss."""
    true = true[:, None, MAIN_JOINTS]
    pixels = np.reshape(
        [each.pixels[MAIN_JOINTS] for each in poses.people], (-1, len(MAIN_JOINTS), 2)
    )
    metres = np.linalg.norm(true_pixels(true, camera) - pixels, axis=-1) * true[..., 2] / camera.fx
    gaps = np.ma.masked_invalid(np.minimum(metres, 2 * _SAME_PERSON_M)).mean(axis=-1).filled(np.inf)
    pairs = zip(*linear_sum_assignment(np.minimum(gaps, _SAME_PERSON_M)), strict=True)
    return [pair for pair in pairs if gaps[pair] < _SAME_PERSON_M]
