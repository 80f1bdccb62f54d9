"""Slow work on a thread of its own, for a caller that polls."""

import threading
from collections.abc import Callable

from kinpose.app.errors import explain


class Task[Value]:
    def __init__(self, work: Callable[[], Value]) -> None:
        self.value: Value | None = None
        self.error: str | None = None
        self._thread = threading.Thread(
            target=self._run, args=[work], name="kinpose-task", daemon=True
        )
        self._thread.start()

    @property
    def is_done(self) -> bool:
        return not self._thread.is_alive()

    def wait(self) -> None:
        self._thread.join()

    def _run(self, work: Callable[[], Value]) -> None:
        try:
            self.value = work()
        except Exception as error:
            self.error = explain(error)
