"""Finds a folder's colour and depth images, puts them in order and pairs them."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from kinpose.device.errors import SourceError
from kinpose.device.files.images import IMAGE_SUFFIXES, Damaged, is_depth_file
from kinpose.device.files.tum import read_index

COLOUR_FOLDERS = "rgb", "color", "colour"
DEPTH_FOLDER = "depth"
_UNTIMED_RATE = 30
_FARTHEST_PAIR_S = 0.1
_SECONDS = re.compile(r"\d+\.\d+")
_UNIX_FRACTIONS = re.compile(r"([12]\d{9})((?:\d{3}){1,3})")  # milli-, micro- or nanoseconds

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Entry:
    time: float  # seconds since the first
    colour: Path | None
    depth: Path | None


@dataclass(frozen=True, slots=True)
class _Series:
    files: list[Path]
    times: np.ndarray | None  # rising, if they are known


def list_frames(path: Path) -> list[Entry]:
    """Frames follow colour, or depth if there is no colour."""
    colours, depths = _find(path)
    leading = colours if colours.files else depths
    if not leading.files:
        raise SourceError(
            f"{path} holds no images. Put them in it, or in its rgb/ and depth/ folders."
        )
    times = np.arange(len(leading.files)) / _UNTIMED_RATE
    if leading.times is not None:
        times = leading.times - leading.times[0]
    if not colours.files:
        return [Entry(time, None, file) for time, file in zip(times, depths.files, strict=True)]
    partners = _partners(colours, depths) if depths.files else [None] * len(times)
    return list(map(Entry, times.tolist(), colours.files, partners, strict=False))


def images_in(folder: Path) -> list[Path]:
    files = [
        file
        for file in folder.iterdir()
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".")
    ]
    return natsorted(files, key=lambda file: file.name, alg=ns.IGNORECASE)


def _find(path: Path) -> tuple[_Series, _Series]:
    if not path.is_dir():
        colours, depths = _sort_loose([path], path.parent)
        return _by_name(colours), _by_name(depths)
    entries = {entry.name.lower(): entry for entry in path.iterdir()}
    named = {name: entry for name, entry in entries.items() if entry.is_dir()}
    colour_folders = [named[name] for name in COLOUR_FOLDERS if name in named]
    if len(colour_folders) > 1:
        raise SourceError(
            f"{path} has both {colour_folders[0].name}/ and {colour_folders[1].name}/. "
            "Rename the one that kinpose should leave out."
        )
    if colour_folders:
        colours, depths = images_in(colour_folders[0]), []
    else:
        colours, depths = _sort_loose(images_in(path), path)
    if DEPTH_FOLDER in named:
        depths = images_in(named[DEPTH_FOLDER])
    return (
        _by_index(entries["rgb.txt"]) if colours and "rgb.txt" in entries else _by_name(colours),
        _by_index(entries["depth.txt"]) if depths and "depth.txt" in entries else _by_name(depths),
    )


def _sort_loose(files: list[Path], folder: Path) -> tuple[list[Path], list[Path]]:
    """Into colour and depth. A damaged file counts with the more numerous, to be skipped there."""
    if folder.resolve().name.lower() == DEPTH_FOLDER:
        return [], files
    is_depth = {}
    for file in files:
        with suppress(Damaged):
            is_depth[file] = is_depth_file(file)
    usual = sum(is_depth.values()) > len(is_depth) / 2
    return (
        [file for file in files if not is_depth.get(file, usual)],
        [file for file in files if is_depth.get(file, usual)],
    )


def _by_index(index: Path) -> _Series:
    return _in_time_order(read_index(index))


def _by_name(files: list[Path]) -> _Series:
    timed = [(time, file) for file in files if (time := _time_in(file.stem)) is not None]
    return _in_time_order(timed) if len(timed) == len(files) else _Series(files, None)


def _in_time_order(timed: list[tuple[float, Path]]) -> _Series:
    timed = sorted(timed)
    return _Series([file for _, file in timed], np.array([time for time, _ in timed]))


def _time_in(stem: str) -> float | None:
    if unix := _UNIX_FRACTIONS.fullmatch(stem):
        return float(".".join(unix.groups()))
    return float(stem) if _SECONDS.fullmatch(stem) else None


def _partners(colours: _Series, depths: _Series) -> list[Path | None]:
    """By nearest time; else by name; else by the names' numbers; else in order."""
    partners: list[Path | None]
    if colours.times is not None and depths.times is not None:
        nearest = np.searchsorted((depths.times[1:] + depths.times[:-1]) / 2, colours.times)
        is_near = np.abs(depths.times[nearest] - colours.times) <= _FARTHEST_PAIR_S
        partners = [
            depths.files[index] if near else None
            for index, near in zip(nearest, is_near, strict=True)
        ]
    else:
        partners = _by_key(colours.files, depths.files)
    if not any(partners):
        raise SourceError(
            f"Cannot pair the {len(colours.files)} colour images in {colours.files[0].parent} with "
            f"the {len(depths.files)} depth images in {depths.files[0].parent}. Give partners the "
            "same name or number, or name them by seconds on one clock."
        )
    if alone := partners.count(None):
        log.warning("%d of %d colour images have no depth image.", alone, len(partners))
    return partners


def _by_key(colours: list[Path], depths: list[Path]) -> list[Path | None]:
    for key in (lambda file: file.stem.lower(), _numbers_in):
        by_key = {key(file): file for file in depths if key(file)}
        partners = [by_key.get(key(file)) for file in colours]
        if len(by_key) == len(depths) and any(partners):
            return partners
    return list(depths) if len(colours) == len(depths) else []


def _numbers_in(file: Path) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", file.stem)))
