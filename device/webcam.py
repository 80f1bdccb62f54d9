"""An ordinary colour camera."""

import itertools
import time
from collections.abc import Generator

import cv2

from kinpose.device.errors import SourceError
from kinpose.device.files.camera_file import CameraFile
from kinpose.device.frame import Clocks, Frame, SourceInfo


class WebcamSource:
    def __init__(self, number: int, camera_file: CameraFile | None = None) -> None:
        self.info = SourceInfo(f"Webcam {number}", has_colour=True, has_depth=False, live=True)
        self._number, self._camera_file = number, camera_file or CameraFile()

    def frames(self) -> Generator[Frame]:
        capture, start = cv2.VideoCapture(self._number), None
        try:
            for index in itertools.count():
                is_read, colour = capture.read()
                if not is_read:
                    raise SourceError(
                        f"{self.info.name} gives no picture. "
                        "Check that it is plugged in and that no other program uses it."
                    )
                now = time.monotonic()
                start = start or now
                yield self._camera_file.frame(
                    index, now - start, colour, clocks=Clocks(now, now, time.time())
                )
        finally:
            capture.release()
