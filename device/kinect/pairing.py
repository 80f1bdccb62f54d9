"""Pairs the Kinect's two streams by their timestamps, which the driver never compares."""

from collections import deque

import numpy as np

from kinpose.device.calibration import KinectCalibration
from kinpose.device.frame import Body, Clocks, Frame
from kinpose.device.kinect.messages import Delivery, Stream
from kinpose.device.kinect.specs import RATE_HZ, TICK_S, TRACKED

_OLDEST_COLOUR_S = 0.1
_COLOUR_KEPT = 8  # with the CPU decoder, colour runs up to six frames ahead of depth
_FRAMES_WAITING_FOR_COLOUR = 20  # at a start, when colour may come later than depth


def _since(later: int, earlier: int) -> int:
    """The signed difference of two 32-bit counters that wrap."""
    return (later - earlier + 2**31) % 2**32 - 2**31


class Pairing:
    """Frames follow depth, which stays at 30 Hz when dim light halves the rate of colour.

    It serves one connection, and counts on from `after`, the last frame of the one before.
    """

    def __init__(self, calibration: KinectCalibration, after: Frame | None = None) -> None:
        self._calibration, self._frame = calibration, after
        self._colours: deque[tuple[int, np.ndarray]] = deque(maxlen=_COLOUR_KEPT)
        self._previous: Delivery | None = None
        self._skipped = 0

    def add(self, delivery: Delivery, image: np.ndarray) -> Frame | None:
        if delivery.stamp.stream is Stream.COLOUR:
            self._colours.append((delivery.stamp.ticks, image))
            return None
        age, colour = self._nearest_colour(delivery.stamp.ticks)
        if colour is None and not self._previous and self._skipped < _FRAMES_WAITING_FOR_COLOUR:
            self._skipped += 1
            return None
        index, time, lost = self._place(delivery)
        clocks = Clocks(delivery.stamp.ticks * TICK_S, delivery.monotonic, delivery.wall, age)
        bodies = tuple(
            Body(body.id, self._calibration.locate(body.points), body.states == TRACKED)
            for body in delivery.stamp.bodies
        )
        self._previous = delivery
        self._frame = Frame(
            index, time, self._calibration, colour, image, None, clocks, lost, bodies
        )
        return self._frame

    def _nearest_colour(self, ticks: int) -> tuple[float, np.ndarray | None]:
        """That is the newest, unless depth is decoded so slowly that colour has run ahead."""
        ages = [(_since(ticks, taken) * TICK_S, image) for taken, image in self._colours]
        usable = [pair for pair in ages if abs(pair[0]) <= _OLDEST_COLOUR_S]
        return min(usable, key=lambda pair: abs(pair[0]), default=(0.0, None))

    def _place(self, delivery: Delivery) -> tuple[int, float, int]:
        """The frame's index and time, and how many were lost before it."""
        last, previous = self._frame, self._previous
        if last is None or last.clocks is None:
            return 0, 0.0, 0
        elapsed = _since(delivery.stamp.ticks, previous.stamp.ticks) * TICK_S if previous else 0
        if previous and elapsed > 0:
            steps = _since(delivery.stamp.sequence, previous.stamp.sequence)
        else:  # the sensor's clock and numbering have started again
            elapsed = max(delivery.monotonic - last.clocks.monotonic, 1 / RATE_HZ)
            steps = round(elapsed * RATE_HZ)
        return last.index + 1, last.time + elapsed, max(steps - 1, 0)
