"""Registration speed, and how soon frames are back after each failure of a stand-in Kinect.

    python benchmarks/kinect.py

Run it on a quiet machine. It exits non-zero if a target is missed.
"""

import os
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from kinpose.device.files.demo import DemoSource
from kinpose.device.frame import Frame, Waiting
from kinpose.device.kinect.freenect import freenect
from kinpose.device.kinect.sdk import sdk
from kinpose.device.kinect.source import KinectSource

DRIVER_MS = 5.5  # libfreenect2's own registration, on the same kind of processor
NETWORK_SIZE = 448, 256
RECONNECT_S = 5


def registration_ms() -> float:
    frame = next(DemoSource().frames())
    for size in ((1920, 1080), NETWORK_SIZE):
        times = timeit.repeat(
            lambda size=size: frame.calibration.align(frame.depth, size), number=1, repeat=300
        )
        print(f"registration to {size[0]}×{size[1]}: {1000 * np.median(times):.2f} ms median")
    return 1000 * float(np.median(times))


def until(stream: Iterator[Frame | Waiting], kind: type) -> None:
    next(each for each in stream if isinstance(each, kind))


def reconnections_s(switches: Path) -> Iterator[float]:
    """From the fault, or from the sensor's return, to the next frame."""
    for driver in (freenect, sdk):
        with closing(KinectSource(driver=driver).frames()) as stream:
            until(stream, Frame)
            for fault in ("crash", "hang", "stall", "unplugged"):
                (switches / fault).touch()
                start = time.monotonic()
                until(stream, Waiting)
                if fault == "unplugged":
                    while time.monotonic() < start + 4:
                        next(stream)
                    (switches / fault).unlink()
                    start = time.monotonic()
                until(stream, Frame)
                yield (seconds := time.monotonic() - start)
                print(f"{driver.__name__}, {fault}: frames again after {seconds:.1f} s")


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "stand_ins"))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["STAND_IN"] = folder
        is_met = [
            registration_ms() <= DRIVER_MS / 2,
            max(reconnections_s(Path(folder))) <= RECONNECT_S,
        ]
    sys.exit(0 if all(is_met) else "A target was missed.")
