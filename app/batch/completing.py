"""A recording's stored poses, with those of the frames that live inference skipped."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np

from kinpose.app.batch.estimating import read_ahead
from kinpose.app.batch.workshop import Workshop
from kinpose.app.errors import AppError
from kinpose.app.export.formats import Choices
from kinpose.app.export.motion import About, Motion, joined
from kinpose.app.export.resampling import resampled
from kinpose.app.export.splicing import spliced
from kinpose.app.export.upright import turned
from kinpose.app.session.edits import Edits
from kinpose.app.session.reader import SLACK_S, Session, is_recording
from kinpose.app.sources import stem_of
from kinpose.device.frame import Source
from kinpose.inference.config import FORWARDS, Device, ModelConfig, PipelineOptions, RefinerName
from kinpose.inference.results import Poses
from kinpose.models.fusion.settings import Preset

_LEAD_IN_S = 0.5  # for the tracker to settle before a skipped frame
_BRIDGED_S = 0.25  # without images, skips this short are interpolated


@dataclass(frozen=True, slots=True)
class Completion:
    """Whatever is None is as it was recorded."""

    stored_only: bool = False
    model: Preset | Path | None = None
    refiner: RefinerName | Path | None = None
    device: Device = Device.AUTO
    forward: float | str | None = None  # degrees, or one of FORWARDS

    def to_json(self) -> dict[str, object]:
        """Part of the journal's fingerprint: it must cover every field, under stable keys."""
        return {
            "command": "export",
            "stored_only": self.stored_only,
            "model": self.model and str(self.model),
            "refiner": self.refiner and str(self.refiner),
            "device": self.device,
            "forward": self.forward,
        }

    def open(self, name: str, choices: Choices) -> Session:
        if not is_recording(name):
            raise AppError(
                f"{name} is not a .mcap recording. For other sources, use kinpose process."
            )
        return Session(Path(name))

    def motion(self, name: str, source: Source, choices: Choices, workshop: Workshop) -> Motion:
        """With some frames either side of those chosen, which tell who is who."""
        assert isinstance(source, Session)
        edits, observer = Edits.read(source), workshop.observer
        about = _about(stem_of(name), edits)
        if next(source.entries(choices.start, choices.end), None) is None:
            raise AppError(f"{name} lasts {source.seconds:.2f} s, and has no frame in that time.")
        stream = _stored(edits, choices.start - _LEAD_IN_S, choices.end + _LEAD_IN_S)
        motion = Motion.gather(about, observer.track(stream, about.name, source.info.frame_count))
        is_lacking = np.array([moment.skipped for moment in motion.moments])
        is_lacking &= (motion.times >= choices.start - SLACK_S) & (
            motion.times <= choices.end + SLACK_S
        )
        if is_lacking.any() and source.has_images and not self.stored_only:
            computed = Motion.gather(about, self._compute(source, motion, is_lacking, workshop))
            motion = spliced(motion, computed, _unused_ids(source))
            observer.tell(f"{name}: computed the {is_lacking.sum()} frames that had no poses.")
        elif is_lacking.any() and not self.stored_only:
            motion = _bridged(motion)
            left = np.count_nonzero(is_lacking & [moment.skipped for moment in motion.moments])
            observer.tell(
                f"{name} has no images to compute {is_lacking.sum()} frames' poses from. "
                f"{is_lacking.sum() - left} are interpolated, and {left} are marked as skipped."
            )
        if self.forward is None:
            return motion
        return turned(
            motion, FORWARDS[self.forward] if isinstance(self.forward, str) else self.forward
        )

    def _compute(
        self, session: Session, stored: Motion, is_lacking: np.ndarray, workshop: Workshop
    ) -> Iterator[Poses]:
        from kinpose.inference.pipeline import Pipeline

        networks = workshop.networks(self._settings(session))
        hashes = [event["sha256"] for event in session.events_of("networks")]
        if hashes and networks.provenance["sha256"] not in hashes:
            workshop.observer.tell(
                f"{session.path} was recorded with other weights than compute its missing poses. "
                "For one model throughout, use kinpose process."
            )
        # Each skipped frame is run with those just before it, and the one after.
        lacking = np.r_[stored.times[is_lacking], np.inf]
        is_wanted = lacking[np.searchsorted(lacking, stored.times)] - stored.times <= _LEAD_IN_S
        is_wanted[1:] |= is_lacking[:-1]
        runs = np.flatnonzero(np.diff(is_wanted, prepend=False, append=False)).reshape(-1, 2)
        frames = (frame for run in runs for frame in session.frames(*stored.times[run - (0, 1)]))
        modes = {moment.frame: moment.mode for moment in stored.moments}
        pipeline = Pipeline(networks)
        what = f"Computing {stored.about.name}"
        for frame in workshop.observer.track(read_ahead(frames), what, int(is_wanted.sum())):
            pipeline.options = PipelineOptions(**session.in_force("setup", frame.time))
            yield pipeline.process_frame(frame, modes[frame.index])

    def _settings(self, session: Session) -> ModelConfig:
        recorded = ModelConfig().to_json() | session.in_force("settings")
        try:
            model = self.model or Preset(str(recorded["model"]))
            refiner = self.refiner or RefinerName(str(recorded["refiner"]))
        except ValueError:
            raise AppError(
                f"{session.path} was recorded with the model {recorded['model']} and the refiner "
                f"{recorded['refiner']}. Name their files with --model and --refiner, so that the "
                "frames without poses can be computed, or add --stored-only."
            ) from None
        return ModelConfig(model, refiner, self.device, bool(recorded["stills"]))


def _about(name: str, edits: Edits) -> About:
    session = edits.session
    events = tuple(each for each in session.events if each["kind"] not in ("marker", "name"))
    provenance = {
        "program": session.header["program"],
        "simulated": session.info.simulated,
        "edits": list(map(str, edits.steps)),
        **{kind: session.in_force(kind) for kind in ("settings", "networks")},
    }
    camera = session.calibration_at(0).camera
    return About(name, camera, edits.description, (*session.markers,), events, provenance)


def _stored(edits: Edits, start: float, end: float) -> Iterator[Poses]:
    """Edited, and one for every frame: those that have none are `skipped`."""
    session, floor = edits.session, None
    stored = session.poses(start, end)
    coming = next(stored, None)
    for entry in session.entries(start, end):
        while coming and coming.frame < entry.frame:
            coming = next(stored, None)
        if coming and coming.frame == entry.frame:
            floor = coming.floor
            yield edits.apply(coming)
        else:
            mode = session.mode_at(entry.time)
            yield Poses(entry.frame, entry.name, entry.time, mode, (), floor, skipped=True)


def _bridged(motion: Motion) -> Motion:
    """Only the skipped frames change."""
    filled = resampled(motion, None, _BRIDGED_S)
    is_skipped = np.array([moment.skipped for moment in motion.moments])
    return replace(
        filled, rows=joined([motion.rows, filled.rows[is_skipped[filled.rows["moment"]]]])
    )


def _unused_ids(session: Session) -> Iterator[int]:
    """A generator, so that the pass over the whole file is made only if an id is needed."""
    yield from count(max((max(ids) for _, ids in session.sightings() if ids), default=0) + 1)
