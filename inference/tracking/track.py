"""What the tracker knows of one person."""

from dataclasses import dataclass, field

import numpy as np

from kinpose.inference.ops.depth_sampling import compute_quantile
from kinpose.inference.pose_batch import NO_POSES, Poses2D
from kinpose.inference.tracking.appearance import AppearanceGallery
from kinpose.inference.tracking.keypoint_correction import FlipCorrector

_MAX_EXTRAPOLATION_S = 0.7
_VELOCITY_TIME_CONSTANT_S = 0.15


@dataclass(eq=False)
class Identity:
    """A person, who may be followed by several tracks in turn."""

    start_time: float
    id: int | None = None  # None while tentative
    gallery: AppearanceGallery = field(default_factory=AppearanceGallery)
    body_scale: float = np.nan  # height divided by the standard height, once depth has measured it


@dataclass(eq=False, kw_only=True)
class Track:
    """One continuous path through the image, as of its last observation."""

    identity: Identity
    time: float
    pose: Poses2D  # one row
    started_at_edge: bool
    is_at_edge: bool = False
    distance_m: float = np.nan  # to the body's surface
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))  # pixels per second
    observation_count: int = 0
    mismatch_count: int = 0  # consecutive frames in which it resembled another identity
    flip_corrector: FlipCorrector = field(default_factory=FlipCorrector)

    def predict_keypoints(self, time: float) -> np.ndarray:
        """Return (J, 2) pixels at `time`, at constant velocity."""
        return self.pose.keypoints[0] + self.velocity * min(time - self.time, _MAX_EXTRAPOLATION_S)

    def update_motion(self, pose: Poses2D, time: float, *, use_flip_correction: bool) -> None:
        """Move to the one-row `pose`, and update the velocity."""
        elapsed_s = time - self.time
        if elapsed_s > 0:
            is_flipped = self.flip_corrector.find_flipped_joints(
                pose.keypoints[0], self.predict_keypoints(time), pose.torso_lengths_px[0], elapsed_s
            )
            if use_flip_correction and is_flipped.any():
                pose = pose.swap_sides(is_flipped)
            displacement = compute_quantile((pose.keypoints - self.pose.keypoints)[0].T, 0.5)
            if np.isfinite(displacement[0]):
                alpha = 1 - np.exp(-elapsed_s / _VELOCITY_TIME_CONSTANT_S)
                self.velocity += alpha * (displacement / elapsed_s - self.velocity)
        self.pose = pose
        self.time = time
        self.observation_count += 1

    def record_measurements(self, body_scale: float, distance_m: float) -> None:
        """Adopt the depth fit's estimates. A `distance_m` of NaN keeps the observed one."""
        self.identity.body_scale = body_scale
        if np.isfinite(distance_m):
            self.distance_m = distance_m


def stack_poses(tracks: list[Track]) -> Poses2D:
    """Return the last pose of each track."""
    return Poses2D.concatenate(NO_POSES, *(track.pose for track in tracks))


def predict_poses(tracks: list[Track], time: float) -> Poses2D:
    """Return the pose that each track is expected to have at `time`."""
    poses = stack_poses(tracks)
    for keypoints, track in zip(poses.keypoints, tracks, strict=True):
        keypoints[:] = track.predict_keypoints(time)
    return poses
