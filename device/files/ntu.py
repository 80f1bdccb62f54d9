"""NTU RGB+D samples: a Kinect v2's mirrored colour, depth and skeletons, with no calibration.

The three parts lie in separate folders, and are found by the sample's name.
"""

import logging
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from kinpose.device.calibration import KinectCalibration
from kinpose.device.errors import SourceError
from kinpose.device.files.camera_file import CameraFile
from kinpose.device.files.folder import FolderSource
from kinpose.device.files.images import Damaged, read_depth
from kinpose.device.files.listing import images_in
from kinpose.device.files.skeleton_file import Skeleton, read_skeletons
from kinpose.device.files.video import VideoSource
from kinpose.device.frame import Body, Frame
from kinpose.device.kinect.fitting import fit_parameters
from kinpose.device.kinect.specs import COLOUR_SIZE, DEPTH_SIZE, TRACKED, TYPICAL_DEPTH_LENS

_SAMPLE_NAME = re.compile(r"(S\d{3}C\d{3}P\d{3}R\d{3}A\d{3})(_rgb)?", re.IGNORECASE)
_DATA_SET_FOLDERS = "nturgb*"

# Typical of the Kinect v2; units differ by about one per cent.
_COLOUR = CameraFile(1063.5, 1063.5, 959.5, 539.5, None, True, *COLOUR_SIZE)
_DEPTH = CameraFile(*TYPICAL_DEPTH_LENS, 1000, True, *DEPTH_SIZE)

log = logging.getLogger(__name__)


def is_ntu_sample(path: Path) -> bool:
    return bool(_SAMPLE_NAME.fullmatch(_absolute(path).stem))


def _absolute(path: Path) -> Path:
    """With `..` and `.` folded, but links kept, since a link's neighbours are what counts."""
    return path.resolve() if path.name in ("", "..") else path.absolute()


def _places(path: Path) -> Iterator[Path]:
    """Where a sample's other parts may be: beside it, and in the data set's other folders."""
    yield from [path, path.parent] if path.is_dir() else [path.parent]
    for root in path.parents[1:3]:
        for folder in sorted(root.glob(_DATA_SET_FOLDERS)):
            yield from [folder, *sorted(folder.glob(_DATA_SET_FOLDERS))]


def _find_parts(path: Path) -> tuple[Path | None, Path | None, Path | None]:
    """The video, depth folder and skeleton file. Raw depth sorts before masked depth."""
    path = _absolute(path)
    name, places = path.stem[:20], list(_places(path))
    candidates = [
        place / f"{name}{ending}" for ending in ("_rgb.avi", "", ".skeleton") for place in places
    ]
    found = [each for each in [path, *candidates] if each.exists()]
    skeletons = [each for each in found if each.suffix.lower() == ".skeleton"]
    videos = [each for each in found if each.is_file() and each not in skeletons]
    depths = [each for each in found if each.is_dir() and images_in(each)]
    return next(iter(videos), None), next(iter(depths), None), next(iter(skeletons), None)


class NtuSource:
    """`path` is any of a sample's parts."""

    def __init__(self, path: Path) -> None:
        video, depth, skeleton_file = _find_parts(path)
        self._skeletons = read_skeletons(skeleton_file) if skeleton_file else []
        self._calibration = _calibrate(list(chain.from_iterable(self._skeletons)))
        if video and depth and not self._calibration:
            video, depth = (None, depth) if path.is_dir() else (video, None)
            log.warning(
                "%s: using only its %s. Aligning the two takes a .skeleton file with a body in it.",
                path,
                "colour" if video else "depth",
            )
        self._leading: VideoSource | FolderSource
        if video:
            self._leading = VideoSource(video, _COLOUR)
        elif depth:
            self._leading = FolderSource(depth, _DEPTH)
        else:
            raise SourceError(
                f"Found no images for {path}. Put the sample's _rgb.avi or depth folder beside it, "
                "or keep the data set's nturgb+d folders together."
            )
        self._depth_files = _by_frame(images_in(depth)) if video and depth else {}
        self.info = replace(
            self._leading.info, name=_absolute(path).stem[:20], has_depth=depth is not None
        )

    def frames(self) -> Generator[Frame]:
        lost = 0
        with closing(self._leading.frames()) as frames:
            for frame in frames:
                lost += frame.lost_before
                try:
                    yield replace(self._complete(frame), lost_before=lost)
                    lost = 0
                except Damaged as damage:
                    log.warning("Skipped a frame: %s is damaged or not an image.", damage)
                    lost += 1

    def _complete(self, frame: Frame) -> Frame:
        number = frame.index if frame.colour is not None else _frame_number(frame.name or "")
        if frame.colour is not None and self._calibration:
            frame = replace(frame, calibration=self._calibration, depth=self._depth(number))
        skeletons = self._skeletons[number] if 0 <= number < len(self._skeletons) else []
        return replace(frame, bodies=tuple(_body(skeleton, frame) for skeleton in skeletons))

    def _depth(self, number: int) -> np.ndarray | None:
        if number not in self._depth_files:
            return None
        depth = read_depth(self._depth_files[number])
        if depth.shape[::-1] != DEPTH_SIZE:
            raise SourceError(
                f"{self._depth_files[number]} is not 512×424, so it cannot be aligned. "
                "Restore it from the data set."
            )
        return depth


def _frame_number(name: str) -> int:
    """From 0, by a name such as MDepth-00000001.png."""
    digits = re.findall(r"\d+", name)
    return int(digits[-1]) - 1 if digits else -1


def _by_frame(files: list[Path]) -> dict[int, Path]:
    return {_frame_number(file.stem): file for file in files}


def _calibrate(skeletons: list[Skeleton]) -> KinectCalibration | None:
    """From each joint's place in both images, as the fusion paper does, but with its parallax."""
    if not skeletons:
        return None
    fit = fit_parameters(
        np.concatenate([skeleton.points for skeleton in skeletons]),
        np.concatenate([skeleton.depth_pixels for skeleton in skeletons]),
        np.concatenate([skeleton.colour_pixels for skeleton in skeletons]),
    )
    return KinectCalibration(*fit) if fit else None


def _body(skeleton: Skeleton, frame: Frame) -> Body:
    pixels = skeleton.depth_pixels if frame.colour is None else skeleton.colour_pixels
    z = np.where(skeleton.points[:, 2:] > 0, skeleton.points[:, 2:], np.nan)
    pixels = np.where(np.isfinite(pixels) & (pixels != 0), pixels, np.nan)
    positions = frame.calibration.camera.mirrored().rays(pixels) * z * (-1, 1, 1)
    return Body(skeleton.id, positions, skeleton.states == TRACKED)
