"""kinpose edit"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kinpose.app.cli import options
from kinpose.app.errors import AppError

if TYPE_CHECKING:
    from kinpose.app.session.edits import Edits
    from kinpose.app.session.presence import Presence

_MOST_SPANS = 6


def edit(
    recording: Annotated[Path, Argument(metavar="F.mcap", help="The recording to correct.")],
    swap: Annotated[
        str | None, Option(metavar="WHO,WHO", help="Two people whose ids were exchanged.")
    ] = None,
    since: Annotated[float, Option("--from", metavar="SECONDS", help="When that happened.")] = 0,
    merge: Annotated[
        list[str] | None, Option(metavar="WHO=WHO", help="The first is really the second.")
    ] = None,
    name: Annotated[
        list[str] | None, Option(metavar="WHO=NAME", help="With no NAME, it removes theirs.")
    ] = None,
    participant: options.ParticipantOption = None,
    action: options.ActionOption = None,
    take: options.TakeOption = None,
    notes: options.NotesOption = None,
    undo: Annotated[bool, Option("--undo", help="Take back the last edit.")] = False,
) -> None:
    """List, swap, merge and name a recording's people. The recording itself never changes."""
    from kinpose.app.session.edits import Describe, Edits, Merge, Name, Step, Swap, check_name
    from kinpose.app.session.presence import Presence, spans_of
    from kinpose.app.session.reader import Session

    edits = unedited = Edits.read(Session(recording))
    recorded = spans_of(edits.session.sightings())
    if since and not swap:
        raise AppError("--from says when a swap starts. Add --swap, as in --swap 1,2.")
    if undo and not edits.steps:
        raise AppError(f"{recording} has no edits to take back.")
    edits = edits.undone() if undo else edits

    def find(who: str) -> int:
        return Presence(recorded, edits).find(who.strip())

    def steps() -> Iterator[Step]:
        if swap:
            first, second = map(find, _split(swap, ",", "--swap 1,2"))
            yield Swap(first, second, since)
        for pair in merge or ():
            yield Merge(*map(find, _split(pair, "=", "--merge 3=1")))
        for who, wanted in (_split(pair, "=", "--name 1=Ada") for pair in name or ()):
            yield Name(find(who), check_name(wanted))
        facts = {"participant": participant, "action": action, "take": take, "notes": notes}
        if given := {key: value for key, value in facts.items() if value is not None}:
            yield Describe(replace(edits.description, **given))  # type: ignore[arg-type]

    for step in steps():
        Presence(recorded, edits).check(step)
        edits = edits.then(step)
    if edits is not unedited:
        edits.save()
    print(*_report(Presence(recorded, edits), edits), sep="\n")


def _split(text: str, separator: str, example: str) -> tuple[str, str]:
    first, found, second = text.partition(separator)
    if not found:
        raise AppError(f"{text} lacks its {separator!r}. Write it as {example}.")
    return first, second


def _report(presence: Presence, edits: Edits) -> Iterator[str]:
    yield "People:" if presence.spans else "Nobody is in it."
    for person, spans in presence.spans.items():
        times = [f"{start:.2f} to {stop:.2f} s" for start, stop in spans]
        more = ["…"] * (len(times) > _MOST_SPANS)
        yield f"  {presence.label(person)}: {', '.join(times[:_MOST_SPANS] + more)}"
    if edits.steps:
        yield from ["Edits:", *(f"  {step}" for step in edits.steps)]
