"""Behaves like the binding and its driver's default build, faults included: misuse segfaults."""

import ctypes
import mmap
import os
import time
import weakref
from enum import IntEnum
from types import SimpleNamespace

import numpy as np
import world
from world import is_on, note, segfault

FIRST_TICK = 2**32 - 4000  # the clock wraps after half a second

if is_on("no-driver"):
    raise ImportError("libfreenect2.so.0.2: cannot open shared object file")


class FrameType(IntEnum):
    Color = 1
    Ir = 2
    Depth = 4


class CpuPacketPipeline:
    is_used, gives_depth = False, True


if is_on("gpu") or is_on("broken-gpu"):

    class CudaPacketPipeline(CpuPacketPipeline):
        gives_depth = not is_on("broken-gpu")

    def OpenGLPacketPipeline():
        os._exit(255)  # as when it cannot make a window


class Freenect2:
    def enumerateDevices(self):
        self.serials = [b"0123"] * (not is_on("unplugged")) + [b"4567"] * is_on("second")
        return len(self.serials)

    def getDeviceSerialNumber(self, index):
        return self.serials[index] if index < len(self.serials) else b""

    def openDevice(self, name, pipeline=None):
        if not isinstance(name, bytes | int):
            raise TypeError(name)
        if pipeline.is_used:
            segfault()
        pipeline.is_used = True
        world.misbehave()
        note(f"open {name.decode()} {type(pipeline).__name__}")
        return Device(self, pipeline, is_open=name in self.serials and not is_on("busy"))


class Device:
    # Slots are laid out by name. An unset first one is a null word, as in the binding.
    __slots__ = ("a_pointer", "context", "is_started", "listeners", "pipeline")

    def __init__(self, context, pipeline, is_open):
        self.context, self.pipeline = weakref.ref(context), pipeline
        self.listeners, self.is_started = [], False
        if is_open:
            self.a_pointer = True

    def _use(self):
        is_sound = hasattr(self, "a_pointer") and self.context()
        if not is_sound or not all(listener() for listener in self.listeners):
            segfault()

    def setColorFrameListener(self, listener):
        self._use()
        self.listeners.append(weakref.ref(listener))

    setIrAndDepthFrameListener = setColorFrameListener

    def start(self):
        self._use()
        self.is_started = True
        for listener in (reference() for reference in self.listeners):
            if listener.kind == FrameType.Color or self.pipeline.gives_depth:
                listener.clock = world.Clock(listener.kind == FrameType.Color)

    def stop(self):
        self._use()
        note("stop")

    def close(self):
        self._use()
        note("close")
        if not self.pipeline.gives_depth:
            segfault()

    def _parameters(self, true):
        self._use()
        return SimpleNamespace(**(true if self.is_started else dict.fromkeys(true, 1e30)))

    def getIrCameraParams(self):
        return self._parameters(world.IR)

    def getColorCameraParams(self):
        return self._parameters(world.COLOUR)


class SyncMultiFrameListener:
    def __init__(self, frame_types=7):
        assert frame_types in (FrameType.Color, FrameType.Depth), "one listener for each stream"
        self.kind, self.clock, self.lent = frame_types, None, None

    def hasNewFrame(self):
        return bool(self.clock) and not self.lent and self.clock.newest() is not None

    def waitForNewFrame(self, frame_map=None, milliseconds=-1):
        while not self.hasNewFrame():  # the timeout is ignored
            time.sleep(0.001)
        number = self.clock.taken = self.clock.newest() or self.clock.taken + 1
        self.lent = Frame(self.kind, number, number // self.clock.step)
        return FrameMap(self.kind, self.lent)

    def release(self, frame_map):
        if frame_map is None:
            segfault()
        frame_map.frame.memory.close()  # really unmapped: a view that is read now segfaults
        self.lent = None


class FrameMap:
    def __init__(self, kind, frame):
        self.kind, self.frame = kind, frame

    def __getitem__(self, kind):
        if kind != self.kind or self.frame.memory.closed:
            segfault()
        return self.frame


class Frame:
    def __init__(self, kind, number, sequence):
        self.timestamp, self.sequence = (FIRST_TICK + round(number * 8000 / 30)) % 2**32, sequence
        is_colour = kind == FrameType.Color
        shape, dtype = ((1080, 1920, 4), np.uint8) if is_colour else ((424, 512), np.float32)
        self.memory = mmap.mmap(-1, 4 * shape[0] * shape[1])
        address = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        unowned = (ctypes.c_char * len(self.memory)).from_address(address)
        self.view = np.frombuffer(unowned, dtype).reshape(shape)
        (world.paint_colour if is_colour else world.paint_depth)(self.view)
        if not is_colour:
            self.view -= 0.4
            self.view[0, :3] = np.nan, np.inf, -1

    def asarray(self, dtype=None):
        assert dtype in (None, self.view.dtype)
        return self.view
