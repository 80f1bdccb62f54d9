"""Measures how often something happens."""

import time
from collections import deque

_WINDOW_S = 2.0


class Rate:
    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=256)

    def tick(self) -> None:
        self._times.append(time.monotonic())

    @property
    def per_second(self) -> float:
        since = time.monotonic() - _WINDOW_S
        recent = [moment for moment in self._times.copy() if moment > since]
        span = recent[-1] - recent[0] if recent else 0
        return (len(recent) - 1) / span if span else 0.0
