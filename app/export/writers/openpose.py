"""OpenPose's folder of JSON files, one to a frame, in its BODY_25 layout."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from kinpose.app.export.motion import Motion
from kinpose.models.skeleton import JOINTS, PELVIS
from kinpose.models.wholebody.points import FACE_POINTS, LEFT_HAND, RIGHT_HAND, ROWS

ENDING = "_keypoints.json"
_BODY_25 = [*range(8), PELVIS, *range(8, 18), *range(19, 25)]
_DETAILS = {"face": ROWS[FACE_POINTS], "hand_left": ROWS[LEFT_HAND], "hand_right": ROWS[RIGHT_HAND]}
_EYES = np.s_[36:42], np.s_[42:48]  # its face has two more points, the pupils


def write(path: Path, motion: Motion) -> None:
    path.mkdir()
    for moment, span in zip(motion.moments, motion.spans(), strict=True):
        record = {"version": 1.3, "people": list(map(_person, motion.placed[span]))}
        name = f"{motion.about.name}_{moment.frame:012}{ENDING}"
        (path / name).write_bytes(msgspec.json.encode(record))


def _person(row: np.void) -> dict[str, Any]:
    person: dict[str, Any] = {"person_id": [int(row["id"])]}
    for kind, points in (("2d", row["pixels"]), ("3d", row["positions"])):
        table = np.column_stack([points, row["scores"]]).astype(float)
        parts = {"pose": table[_BODY_25]} | dict.fromkeys(_DETAILS, table[:0])
        if len(table) > len(JOINTS):
            parts |= {part: table[rows] for part, rows in _DETAILS.items()}
            face = parts["face"]
            parts["face"] = np.vstack([face, *(face[eye].mean(axis=0) for eye in _EYES)])
        for part, values in parts.items():
            known = np.where(np.isnan(values[:, :1]), 0, values.round(4))
            person[f"{part}_keypoints_{kind}"] = known.ravel().tolist()
    return person
