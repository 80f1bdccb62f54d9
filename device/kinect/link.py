"""The parent's end of one child process."""

import ctypes
import multiprocessing
from typing import Self

import numpy as np

from kinpose.device.kinect.child import serve
from kinpose.device.kinect.messages import SLOTS, Delivery, Driver, Request

_GRACE_S = 1  # for the driver to stop the sensor


class Link:
    """Reading from it raises EOFError or ConnectionError once the child has died."""

    def __init__(self, driver: Driver, request: Request) -> None:
        spawn = multiprocessing.get_context("spawn")
        # This memory has no name, so nothing is left behind even if both processes are killed.
        memory = spawn.RawArray(ctypes.c_uint8, SLOTS.itemsize)
        self._slots = np.frombuffer(memoryview(memory), SLOTS)[0]
        self._pipe, theirs = spawn.Pipe()
        self._child = spawn.Process(
            target=serve, args=(theirs, memory, driver, request), daemon=True
        )
        self._child.start()
        theirs.close()

    def receive(self, seconds: float) -> object:
        """The next message, or None if there is none in that time."""
        return self._pipe.recv() if self._pipe.poll(seconds) else None

    @property
    def has_news(self) -> bool:
        return self._pipe.poll()

    def collect(self, delivery: Delivery) -> np.ndarray:
        stream, slot = delivery.stamp.stream, delivery.slot
        image = self._slots[stream][slot].copy()
        self._pipe.send((stream, slot))
        return image

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        self._child.join(_GRACE_S)
        self._child.kill()
        self._child.join()
