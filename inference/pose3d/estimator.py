"""Turns lifted poses into metric ones: by depth where it shows the person, else by their height."""

from collections.abc import Hashable, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from kinpose.inference.config import Pose3DParameters
from kinpose.inference.frame_inputs import FrameInputs
from kinpose.inference.pose3d.bone_lengths import BoneLengthEstimator
from kinpose.inference.pose3d.depth_fitting import DepthFitter
from kinpose.inference.pose3d.lifting import LiftedPoses
from kinpose.inference.pose_batch import Poses3D
from kinpose.models.lifter.view import STANDARD_HEIGHT_M
from kinpose.models.skeleton import TRUNK, with_midpoints

_UNFITTED_ERROR_M = 0.1
_TRUNK_RADIUS_M = 0.1


class _Body:
    """What depth has shown of one person."""

    def __init__(self) -> None:
        self.bones = BoneLengthEstimator()
        self.positions = np.empty(0)  # (J, 3) of the last fit
        self.time = -np.inf


class Pose3DEstimator:
    """Keeps each person's state under a key, for as long as the caller references that key."""

    def __init__(self, fitter: DepthFitter, parameters: Pose3DParameters) -> None:
        self._fitter = fitter
        self._parameters = parameters
        self._bodies: WeakKeyDictionary[Hashable, _Body] = WeakKeyDictionary()

    def estimate_poses(
        self, inputs: FrameInputs, lifted: LiftedPoses, keys: Sequence[Hashable], height_m: float
    ) -> Poses3D:
        """Return the N `lifted` poses at their true size. `height_m` is for unmeasured people."""
        bodies = [self._bodies.get(key) or self._bodies.setdefault(key, _Body()) for key in keys]
        known_scales = np.array([body.bones.body_scale for body in bodies])
        scales = np.where(np.isnan(known_scales), height_m / STANDARD_HEIGHT_M, known_scales)
        poses = Poses3D(
            scales[:, None, None] * lifted.positions,
            is_measured=np.zeros(lifted.scores.shape, bool),
            expected_errors=np.full(lifted.scores.shape, _UNFITTED_ERROR_M),
        )
        if inputs.depth is None:
            return poses

        previous_positions = np.full_like(lifted.positions, np.nan)
        for row, body in enumerate(bodies):
            if inputs.time - body.time <= self._parameters.warm_start_max_age_s:
                previous_positions[row] = body.positions
        fits, has_depth = self._fitter.fit_poses(
            lifted, inputs.detector_camera, inputs.depth, known_scales, previous_positions
        )
        for row in np.flatnonzero(has_depth).tolist():
            body = bodies[row]
            positions = fits.positions[row]
            poses.is_measured[row] = is_measured = fits.is_measured[row]
            poses.expected_errors[row] = errors = fits.expected_errors[row]
            body.bones.update_scale(positions, is_measured, lifted.positions[row])
            if self._parameters.use_bone_constraints:
                body.bones.update_lengths(positions, is_measured, errors)
                positions = with_midpoints(body.bones.apply_constraints(positions, errors))
            poses.positions[row] = body.positions = positions
            body.time = inputs.time
        return poses

    def get_measurements(self, key: Hashable, time: float) -> tuple[float, float]:
        """Return a person's body scale, and metres to their trunk if fitted at `time`; or NaN."""
        body = self._bodies[key]
        distance_m = body.positions[TRUNK, 2].mean() if body.time == time else np.nan
        return body.bones.body_scale, distance_m - _TRUNK_RADIUS_M
