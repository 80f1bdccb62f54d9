"""Takes the forward direction from a straight walk."""

import numpy as np

from kinpose.inference.kinematics.floor import Floor

WALK_M = 1.5
_MAX_DURATION_S = 4.0
_MAX_DEVIATION_M = 0.08  # from the line; the hips sway by a third of that
_MAX_STEP_M = 0.5  # between two frames


class WalkHeadingEstimator:
    """Keeps the heading of the first walk that it observes."""

    def __init__(self) -> None:
        self._heading: float | None = None
        self._samples = np.empty((0, 4))  # time, id, and x and y on the floor

    def update_heading(
        self, pelvises: dict[int, np.ndarray], floor: Floor, time: float
    ) -> float | None:
        """Add each id's pelvis, in the camera's axes; return degrees as in `Floor`, or None."""
        self._samples = self._samples[time - self._samples[:, 0] <= _MAX_DURATION_S]
        for person_id, pelvis in pelvises.items():
            if self._heading is None:
                x, y, _ = floor.with_heading(0).from_camera(pelvis)
                self._samples = np.vstack([self._samples, (time, person_id, x, y)])
                self._heading = _fit_heading(self._samples[self._samples[:, 1] == person_id, 2:])
        return self._heading


def _fit_heading(path: np.ndarray) -> float | None:
    """Return the heading of the last WALK_M of an (n, 2) path, if that is straight."""
    starts = np.flatnonzero(np.linalg.norm(path - path[-1], axis=1) >= WALK_M)
    if not len(starts):
        return None
    path = path[starts[-1] :]
    variances, directions = np.linalg.eigh(np.cov(path.T))
    has_jump = np.linalg.norm(np.diff(path, axis=0), axis=1).max() > _MAX_STEP_M
    if has_jump or variances[0] > _MAX_DEVIATION_M**2:
        return None
    x, y = directions[:, 1] * np.sign(directions[:, 1] @ (path[-1] - path[0]))
    return float(np.degrees(np.arctan2(y, x)) % 360)
