"""A table for spreadsheets: a row to each person in each frame, and one if nobody is there."""

from pathlib import Path

import msgspec
import numpy as np

from kinpose.app.export.motion import Motion
from kinpose.inference.kinematics.floor import Floor
from kinpose.inference.kinematics.joint_angles import ANGLES, compute_joint_angles

_OF_A_JOINT = "x", "y", "z", "u", "v", "score", "measured"
_STARTS_A_FORMULA = "=", "+", "-", "@", "\t", "\r"


def write(path: Path, motion: Motion) -> None:
    numbers = [f"{joint}_{part}" for joint in motion.joints for part in _OF_A_JOINT]
    numbers = ["score", *numbers, *ANGLES]
    markers, take = motion.markers_by_moment(), motion.about.description
    described = f"{_text(take.participant)},{_text(take.action)},{take.take or ''}"
    # With a byte order mark, Excel reads names with accents correctly.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(",".join(["frame,time,mode,participant,action,take,marker,id,name", *numbers]))
        for number, (moment, span) in enumerate(zip(motion.moments, motion.spans(), strict=True)):
            mode, marker = "" if moment.skipped else moment.mode, "; ".join(markers.get(number, ()))
            start = f"\r\n{moment.frame},{moment.time:.6f},{mode},{described},{_text(marker)}"
            people = [_person(motion, row, moment.floor) for row in range(span.start, span.stop)]
            file.writelines(f"{start},{cells}" for cells in people or ["," * (len(numbers) + 1)])
        file.write("\r\n")


def _person(motion: Motion, number: int, floor: Floor | None) -> str:
    row = motion.placed[number]
    table = np.column_stack([row["positions"], row["pixels"], row["scores"], row["measured"]])
    table = table.astype(float).round(4)
    table[:, 3:5] = table[:, 3:5].round(1)
    table[np.isnan(table[:, 0])] = np.nan
    found = compute_joint_angles(motion.rows["positions"][number], floor.up if floor else None)
    angles = [round(found.get(name, np.nan), 1) for name in ANGLES]
    cells = as_cells([round(float(row["score"]), 3), *table.ravel().tolist(), *angles])
    return f"{row['id']},{_text(motion.names.get(int(row['id']), ''))},{cells}"


def as_cells(numbers: list[float], separator: str = ",") -> str:
    """Empty where NaN. A JSON encoder prints floats several times faster than Python does."""
    return msgspec.json.encode(numbers)[1:-1].replace(b"null", b"").decode().replace(",", separator)


def _text(text: str) -> str:
    """Quoted, and with an apostrophe first if a spreadsheet would take it for a formula."""
    guard = "'" * text.lstrip(" ").startswith(_STARTS_A_FORMULA)
    return '"' + guard + text.replace('"', '""') + '"' if text else ""
