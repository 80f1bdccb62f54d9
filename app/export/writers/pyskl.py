"""One take's part of a PYSKL data set, in COCO's 17 joints. `app.export.data_set` joins them."""

from pathlib import Path

import numpy as np

from kinpose.app.export.data_set import save_part
from kinpose.app.export.motion import Motion
from kinpose.models.wholebody.points import PARTS, ROWS

_MOST_PEOPLE = 20


def write(path: Path, motion: Motion) -> None:
    rows, joints, size = tracks(motion), ROWS[PARTS["body"]], motion.about.camera.size[::-1]
    save_part(
        path, motion, img_shape=size, original_shape=size,
        keypoint=np.nan_to_num(rows["pixels"][:, :, joints]),
        keypoint_score=rows["scores"][:, :, joints],
    )  # fmt: skip


def tracks(motion: Motion) -> np.ndarray:
    """(people, frames) rows, the most seen person first, since PYSKL keeps the first two."""
    seen = np.bincount(motion.rows["id"], motion.rows["score"])
    chosen = sorted(motion.ids, key=lambda person: -seen[person])[:_MOST_PEOPLE]
    return np.stack([motion.track(person) for person in chosen])
