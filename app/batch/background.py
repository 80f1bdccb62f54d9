"""Runs a batch in a process of its own, which leaves this one's interpreter free."""

import _thread
import multiprocessing
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from kinpose.app.batch.plan import Batch
from kinpose.app.errors import InTheWay, explain
from kinpose.app.progress import Observer

_REPORT_EVERY_S = 0.1


@dataclass(frozen=True, slots=True)
class Stage:
    what: str
    done: int = 0
    total: int | None = None


@dataclass(frozen=True, slots=True)
class Ending:
    problem: str | None = None
    in_the_way: Path | None = None  # overwriting would solve it
    is_cancelled: bool = False


class Background:
    """Call `poll` until there is an `ending`."""

    def __init__(self, batch: Batch) -> None:
        self.stage, self.news = Stage("Starting"), list[str]()
        self._ending: Ending | None = None
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_run, args=(batch, theirs), name="kinpose-export")
        self._process.start()
        theirs.close()

    @property
    def ending(self) -> Ending | None:
        return None if self._process.is_alive() else self._ending

    def poll(self) -> None:
        try:
            while self._ending is None and self._pipe.poll():
                match self._pipe.recv():
                    case Stage() as stage:
                        self.stage = stage
                    case Ending() as ending:
                        self._ending = ending
                    case news:
                        self.news.append(news)
        except EOFError, OSError:
            self._ending = Ending("The export was killed, probably for lack of memory. Trim it.")

    def cancel(self) -> None:
        """It leaves no file."""
        with suppress(OSError):
            self._pipe.send(None)

    def wait(self) -> None:
        self._process.join()


class _Reporter(Observer):
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    def tell(self, news: str) -> None:
        self._pipe.send(news)

    def track[Item](self, items: Iterable[Item], what: str, total: int | None) -> Iterator[Item]:
        reported = 0.0
        for done, item in enumerate(items):
            if time.monotonic() - reported > _REPORT_EVERY_S:
                reported = time.monotonic()
                self._pipe.send(Stage(what, done, total))
            yield item
        self._pipe.send(Stage("Working"))


def _run(batch: Batch, pipe: Connection) -> None:
    def await_cancel() -> None:
        with suppress(EOFError, OSError):  # a parent that died wants no more either
            pipe.recv()
        _thread.interrupt_main()

    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Thread(target=await_cancel, daemon=True).start()
        batch.run(_Reporter(pipe))
        ending = Ending()
    except KeyboardInterrupt:
        ending = Ending(is_cancelled=True)
    except Exception as error:
        ending = Ending(explain(error), error.path if isinstance(error, InTheWay) else None)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError):
        pipe.send(ending)
