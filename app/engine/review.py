"""A recording that is being looked through and corrected."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from kinpose.app.export.splicing import with_ids_of
from kinpose.app.session.edits import Edits, Step
from kinpose.app.session.presence import Presence, Span, spans_of
from kinpose.app.session.reader import Session
from kinpose.device.errors import SourceError
from kinpose.inference.results import Poses

_NEARBY_S = 0.25


class Review:
    """Every edit is saved at once. Who is there when is read in the background."""

    def __init__(self, session: Session) -> None:
        self.session, self.edits = session, Edits.read(session)
        _ = session.markers  # read now, and not while the window waits
        self.presence: Presence | None = None
        self.gaps: list[Span] = []  # where frames were dropped
        self.undone: list[Step] = []
        self._recorded: dict[int, list[Span]] = {}
        self._is_closed = False
        self._thread = threading.Thread(target=self._survey, name="kinpose-survey", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closed = True
        self._thread.join()

    def poses_at(self, time: float) -> Poses | None:
        stored = next(self.session.poses(time, time), None)
        return stored and self.edits.apply(stored)

    def poses_near(self, time: float) -> Poses | None:
        nearby = self.session.poses(time - _NEARBY_S, time + _NEARBY_S)
        stored = min(nearby, key=lambda poses: abs(poses.time - time), default=None)
        return stored and self.edits.apply(stored)

    def identified(self, computed: Poses) -> Poses:
        """Of a frame that has none stored: with the ids and the floor of the nearest that has."""
        stored = self.poses_near(computed.time) or replace(computed, people=())
        return replace(with_ids_of(stored, computed), floor=stored.floor)

    def do(self, step: Step) -> None:
        assert self.presence is not None
        self.presence.check(step)
        self._adopt(self.edits.then(step))
        self.undone.clear()

    def undo(self) -> None:
        last = self.edits.steps[-1]
        self._adopt(self.edits.undone())
        self.undone.append(last)

    def redo(self) -> None:
        self._adopt(self.edits.then(self.undone[-1]))
        self.undone.pop()

    def _adopt(self, edits: Edits) -> None:
        edits.save()
        self.edits, self.presence = edits, Presence(self._recorded, edits)

    def _survey(self) -> None:
        with suppress(SourceError, OSError):  # playing reports damage, once it gets there
            self._recorded = spans_of(self._while_open(self.session.sightings()))
            before = 0.0
            for entry in self._while_open(self.session.entries()):
                if entry.dropped_before:
                    self.gaps.append((before, entry.time))
                before = entry.time
        self.presence = Presence(self._recorded, self.edits)

    def _while_open(self, items: Iterator) -> Iterator:
        return takewhile(lambda _: not self._is_closed, items)
