"""The room that both stand-in drivers see, and the switches by which a test changes it.

A switch is a file in the folder that STAND_IN names. Something red stands 1.5 m away on the left
of the delivered, mirrored images, before a black wall at 3 m.
"""

import ctypes
import os
import resource
import time
from pathlib import Path

IR = {"fx": 365.0, "fy": 365.0, "cx": 259.0, "cy": 207.0, "k1": 0.09, "k2": -0.27, "k3": 0.095}
IR |= {"p1": 0.0, "p2": 0.0}
COLOUR = {"fx": 1081.37, "fy": 1081.37, "cx": 959.5, "cy": 539.5, "shift_d": 863.0, "shift_m": 52.0}
COLOUR |= {f"m{axis}_x{i}y{j}": 0.0 for axis in "xy" for i in range(4) for j in range(4 - i)}
COLOUR |= {"mx_x1y0": 0.64, "my_x0y1": 0.64, "mx_x0y0": 0.15, "mx_x0y1": 0.004, "my_x1y0": -0.004}


def switch(name):
    return Path(os.environ["STAND_IN"]) / name


def is_on(name):
    return switch(name).exists()


def take(name):
    """For a fault that happens once."""
    was_on = is_on(name)
    switch(name).unlink(missing_ok=True)
    return was_on


def note(event):
    with switch("log").open("a") as log:
        print(os.getpid(), event, file=log)


def segfault():
    note("segfault")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)


def hang():
    """In C, holding Python's lock, so that no thread or signal handler runs."""
    note("hang")
    while True:
        ctypes.PyDLL(None).sleep(1000)


def misbehave():
    if take("crash"):
        segfault()
    if take("hang"):
        hang()


class Clock:
    """One stream's frames, of which only the newest waits. They end for good with an unplug."""

    def __init__(self, is_colour):
        self.step = 2 if is_colour and is_on("dim") else 1
        self.is_colour, self.start, self.taken, self.is_dead = (
            is_colour,
            time.monotonic(),
            -1,
            False,
        )

    def newest(self):
        """Its number at 30 Hz, or None if it has been taken."""
        misbehave()
        self.is_dead |= is_on("unplugged") or (not self.is_colour and take("stall"))
        number = int((time.monotonic() - self.start) * 30) // self.step * self.step
        is_absent = self.is_dead or (self.is_colour and is_on("no-colour"))
        return number if number > self.taken and not is_absent else None


def paint_colour(image):
    image[:] = 0
    image[:, :800, 0 if is_on("rgbx") else 2] = 255


def paint_depth(image):
    image[:] = 3000
    image[:, :190] = 1500
