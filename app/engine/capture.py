"""The thread that reads a source."""

import math
import threading
import time
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

from kinpose.app.errors import explain
from kinpose.app.session.reader import SLACK_S, Session
from kinpose.device.frame import Frame, Source, Waiting

_CATCH_UP_S = 0.1  # later than this, a file is paced anew rather than raced through


@dataclass(slots=True)
class Pace:
    """How a file plays. It may change while it does."""

    speed: float = 1
    loops: bool = False
    trim: tuple[float, float] = 0, math.inf  # seconds of a recording


class Listener(Protocol):
    def on_frame(self, capture: Capture, frame: Frame) -> None: ...

    def on_gap(self, capture: Capture, waiting: Waiting) -> None: ...

    def on_end(self, capture: Capture) -> None: ...


class Capture:
    """One pass through a source. Files are paced like a sensor, and can be paused."""

    def __init__(
        self,
        source: Source,
        listener: Listener,
        pace: Pace,
        start: float = 0,
        seconds: float = math.inf,
        is_paused: bool = False,
    ) -> None:
        """Only a recording can `start` later than its beginning."""
        self.source = source
        self.error: str | None = None
        self.waiting: Waiting | None = None  # while a sensor starts or is reconnected
        self.dropped = 0  # by the source
        self._listener, self._pace, self._start, self._seconds = listener, pace, start, seconds
        self._changed = threading.Condition()
        self._is_stopping, self._is_paused, self._steps = False, is_paused, 0
        # A file waits on its first frame for the networks, so that none of it goes by unseen.
        self._is_held = not source.info.live
        self._thread: threading.Thread | None = None

    def start(self, after: Capture | None) -> None:
        """`after` is waited for first: a sensor can be open only once."""
        self._thread = threading.Thread(
            target=self._run, args=[[after]], name="kinpose-capture", daemon=True
        )
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    @property
    def is_paused(self) -> bool:
        return self._is_paused

    @property
    def is_playing(self) -> bool:
        return self.is_running and not self._is_paused

    def pause(self, is_paused: bool) -> None:
        with self._changed:
            self._is_paused, self._steps = is_paused and not self.source.info.live, 0
            self._changed.notify()

    def step(self) -> None:
        """Pauses a file after one more frame."""
        with self._changed:
            self._is_paused, self._steps = not self.source.info.live, self._steps + 1
            self._changed.notify()

    def release(self) -> None:
        with self._changed:
            self._is_held = False
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._is_stopping = True
            self._changed.notify()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _run(self, earlier: list[Capture | None]) -> None:
        if after := earlier.pop():  # or each capture would keep all those before it alive
            after.wait()
        del after
        try:
            is_moving = not self._is_stopping and self._read(self._start)
            while self._pace.loops and is_moving and not self._is_stopping:
                is_moving = self._read(self._pace.trim[0])
        except Exception as error:
            self.error = explain(error)
        self._listener.on_end(self)

    def _read(self, start: float) -> bool:
        """Returns whether it is worth playing again: a single picture is not."""
        source, previous, count, due = self.source, None, 0, time.monotonic()
        with closing(
            source.frames(start) if isinstance(source, Session) else source.frames()
        ) as frames:
            for frame in frames:
                if previous and not source.info.live:
                    due = self._wait_until(due + (frame.time - previous.time) / self._pace.speed)
                    if frame.time > self._pace.trim[1] + SLACK_S and not self._is_paused:
                        break
                if self._is_stopping or frame.time >= self._seconds:
                    return False
                if isinstance(frame, Frame):
                    self.waiting, previous, count = None, frame, count + 1
                    self.dropped += frame.lost_before
                    self._listener.on_frame(self, frame)
                    continue
                if previous and not self.waiting:
                    self._listener.on_gap(self, frame)
                self.waiting = frame
        return not self._is_paused and (count > 1 or start != self._pace.trim[0])

    def _wait_until(self, due: float) -> float:
        """Returns the time to pace from."""
        with self._changed:
            self._changed.wait_for(lambda: self._is_stopping or self._steps, due - time.monotonic())
            self._changed.wait_for(
                lambda: self._is_stopping or self._steps or not (self._is_paused or self._is_held)
            )
            self._steps = max(self._steps - 1, 0)
        now = time.monotonic()
        return due if 0 <= now - due < _CATCH_UP_S else now
