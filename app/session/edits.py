"""What the user corrects after a take. It is kept beside the recording, which never changes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from kinpose.app.errors import AppError
from kinpose.app.files import whole_or_absent
from kinpose.app.session.format import Description
from kinpose.inference.results import Poses

if TYPE_CHECKING:
    from kinpose.app.session.reader import Session

EDITS_VERSION = 1
LONGEST_NAME = 60


class _Step(msgspec.Struct, frozen=True, tag_field="step"):
    """Its ids are those that result from the previous steps. Tags are stored in edits files."""

    def new_id(self, person: int, time: float) -> int:
        return person


class Name(_Step, frozen=True, tag="name"):
    id: int
    name: str  # empty to remove it

    def __str__(self) -> str:
        return f"name {self.id} {self.name}" if self.name else f"remove the name of {self.id}"


class Swap(_Step, frozen=True, tag="swap"):
    first: int
    second: int
    start: float = 0

    def new_id(self, person: int, time: float) -> int:
        swapped = {self.first: self.second, self.second: self.first}
        return swapped.get(person, person) if time >= self.start else person

    def __str__(self) -> str:
        return f"swap {self.first} and {self.second} from {self.start:g} s"


class Merge(_Step, frozen=True, tag="merge"):
    id: int
    into: int

    def new_id(self, person: int, time: float) -> int:
        return self.into if person == self.id else person

    def __str__(self) -> str:
        return f"merge {self.id} into {self.into}"


class Describe(_Step, frozen=True, tag="describe"):
    take: Description

    def __str__(self) -> str:
        return "change the description"


Step = Name | Swap | Merge | Describe


class _Stored(msgspec.Struct):
    format: int
    recording: str  # when it started, which tells it from another of the same name
    steps: Any  # checked once the format is known


def edits_path(recording: Path) -> Path:
    return recording.with_suffix(".edits.json")


def check_name(name: str) -> str:
    """With its spaces tidied."""
    name = " ".join(name.split())
    if len(name) > LONGEST_NAME:
        raise AppError(f"A name has at most {LONGEST_NAME} characters. Shorten {name[:20]}….")
    return name


@dataclass(frozen=True)
class Edits:
    session: Session
    steps: tuple[Step, ...] = ()

    @classmethod
    def read(cls, session: Session) -> Self:
        path = edits_path(session.path)
        if not path.exists():
            return cls(session)
        try:
            stored = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Stored)
            if stored.format > EDITS_VERSION:
                raise AppError(
                    f"{path} has a newer format than this kinpose reads. Update kinpose."
                )
            steps = msgspec.convert(stored.steps, tuple[Step, ...])
        except (msgspec.DecodeError, UnicodeError) as error:
            raise AppError(
                f"{path} is damaged: {error}. Restore it, or delete it to drop the edits."
            ) from error
        if stored.recording != str(session.start_ns):
            raise AppError(
                f"{path} holds the edits of another recording than {session.path.name}. "
                "Name it after its own recording, or delete it."
            )
        return cls(session, steps)

    def save(self) -> None:
        path = edits_path(self.session.path)
        if not self.steps:
            path.unlink(missing_ok=True)
            return
        stored = _Stored(EDITS_VERSION, str(self.session.start_ns), self.steps)
        with whole_or_absent(path) as partial:
            partial.write_bytes(msgspec.json.format(msgspec.json.encode(stored)))

    def then(self, step: Step) -> Self:
        return replace(self, steps=(*self.steps, step))

    def undone(self) -> Self:
        return replace(self, steps=self.steps[:-1])

    @property
    def description(self) -> Description:
        changes = [step.take for step in self.steps if isinstance(step, Describe)]
        return [self.session.description, *changes][-1]

    @cached_property
    def names(self) -> dict[int, str]:
        """Those given while recording, and since."""
        names = {event["id"]: event["name"] for event in self.session.events_of("name")}
        for step in self.steps:
            if isinstance(step, Name):
                names[step.id] = step.name
            elif isinstance(step, Merge):
                names[step.into] = names.get(step.into) or names.get(step.id)
                names.pop(step.id, None)
        return {person: name for person, name in names.items() if name}

    def id_of(self, recorded: int, time: float = math.inf) -> int:
        for step in self.steps:
            recorded = step.new_id(recorded, time)
        return recorded

    def apply(self, poses: Poses) -> Poses:
        """Where two merged people are in one frame, the better seen one stays."""
        if not (self.steps or self.names):
            return poses
        by_score = sorted(poses.people, key=attrgetter("score"))
        people = {self.id_of(person.id, poses.time): person for person in by_score}
        renamed = (
            replace(people[each], id=each, name=self.names.get(each)) for each in sorted(people)
        )
        return replace(poses, people=tuple(renamed))
