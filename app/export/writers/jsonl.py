"""One line of JSON to a frame."""

from pathlib import Path

from kinpose.app.export.motion import Motion
from kinpose.app.session.poses import poses_to_json


def write(path: Path, motion: Motion) -> None:
    markers = motion.markers_by_moment()
    with path.open("wb") as file:
        for number, poses in enumerate(motion.poses()):
            extras = {"markers": markers[number]} if number in markers else {}
            file.write(poses_to_json(poses, motion.axes, extras=extras) + b"\n")
