"""COCO's keypoint results, as pycocotools scores them."""

import re
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from kinpose.app.export.motion import Motion
from kinpose.models.skeleton import JOINTS
from kinpose.models.wholebody.points import FACE_POINTS, LEFT_HAND, PARTS, RIGHT_HAND, ROWS

_NUMBERED = re.compile(r"(?:.*_)?(\d+)\.\w+")  # 000000000139.jpg, COCO_val2014_000000000139.jpg
_WHOLE_BODY = {
    "foot_kpts": PARTS["foot"], "face_kpts": FACE_POINTS,
    "lefthand_kpts": LEFT_HAND, "righthand_kpts": RIGHT_HAND,
}  # fmt: skip


def write(path: Path, motion: Motion) -> None:
    image_ids = _image_ids(motion)
    results = [_result(row, image_ids[row["moment"]]) for row in motion.rows]
    path.write_bytes(msgspec.json.encode(results))


def _image_ids(motion: Motion) -> list[int]:
    """The numbers that the images are named by, if they all are; else the frames' numbers."""
    matches = [_NUMBERED.fullmatch(moment.name or "") for moment in motion.moments]
    numbers = [int(match[1]) for match in matches if match]
    return numbers if len({*numbers}) == len(matches) else [each.frame for each in motion.moments]


def _result(row: np.void, image_id: int) -> dict[str, Any]:
    pixels = row["pixels"].astype(float).round(1)
    triples = np.column_stack([np.nan_to_num(pixels), np.isfinite(pixels[:, 0])])
    parts = {"keypoints": PARTS["body"]} | (_WHOLE_BODY if len(pixels) > len(JOINTS) else {})
    points = {name: triples[ROWS[part]].ravel().tolist() for name, part in parts.items()}
    return {"image_id": image_id, "category_id": 1, "score": round(float(row["score"]), 4)} | points
