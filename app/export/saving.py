"""Puts an export in place, whole or not at all, and never over what was not to be replaced."""

import importlib
import shutil
from contextlib import ExitStack
from pathlib import Path

from kinpose.app.errors import AppError, InTheWay
from kinpose.app.export.footage import Footage
from kinpose.app.export.formats import Format
from kinpose.app.export.motion import Motion
from kinpose.app.export.writers.openpose import ENDING
from kinpose.app.files import check_output, file_name, whole_or_absent
from kinpose.app.session.edits import edits_path


def check_place(path: Path, wanted: Format, overwrite: bool) -> None:
    if wanted is not Format.OPENPOSE:
        check_output(path, overwrite)
    elif path.is_file():
        raise AppError(f"{path} is a file, and OpenPose's JSON fills a folder. Name another.")
    elif names := [each.name for each in path.glob("*")]:
        if not all(name.endswith(ENDING) for name in names):
            raise AppError(f"{path} holds other files. Name a new or empty folder.")
        if not overwrite:
            raise InTheWay(path)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)


def save(
    path: Path, wanted: Format, motion: Motion, footage: Footage, overwrite: bool
) -> list[Path]:
    """Returns what it wrote: in a format of one person, several people get a file each."""
    write = importlib.import_module(f"kinpose.app.export.writers.{wanted}").write
    parts = {path: motion}
    if wanted.is_mocap and len(motion.ids) > 1:
        parts = {own: motion.only([person]) for person, own in _own_paths(path, motion).items()}
    for each in parts:
        check_place(each, wanted, overwrite)
    with ExitStack() as partials:
        for each, part in parts.items():
            partial = partials.enter_context(whole_or_absent(each.absolute()))
            write(partial, part, *[footage] * wanted.has_images)
        for each in parts:  # again, since writing may have taken minutes
            check_place(each, wanted, overwrite)
        if path.is_dir():
            shutil.rmtree(path)
    if wanted is Format.MCAP and overwrite:
        edits_path(path).unlink(missing_ok=True)
    return list(parts)


def _own_paths(path: Path, motion: Motion) -> dict[int, Path]:
    """By their names, unless some file system would take two of those for the same."""
    labels = {person: file_name(motion.label(person)) for person in motion.ids}
    if len({label.casefold() for label in labels.values()}) < len(labels):
        labels = {person: f"{person}-{label}" for person, label in labels.items()}
    return {person: path.with_stem(f"{path.stem}_{label}") for person, label in labels.items()}
