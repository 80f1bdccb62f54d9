"""What the operating system knows of a Kinect, with or without a driver."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path("/")
_VENDOR, _SENSORS, _ADAPTER = "045e", ("02c4", "02d8"), "02d9"
# For other systems: the command that lists USB devices, and how a Kinect appears in it.
_LISTINGS = {
    "win32": (["pnputil", "/enum-devices", "/connected"], r"VID_045E&PID_02(C4|D8|D9)"),
    "darwin": (["ioreg", "-p", "IOUSB"], r"Xbox NUI Sensor|NuiSensor Adaptor"),
}


@dataclass(frozen=True, slots=True)
class UsbDevice:
    is_sensor: bool  # else the hub inside its power adapter
    megabits_per_s: float
    node: Path  # which the driver must be allowed to write to


def linux_devices() -> list[UsbDevice]:
    found = []
    for folder in sorted(ROOT.glob("sys/bus/usb/devices/*")):
        names = "idVendor", "idProduct", "speed", "busnum", "devnum"
        try:
            vendor, product, speed, bus, number = ((folder / n).read_text().strip() for n in names)
        except OSError:  # an interface, or just unplugged
            continue
        if vendor == _VENDOR and product in (*_SENSORS, _ADAPTER):
            node = ROOT / "dev/bus/usb" / bus.zfill(3) / number.zfill(3)
            found.append(UsbDevice(product in _SENSORS, float(speed), node))
    return found


def usbfs_megabytes() -> int | None:
    """The kernel's limit on memory for USB transfers; None if there is none."""
    limit = ROOT / "sys/module/usbcore/parameters/usbfs_memory_mb"
    return (int(limit.read_text()) or None) if limit.exists() else None


def is_plugged_in() -> bool:
    if sys.platform not in _LISTINGS:
        return bool(linux_devices())
    command, pattern = _LISTINGS[sys.platform]
    listing = subprocess.run(command, capture_output=True, errors="replace", check=False).stdout
    return bool(re.search(pattern, listing, re.IGNORECASE))
