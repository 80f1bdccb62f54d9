"""Open Sound Control over UDP: /pose/WHO/JOINT with x, y, z and score, and /marker."""

import re
import socket
import time
from contextlib import suppress

import numpy as np
from pythonosc.osc_bundle_builder import OscBundleBuilder
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import build_msg

from kinpose.app.errors import AppError
from kinpose.inference.results import Poses
from kinpose.models.wholebody.points import ROW_NAMES

_LARGEST_BYTES = 1400  # of a bundle, so that no network splits it
_BUNDLE_HEAD_BYTES, _MESSAGE_HEAD_BYTES = 16, 4


class OscOutlet:
    kind = "OSC"

    def __init__(self, address: str) -> None:
        """A port on this machine, or HOST:PORT."""
        host, _, port = address.rpartition(":")
        if not (port.isdecimal() and 0 < int(port) < 2**16):
            raise AppError(f"OSC needs a port, or HOST:PORT, and not {address}. Give it as 9000.")
        try:
            self._receiver = socket.gethostbyname(host or "127.0.0.1"), int(port)
        except (OSError, UnicodeError) as error:
            raise AppError(f"No host is called {host}. Give its IPv4 address instead.") from error
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self.description = "OSC to {}:{}".format(*self._receiver)

    def send(self, poses: Poses, captured: float) -> None:
        labels = [re.sub(r"[^\w.-]", "_", person.label) for person in poses.people]
        messages = [build_msg("/people", labels)]
        for label, person in zip(labels, poses.people, strict=True):
            rows = np.column_stack([person.positions, person.scores]).tolist()
            messages += [
                build_msg(f"/pose/{label}/{joint}", row)
                for joint, row in zip(ROW_NAMES, rows, strict=False)
                if row[3]
            ]
        self._send(messages, captured)

    def mark(self, label: str, when: float) -> None:
        self._send([build_msg("/marker", label)], when)

    def close(self) -> None:
        self._socket.close()

    def _send(self, messages: list[OscMessage], moment: float) -> None:
        stamp, bundles, room = time.time() - (time.monotonic() - moment), [], 0
        for message in messages:
            if message.size + _MESSAGE_HEAD_BYTES > room:
                bundles.append(OscBundleBuilder(stamp))  # type: ignore[arg-type]
                room = _LARGEST_BYTES - _BUNDLE_HEAD_BYTES
            bundles[-1].add_content(message)
            room -= message.size + _MESSAGE_HEAD_BYTES
        with suppress(OSError):  # like any datagram, these may be lost
            for bundle in bundles:
                self._socket.sendto(bundle.build().dgram, self._receiver)
