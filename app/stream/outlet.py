"""What the engine needs of a live stream."""

from typing import Protocol

from kinpose.inference.results import Poses

USUAL_ROLES = "A", "B"


class Outlet(Protocol):
    """Times are those of capture, by `time.monotonic`. No method waits for a receiver."""

    kind: str
    description: str

    def send(self, poses: Poses, captured: float) -> None: ...

    def mark(self, label: str, when: float) -> None: ...

    def close(self) -> None: ...
