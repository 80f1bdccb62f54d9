"""The layout of the TUM RGB-D benchmark, which other data sets have copied."""

import math
from pathlib import Path, PureWindowsPath

from kinpose.device.errors import SourceError
from kinpose.device.files.camera_file import CameraFile
from kinpose.device.files.text import numbered_lines

_UNITS_PER_METRE = 5000
# The makers publish these on their sites, and not in the folders.
_INTRINSICS = {
    "rgbd_dataset_freiburg1": (517.3, 516.5, 318.6, 255.3),
    "rgbd_dataset_freiburg2": (520.9, 521.0, 325.1, 249.7),
    "rgbd_dataset_freiburg3": (535.4, 539.2, 320.1, 247.6),
    "rgbd_bonn": (542.82, 542.58, 315.59, 237.76),
}


def tum_camera(folder: Path) -> CameraFile | None:
    """The camera of a sequence that still has its published name."""
    for name, (fx, fy, cx, cy) in _INTRINSICS.items():
        if folder.resolve().name.startswith(f"{name}_"):
            return CameraFile(fx, fy, cx, cy, _UNITS_PER_METRE, width=640, height=480)
    return None


def read_index(index: Path) -> list[tuple[float, Path]]:
    """The seconds and file on each line of rgb.txt or depth.txt."""
    timed = []
    for number, line in numbered_lines(index):
        if line.startswith("#"):
            continue
        try:
            seconds, name = line.split(maxsplit=1)
            time = float(seconds)
        except ValueError:
            time = math.nan
        if not math.isfinite(time):
            raise SourceError(
                f'{index}, line {number}: "{line[:60]}" is not seconds and a file name, such as '
                "1305031102.175 rgb/1.png. Correct it, or start it with #."
            )
        timed.append((time, index.parent / PureWindowsPath(name).as_posix()))
    return timed
