"""A hand-over between threads in which the newest item wins."""

import threading
from collections.abc import Iterator


class Latest[Item]:
    """Putting never blocks. One consumer iterates until it is closed."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._item: Item | None = None
        self._is_busy = self._is_closed = False

    def put(self, item: Item) -> None:
        with self._changed:
            self._item = item
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def drain(self) -> None:
        """Waits until the consumer has finished with all that was put."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._is_closed or (self._item is None and not self._is_busy)
            )

    def __iter__(self) -> Iterator[Item]:
        while True:
            with self._changed:
                self._is_busy = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._is_closed or self._item is not None)
                if self._is_closed or self._item is None:
                    return
                item, self._item, self._is_busy = self._item, None, True
            yield item
