"""Finds out whether a window can open, without loading Qt: it aborts the process if one cannot."""

import ctypes
import os
import subprocess
import sys

from kinpose.app.errors import AppError

# What Qt needs beyond a minimal system, and Debian's package of each.
_FOR_ANY_PLATFORM = {
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_FOR_X11 = {
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
}
_PROBE = "from PySide6.QtWidgets import QApplication; QApplication([])"


def can_open_window() -> bool:
    """False if there is no display. Raises if there is one, but system libraries are missing."""
    if sys.platform != "linux":
        return True
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        return False
    if (
        subprocess.run(
            [sys.executable, "-P", "-c", _PROBE], capture_output=True, check=False
        ).returncode
        == 0
    ):
        return True
    require_libraries(_FOR_ANY_PLATFORM | _FOR_X11)
    return False


def require_libraries(packages: dict[str, str]) -> None:
    if missing := [library for library in packages if not _can_load(library)]:
        raise AppError(
            f"The window needs system libraries that are missing: {', '.join(missing)}. "
            "On Debian or Ubuntu:\n"
            f"  sudo apt-get install {' '.join(packages[library] for library in missing)}"
        )


def _can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


if __name__ == "__main__":  # `make test` asks first, because its tests load Qt
    try:
        if sys.platform == "linux":
            require_libraries(_FOR_ANY_PLATFORM)
    except AppError as error:
        sys.exit(str(error))
