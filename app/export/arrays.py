"""A take as plain arrays: what the Python API returns, and what an .npz holds."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from kinpose.app.errors import AppError
from kinpose.app.export.motion import Motion, unknown_rows

_MOST_BYTES = 4e9


@dataclass(frozen=True, slots=True, eq=False)
class PoseArrays:
    """Points are NaN, and scores 0, where a joint is unknown or its person absent."""

    frames: np.ndarray  # (frames,) their numbers
    times: np.ndarray  # (frames,) seconds
    modes: np.ndarray  # (frames,) rgbd, rgb or depth; empty where no poses were estimated
    ids: np.ndarray  # (people,)
    names: np.ndarray  # (people,) empty for the unnamed
    joints: np.ndarray  # (joints,) their names
    positions: np.ndarray  # (frames, people, joints, 3) metres
    pixels: np.ndarray  # (frames, people, joints, 2)
    raw_positions: np.ndarray  # the same two before smoothing
    raw_pixels: np.ndarray
    scores: np.ndarray  # (frames, people, joints)
    measured: np.ndarray  # (frames, people, joints) whether depth gave the position
    marker_times: np.ndarray  # (markers,)
    marker_labels: np.ndarray
    about: dict[str, Any]  # the axes, camera, description and provenance

    @classmethod
    def of(cls, motion: Motion) -> Self:
        shape, rows = (len(motion.moments), len(motion.ids)), motion.placed
        if np.prod(shape) * rows.itemsize > _MOST_BYTES:
            raise AppError(
                "{} frames of {} people would not fit in memory as arrays. "
                "Trim it, choose some of the people, or write .csv.".format(*shape)
            )
        grid = unknown_rows(shape, len(motion.joints))
        grid[rows["moment"], np.searchsorted(motion.ids, rows["id"])] = rows
        markers = motion.about.markers
        return cls(
            frames=np.array([moment.frame for moment in motion.moments]),
            times=motion.times,
            modes=np.array(["" if each.skipped else each.mode.value for each in motion.moments]),
            ids=np.array(motion.ids, int),
            names=np.array([motion.names.get(person, "") for person in motion.ids], str),
            joints=np.array(motion.joints),
            marker_times=np.array([marker.time for marker in markers]),
            marker_labels=np.array([marker.label for marker in markers], str),
            about=facts(motion),
            **{name: grid[name].copy() for name in (rows.dtype.names or ())[3:]},
        )

    def joint(self, name: str, person: int | str) -> np.ndarray:
        """(frames, 3) positions, of the person with that id or name."""
        columns = np.flatnonzero((self.names if isinstance(person, str) else self.ids) == person)
        if not len(columns) or name not in self.joints:
            raise KeyError(f"There is no {name} of {person!r}. See .joints, .ids and .names.")
        return np.fmax.reduce(self.positions[:, columns, self.joints.tolist().index(name)], axis=1)


def facts(motion: Motion) -> dict[str, Any]:
    """What travels with the poses, in the formats that have room for it."""
    about = motion.about
    return {
        "source": about.name,
        "axes": motion.axes,
        "camera": asdict(about.camera),
        **asdict(about.description),
        **about.provenance,
    }
