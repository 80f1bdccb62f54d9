"""Times the stages of one frame."""

from collections import defaultdict
from time import perf_counter


class StageTimer:
    """Stage names are keys of `kinpose bench --json`."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._start = perf_counter()

    def record_stage(self, stage: str) -> None:
        """Add the time since the previous call to `stage`."""
        now = perf_counter()
        self.seconds[stage] += now - self._start
        self._start = now
