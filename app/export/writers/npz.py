"""NumPy's archive of arrays. It loads without pickle."""

from dataclasses import fields
from pathlib import Path

import msgspec
import numpy as np

from kinpose.app.export.arrays import PoseArrays
from kinpose.app.export.motion import Motion


def write(path: Path, motion: Motion) -> None:
    arrays = PoseArrays.of(motion)
    named = {field.name: getattr(arrays, field.name) for field in fields(arrays)}
    named["about"] = msgspec.json.encode(arrays.about, enc_hook=float).decode()
    with path.open("wb") as file:
        np.savez(file, **named)
