"""From the cable to the frames."""

import importlib.util
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from kinpose.device.errors import SourceError
from kinpose.device.frame import Frame, Waiting
from kinpose.device.kinect.freenect import freenect
from kinpose.device.kinect.health import Finding, usb_findings
from kinpose.device.kinect.install import find_prefix
from kinpose.device.kinect.link import Link
from kinpose.device.kinect.messages import Driver, Loaded, Request
from kinpose.device.kinect.source import SEE_DOCTOR, KinectSource, Patience, choose_driver
from kinpose.device.kinect.specs import RATE_HZ
from kinpose.device.kinect.usb import is_plugged_in

_TRIAL_S = 3
_GOOD_SHARE = 0.9  # of the sensor's rate
_REBUILD = "Build libfreenect2 with OpenGL or OpenCL (docs/kinect.md), then run `make kinect`."


def check_sensor() -> Iterator[Finding]:
    driver = choose_driver()
    software = list(_software(driver))
    yield from software
    if is_plugged_in():
        yield Finding("USB ids", "A Kinect v2 is plugged in.")
    else:
        remedy = "Connect its adapter to the mains and to a USB 3 port."
        yield Finding("USB ids", "No Kinect v2 is plugged in.", remedy)
    yield from usb_findings()
    if not any(finding.is_fault for finding in software):
        yield from _trial(driver)


def _software(driver: Driver) -> Iterator[Finding]:
    """Asks a child process, since even loading the driver can crash."""
    binding = "pylibfreenect2" if driver is freenect else "kinect_next"
    with Link(driver, Request()) as link:
        try:
            answer = link.receive(Patience().opening)
        except EOFError:
            answer = None
    if not importlib.util.find_spec(binding):
        yield Finding("Binding", f"{binding} is not installed.", str(answer))
        if driver is freenect:
            yield _installed_driver()
        return
    yield Finding("Binding", f"{binding} is installed.")
    if not isinstance(answer, Loaded):
        remedy = answer or "It crashed or hung. Install it again, as docs/kinect.md says."
        yield Finding("Driver", "It does not load.", str(remedy))
    elif answer.decoders == ("Cpu",):
        yield Finding("Driver", "It decodes on the CPU only.", _REBUILD, is_optional=True)
    else:
        decoders = f", with the decoders {', '.join(answer.decoders)}" * bool(answer.decoders)
        yield Finding("Driver", f"It loads{decoders}.")


def _installed_driver() -> Finding:
    try:
        return Finding("Driver", f"libfreenect2 is installed in {find_prefix(None)}.")
    except SourceError as error:
        return Finding("Driver", "It was not found.", str(error))


def _trial(driver: Driver) -> Iterator[Finding]:
    source, lost, colour_times = KinectSource(driver=driver), 0, set()
    times: list[float] = []
    try:
        with closing(source.frames()) as frames:
            for frame in frames:
                if isinstance(frame, Waiting) and times:
                    raise SourceError("Check its cables and its power supply.")
                if isinstance(frame, Frame) and frame.clocks:
                    times.append(frame.time)
                    lost += frame.lost_before
                    if frame.colour is not None:
                        colour_times.add(round(RATE_HZ * (frame.time - frame.clocks.colour_age)))
                if frame.time >= _TRIAL_S:
                    break
    except SourceError as error:
        advice = str(error).removesuffix(SEE_DOCTOR)
        yield Finding("Frames", "They stopped." if times else "None came.", advice)
        return

    opened, rate = source.opened, (len(times) - 1) / times[-1]
    name = f"Kinect {opened.serial}, {opened.decoder} decoder" if opened.serial else "The Kinect"
    depth = Finding("Frames", f"{name}: {rate:.0f} a second, {lost} dropped.")
    if rate < _GOOD_SHARE * RATE_HZ:
        slow_usb = "Give it a USB 3 controller of its own, and close other programs."
        depth = replace(depth, remedy=_REBUILD if opened.decoder == "Cpu" else slow_usb)
    yield depth
    yield _colour((len(colour_times) - 1) / times[-1], rate)


def _colour(rate: float, depth_rate: float) -> Finding:
    if rate <= 0:
        return Finding("Colour", "None came.", "Build libfreenect2 with -DENABLE_VAAPI=OFF.")
    remedy = "It halves its rate in dim light. Light the room better."
    is_dim = rate < 0.7 * depth_rate
    return Finding("Colour", f"{rate:.0f} images a second.", remedy if is_dim else None, True)
