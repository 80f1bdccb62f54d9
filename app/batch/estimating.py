"""Runs every frame of a source through the pipeline, as fast as possible."""

import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from kinpose.app.batch.workshop import Workshop
from kinpose.app.errors import AppError
from kinpose.app.export.formats import Axes, Choices
from kinpose.app.export.motion import About, Motion
from kinpose.app.session.edits import Edits
from kinpose.app.session.format import Description
from kinpose.app.session.reader import Session
from kinpose.app.sources import choose_mode, frames_between, open_source, stem_of
from kinpose.device.errors import SourceError
from kinpose.device.files.ntu import is_ntu_sample
from kinpose.device.frame import Frame, Source
from kinpose.inference.config import Mode, ModelConfig, PipelineOptions
from kinpose.inference.results import Poses

if TYPE_CHECKING:
    from kinpose.inference.model_bundle import ModelBundle

_READ_AHEAD = 3


@dataclass(frozen=True, slots=True)
class Estimation:
    """Poses from the images, with no regard to any that are stored."""

    settings: ModelConfig
    setup: PipelineOptions
    mode: Mode | None = None
    camera: Path | None = None

    def to_json(self) -> dict[str, object]:
        """Part of the journal's fingerprint: it must cover every field, under stable keys."""
        return {
            "command": "process",
            "settings": self.settings.to_json(),
            "setup": self.setup.to_json(),
            "mode": self.mode,
            "camera": self.camera and str(self.camera),
        }

    def open(self, name: str, choices: Choices) -> Source:
        source = open_source(name, self.camera)
        if source.info.live:
            raise AppError(
                f"{name} never ends. Record it first: kinpose record {name} -o take.mcap"
            )
        mode = choose_mode(source.info, self.mode, self.setup)
        if choices.axes is Axes.FLOOR and not mode.uses_depth:
            raise AppError(
                "The floor is found in depth. Use a mode with depth, or leave out --axes floor."
            )
        return source

    def motion(self, name: str, source: Source, choices: Choices, workshop: Workshop) -> Motion:
        mode, networks = choose_mode(source.info, self.mode), workshop.networks(self.settings)
        networks.check_mode(mode)
        is_whole = choices.start == 0 and choices.end == math.inf
        expected, lost = source.info.frame_count if is_whole else None, 0
        results = estimate_all(source, networks, mode, self.setup, choices.start, choices.end)
        first = next(results)

        def counted() -> Iterator[Poses]:
            nonlocal lost
            for frame, poses in chain([first], results):
                lost += frame.lost_before
                yield poses

        about = self._about(stem_of(name), source, first[0], mode, networks)
        motion = Motion.gather(about, workshop.observer.track(counted(), about.name, expected))
        # No frame tells of those that are missing at the end.
        if lost := max(lost, (expected or 0) - len(motion.moments)):
            workshop.observer.tell(
                f"{name} has {len(motion.moments)} frames, and {lost} missing or damaged."
            )
        return motion

    def _about(
        self, name: str, source: Source, frame: Frame, mode: Mode, networks: ModelBundle
    ) -> About:
        states: dict[str, dict] = {
            "settings": self.settings.to_json(),
            "setup": self.setup.to_json(),
            "mode": {"mode": mode},
            "networks": networks.provenance,
        }
        events = [{"kind": kind, **details} for kind, details in states.items()]
        provenance = {"program": version("kinpose"), "simulated": source.info.simulated, **states}
        description, markers = Description(), []
        if isinstance(source, Session):
            description, markers = Edits.read(source).description, source.markers
            events += source.events_of("gap")
        elif is_ntu_sample(Path(name)):
            name = name[:20].upper()  # SsssCcccPpppRrrrAaaa
            description = Description(name[8:12], name[16:], int(name[13:16]))
            provenance["ntu"] = True
        return About(
            name, frame.calibration.camera, description, (*markers,), (*events,), provenance
        )


def estimate_all(
    source: Source,
    networks: ModelBundle,
    mode: Mode,
    setup: PipelineOptions | None = None,
    start: float = 0,
    end: float = math.inf,
) -> Iterator[tuple[Frame, Poses]]:
    from kinpose.inference.pipeline import Pipeline

    pipeline, is_empty = Pipeline(networks, setup), True
    for frame in read_ahead(frames_between(source, start, end)):
        is_empty = False
        yield frame, pipeline.process_frame(frame, mode)
    if is_empty and (start or end < math.inf):
        raise AppError(f"{source.info.name} has no frame in that time. Check --start and --end.")
    if is_empty:
        raise SourceError(f"{source.info.name} holds no frames. Check that it was copied whole.")


def read_ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The next are made on another thread while this one is used."""
    with ThreadPoolExecutor(1, "kinpose-read") as reader:
        coming = deque(reader.submit(next, items, None) for _ in range(_READ_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, items, None))
            yield item
