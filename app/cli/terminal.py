"""Shows long work in the terminal."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from kinpose.app.cli.options import console
from kinpose.app.progress import Observer


class _Bars(Observer):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._told: set[str] = set()

    def tell(self, news: str) -> None:
        if news not in self._told:  # every worker of a cluster has the same to say of itself
            self._told.add(news)
            console.print(news)

    def track[Item](self, items: Iterable[Item], what: str, total: int | None) -> Iterator[Item]:
        task = self._progress.add_task(escape(what), total=total)
        try:
            for item in items:
                yield item
                self._progress.advance(task)
        finally:
            self._progress.remove_task(task)


@contextmanager
def progress_bars() -> Iterator[Observer]:
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:
        yield _Bars(bars)
