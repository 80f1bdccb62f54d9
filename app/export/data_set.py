"""Joins takes into one PYSKL annotation file, with labels and a split by participant."""

import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from kinpose.app.errors import AppError
from kinpose.app.export.motion import Motion

UNLABELLED = -1
_VALIDATE_EVERY = 5
_NTU_TRAINING = {
    1, 2, 4, 5, 8, 9, 13, 14, 15, 16, 17, 18, 19, 25, 27, 28, 31, 34, 35, 38, 45, 46, 47, 49, 50,
    52, 53, 54, 55, 56, 57, 58, 59, 70, 74, 78, 80, 81, 82, 83, 84, 85, 86, 89, 91, 92, 93, 94, 95,
    97, 98, 100, 103,
}  # fmt: skip


def save_part(path: Path, motion: Motion, **keypoints: Any) -> None:
    """As an archive of arrays, since loading a pickle can run code."""
    take = motion.about.description
    with path.open("wb") as file:
        np.savez(
            file, frame_dir=motion.about.name, total_frames=len(motion.moments),
            participant=take.participant, action=take.action,
            is_ntu=motion.about.provenance.get("ntu", False), **keypoints,
        )  # fmt: skip


def join_parts(
    path: Path, parts: Sequence[Path], actions: Sequence[str], validation: Sequence[str],
    tell: Callable[[str], None],
) -> None:  # fmt: skip
    """`actions` are the labels' order, and `validation` the participants held out, if given."""
    takes = list(map(_load_part, parts))
    is_ntu = {take.pop("is_ntu") for take in takes} == {True}
    found = natsorted({take["action"] for take in takes} - {""})
    if is_ntu and not actions:
        actions = [f"A{number:03}" for number in range(1, int(found[-1][1:]) + 1)]
    if strays := [action for action in found if actions and action not in actions]:
        raise AppError(f"The list of actions lacks {', '.join(strays)}. Add them to it.")
    labels = {action: label for label, action in enumerate(actions or found)}
    participants = natsorted({take["participant"] for take in takes} - {""})
    held_out = _held_out(participants, validation, is_ntu)

    split: dict[str, list[str]] = {"xsub_train": [], "xsub_val": []}
    for take in takes:
        take["label"] = labels.get(take["action"], UNLABELLED)
        if take["action"] and take["participant"]:
            side = "xsub_val" if take["participant"] in held_out else "xsub_train"
            split[side].append(take["frame_dir"])
        else:
            tell(f"{take['frame_dir']} lacks a participant or an action, so it is in no split.")
    with path.open("wb") as file:
        _Pickler(file, protocol=4).dump(
            {"split": split, "annotations": takes, "actions": [*labels]}
        )


def _load_part(path: Path) -> dict[str, Any]:
    with np.load(path) as part:
        take = {name: array if array.ndim else array.item() for name, array in part.items()}
    return take | {name: tuple(take[name].tolist()) for name in take if name.endswith("shape")}


def _held_out(participants: list[str], chosen: Sequence[str], is_ntu: bool) -> set[str]:
    if strays := [each for each in chosen if each not in participants]:
        raise AppError(
            f"No take has the participant {', '.join(strays)}. "
            f"Choose from: {', '.join(participants) or 'none'}."
        )
    if chosen:
        return {*chosen}
    if is_ntu:
        return {each for each in participants if int(each[1:]) not in _NTU_TRAINING}
    return {*(participants[_VALIDATE_EVERY - 1 :: _VALIDATE_EVERY] or participants[1:][-1:])}


class _Pickler(pickle.Pickler):
    """NumPy 2's own pickles name modules that the NumPy 1 of PYSKL's environment lacks."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return np.ndarray, (value.shape, value.dtype.str, bytearray(value.tobytes()))
        return NotImplemented
