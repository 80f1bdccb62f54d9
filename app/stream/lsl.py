"""Lab Streaming Layer: a stream of joints for each role, and one of markers."""

import socket
import sys
import time
from collections.abc import Sequence

import numpy as np
import psutil

from kinpose.app.errors import AppError
from kinpose.device.kinect.specs import RATE_HZ
from kinpose.inference.results import Poses
from kinpose.models.skeleton import JOINTS

_ON_THIS_MACHINE = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
MachineAddresses = {127.0.0.1}
Interfaces = {127.0.0.1}
[log]
level = -2
"""
_CHANNELS = [
    ("x", "PositionX", "meters"), ("y", "PositionY", "meters"), ("z", "PositionZ", "meters"),
    ("score", "Confidence", "normalized"),
]  # fmt: skip
_BUFFER_S = 10


class LslOutlet:
    """liblsl reads its settings once, so the first in a process sets the scope of all."""

    kind = "LSL"

    def __init__(self, source: str, roles: Sequence[str], to_network: bool = False) -> None:
        try:
            import pylsl
        except RuntimeError as error:
            raise AppError(
                "LSL's library is missing. Reinstall it: pip install -U pylsl"
            ) from error
        if not to_network:  # otherwise the lab's own lsl_api.cfg holds
            pylsl.set_config_content(_ON_THIS_MACHINE)
        self._pylsl, self._source = pylsl, f"kinpose/{socket.gethostname()}/{source}"
        others = _sockets_open_to_all()
        self._joints = {role: self._joint_stream(role) for role in roles}
        info = pylsl.StreamInfo(
            "kinpose markers", "Markers", 1, pylsl.IRREGULAR_RATE, "string", f"{self._source}/marks"
        )
        self._markers = pylsl.StreamOutlet(info)
        reach = "to the network" if to_network else "on this machine"
        self.description = f"LSL ({', '.join(roles)}) {reach}"
        if not to_network and sys.platform == "linux":
            _confine_to_loopback(_sockets_open_to_all() - others)
        elif not to_network:
            self.description += "; only your firewall keeps others from its ports"

    def _joint_stream(self, role: str) -> pylsl.StreamOutlet:  # type: ignore[name-defined] # noqa: F821
        count, name = len(JOINTS) * len(_CHANNELS) + 1, f"{self._source}/{role}"
        info = self._pylsl.StreamInfo(f"kinpose {role}", "Mocap", count, RATE_HZ, "float32", name)
        channels = info.desc().append_child("channels")
        described = [
            {"label": f"{joint}_{part}", "marker": joint, "type": kind, "unit": unit}
            for joint in JOINTS
            for part, kind, unit in _CHANNELS
        ]
        for facts in [*described, {"label": "id", "type": "TrackingId"}]:
            channel = channels.append_child("channel")
            for key, value in facts.items():
                channel.append_child_value(key, value)
        # Or readers would space the samples evenly, though inference may skip frames.
        info.desc().append_child("synchronization").append_child_value("can_drop_samples", "true")
        return self._pylsl.StreamOutlet(info, max_buffered=_BUFFER_S)

    def send(self, poses: Poses, captured: float) -> None:
        people, stamp = {each.name: each for each in poses.people}, self._on_lsl_clock(captured)
        for role, outlet in self._joints.items():
            sample = np.full(outlet.channel_count, np.nan)
            if person := people.get(role):
                sample[:] = *np.c_[person.positions, person.scores][: len(JOINTS)].flat, person.id
            outlet.push_sample(sample.tolist(), stamp)

    def mark(self, label: str, when: float) -> None:
        if self._markers:
            self._markers.push_sample([label], self._on_lsl_clock(when))

    def close(self) -> None:
        self._joints, self._markers = {}, None  # an outlet closes when it is dropped

    def _on_lsl_clock(self, moment: float) -> float:
        return self._pylsl.local_clock() - (time.monotonic() - moment)


def _sockets_open_to_all() -> set[int]:
    return {
        each.fd for each in psutil.Process().net_connections() if each.laddr[:1] == ("0.0.0.0",)
    }


def _confine_to_loopback(descriptors: set[int]) -> None:
    """liblsl's settings confine only discovery: it serves its data on every interface."""
    for descriptor in descriptors:
        with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as twin:
            try:
                twin.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
            except PermissionError as error:
                raise AppError(
                    "Linux before 5.7 cannot keep LSL on this machine. Add --lsl-network to allow "
                    "it on the network, or use --osc."
                ) from error
