"""Between frames and their stored form: JPEG for colour, and lossless PNG for depth."""

import cv2
import numpy as np

from kinpose.app.session.format import Entry, StoredBody, StoredFrame
from kinpose.device.frame import Frame
from kinpose.device.kinect.specs import COLOUR_SIZE

_QUALITIES = 70, 92
_BUDGET_BYTES = 345_000  # for a Kinect's two images: 620 MB a minute, which leaves room for poses
_FAST_PNG = [
    cv2.IMWRITE_PNG_COMPRESSION, 1,
    cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE,
    cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_SUB,
]  # fmt: skip


class Encoder:
    """For the frames of one take. A noisy or busy scene gets a lower quality, not a larger file."""

    def __init__(self, with_images: bool = True) -> None:
        self._with_images, self._quality = with_images, _QUALITIES[1]
        self._colour: np.ndarray | None = None
        self._jpeg = b""

    def __call__(self, frame: Frame, dropped_before: int) -> StoredFrame:
        colour = depth = None
        if self._with_images and frame.depth is not None:
            depth = cv2.imencode(".png", frame.depth, _FAST_PNG)[1].tobytes()
        if self._with_images and frame.colour is not None:
            colour = self._encode_colour(frame.colour, len(depth or b""))
        entry = Entry(
            frame.index, frame.time, frame.name, colour is not None, depth is not None,
            frame.clocks, dropped_before, tuple(map(StoredBody.of, frame.bodies)),
        )  # fmt: skip
        return StoredFrame(entry, frame.calibration, colour, depth)

    def _encode_colour(self, colour: np.ndarray, depth_bytes: int) -> bytes:
        if colour is not self._colour:  # in dim light, a Kinect's frames share their colour
            options = [cv2.IMWRITE_JPEG_QUALITY, self._quality]
            self._colour, self._jpeg = colour, cv2.imencode(".jpg", colour, options)[1].tobytes()
            budget = _BUDGET_BYTES * max(colour[..., 0].size / np.prod(COLOUR_SIZE), 1)
            step = 1 if len(self._jpeg) + depth_bytes < budget else -1
            self._quality = int(np.clip(self._quality + step, *_QUALITIES))
        return self._jpeg


def decode(stored: StoredFrame) -> Frame:
    entry = stored.entry
    colour, depth = (
        None if data is None else cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        for data in (stored.colour, stored.depth)
    )
    return Frame(
        entry.frame, entry.time, stored.calibration, colour, depth, entry.name, entry.clocks,
        entry.dropped_before, tuple(body.restored() for body in entry.bodies),
    )  # fmt: skip
