import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinpose.device.kinect.messages import Delivery, Stamp, Stream
from kinpose.device.kinect.pairing import Pairing


def feed(pairing, stream, number, start=0, monotonic=0):
    """Frame `number` of a 30 Hz stream, whose image holds that number."""
    stamp = Stamp(stream, (start + round(number * 8000 / 30)) % 2**32, (start + number) % 2**32)
    return pairing.add(Delivery(stamp, 0, monotonic, 0), np.array([number]))


@given(st.integers(2**32 - 9000, 2**32))
def test_in_dim_light_each_depth_gets_the_newest_colour_and_its_age(start):
    pairing = Pairing(None)
    for number in range(30):
        if number % 2 == 0:
            feed(pairing, Stream.COLOUR, number, start)
        frame = feed(pairing, Stream.DEPTH, number, start)
        assert (frame.colour[0], frame.lost_before) == (number // 2 * 2, 0)
        assert frame.clocks.colour_age == pytest.approx(number % 2 / 30, abs=2e-4)
        assert frame.time == pytest.approx(number / 30, abs=2e-4)


def test_colour_that_runs_ahead_or_is_too_old_is_not_used():
    pairing = Pairing(None)
    for number in range(7):
        feed(pairing, Stream.COLOUR, number)
    assert feed(pairing, Stream.DEPTH, 1).colour == [1]
    assert feed(pairing, Stream.DEPTH, 9).colour == [6]
    late = feed(pairing, Stream.DEPTH, 10)
    assert (late.colour, late.index) == (None, 2)


def test_the_first_frame_waits_for_colour_but_not_for_ever():
    pairing = Pairing(None)
    frames = [feed(pairing, Stream.DEPTH, number) for number in range(30)]
    assert frames[0] is None
    assert (frames[-1].colour, frames[-1].lost_before) == (None, 0)


def test_time_goes_on_when_the_sensors_clock_starts_again():
    pairing = Pairing(None)
    for number, monotonic in ((900, 50), (0, 52)):
        feed(pairing, Stream.COLOUR, number)
        frame = feed(pairing, Stream.DEPTH, number, monotonic=monotonic)
    assert (frame.time, frame.lost_before) == (2, 59)
