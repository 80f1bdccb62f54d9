"""BVH, for Blender and its kin: centimetres, with Y up and Z forward."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kinpose.app.export.motion import Motion
from kinpose.app.export.rig import Bone, Rig
from kinpose.models.skeleton import JOINTS

_CM = 100


def write(path: Path, motion: Motion) -> None:
    """BVH cannot leave anything out, so gaps of any length are bridged, and the ends held."""
    positions = motion.upright(motion.track(motion.ids[0])["positions"][:, : len(JOINTS)])
    bones = Rig(_without_gaps(positions[..., [1, 2, 0]].astype(float))).bones
    channels = np.column_stack([_CM * bones[0].places, *map(_angles, bones)])
    lines = [
        *("HIERARCHY", *_hierarchy(bones[0], bones)),
        *("MOTION", f"Frames: {len(channels)}", f"Frame Time: {1 / motion.rate:.8f}"),
    ]
    np.savetxt(path, channels, "%.3f", header="\n".join(lines), comments="")


def _without_gaps(positions: np.ndarray) -> np.ndarray:
    frames = np.arange(len(positions))
    for joint, axis in np.ndindex(positions.shape[1:]):
        series = positions[:, joint, axis]
        if (is_known := np.isfinite(series)).any():
            series[:] = np.interp(frames, frames[is_known], series[is_known])
    return positions


def _angles(bone: Bone) -> np.ndarray:
    """Without jumps of a full turn, across which an animator's curves would spin."""
    own = bone.parent.turns.inv() * bone.turns if bone.parent else bone.turns
    with warnings.catch_warnings(action="ignore"):  # of gimbal lock, in which the angles still hold
        return np.degrees(np.unwrap(own.as_euler("ZXY"), axis=0))


def _hierarchy(bone: Bone, bones: list[Bone]) -> Iterator[str]:
    turns = "Zrotation Xrotation Yrotation"
    inner = [
        _offset(bone.offset),
        f"CHANNELS 3 {turns}"
        if bone.parent
        else f"CHANNELS 6 Xposition Yposition Zposition {turns}",
        *(line for child in bones if child.parent is bone for line in _hierarchy(child, bones)),
        *([] if bone.tip is None else ["End Site", "{", f"\t{_offset(bone.tip)}", "}"]),
    ]
    yield from (f"{'JOINT' if bone.parent else 'ROOT'} {bone.name}", "{")
    yield from (*(f"\t{line}" for line in inner), "}")


def _offset(metres: np.ndarray) -> str:
    return "OFFSET {:.3f} {:.3f} {:.3f}".format(*_CM * metres + 0.0)
