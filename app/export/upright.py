"""Gives every frame of an export the floor's axes."""

from dataclasses import replace
from functools import cache

from kinpose.app.errors import AppError
from kinpose.app.export.formats import Axes
from kinpose.app.export.motion import Motion
from kinpose.inference.kinematics.floor import Floor
from kinpose.inference.kinematics.walk_heading import WALK_M, WalkHeadingEstimator
from kinpose.inference.results import get_measured_pelvises


def has_floor(motion: Motion) -> bool:
    return any(moment.floor for moment in motion.moments)


def on_the_floor(motion: Motion) -> Motion:
    """Frames from before the floor and its forward direction were found get the first of each."""
    floors = [moment.floor for moment in motion.moments if moment.floor]
    if not floors:
        raise AppError(
            "Depth shows too little of the floor to fit it. Leave out --axes floor, or film with "
            "the sensor tilted down."
        )
    heading = next((floor.heading for floor in floors if floor.heading is not None), None)
    if heading is None:
        raise AppError(
            f"Nobody walked {WALK_M} m in a straight line, so forward is unknown. "
            "Give --forward a direction instead."
        )
    moments, floor, facing = [], floors[0], cache(Floor.with_heading)
    for moment in motion.moments:
        floor = moment.floor or floor
        heading = heading if floor.heading is None else floor.heading
        moments.append(replace(moment, floor=facing(floor, heading)))
    return replace(motion, moments=moments, axes=Axes.FLOOR)


def turned(motion: Motion, heading: float | None) -> Motion:
    """With another forward direction; None takes it from the first straight walk."""
    if heading is None:
        estimator = WalkHeadingEstimator()
        headings = (
            estimator.update_heading(get_measured_pelvises(poses.people), poses.floor, poses.time)
            for poses in motion.poses()
            if poses.floor
        )
        heading = next((degrees for degrees in headings if degrees is not None), None)
    facing = cache(Floor.with_heading)
    moments = [
        replace(moment, floor=moment.floor and facing(moment.floor, heading))
        for moment in motion.moments
    ]
    return replace(motion, moments=moments)
