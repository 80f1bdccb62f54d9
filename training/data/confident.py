"""Labels a lab's own frames by the pipeline, where it is sure of them."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from kinpose.device.frame import Frame
from kinpose.inference.results import Poses
from kinpose.models.skeleton import JOINTS, LIMB_JOINTS
from kinpose.training.data.labels import Labels

_STEADY_FRAMES = 11  # in which the same people must be seen; the middle one is used
_SURE_JOINT = 0.5
_FEWEST_SURE_JOINTS = 8  # of the twelve limb joints


def confident_frames(results: Iterable[tuple[Frame, Poses]]) -> Iterator[tuple[Frame, Labels]]:
    """Someone who flickers is either a ghost or at times missed, and both would be learnt."""
    recent: deque[tuple[Frame, Poses]] = deque(maxlen=_STEADY_FRAMES)
    for result in results:
        recent.append(result)
        casts = {tuple(person.id for person in poses.people) for _, poses in recent}
        if len(recent) == _STEADY_FRAMES and len(casts) == 1:
            frame, poses = recent[_STEADY_FRAMES // 2]
            if labels := _sure_labels(frame, poses):
                yield frame, labels
                recent.clear()


def _sure_labels(frame: Frame, poses: Poses) -> Labels | None:
    shape = len(poses.people), len(JOINTS)
    pixels = np.reshape([person.raw_pixels for person in poses.people], (*shape, 2))
    is_sure = np.reshape([person.scores > _SURE_JOINT for person in poses.people], shape)
    if (is_sure[:, LIMB_JOINTS].sum(axis=1) < _FEWEST_SURE_JOINTS).any():
        return None
    sure = np.where(is_sure[..., None], pixels, np.nan)
    return Labels.around(sure, pixels, frame.calibration.camera)
