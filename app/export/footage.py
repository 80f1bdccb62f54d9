"""The source's images, for the formats that hold them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kinpose.app.export.formats import Choices
from kinpose.app.export.motion import Motion
from kinpose.app.progress import Observer
from kinpose.app.sources import frames_between
from kinpose.device.frame import Frame, Source


@dataclass(frozen=True, slots=True)
class Footage:
    source: Source
    choices: Choices
    everyone: Motion  # before people were chosen: their faces too must be blurred
    observer: Observer

    def frames(self, motion: Motion) -> Iterator[Frame]:
        return self.counted(frames_between(self.source, *motion.times[[0, -1]]), motion)

    def counted[Item](self, frames: Iterable[Item], motion: Motion) -> Iterator[Item]:
        return self.observer.track(frames, f"Writing {motion.about.name}", len(motion.moments))
