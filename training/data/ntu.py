"""NTU RGB+D, labelled by the Kinect SDK."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from kinpose.device.files.ntu import NtuSource, is_ntu_sample
from kinpose.device.frame import Frame
from kinpose.device.kinect.specs import BODY_JOINTS
from kinpose.inference.config import Mode
from kinpose.models.skeleton import JOINTS, LIMB_JOINTS, NECK
from kinpose.training.data.labels import DataSet, Labels

_EVERY = 10  # frames; neighbours are nearly the same
_SHARED = [name for name in BODY_JOINTS if name in JOINTS]
_OURS, _THEIRS = ([names.index(name) for name in _SHARED] for names in (JOINTS, BODY_JOINTS))


def find_samples(path: Path) -> list[Path]:
    """The sample that `path` is a part of, or else all whose skeletons lie under it."""
    return (
        [path] if is_ntu_sample(path) else sorted(filter(is_ntu_sample, path.rglob("*.skeleton")))
    )


def ntu_set(samples: list[Path]) -> DataSet:
    info = NtuSource(samples[0]).info
    return DataSet(
        "NTU RGB+D, real, labelled by the Kinect SDK",
        Mode.list_available(info.has_colour, info.has_depth),
        [NECK, *LIMB_JOINTS],  # the SDK has no nose, and the paper's Table 8 leaves it out
        [partial(_take, sample) for sample in samples],
    )


def _take(sample: Path) -> Iterator[tuple[Frame, Labels]]:
    for frame in NtuSource(sample).frames():
        if frame.bodies and frame.index % _EVERY == 0:
            camera = frame.calibration.camera
            theirs = camera.project(np.array([body.positions for body in frame.bodies]))
            pixels = np.full((len(theirs), len(JOINTS), 2), np.nan)
            pixels[:, _OURS] = theirs[:, _THEIRS]
            # With the bodies left in, the head merge would be reading the labels.
            yield replace(frame, bodies=()), Labels.around(pixels, theirs, camera)
