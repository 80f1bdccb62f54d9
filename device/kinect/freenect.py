"""The driver on libfreenect2. Run it only in a child process: it fails by segmentation fault."""

import ctypes
import os
import time
from collections.abc import Generator, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from kinpose.device.errors import SourceError
from kinpose.device.kinect.messages import (
    Loaded,
    News,
    Opening,
    Parameters,
    Picture,
    Request,
    Searching,
    Stamp,
    Started,
    Stream,
)
from kinpose.device.kinect.specs import COLOUR_NAMES, IR_NAMES

_DECODERS = "Cuda", "OpenCL", "OpenGL", "Cpu"  # the packet pipelines, fastest first
_RESCAN_S = 0.25
_INSTALL = "run `make kinect` in kinpose's folder"
# A word in the failure of its import, and what that means.
_IMPORT_REMEDIES = {
    "libfreenect2.so": f"The Kinect's binding cannot find libfreenect2: {_INSTALL}",
    "numpy": f"The Kinect's binding was built for another NumPy: {_INSTALL}",
    "": f"The Kinect needs libfreenect2 and its binding: build the first, then {_INSTALL}",
}


def import_binding() -> ModuleType:
    os.environ.setdefault("LIBFREENECT2_LOGGER_LEVEL", "warning")  # its notes go to stdout
    try:
        import pylibfreenect2
    except (ImportError, ValueError) as error:
        remedy = next(text for word, text in _IMPORT_REMEDIES.items() if word in str(error))
        raise SourceError(f"{remedy}. docs/kinect.md has the steps. ({error})") from None
    return pylibfreenect2


def freenect(request: Request) -> Generator[News]:
    binding = import_binding()
    decoders = tuple(name for name in _DECODERS if hasattr(binding, f"{name}PacketPipeline"))
    yield Loaded(decoders)
    # These locals must outlive stop() and close(): the driver keeps bare pointers to them.
    context = binding.Freenect2()
    while (serial := _choose_sensor(context, request)) is None:
        yield Searching()
        time.sleep(_RESCAN_S)
    decoder = request.decoder or _choose_decoder(decoders, request)
    yield Opening(serial, decoder)
    pipeline = getattr(binding, f"{decoder}PacketPipeline")()
    device = context.openDevice(serial.encode(), pipeline=pipeline)
    if _is_null(device):
        raise SourceError(
            f"Kinect {serial} would not open. Close other programs that use it, or replug it."
        )
    # A listener on both would fall to 15 Hz in dim light, and never compares timestamps.
    kinds = {Stream.COLOUR: binding.FrameType.Color, Stream.DEPTH: binding.FrameType.Depth}
    listeners = {stream: binding.SyncMultiFrameListener(kind) for stream, kind in kinds.items()}
    device.setColorFrameListener(listeners[Stream.COLOUR])
    device.setIrAndDepthFrameListener(listeners[Stream.DEPTH])
    device.start()
    try:
        yield Started()
        # Polling, because a wait in the driver's default build ignores its timeout.
        while not listeners[Stream.DEPTH].hasNewFrame():
            yield None
        yield _parameters(device)  # garbage until now
        while True:
            for stream, listener in listeners.items():
                if listener.hasNewFrame():
                    yield from _lend(listener, kinds[stream], stream)
            yield None
    finally:
        device.stop()
        device.close()


def _choose_sensor(context: Any, request: Request) -> str | None:
    serials = [context.getDeviceSerialNumber(i).decode() for i in range(context.enumerateDevices())]
    chosen = next((serial for serial in serials if request.serial in (None, serial)), None)
    if chosen or request.wait_for_sensor:
        return chosen
    if serials:
        raise SourceError(
            f"No Kinect has the serial {request.serial}. Connected: {', '.join(serials)}."
        )
    raise SourceError("No Kinect v2 was found. Check its power supply, and use a USB 3 port.")


def _choose_decoder(decoders: tuple[str, ...], request: Request) -> str:
    for decoder in decoders:
        if decoder not in request.failed_decoders:
            return decoder
    raise SourceError(
        f"The Kinect opens but sends no depth (decoders tried: "
        f"{', '.join(request.failed_decoders)}). Give it an Intel or NEC USB 3 port of its own, "
        "and build the driver with -DENABLE_VAAPI=OFF."
    )


def _is_null(device: Any) -> bool:
    """A failed open wraps a null pointer, and the binding offers no test for that."""
    return not ctypes.c_void_p.from_address(id(device) + object.__basicsize__).value


def _parameters(device: Any) -> Parameters:
    ir, colour = device.getIrCameraParams(), device.getColorCameraParams()
    return Parameters(
        {name: getattr(ir, name) for name in IR_NAMES},
        {name: getattr(colour, name) for name in COLOUR_NAMES},
    )


def _lend(listener: Any, kind: int, stream: Stream) -> Iterator[Picture]:
    frames = listener.waitForNewFrame()
    try:
        frame = frames[kind]
        pixels = frame.asarray(np.uint8 if stream is Stream.COLOUR else np.float32)
        yield Picture(Stamp(stream, frame.timestamp, frame.sequence), pixels)
    finally:
        listener.release(frames)  # exactly once, after which `pixels` dangles
