"""With real receivers, on loopback only."""

import socket
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import psutil
import pylsl
import pytest
from known_take import both, seen
from pythonosc.osc_packet import OscPacket

from kinpose.app.engine.cast import Cast
from kinpose.app.errors import AppError
from kinpose.app.session.reader import Session
from kinpose.app.stream.lsl import LslOutlet
from kinpose.app.stream.osc import OscOutlet
from kinpose.inference.config import Mode
from kinpose.inference.results import Poses
from kinpose.models.skeleton import JOINTS


def poses(*people):
    return Poses(0, None, 0, Mode.RGBD, people)


@pytest.fixture
def receiver():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(0.3)
        yield udp


def datagrams(udp):
    while True:
        try:
            yield udp.recv(9000)
        except TimeoutError:
            return


def messages(packets):
    return [each.message for packet in packets for each in OscPacket(packet).messages]


def inlet(source, name):
    """The outlet has already confined this process's liblsl to loopback."""
    wanted = f"name='{name}' and contains(source_id, '{source}')"
    opened = pylsl.StreamInlet(*pylsl.resolve_bypred(wanted, 1, timeout=20))
    opened.open_stream(20)
    return opened


def test_lsl_carries_each_role_and_markers_at_their_capture_time():
    outlet = LslOutlet("bench", ["A", "B"])
    first, second, marks = (inlet("bench", f"kinpose {name}") for name in ("A", "B", "markers"))
    captured, on_lsl_clock = time.monotonic() - 5, pylsl.local_clock() - 5
    outlet.send(poses(replace(seen(2, 0), name="A")), captured)
    outlet.mark("hand over", captured + 1)

    sample, stamp = first.pull_sample(20)
    channel, wrist = first.info().desc().child("channels").first_child(), JOINTS.index("left_wrist")
    for _ in range(4 * wrist + 1):
        channel = channel.next_sibling()
    described = [channel.child_value(key) for key in ("marker", "type", "unit")]
    assert described == ["left_wrist", "PositionY", "meters"]
    assert sample[4 * wrist : 4 * wrist + 4] == pytest.approx([*seen(2, 0).positions[wrist], 0.8])
    assert (sample[-1], stamp) == (2, pytest.approx(on_lsl_clock, abs=0.05))
    assert np.isnan(second.pull_sample(20)[0]).all()
    assert marks.pull_sample(20) == (["hand over"], pytest.approx(stamp + 1, abs=0.05))
    outlet.close()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can confine its ports")
def test_lsl_listens_only_on_loopback():
    before = psutil.Process().net_connections()
    outlet = LslOutlet("private", ["A"])
    opened = [each for each in psutil.Process().net_connections() if each not in before]
    assert len(opened) >= 4
    for each in opened:
        with socket.fromfd(each.fd, each.family, each.type) as twin:
            device = twin.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16)
        assert each.laddr.ip == "127.0.0.1" or device == b"lo\0"
    outlet.close()


def test_osc_sends_small_bundles_with_addresses_that_any_name_fits(receiver):
    outlet, (walker, other) = OscOutlet(str(receiver.getsockname()[1])), both(0)
    outlet.send(poses(replace(walker, name="a/b *"), other), time.monotonic())
    outlet.mark("go", time.monotonic())
    outlet.close()
    packets = list(datagrams(receiver))
    received = {message.address: message.params for message in messages(packets)}
    assert max(map(len, packets)) <= 1400
    assert (received["/people"], received["/marker"], len(received)) == (["a_b__", "2"], ["go"], 54)
    assert received["/pose/2/nose"] == pytest.approx([*other.positions[0], 0.8])


@pytest.mark.parametrize("address", ["", "0", "70000", "localhost"])
def test_a_bad_osc_address_is_refused(address):
    with pytest.raises(AppError, match="needs a port"):
        OscOutlet(address)


def test_roles_follow_their_people_and_never_go_to_a_bystander():
    cast = Cast(["A", "B"])

    def after(frames, *ids):
        people = [replace(seen(1 if each == 2 else 2, 0), id=each) for each in ids]
        named = [cast(poses(*people)) for _ in range(frames)][-1]
        return [person.name for person in named.people]

    assert after(10, 1, 2) == ["B", "A"]  # 2 is on the left
    assert after(40, 1, 2, 3) == ["B", "A", None]
    assert after(10, 2, 3) == ["A", None]
    assert after(10, 2, 3, 4) == ["A", None, "B"]
    assert after(1, 1, 2, 4) == ["B", "A", None]
    cast.name(1, "A")
    assert after(1, 1, 2) == ["A", "B"]


def test_a_take_streams_while_it_records_and_keeps_the_roles(kinpose, loaded, receiver, tmp_path):
    packets, is_over, path = [], threading.Event(), tmp_path / "pair.mcap"

    def listen():
        while not is_over.is_set():
            packets.extend(datagrams(receiver))

    (listener := threading.Thread(target=listen)).start()
    options = (
        "--osc",
        receiver.getsockname()[1],
        "--poses-only",
        "--notes",
        "a pair",
        "--seconds",
        1.5,
    )
    status = kinpose("record", "demo", "-o", path, *options)[0]
    is_over.set(), listener.join()
    received, session = messages(packets), Session(path)
    assert (status, session.description.notes, session.has_images) == (0, "a pair", False)
    assert path.stat().st_size < 400_000
    marks = [message.params for message in received if message.address == "/marker"]
    assert marks == [["start pair.mcap"], ["stop pair.mcap"]]
    assert {"/pose/A/nose", "/pose/B/pelvis"} <= {message.address for message in received}
    assert sorted(event["name"] for event in session.events_of("name")) == ["A", "B"]
