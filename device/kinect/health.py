"""Checks what a Kinect needs from USB, and says how to mend it."""

import os
import sys
from dataclasses import dataclass

from kinpose.device.kinect import usb

_USB_3_MEGABITS = 5000
_MEGABYTES_PER_SENSOR = 16
_UDEV_RULE = (
    "Copy libfreenect2's platform/linux/udev/90-kinect2.rules to /etc/udev/rules.d/, "
    "then replug the sensor."
)


@dataclass(frozen=True, slots=True)
class Finding:
    topic: str
    text: str
    remedy: str | None = None  # None if all is well
    is_optional: bool = False  # kinpose works without the remedy

    @property
    def is_fault(self) -> bool:
        return self.remedy is not None and not self.is_optional

    @property
    def advice(self) -> str:
        return f"{self.text} {self.remedy}"


def usb_findings() -> list[Finding]:
    """About the sensors that are plugged in. Only Linux tells this much."""
    devices = usb.linux_devices() if sys.platform == "linux" else []
    sensors = [device for device in devices if device.is_sensor]
    if devices and not sensors:
        text = "The Kinect's adapter is plugged in, but its sensor does not answer."
        return [Finding("Power", text, "Check the power supply and the sensor's cable.")]
    return [_link_speed(sensors), _access(sensors), _usbfs_memory(len(sensors))] if sensors else []


def _link_speed(sensors: list[usb.UsbDevice]) -> Finding:
    slowest = min(sensor.megabits_per_s for sensor in sensors)
    remedy = "It needs USB 3: use an Intel or NEC port, with no hub or extension cable."
    return Finding(
        "Link speed",
        f"The Kinect's link runs at {slowest:g} Mbit/s.",
        remedy if slowest < _USB_3_MEGABITS else None,
    )


def _access(sensors: list[usb.UsbDevice]) -> Finding:
    for sensor in sensors:
        if not os.access(sensor.node, os.R_OK | os.W_OK):
            return Finding("udev rule", f"You may not use the Kinect at {sensor.node}.", _UDEV_RULE)
    return Finding("udev rule", "You may use the Kinect.")


def _usbfs_memory(sensors: int) -> Finding:
    limit, needed = usb.usbfs_megabytes(), _MEGABYTES_PER_SENSOR * sensors
    remedy = (
        "Run: echo 256 | sudo tee /sys/module/usbcore/parameters/usbfs_memory_mb "
        "(to keep it, boot with usbcore.usbfs_memory_mb=256)."
    )
    return Finding(
        "usbfs memory",
        f"USB transfers need {needed} MB, and the limit is {f'{limit} MB' if limit else 'off'}.",
        remedy if limit and limit < needed else None,
    )
