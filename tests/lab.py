"""A test's hand on the stand-in Kinect and on the USB tree that Linux would show for it."""

from pathlib import Path

STAND_INS = Path(__file__).parent / "stand_ins"


class Lab:
    def __init__(self, folder):
        self.folder = folder

    def switch_on(self, *names):
        for name in names:
            (self.folder / name).touch()

    def switch_off(self, name):
        (self.folder / name).unlink()

    def log(self):
        """What the drivers did, as (process id, event)."""
        path = self.folder / "log"
        lines = path.read_text().splitlines() if path.exists() else []
        return [(int(line.split()[0]), line.split(maxsplit=1)[1]) for line in lines]

    def events(self):
        return [event for _, event in self.log()]

    def plug(self, product="02c4", speed=5000, is_allowed=True, usbfs_mb=16):
        number = len(list(self.folder.glob("sys/bus/usb/devices/*"))) + 1
        facts = {"idVendor": "045e", "idProduct": product, "speed": speed}
        files = {
            f"sys/bus/usb/devices/2-{number}/{name}": value
            for name, value in (facts | {"busnum": 2, "devnum": number}).items()
        }
        files["sys/module/usbcore/parameters/usbfs_memory_mb"] = usbfs_mb
        if is_allowed:  # root may open any node that exists
            files[f"dev/bus/usb/002/{number:03}"] = ""
        for name, value in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(f"{value}\n")
