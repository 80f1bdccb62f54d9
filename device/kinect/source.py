"""The Kinect v2 as a source. Once it has given a frame, no failure of sensor or driver ends it."""

import importlib.util
import logging
import sys
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace

from kinpose.device.calibration import KinectCalibration
from kinpose.device.errors import SourceError
from kinpose.device.frame import Frame, SourceInfo, Waiting
from kinpose.device.kinect.freenect import freenect
from kinpose.device.kinect.health import usb_findings
from kinpose.device.kinect.link import Link
from kinpose.device.kinect.messages import (
    Delivery,
    Driver,
    Opening,
    Parameters,
    Request,
    Searching,
    Started,
    Stream,
)
from kinpose.device.kinect.pairing import Pairing
from kinpose.device.kinect.sdk import sdk

SEE_DOCTOR = " `kinpose doctor` checks the rest."
_REPORT_S = 0.1
_RETRY_S = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Patience:
    """Seconds of silence after which a driver is given up."""

    opening: float = 15  # an OpenCL decoder compiles itself on first use
    reopening: float = 3  # or twice as long as it took before
    first_frame: float = 2.5
    next_frame: float = 1.5


def choose_driver() -> Driver:
    """On Windows the SDK, unless only libfreenect2's binding is installed."""
    has_sdk, has_freenect = map(importlib.util.find_spec, ("kinect_next", "pylibfreenect2"))
    return sdk if sys.platform == "win32" and (has_sdk or not has_freenect) else freenect


class KinectSource:
    def __init__(
        self,
        serial: str | None = None,
        driver: Driver | None = None,
        patience: Patience | None = None,
    ) -> None:
        self.info = SourceInfo(
            f"Kinect {serial or 'v2'}", has_colour=True, has_depth=True, live=True
        )
        self._serial, self._driver = serial, driver or choose_driver()
        self._patience = patience or Patience()
        self.opened = Opening(serial, decoder=None)  # the sensor and decoder last tried

    def frames(self) -> Generator[Frame | Waiting]:
        self._last: Frame | None = None
        self._status, self._opening_s = "Starting the Kinect", self._patience.opening
        request = Request(self._serial)
        while True:
            self.opened = Opening(request.serial, decoder=None)
            try:
                yield from self._connect(request)
            except (SourceError, EOFError, ConnectionError, TimeoutError) as failure:
                request = self._try_again(request, failure)
                if isinstance(failure, SourceError):  # trying at once would fail the same way
                    yield self._waiting()
                    time.sleep(_RETRY_S)

    def _try_again(self, request: Request, failure: Exception) -> Request:
        if self._last:
            cause = "sends no frames" if isinstance(failure, TimeoutError) else "driver stopped"
            self._status = f"The Kinect {cause}. Reconnecting"
            if request.wait_for_sensor:
                return request
            # Another sensor would have another view, and another decoder might be slower for good.
            return Request(self.opened.serial, self.opened.decoder, wait_for_sensor=True)
        if self.opened.decoder and not isinstance(failure, SourceError):
            return replace(request, failed_decoders=(*request.failed_decoders, self.opened.decoder))
        problem = (
            str(failure)
            if isinstance(failure, SourceError)
            else "The Kinect's driver crashed or sent no frames. Replug the sensor."
        )
        faults = [finding.advice for finding in usb_findings() if finding.remedy]
        raise SourceError(" ".join([*faults, problem]) + SEE_DOCTOR)

    def _connect(self, request: Request) -> Iterator[Frame | Waiting]:
        """Ends only by raising."""
        with Link(self._driver, request) as link:
            is_streaming, begun = False, time.monotonic()
            deadline = begun + self._opening_s
            while True:
                patience = None
                match link.receive(_REPORT_S):
                    case SourceError() as error:
                        raise error
                    case Searching():
                        if self._last:
                            self._status = "The Kinect is unplugged. Waiting for it"
                        patience = self._opening_s
                    case Opening() as opened:
                        self.opened, patience = opened, self._opening_s
                    case Started():
                        patience = self._patience.first_frame
                    case Parameters(ir, colour):
                        self._note_success(time.monotonic() - begun)
                        pairing = Pairing(KinectCalibration(ir, colour), after=self._last)
                        patience = self._patience.first_frame
                    case Delivery() as delivery:
                        if delivery.stamp.stream is Stream.DEPTH:
                            patience = self._patience.next_frame
                        if frame := pairing.add(delivery, link.collect(delivery)):
                            self._last, is_streaming = frame, True
                            yield frame
                if patience:
                    deadline = time.monotonic() + patience
                elif time.monotonic() > deadline and not link.has_news:
                    raise TimeoutError
                if not is_streaming:
                    yield self._waiting()

    def _note_success(self, opening_s: float) -> None:
        if self._last is None:
            self._opening_s = max(self._patience.reopening, 2 * opening_s)
            if self.opened.decoder == "Cpu":
                log.warning(
                    "The Kinect's depth is decoded on the CPU, at about 7 frames a second. "
                    "For 30, build libfreenect2 with OpenGL or OpenCL, as in docs/kinect.md."
                )

    def _waiting(self) -> Waiting:
        last = self._last
        if last is None or last.clocks is None:
            return Waiting(self._status, time=0.0)
        return Waiting(self._status, last.time + time.monotonic() - last.clocks.monotonic)
