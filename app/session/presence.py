"""Who is in a recording when, and whether an edit makes sense."""

from collections import defaultdict
from collections.abc import Iterable

from kinpose.app.errors import AppError
from kinpose.app.session.edits import Edits, Merge, Name, Step, Swap

Span = tuple[float, float]
_ABSENT_S = 0.5  # someone unseen for less has not left
_TOGETHER_S = 0.5  # two who are seen together for longer are two people


def spans_of(sightings: Iterable[tuple[float, Iterable[int]]]) -> dict[int, list[Span]]:
    spans: dict[int, list[Span]] = defaultdict(list)
    for time, ids in sightings:
        for own in map(spans.__getitem__, ids):
            is_still_here = own and time - own[-1][1] <= _ABSENT_S
            own.append((own.pop()[0] if is_still_here else time, time))
    return dict(sorted(spans.items()))


class Presence:
    """After the edits. `recorded` are the spans before them, which take a pass over the file."""

    def __init__(self, recorded: dict[int, list[Span]], edits: Edits) -> None:
        self._edits = edits
        cuts = sorted({step.start for step in edits.steps if isinstance(step, Swap)})
        spans = defaultdict(list)
        for person, own in recorded.items():
            for start, stop in own:
                inner = [cut for cut in cuts if start < cut <= stop]
                for piece in zip([start, *inner], [*inner, stop], strict=True):
                    spans[edits.id_of(person, piece[0])].append(piece)
        self.spans = {person: sorted(spans[person]) for person in sorted(spans)}

    def label(self, person: int) -> str:
        name = self._edits.names.get(person)
        return f"{person} ({name})" if name else str(person)

    def find(self, who: str) -> int:
        """By their id or their name."""
        found = [each for each in self.spans if who == self._edits.names.get(each)]
        found = found or [each for each in self.spans if who == str(each)]
        if len(found) != 1:
            everyone = ", ".join(map(self.label, self.spans)) or "nobody"
            problem = f"Several people are called {who}" if found else f"There is no person {who}"
            raise AppError(f"{problem}. Choose by id; the recording holds {everyone}.")
        return found[0]

    def check(self, step: Step) -> None:
        match step:
            case Swap(first, second) | Merge(first, second) if first == second:
                raise AppError(f"That is {self.label(first)} twice. Choose two people.")
            case Swap(start=start) if not 0 <= start <= self._edits.session.seconds:
                seconds = self._edits.session.seconds
                raise AppError(f"A swap starts within the take: from 0 to {seconds:.2f} s.")
            case Merge(first, second) if self._together(first, second) > _TOGETHER_S:
                raise AppError(
                    f"{self.label(first)} and {self.label(second)} are in view together for "
                    f"{self._together(first, second):.1f} s, so merging would lose one of them. "
                    "Swap them instead, or export only the one that you want."
                )
            case Name(person, name) if name.isdecimal() and int(name) in {*self.spans} - {person}:
                raise AppError(f"{name} is someone else's id. Add a letter, as in P{name}.")

    def _together(self, first: int, second: int) -> float:
        return sum(
            max(min(stop, other_stop) - max(start, other_start), 0)
            for start, stop in self.spans[first]
            for other_start, other_stop in self.spans[second]
        )
