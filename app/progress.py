"""How long work tells of itself. The command line and the window each show it their own way."""

from collections.abc import Iterable, Iterator


class Observer:
    """This one shows nothing. To cancel the work, raise from `track`."""

    def tell(self, news: str) -> None:
        """Something that the user should read."""

    def track[Item](self, items: Iterable[Item], what: str, total: int | None) -> Iterator[Item]:
        return iter(items)
