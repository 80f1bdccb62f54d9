"""OpenSim's marker file: metres, with X forward, Y up and Z to the right."""

from pathlib import Path

import numpy as np

from kinpose.app.export.marker_set import MARKERS, marker_positions
from kinpose.app.export.motion import Motion
from kinpose.app.export.writers.csv import as_cells


def write(path: Path, motion: Motion) -> None:
    """From the person's first frame to their last, with the take's own times."""
    span = slice(motion.rows["moment"][0], motion.rows["moment"][-1] + 1)
    markers = marker_positions(motion.upright(motion.track(motion.ids[0])["positions"][span]))
    cells = (markers[..., [0, 2, 1]] * (1, 1, -1)).round(4).reshape(len(markers), -1)
    rate, count = f"{motion.rate:g}", len(markers)
    facts = {
        "DataRate": rate, "CameraRate": rate, "NumFrames": count, "NumMarkers": len(MARKERS),
        "Units": "m", "OrigDataRate": rate, "OrigDataStartFrame": 1, "OrigNumFrames": count,
    }  # fmt: skip
    header: list[list[object]] = [
        ["PathFileType", 4, "(X/Y/Z)", "_".join(path.name.lstrip("=+-@").split())],
        list(facts),
        list(facts.values()),
        ["Frame#", "Time", *(cell for name in MARKERS for cell in (name, "", ""))],
        ["", "", *(f"{axis}{number + 1}" for number in range(len(MARKERS)) for axis in "XYZ")],
    ]
    with path.open("w", encoding="utf-8") as file:
        file.writelines("\t".join(map(str, line)) + "\n" for line in header)
        for number, row in enumerate(np.column_stack([motion.times[span].round(6), cells]), 1):
            file.write(as_cells([number, *row.tolist()], "\t") + "\n")
