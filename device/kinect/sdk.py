"""The driver on Microsoft's Kinect SDK, for Windows. It also delivers the SDK's bodies."""

import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any

import numpy as np

from kinpose.device.errors import SourceError
from kinpose.device.kinect.fitting import fit_parameters
from kinpose.device.kinect.messages import (
    Loaded,
    News,
    Opening,
    Parameters,
    Picture,
    RawBody,
    Request,
    Searching,
    Stamp,
    Started,
    Stream,
)
from kinpose.device.kinect.specs import BODY_JOINTS, DEPTH_SIZE, RATE_HZ, TICK_S

_WAKING_S = 4  # the runtime takes up to three seconds to find a sensor
_RESCAN_S = 0.1
_SAMPLED_DEPTHS_MM = 700, 1500, 4000
_SAMPLED_PIXELS = np.s_[4::8, 4::8]


def import_binding() -> ModuleType:
    try:
        import kinect_next
    except ImportError:
        raise SourceError(
            "The Kinect needs Microsoft's Kinect SDK 2.0 and its binding: install the first, then "
            'run pip install ".[kinect]" in kinpose\'s folder. docs/kinect.md has the steps.'
        ) from None
    return kinect_next


def sdk(request: Request) -> Generator[News]:
    binding = import_binding()
    if request.serial:
        raise SourceError("The Kinect SDK serves one sensor, with no serial. Name it just kinect.")
    streams = binding.StreamType
    try:
        # A reader of both would fall to 15 Hz in dim light. The two share one sensor.
        with (
            binding.KinectSensor(streams.COLOR, reuse_buffers=True) as colours,
            binding.KinectSensor(streams.DEPTH | streams.BODY, reuse_buffers=True) as depths,
        ):
            yield Loaded()
            yield from _wait_for(depths, request)
            yield Opening(serial=None, decoder=None)
            yield Started()
            yield from _stream(binding, colours, depths)
    except binding.KinectError as error:
        raise SourceError(
            f"The Kinect SDK failed ({error}). Install the Kinect for Windows SDK 2.0, and run its "
            "Configuration Verifier."
        ) from None


def _wait_for(sensor: Any, request: Request) -> Iterator[Searching]:
    """Opening succeeds whether or not a sensor is there."""
    deadline = time.monotonic() + _WAKING_S
    while not sensor.is_available:
        if time.monotonic() > deadline and not request.wait_for_sensor:
            raise SourceError(
                "No Kinect v2 was found. Check its power supply, use a USB 3 port, and let desktop "
                "apps use the camera and microphone in Windows' privacy settings."
            )
        yield Searching()
        time.sleep(_RESCAN_S)


def _stream(binding: ModuleType, colours: Any, depths: Any) -> Iterator[News]:
    parameters, sequence, previous_ns = None, 0, None
    while True:
        with suppress(binding.KinectTimeoutError):
            if (colour := colours.wait_for_frames(timeout_ms=0).color) and parameters:
                yield Picture(Stamp(Stream.COLOUR, _ticks(colour), 0), colour.data)
        with suppress(binding.KinectTimeoutError):
            frames = depths.wait_for_frames(timeout_ms=0)
            if frames.depth and not parameters:
                yield (parameters := _measure(depths.mapper))
            if (depth := frames.depth) and parameters:
                # The SDK numbers no frames, so drops show only in the clock.
                step_ns = depth.relative_time_ns - (previous_ns or depth.relative_time_ns)
                sequence += max(round(step_ns * RATE_HZ / 1e9), 1)
                previous_ns, bodies = (
                    depth.relative_time_ns,
                    tuple(map(_body, frames.tracked_bodies)),
                )
                yield Picture(Stamp(Stream.DEPTH, _ticks(depth), sequence, bodies), depth.data)
        yield None


def _ticks(frame: Any) -> int:
    return round(frame.relative_time_ns / 1e9 / TICK_S) % 2**32


def _body(body: Any) -> RawBody:
    joints = [body.joints[index] for index in range(len(BODY_JOINTS))]
    return RawBody(
        body.tracking_id,
        np.array([(joint.position.x, joint.position.y, joint.position.z) for joint in joints]),
        np.array([joint.tracking_state for joint in joints]),
    )


def _measure(mapper: Any) -> Parameters | None:
    """The SDK hides its calibration, so ours is fitted to its mapping. None until it has one."""
    walls = [np.full(DEPTH_SIZE[::-1], depth, np.uint16) for depth in _SAMPLED_DEPTHS_MM]
    points = np.array([mapper.map_depth_frame_to_camera_space(w)[_SAMPLED_PIXELS] for w in walls])
    colour = np.array([mapper.map_depth_frame_to_color_space(w)[_SAMPLED_PIXELS] for w in walls])
    rows, columns = np.indices(DEPTH_SIZE[::-1])
    pixels = np.broadcast_to(np.stack([columns, rows], -1)[_SAMPLED_PIXELS], colour.shape)
    fit = fit_parameters(points.reshape(-1, 3), pixels.reshape(-1, 2), colour.reshape(-1, 2))
    return fit and Parameters(*fit)
