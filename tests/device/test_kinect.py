import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest

from kinpose.device.errors import SourceError
from kinpose.device.frame import Frame, Waiting
from kinpose.device.kinect.freenect import freenect
from kinpose.device.kinect.sdk import sdk
from kinpose.device.kinect.source import KinectSource, Patience

both_drivers = pytest.mark.parametrize("driver", [freenect, sdk])


@pytest.fixture
def start(lab):
    with ExitStack() as streams:
        yield lambda driver=freenect, serial=None, **patience: streams.enter_context(
            closing(KinectSource(serial, driver, Patience(**patience)).frames())
        )


def take(stream, count):
    return list(itertools.islice((each for each in stream if isinstance(each, Frame)), count))


def wait_for(stream, words=""):
    """Reads on until the source reports that status. Returns the frames on the way."""
    frames = []
    for each in stream:
        if isinstance(each, Frame):
            frames.append(each)
        elif words in each.status:
            return frames


def assert_all_counted(frames):
    """Frames that came and frames that were lost fill the time between the first and the last."""
    assert [frame.index for frame in frames] == list(range(len(frames)))
    count = sum(frame.lost_before + 1 for frame in frames[1:])
    assert frames[-1].time == pytest.approx(count / 30, abs=0.04)


@both_drivers
def test_frames_are_copied_unmirrored_and_aligned(start, driver):
    frames = take(start(driver), 25)  # past the wrap of libfreenect2's clock
    assert_all_counted(frames)
    frame = next(frame for frame in frames if frame.colour is not None)
    depth = frame.calibration.align(frame.depth, (1920, 1080))
    assert (frame.colour[500, 1300].tolist(), depth[500, 1300]) == ([0, 0, 255], 1.5)
    assert (frame.colour[500, 600].tolist(), depth[500, 600]) == ([0, 0, 0], 3.0)
    assert frame.calibration.camera.fx == pytest.approx(1062, abs=2)
    assert time.monotonic() - 60 < frame.clocks.monotonic < time.monotonic()
    assert time.time() - 60 < frame.clocks.wall < time.time()


def test_invalid_depth_is_zero_and_the_sensor_is_stopped_then_closed(start, lab):
    stream = start()
    assert take(stream, 1)[0].depth[0, :4].tolist() == [0, 0, 0, 1500]
    stream.close()
    assert lab.events() == ["open 0123 CpuPacketPipeline", "stop", "close"]


def test_a_jetsons_colour_order_can_be_set(start, lab, monkeypatch):
    lab.switch_on("rgbx")
    monkeypatch.setenv("KINPOSE_SWAP_RED_BLUE", "1")
    assert take(start(), 1)[0].colour[500, 1300].tolist() == [0, 0, 255]


@both_drivers
def test_depth_keeps_its_rate_in_dim_light(start, lab, driver):
    lab.switch_on("dim")
    frames = [frame for frame in take(start(driver), 40) if frame.colour is not None]
    taken_at = {round(30 * (frame.time - frame.clocks.colour_age)) for frame in frames}
    assert len({id(frame.colour) for frame in frames}) == len(taken_at) < len(frames)
    assert min(np.diff([frame.time for frame in frames])) == pytest.approx(1 / 30, abs=1e-3)
    assert max(abs(frame.clocks.colour_age) for frame in frames) <= 0.1


@both_drivers
def test_frames_that_a_slow_reader_misses_are_counted(start, driver):
    stream = start(driver, next_frame=0.5)
    frames = take(stream, 3)
    time.sleep(1.2)  # longer than a stall, which this is not
    frames += take(stream, 20)
    assert sum(frame.lost_before for frame in frames) >= 15
    assert_all_counted(frames)


@pytest.mark.parametrize(("build", "tried"), [("gpu", ["Cuda"]), ("broken-gpu", ["Cuda", "Cpu"])])
def test_the_fastest_decoder_that_works_is_used(start, lab, build, tried):
    lab.switch_on(build)  # when broken, CUDA gives only colour, and OpenGL ends the process
    take(start(), 3)
    opened = [event.split()[2] for event in lab.events() if event.startswith("open")]
    assert opened == [f"{name}PacketPipeline" for name in tried]


def test_a_sensor_is_chosen_by_serial(start, lab):
    lab.switch_on("second")
    take(start(serial="4567"), 1)
    assert lab.events() == ["open 4567 CpuPacketPipeline"]


@pytest.mark.parametrize(
    ("driver", "switch", "serial", "message"),
    [
        (freenect, "unplugged", None, "No Kinect v2 was found"),
        (freenect, "second", "9", "Connected: 0123, 4567"),
        (freenect, "busy", None, "Close other programs"),
        (freenect, "no-driver", None, "cannot find libfreenect2.*make kinect"),
        (freenect, "crash", None, "decoders tried: Cpu"),
        (freenect, "hang", None, "decoders tried: Cpu"),
        (sdk, "unplugged", None, "No Kinect v2 was found"),
        (sdk, "no-driver", None, "Install the Kinect for Windows SDK"),
        (sdk, "crash", None, "crashed or sent no frames"),
        (sdk, "second", "0123", "no serial"),
    ],
)
def test_a_sensor_that_never_starts_is_a_plain_error(start, lab, driver, switch, serial, message):
    lab.switch_on(switch)
    with pytest.raises(SourceError, match=message):
        take(start(driver, serial, opening=5), 1)


@both_drivers
@pytest.mark.parametrize("fault", ["crash", "hang", "stall"])
def test_it_reconnects_and_counts_the_gap(start, lab, driver, fault):
    stream = start(driver)
    frames = take(stream, 5)
    lab.switch_on(fault)
    frames += wait_for(stream, "Reconnecting")
    resumed = take(stream, 5)
    assert resumed[0].lost_before > 0
    assert resumed[0].calibration.camera.fx == pytest.approx(frames[0].calibration.camera.fx)
    assert_all_counted(frames + resumed)
    assert len({process for process, _ in lab.log()}) >= 2


@both_drivers
def test_an_unplugged_sensor_is_waited_for_and_no_other_taken(start, lab, driver):
    stream = start(driver)
    frames = take(stream, 5)
    lab.switch_on("unplugged", "second")
    frames += wait_for(stream, "unplugged")
    assert all(isinstance(each, Waiting) for each in itertools.islice(stream, 10))
    lab.switch_off("unplugged")
    assert_all_counted(frames + take(stream, 5))
    assert not any("4567" in event for event in lab.events())


def test_the_sdks_bodies_land_on_their_colour_pixels(start):
    from kinect_next import HEAD, colour_pixels

    frame = take(start(sdk), 1)[0]
    (body,) = frame.bodies
    x, y = colour_pixels(np.array(HEAD))
    assert frame.calibration.camera.project(body.positions[3]) == pytest.approx(
        (1919 - x, y), abs=0.5
    )
    assert body.positions[3] == pytest.approx((0.4 - 0.052, -0.3, 1.6), abs=0.01)
    assert np.flatnonzero(body.tracked).tolist() == [3]
    assert np.isnan(body.positions[24]).all()


def living(session):
    """The processes of a session, less the zombies that nobody has reaped."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, owner = path.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        found += [path] * (int(owner) == session and state != "Z")
    return found


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("is_hung", [False, True])
def test_nothing_outlives_a_killed_program(lab, is_hung):
    program = (
        "from kinpose.device.kinect.source import *\n"
        "for each in KinectSource(patience=Patience(next_frame=60)).frames():\n"
        "    if isinstance(each, Frame): print(flush=True)"
    )
    shared_before = set(Path("/dev/shm").iterdir())
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        assert process.stdout.readline()
        if is_hung:
            lab.switch_on("hang")
            while "hang" not in lab.events():
                time.sleep(0.01)
        assert len(living(process.pid)) > 1
        os.kill(process.pid, signal.SIGKILL)
    deadline = time.monotonic() + 15
    while living(process.pid) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not living(process.pid)
    assert not set(Path("/dev/shm").glob("pym*")) - shared_before
