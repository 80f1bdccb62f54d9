"""Which source plays, and where in it."""

import math
from dataclasses import dataclass
from pathlib import Path

from kinpose.app.engine.capture import Capture
from kinpose.app.engine.live import Engine
from kinpose.app.engine.review import Review
from kinpose.app.engine.task import Task
from kinpose.app.session.edits import Step
from kinpose.app.session.reader import SLACK_S, Session
from kinpose.app.sources import choose_mode, modes_of, open_source
from kinpose.device.frame import Source
from kinpose.inference.config import Mode


@dataclass(frozen=True, slots=True)
class Opened:
    name: str
    source: Source
    review: Review | None  # of a recording
    camera: Path | None

    @classmethod
    def named(cls, name: str, camera: Path | None = None) -> Opened:
        source = open_source(name, camera, endless_demo=True)
        return cls(name, source, Review(source) if isinstance(source, Session) else None, camera)


class Player:
    """Call `poll` often. Failures go to the engine's notices, and leave the source playing."""

    def __init__(self, engine: Engine, opened: Opened, mode: Mode | None = None) -> None:
        """With no `mode`, a recording shows the poses that it holds."""
        self.engine, self.opened = engine, opened
        self.opening: Task[Opened] | None = None
        self.time = 0.0  # of the frame shown
        self._reported: Capture | None = None
        self._abandoned: list[Task[Opened]] = []
        self._start(mode)

    @property
    def review(self) -> Review | None:
        return self.opened.review

    @property
    def modes(self) -> list[Mode]:
        networks = self.engine.estimator.networks
        offered = modes_of(self.opened.source.info)
        return [mode for mode in offered if networks is None or mode in networks.fusion.modes]

    def open(self, name: str) -> None:
        """In the background: a long recording or a large folder takes a moment."""
        self._abandoned += filter(None, [self.opening])
        self.opening = Task(lambda: Opened.named(name))

    def poll(self) -> None:
        if shown := self.engine.newest:
            self.time = shown.frame.time if shown.capture is self.capture else self.time
        if (task := self.opening) and task.is_done:
            self.opening = None
            if task.value:
                self._close_review()
                self.opened = task.value
                self._start(None)
            else:
                self.engine.notices.put(task.error or "")
        if self.capture.error and self.capture is not self._reported:
            self._reported = self.capture
            self.engine.notices.put(self.capture.error)

    def close(self) -> None:
        self.engine.close()
        for task in filter(None, [*self._abandoned, self.opening]):
            task.wait()
            if task.value and task.value.review:
                task.value.review.close()
        self._close_review()

    def show_recorded(self) -> None:
        self.engine.estimator.compares = self.engine.estimator.inspects = False
        self.engine.review = self.review
        self.engine.refresh()

    def toggle(self) -> None:
        """At the end, playing starts again."""
        start, end = self.engine.pace.trim
        if self.capture.is_running and (self.capture.is_playing or self.time < end - SLACK_S):
            self.capture.pause(self.capture.is_playing)
            self.engine.refresh()
        else:
            self._play(start, is_paused=False)

    def step(self, forwards: bool) -> None:
        """Only a recording can step backwards."""
        if forwards and self.capture.is_running:
            self.capture.step()
        elif self.review:
            session, beyond = self.review.session, 3 * SLACK_S
            following = next(session.entries(self.time + beyond), None)
            if entry := following if forwards else session.entry_at(self.time - beyond):
                self._play(entry.time, is_paused=True)

    def seek(self, time: float) -> None:
        """To the frame that shows at that time."""
        if self.review and (entry := self.review.session.entry_at(max(time, 0))):
            self._play(entry.time, is_paused=not self.capture.is_playing)

    def trim(self, start: float | None = None, end: float | None = None) -> None:
        """An end that would pass the other one frees it."""
        first, last = self.engine.pace.trim
        if start is not None:
            first, last = start, last if last > start else math.inf
        if end is not None:
            first, last = first if first < end else 0, end
        self.engine.pace.trim = first, last

    def edit(self, step: Step) -> None:
        assert self.review is not None
        self.review.do(step)
        self.show_recorded()

    def undo(self, is_redo: bool = False) -> None:
        assert self.review is not None
        (self.review.redo if is_redo else self.review.undo)()
        self.show_recorded()

    def _start(self, mode: Mode | None) -> None:
        engine, info = self.engine, self.opened.source.info
        has_poses = self.review and (
            next(self.review.session.sightings(), None) or not modes_of(info)
        )
        engine.review = self.review if has_poses and mode is None else None
        if mode or modes_of(info):
            engine.estimator.mode = choose_mode(info, mode)
        engine.estimator.compares = False
        engine.estimator.inspects &= engine.review is None
        engine.pace.trim, engine.pace.speed, engine.pace.loops = (0, math.inf), 1, False
        self._play(0, is_paused=False)

    def _play(self, start: float, is_paused: bool) -> None:
        self.time = start
        self.capture = self.engine.play(self.opened.source, start=start, is_paused=is_paused)

    def _close_review(self) -> None:
        if self.review:
            self.review.close()
