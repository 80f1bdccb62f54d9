"""The process in which a driver runs, because its ordinary failures are crashes and hangs."""

import ctypes
import faulthandler
import os
import signal
import sys
import time
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from typing import Any

import cv2
import numpy as np

from kinpose.device.errors import SourceError
from kinpose.device.kinect.messages import (
    SLOT_COUNT,
    SLOTS,
    Delivery,
    Driver,
    Picture,
    Request,
    Stream,
)

_POLL_S = 0.002
_LONGEST_HANG_S = 20
_PR_SET_PDEATHSIG = 1


def serve(parent: Connection, memory: Any, driver: Driver, request: Request) -> None:
    """Passes on the driver's news, or its SourceError, until the parent hangs up."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    cv2.setNumThreads(0)
    with suppress(EOFError, ConnectionError):
        try:
            _relay(parent, np.frombuffer(memory, SLOTS)[0], driver, request)
        except SourceError as error:
            parent.send(error)


def _relay(parent: Connection, slots: np.void, driver: Driver, request: Request) -> None:
    watchdog, free = _Watchdog(), {stream: list(range(SLOT_COUNT)) for stream in Stream}
    with closing(driver(request)) as news:
        for item in news:
            watchdog.feed()
            while parent.poll():
                stream, slot = parent.recv()
                free[stream].append(slot)
            if item is None:
                time.sleep(_POLL_S)
            elif not isinstance(item, Picture):
                parent.send(item)
            elif free[stream := item.stamp.stream]:  # else it is dropped, as its sequence will show
                arrival, slot = (time.monotonic(), time.time()), free[stream].pop()
                _copy(item, slots[stream][slot])
                parent.send(Delivery(item.stamp, slot, *arrival))


def _copy(picture: Picture, slot: np.ndarray) -> None:
    pixels = picture.pixels
    if picture.stamp.stream is Stream.DEPTH:
        slot[:] = np.where((pixels > 0) & (pixels < 65535), pixels + 0.5, 0)
    else:
        # A Jetson's decoder gives RGBX, and the binding cannot tell.
        is_swapped = os.environ.get("KINPOSE_SWAP_RED_BLUE") == "1"
        order = cv2.COLOR_RGBA2BGR if is_swapped else cv2.COLOR_BGRA2BGR
        cv2.flip(cv2.cvtColor(pixels, order, slot), 1, slot)


class _Watchdog:
    """Ends this process if the parent is killed while the driver hangs with Python's lock held."""

    def __init__(self) -> None:
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        self._nowhere = os.open(os.devnull, os.O_WRONLY)
        self._fed = -np.inf
        self.feed()

    def feed(self) -> None:
        # For other systems: faulthandler's timer is the only one that needs no such lock.
        if time.monotonic() > self._fed + 1:
            faulthandler.dump_traceback_later(_LONGEST_HANG_S, exit=True, file=self._nowhere)
            self._fed = time.monotonic()
