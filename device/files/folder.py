"""Images on disk: a folder with rgb/ and depth/, a folder of images, or a single image."""

import logging
from collections.abc import Generator
from pathlib import Path

import numpy as np

from kinpose.device.errors import SourceError
from kinpose.device.files.camera_file import CameraFile
from kinpose.device.files.images import Damaged, read_colour, read_depth
from kinpose.device.files.listing import COLOUR_FOLDERS, DEPTH_FOLDER, Entry, list_frames
from kinpose.device.files.tum import tum_camera
from kinpose.device.frame import Frame, SourceInfo

_PLAUSIBLE_DEPTH_M = 0.1, 30

log = logging.getLogger(__name__)


def own_camera(path: Path) -> CameraFile | None:
    """The calibration of a folder, of its rgb/ or depth/ alone, or of one image in them."""
    folder = path.resolve() if path.is_dir() else path.absolute().parent
    is_part = folder.name.lower() in (*COLOUR_FOLDERS, DEPTH_FOLDER)
    for place in [folder, folder.parent] if is_part else [folder]:
        for file in place.glob("[cC][aA][mM][eE][rR][aA].[jJ][sS][oO][nN]"):
            return CameraFile.read(file)
    return tum_camera(folder.parent if is_part else folder)


class FolderSource:
    def __init__(self, path: Path, camera_file: CameraFile) -> None:
        self._path, self._camera_file = path, camera_file
        self._entries = list_frames(path)
        self.info = SourceInfo(
            path.resolve().name,
            has_colour=self._entries[0].colour is not None,
            has_depth=any(entry.depth for entry in self._entries),
            frame_count=len(self._entries),
        )
        if self.info.has_depth:
            camera_file.require_depth_calibration(path)

    def frames(self) -> Generator[Frame]:
        lost, are_units_checked = 0, False
        for index, entry in enumerate(self._entries):
            try:
                frame = self._read(index, entry, lost)
            except Damaged as damage:
                log.warning("Skipped a frame: %s is missing, damaged or not an image.", damage)
                lost += 1
                continue
            if not are_units_checked and frame.depth is not None and frame.depth.any():
                self._check_units(frame.depth)
                are_units_checked = True
            yield frame
            lost = 0
        if lost == len(self._entries):
            raise SourceError(
                f"No image in {self._path} could be read. Check that they were copied whole."
            )

    def _read(self, index: int, entry: Entry, lost: int) -> Frame:
        colour = read_colour(entry.colour) if entry.colour else None
        depth = read_depth(entry.depth) if entry.depth else None
        if colour is not None and depth is not None and depth.shape != colour.shape[:2]:
            raise SourceError(
                f"{entry.depth} is {depth.shape[1]}×{depth.shape[0]} but its colour image is "
                f"{colour.shape[1]}×{colour.shape[0]}. "
                "Register depth to colour first, or open one of the two folders."
            )
        name = (entry.colour or entry.depth or self._path).name
        return self._camera_file.frame(
            index, entry.time, colour, depth, name=name, lost_before=lost
        )

    def _check_units(self, depth: np.ndarray) -> None:
        units = self._camera_file.depth_units_per_metre or 1000
        usual = float(np.median(depth[depth > 0])) / units
        if not _PLAUSIBLE_DEPTH_M[0] <= usual <= _PLAUSIBLE_DEPTH_M[1]:
            raise SourceError(
                f'With "depth_units_per_metre": {units:g}, the scene in {self._path} would be '
                f"{usual:.3g} m away. Correct it in camera.json: 1000 means millimetres."
            )
