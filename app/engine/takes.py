"""A sitting of takes: what the next is called, its countdown, and doing one again."""

import itertools
import math
import time
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from kinpose.app.engine.live import Engine
from kinpose.app.errors import explain
from kinpose.app.files import file_name, unused_path
from kinpose.app.session.edits import edits_path
from kinpose.app.session.format import Description
from kinpose.app.session.recorder import Recorder

DISCARDED = "discarded"  # the folder that a retake moves the earlier attempt to


@dataclass
class Takes:
    """Call `poll` often. Failures go to the engine's notices."""

    engine: Engine
    folder: Path
    next: Description = field(default_factory=lambda: Description(take=1))
    participants: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)
    countdown_s: float = 0
    with_images: bool = True
    last: Recorder | None = None  # the last one that was saved
    saving: list[Recorder] = field(default_factory=list)  # or still being recorded
    _due: float | None = None
    _replaces: Recorder | None = None

    @property
    def seconds_to_go(self) -> int | None:
        return None if self._due is None else max(math.ceil(self._due - time.monotonic()), 1)

    @property
    def is_on(self) -> bool:
        return self._due is not None or self.engine.recorder is not None

    def describe(self, participant: str, action: str) -> None:
        """The take's number becomes the first that these two have no file for."""
        named = replace(self.next, participant=participant.strip(), action=action.strip())
        numbered = (replace(named, take=number) for number in itertools.count(1))
        if named.participant or named.action:
            self.next = next(each for each in numbered if not self._path_of(each).exists())
        else:
            self.next = named

    def step(self, by: int) -> None:
        """Through each participant's actions in turn."""
        now = self.next.participant, self.next.action
        plan = list(itertools.product(self.participants or now[:1], self.actions or now[1:]))
        place = plan.index(now) + by if now in plan else 0
        self.describe(*plan[min(max(place, 0), len(plan) - 1)])

    def toggle(self) -> None:
        if self.is_on:
            self._due = self._replaces = None
            self.engine.stop_recording()
        else:
            self._due = time.monotonic() + self.countdown_s
            self.poll()

    def retake(self) -> None:
        """Records the last take again. The earlier attempt is kept, in a folder of its own."""
        assert self.last is not None and self.last.description is not None
        self.next, self._replaces = self.last.description, self.last
        self.toggle()

    def poll(self) -> list[Recorder]:
        """Returns the takes that have just been saved."""
        engine = self.engine
        if self._due is not None and time.monotonic() >= self._due:
            self._due = None
            try:
                self._start()
            except Exception as error:
                engine.notices.put(explain(error))
        for take in self.saving:
            while not take.warnings.empty():
                engine.notices.put(take.warnings.get())
        finished = [take for take in self.saving if take.is_finished]
        for take in finished:
            self.saving.remove(take)
            if take is engine.recorder:  # it failed
                engine.stop_recording()
            if take.error:
                engine.notices.put(take.error)
            if take.saved_frames and take.path.exists():
                self.last = take
                if self.next == take.description:
                    self.next = replace(self.next, take=(self.next.take or 0) + 1)
        return [take for take in finished if take is self.last and not take.error]

    def wait(self) -> None:
        for take in self.saving:
            take.stop()
            take.wait()

    def _start(self) -> None:
        capture, earlier, self._replaces = self.engine.capture, self._replaces, None
        if capture is None or not capture.is_running:
            return
        if earlier and earlier.path.exists():
            (aside := earlier.path.parent / DISCARDED).mkdir(exist_ok=True)
            moved = earlier.path.rename(unused_path(aside / earlier.path.name))
            if edits_path(earlier.path).exists():
                edits_path(earlier.path).rename(edits_path(moved))
            self.last = None
        path = unused_path(self._path_of(self.next))
        self.engine.recorder = Recorder(path, capture.source.info, self.next, self.with_images)
        self.saving.append(self.engine.recorder)
        capture.pause(False)

    def _path_of(self, take: Description) -> Path:
        if parts := [file_name(each) for each in (take.participant, take.action) if each]:
            return self.folder / f"{'_'.join(parts)}_{take.take}.mcap"
        return self.folder / f"{datetime.now():%Y-%m-%d_%H-%M-%S}.mcap"
