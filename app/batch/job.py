"""One source, from its name to its export."""

import time
from dataclasses import dataclass
from pathlib import Path

from kinpose.app.batch.completing import Completion
from kinpose.app.batch.estimating import Estimation
from kinpose.app.batch.workshop import Workshop
from kinpose.app.errors import AppError
from kinpose.app.export.footage import Footage
from kinpose.app.export.formats import Choices, Format
from kinpose.app.export.saving import check_place, save
from kinpose.app.export.shaping import shaped
from kinpose.app.files import refuse_own_source

Recipe = Estimation | Completion


@dataclass(frozen=True, slots=True)
class Outcome:
    paths: list[Path]
    frames: int
    seconds: float

    def __str__(self) -> str:
        written = ", ".join(map(str, self.paths))
        frames = f"{self.frames} frame{'s' * (self.frames != 1)}"
        return f"Wrote {written} in {self.seconds:.1f} s: {frames}."


@dataclass(frozen=True, slots=True)
class Job:
    source: str
    output: Path
    format: Format
    recipe: Recipe
    choices: Choices
    overwrite: bool = False

    def run(self, workshop: Workshop) -> Outcome:
        begun, source = time.monotonic(), self.recipe.open(self.source, self.choices)
        if self.format is Format.MP4 and not (source.info.has_colour or source.info.has_depth):
            raise AppError(
                f"{self.source} holds poses only, so it makes no video. Choose another format."
            )
        refuse_own_source(self.source, self.output)
        check_place(self.output, self.format, self.overwrite)
        everyone = self.recipe.motion(self.source, source, self.choices, workshop)
        motion = shaped(everyone, self.choices, self.format, workshop.observer)
        footage = Footage(source, self.choices, everyone, workshop.observer)
        paths = save(self.output, self.format, motion, footage, self.overwrite)
        return Outcome(paths, len(motion.moments), time.monotonic() - begun)
