"""Real photographs labelled in COCO's keypoint format."""

import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np

from kinpose.device.files.camera_file import CameraFile
from kinpose.device.frame import Frame
from kinpose.inference.config import Mode
from kinpose.models.errors import TrainingError
from kinpose.models.skeleton import (
    FACE,
    HEAD,
    HIPS,
    JOINTS,
    LIMB_JOINTS,
    NECK,
    PELVIS,
    SHOULDERS,
    SIDES,
    indices,
    with_midpoints,
)
from kinpose.models.wholebody.points import (
    DETAILS,
    FACE_POINTS,
    LEFT_HAND,
    PARTS,
    RIGHT_HAND,
    ROW_NAMES,
    ROWS,
)
from kinpose.training.data.labels import AREA_PER_BOX, DataSet, JointState, Labels

LABELS_NAME = "keypoints.json"  # in a folder or zip archive, beside images/
Location = Path | zipfile.Path
_FOOT_NAMES = [f"{side}_{part}" for side in SIDES for part in ("big_toe", "small_toe", "heel")]
_FOOT_JOINTS = indices(*_FOOT_NAMES)
_FOOT_ANKLES = np.repeat(indices("*_ankle"), 3)
_STATE_BY_FLAG = np.array([JointState.ABSENT, JointState.OCCLUDED, JointState.VISIBLE])
_WHOLE_BODY_PARTS = {
    "foot": PARTS["foot"],
    "face": FACE_POINTS,
    "lefthand": LEFT_HAND,
    "righthand": RIGHT_HAND,
}


@dataclass(frozen=True, slots=True)
class Photo:
    name: str
    file: Path | bytes  # an archive's images are held in memory
    labels: Labels

    def decode(self) -> np.ndarray:
        image = decode_photo(self.file if isinstance(self.file, bytes) else self.file.read_bytes())
        if not image.ndim:
            raise TrainingError(f"The image {self.name} is damaged. Restore it.")
        return image


def decode_photo(encoded: bytes) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(encoded or b" ", np.uint8), cv2.IMREAD_COLOR))


def find_labels(path: Path, split: str = "train", whole_body: bool = False) -> Location | None:
    """Locate the labels that `path` names.

    Args:
        path: A JSON file; a directory or zip archive with keypoints.json; or COCO's root.
        split: "train" or "val", which applies to COCO's root.
        whole_body: Prefer COCO-WholeBody's labels in COCO's root.
    """
    if path.suffix.lower() == ".json":
        return path
    candidates: list[Location] = [
        (zipfile.Path(path) if zipfile.is_zipfile(path) else path) / LABELS_NAME,
        path / "annotations" / f"person_keypoints_{split}2017.json",
    ]
    if whole_body:
        candidates.insert(1, path / "annotations" / f"coco_wholebody_{split}_v1.0.json")
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def read_photos(path: Location, details: bool = False) -> list[Photo]:
    """With `details`, COCO-WholeBody's labels get the whole body's rows."""
    try:
        stored = json.loads(path.read_bytes())
        (person,) = (category for category in stored["categories"] if category.get("keypoints"))
        names = person["keypoints"]
        if _add_foot_keypoints(stored["annotations"], path):
            names = names + _FOOT_NAMES
        by_image = defaultdict(list)
        for annotation in stored["annotations"]:
            if annotation["category_id"] == person["id"]:
                by_image[annotation["image_id"]].append(annotation)
        is_whole = details and any("face_kpts" in each for each in stored["annotations"])
        labelled = [
            (image["file_name"], _labels(names, by_image[image["id"]], is_whole))
            for image in stored["images"]
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise TrainingError(
            f"{path} is not COCO keypoint JSON ({error!r}). It needs images, annotations with "
            "keypoints and a bbox, and one category that names the keypoints."
        ) from error
    if not any(labels.is_labelled.any() for _, labels in labelled):
        raise TrainingError(f"{path} labels no joint that kinpose knows. Use COCO's names.")
    folder = _image_folder(path, labelled[0][0])
    return [Photo(name, _hold(folder / name), labels) for name, labels in labelled]


def _add_foot_keypoints(annotations: list[dict[str, Any]], path: Location) -> bool:
    """Append six foot keypoints to each annotation, if CMU's foot labels lie beside `path`."""
    foot_path = cast(Location, path.parent) / f"{path.stem}_foot_v1.json"
    if not foot_path.is_file():
        return False
    value_count = 3 * len(_FOOT_NAMES)
    feet = {
        annotation["id"]: annotation["keypoints"][-value_count:]
        for annotation in json.loads(foot_path.read_bytes())["annotations"]
    }
    for annotation in annotations:
        if annotation.get("keypoints"):
            annotation["keypoints"] += feet.get(annotation["id"], [0] * value_count)
    return True


def _image_folder(labels: Location, first_name: str) -> Location:
    """COCO itself keeps annotations/person_keypoints_val2017.json beside val2017/."""
    folder = cast(Location, labels.parent)
    places = [folder / "images", folder]
    if isinstance(labels, Path):
        root, split = labels.absolute().parent.parent, labels.stem.rpartition("_")[2]
        if whole_body := re.fullmatch(r"coco_wholebody_(\w+)_v[\d.]+", labels.stem):
            split = f"{whole_body[1]}2017"
        places += [root / split, root / "images" / split, root / "images"]
    for place in places:
        if (place / first_name).is_file():
            return place
    raise TrainingError(f"{labels} lists {first_name}. Put that in images/ beside it.")


def _hold(image: Location) -> Path | bytes:
    if not image.is_file():
        raise TrainingError(f"{image} is in the labels but missing. Restore it.")
    return image if isinstance(image, Path) else image.read_bytes()


def _labels(names: list[str], annotations: list[dict[str, Any]], is_whole: bool) -> Labels:
    people = [_joints(names, each) for each in annotations]
    if is_whole:
        people = list(map(_whole_body, annotations, people, strict=False))
    boxes = np.reshape([each["bbox"] for each in annotations], (-1, 2, 2)).astype(float)
    areas = [each.get("area", AREA_PER_BOX * np.prod(each["bbox"][2:])) for each in annotations]
    return Labels(
        np.reshape(people, (-1, len(ROW_NAMES if is_whole else JOINTS), 2)),
        boxes.cumsum(axis=1),
        np.array(areas, float),
        np.array([each.get("iscrowd", 0) for each in annotations], bool),
        None if is_whole else _read_states(names, annotations),
    )


def _read_states(names: list[str], annotations: list[dict[str, Any]]) -> np.ndarray | None:
    """Return the (n, joints) JointState values, or None if the flags are not COCO's own."""
    if "nose" not in names:
        return None
    columns = [column for column, name in enumerate(names) if name in JOINTS]
    joints = [JOINTS.index(names[column]) for column in columns]
    states = np.full((len(annotations), len(JOINTS)), JointState.UNKNOWN, np.int8)
    for row, annotation in zip(states, annotations, strict=True):
        flags = np.array((annotation.get("keypoints") or [])[2::3], int).clip(0, 2)
        if flags.any():  # COCO leaves small people and crowds without any keypoints
            row[joints] = _STATE_BY_FLAG[flags[columns]]
    is_absent = states == JointState.ABSENT
    # Few people have foot labels, so a missing one means something only without the ankle.
    foot_states = np.where(is_absent[:, _FOOT_ANKLES], JointState.ABSENT, JointState.UNKNOWN)
    is_located = states[:, _FOOT_JOINTS] >= JointState.OCCLUDED
    states[:, _FOOT_JOINTS] = np.where(is_located, states[:, _FOOT_JOINTS], foot_states)
    for centre, pair in ((NECK, SHOULDERS), (PELVIS, HIPS)):
        states[is_absent[:, pair].all(axis=1), centre] = JointState.ABSENT
    return states


def _joints(names: list[str], annotation: dict[str, Any]) -> np.ndarray:
    rows = np.reshape(annotation.get("keypoints") or np.zeros(3 * len(names)), (-1, 3))
    labelled = dict(zip(names, np.where(rows[:, 2:] > 0, rows[:, :2], np.nan), strict=True))
    joints = np.array([labelled.get(name, (np.nan, np.nan)) for name in JOINTS])
    if "head_top" in labelled:  # LSP, whose neck is at the chin and not between the shoulders
        joints[HEAD], joints[NECK] = (labelled["head_top"] + labelled["neck"]) / 2, np.nan
    elif not np.isnan(ears := joints[indices("*_ear")]).all():
        nose = joints[indices("nose")]
        in_profile = np.isnan(ears).any() and not np.isnan(nose).any()
        joints[HEAD] = np.nanmean(ears, axis=0)
        if in_profile:
            joints[HEAD] += 0.3 * (nose[0] - joints[HEAD])
    return with_midpoints(joints)


def _whole_body(annotation: dict[str, Any], joints: np.ndarray) -> np.ndarray:
    """Adds COCO-WholeBody's feet, and the rows of its face and hands."""
    rows = np.pad(joints, ((0, len(DETAILS)), (0, 0)), constant_values=np.nan)
    for part, points in _WHOLE_BODY_PARTS.items():
        if annotation.get(f"{part}_valid"):
            labelled = np.reshape(annotation[f"{part}_kpts"], (-1, 3))
            rows[ROWS[points]] = np.where(labelled[:, 2:] > 0, labelled[:, :2], np.nan)
    return rows


def photo_set(photos: list[Photo]) -> DataSet:
    def take(photo: Photo) -> Iterator[tuple[Frame, Labels]]:
        yield CameraFile().frame(0, 0.0, photo.decode(), name=photo.name), photo.labels

    takes = [partial(take, photo) for photo in photos]
    return DataSet("photographs, with their own labels", [Mode.RGB], FACE + LIMB_JOINTS, takes)
