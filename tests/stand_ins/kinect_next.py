"""Behaves like kinect-next 3.0 on Microsoft's SDK."""

import time
from enum import IntFlag
from types import SimpleNamespace

import cv2
import numpy as np
import world
from world import COLOUR, IR, is_on, note

HEAD = -0.4, 0.3, 1.6  # in the SDK's axes, on the red thing


class StreamType(IntFlag):
    COLOR = 1
    DEPTH = 8
    BODY = 32


class KinectError(Exception):
    pass


class KinectNotAvailableError(KinectError):
    pass


class KinectTimeoutError(KinectError):
    pass


class KinectClosedError(KinectError):
    pass


def colour_pixels(points):
    """The true mapping: a pinhole 52 mm to the side, rolled a little."""
    a, b = points[..., 0] / points[..., 2], -points[..., 1] / points[..., 2]
    x = 1062 * (a + 0.006 * b + 0.052 / points[..., 2]) + COLOUR["cx"] + 4
    return np.stack([x, 1062 * (b - 0.006 * a) + COLOUR["cy"] - 7], axis=-1)


class Mapper:
    """Maps nothing until a few frames have come."""

    def __init__(self):
        self.frames_seen = 0

    def map_depth_frame_to_camera_space(self, depth):
        assert (depth.dtype, depth.shape) == (np.uint16, (424, 512))
        pixels = np.indices((424, 512), np.float32)[::-1].reshape(2, -1).T
        matrix = np.array([[IR["fx"], 0, IR["cx"]], [0, IR["fy"], IR["cy"]], [0, 0, 1]])
        distortion = np.array([IR["k1"], IR["k2"], 0, 0, IR["k3"]])
        rays = cv2.undistortPoints(pixels[:, None].copy(), matrix, distortion).reshape(424, 512, 2)
        points = np.dstack([rays * (1, -1), np.ones((424, 512))]) * depth[..., None] / 1000
        points[:6, :6] = -np.inf
        return points.astype(np.float32) if self.frames_seen > 2 else np.full_like(points, -np.inf)

    def map_depth_frame_to_color_space(self, depth):
        points = self.map_depth_frame_to_camera_space(depth)
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(colour_pixels(points), nan=-np.inf).astype(np.float32)


def _body():
    def joint(index):
        x, y, z = {3: HEAD, 24: (0, 0, 0)}.get(index, (-0.4, 0, 1.6))
        state = {3: 2, 24: 0}.get(index, 1)
        return SimpleNamespace(position=SimpleNamespace(x=x, y=y, z=z), tracking_state=state)

    return SimpleNamespace(tracking_id=2**56 + 1, joints=[joint(index) for index in range(25)])


class KinectSensor:
    started = None  # readers share one sensor, and its clock

    def __init__(self, streams, *, auto_open=True, reuse_buffers=False):
        if is_on("no-driver"):
            raise KinectNotAvailableError("Kinect20.dll was not found")
        assert not (streams & StreamType.COLOR and streams & StreamType.DEPTH), "one for each"
        self.streams, self.is_open, self.mapper, self.clock = streams, True, Mapper(), None
        self.is_colour = bool(streams & StreamType.COLOR)
        shape, dtype = ((1080, 1920, 4), np.uint8) if self.is_colour else ((424, 512), np.uint16)
        self.buffer = np.empty(shape, dtype)
        note("open")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.is_open = False
        note("close")

    @property
    def is_available(self):
        return not is_on("unplugged")

    def wait_for_frames(self, timeout_ms=5000):
        if not self.is_open:
            raise KinectClosedError
        if not self.clock:
            self.clock = world.Clock(self.is_colour)
            self.clock.start = KinectSensor.started = KinectSensor.started or self.clock.start
        self.buffer[::100] = 77  # whatever was lent before is spoilt
        deadline = time.monotonic() + timeout_ms / 1000
        while (number := self.clock.newest()) is None:
            if time.monotonic() >= deadline:
                raise KinectTimeoutError
        self.clock.taken = number
        self.mapper.frames_seen += 1
        (world.paint_colour if self.is_colour else world.paint_depth)(self.buffer)
        frame = SimpleNamespace(data=self.buffer, relative_time_ns=10**15 + number * 33_333_300)
        if number == 1:
            frame = None  # a set may come without its image
        return SimpleNamespace(
            color=frame if self.is_colour else None,
            depth=None if self.is_colour else frame,
            tracked_bodies=[_body()] if self.streams & StreamType.BODY else [],
        )
