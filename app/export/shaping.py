"""Applies the user's choices to a take's poses."""

import math
from dataclasses import asdict, replace

from kinpose.app.errors import AppError
from kinpose.app.export.formats import Axes, Choices, Format
from kinpose.app.export.motion import Motion
from kinpose.app.export.resampling import resampled
from kinpose.app.export.upright import has_floor, on_the_floor
from kinpose.app.progress import Observer
from kinpose.app.session.reader import SLACK_S


def shaped(motion: Motion, choices: Choices, wanted: Format, observer: Observer) -> Motion:
    if wanted.is_mocap and not (choices.axes or has_floor(motion)):
        observer.tell(f"No floor was seen in {motion.about.name}, so up is the camera's own up.")
    elif choices.axes is Axes.FLOOR or (wanted.is_mocap and not choices.axes):
        motion = on_the_floor(motion)
    motion = motion.trimmed(choices.start - SLACK_S, choices.end + SLACK_S)
    if choices.people:
        motion = motion.only(person for who in choices.people for person in motion.find(who))
    if choices.needs_continuity or wanted.is_mocap:
        rate = choices.rate or (motion.rate if wanted.is_mocap else None)
        motion = resampled(motion, rate, choices.fill or 0, choices.low_pass)
    if not motion.ids and (wanted.is_mocap or wanted.is_data_set):
        raise AppError(f"Nobody was found in {motion.about.name}, so there is nothing to export.")
    made = {name: value for name, value in asdict(choices).items() if value and value != math.inf}
    provenance = motion.about.provenance | {"choices": made}
    return replace(motion, about=replace(motion.about, provenance=provenance))
