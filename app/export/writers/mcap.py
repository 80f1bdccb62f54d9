"""A recording of its own, with the poses of every frame."""

from collections.abc import Iterable
from pathlib import Path

from kinpose.app.export.footage import Footage
from kinpose.app.export.motion import Motion
from kinpose.app.session.format import StoredFrame
from kinpose.app.session.images import Encoder
from kinpose.app.session.reader import Session
from kinpose.app.session.writer import SessionWriter


def write(path: Path, motion: Motion, footage: Footage) -> None:
    source, about, start = footage.source, motion.about, motion.times[0]
    info, with_images, start_ns = source.info, not footage.choices.poses_only, None
    events = [{"time": start, **event} for event in about.events]
    events += [{"time": each.time, "kind": "marker", "label": each.label} for each in about.markers]
    events += [
        {"time": start, "kind": "name", "id": person, "name": motion.names[person]}
        for person in motion.ids
        if person in motion.names
    ]
    frames: Iterable[StoredFrame]
    if isinstance(source, Session):  # whose images are copied, not compressed again
        frames = footage.counted(source.stored_frames(start, motion.times[-1]), motion)
        info, start_ns = source.recorded_from, source.start_ns + round(1e9 * start)
        with_images &= source.has_images
    else:
        encode = Encoder(with_images)
        frames = (encode(frame, frame.lost_before) for frame in footage.frames(motion))
    events = sorted(events, key=lambda event: event["time"])[::-1]
    with path.open("wb") as file:
        writer = SessionWriter(file, info, about.description, with_images, start_ns)
        for frame, poses in zip(frames, motion.poses(), strict=True):
            writer.write_stored(frame)
            if not poses.skipped:
                writer.write_poses(poses)
            while events and (events[-1]["time"] <= poses.time or poses.time == motion.times[-1]):
                event = events.pop()
                writer.write_event(event.pop("time"), **event)
        writer.finish()
