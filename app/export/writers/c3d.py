"""C3D, as Visual3D and Mokka read it: millimetres, with X forward, Y to the left and Z up."""

from pathlib import Path

import ezc3d
import numpy as np

from kinpose.app.errors import AppError
from kinpose.app.export.marker_set import MARKERS, marker_positions
from kinpose.app.export.motion import Motion

_MOST_FRAMES = 2**15 - 1  # many readers take the 16-bit counter for a signed one
_MOST_EVENTS, _LONGEST_TEXT = 255, 60


def write(path: Path, motion: Motion) -> None:
    (person,), events = motion.ids, motion.about.markers
    if len(motion.moments) > _MOST_FRAMES or len(events) > _MOST_EVENTS:
        raise AppError(
            f"C3D holds {_MOST_FRAMES} frames ({_MOST_FRAMES / motion.rate / 60:.0f} minutes) and "
            f"{_MOST_EVENTS} markers. Export it in parts, with --start and --end."
        )
    markers = 1000 * marker_positions(motion.upright(motion.track(person)["positions"]))
    file = ezc3d.c3d()
    point = file["parameters"]["POINT"]
    point["RATE"]["value"], point["UNITS"]["value"] = [motion.rate], ["mm"]
    point["LABELS"]["value"] = list(MARKERS)
    file.add_parameter("POINT", "X_SCREEN", ["+X"])
    file.add_parameter("POINT", "Y_SCREEN", ["+Z"])
    file.add_parameter("SUBJECTS", "NAMES", [motion.label(person)])
    file.add_parameter("MANUFACTURER", "SOFTWARE", ["kinpose"])
    file["data"]["points"] = np.concatenate([markers.T, np.ones((1, *markers.T.shape[1:]))])
    for event in events:
        minutes, seconds = divmod(max(event.time - motion.times[0], 0), 60)
        file.add_event([minutes, seconds], "General", event.label[:_LONGEST_TEXT])
    written = path.with_name("take.c3d")  # ezc3d insists on the suffix
    file.write(str(written))
    written.replace(path)
