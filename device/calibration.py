"""How a source's depth relates to its colour, and both to metres."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from kinpose.device.camera import Camera

if TYPE_CHECKING:
    from kinpose.device.kinect.registration import Registration


@dataclass(frozen=True)
class PinholeCalibration:
    """One camera: colour alone, depth alone, or depth already registered to colour."""

    camera: Camera  # of the un-mirrored image
    depth_units_per_metre: float = 1000
    mirrored: bool = False  # as delivered

    def align(self, depth: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Float32 metres, 0 where unknown, as `camera.resized(*size)` sees them."""
        depth = cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return depth[:, :: -1 if self.mirrored else 1] / np.float32(self.depth_units_per_metre)


@dataclass(frozen=True)
class KinectCalibration:
    """A Kinect v2's factory parameters, as libfreenect2 names them. Depth is mirrored, in mm."""

    ir: dict[str, float]
    colour: dict[str, float]

    @cached_property
    def _registration(self) -> Registration:
        from kinpose.device.kinect.registration import Registration  # Numba takes a while to import

        return Registration(self.ir, self.colour)

    @cached_property
    def camera(self) -> Camera:
        return self._registration.colour_camera().mirrored()

    def align(self, depth: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Float32 metres, 0 where unknown, as `camera.resized(*size)` sees them."""
        return cv2.flip(self._registration.depth_in_colour(depth, size), 1) / np.float32(1000)

    def locate(self, points: np.ndarray) -> np.ndarray:
        """The SDK's (n, 3) points in `camera`'s axes; NaN for those that it could not place."""
        z = np.where(points[:, 2] > 0, points[:, 2], np.nan)
        pixels = self._registration.colour_pixels(points[:, 0] / z, -points[:, 1] / z, 1000 * z)
        return self.camera.mirrored().rays(pixels) * z[:, None] * (-1, 1, 1)


Calibration = PinholeCalibration | KinectCalibration


def calibration_to_json(calibration: Calibration) -> dict[str, Any]:
    kind = "kinect-v2" if isinstance(calibration, KinectCalibration) else "pinhole"
    return {"kind": kind, **asdict(calibration)}


def calibration_from_json(stored: dict[str, Any]) -> Calibration:
    if stored["kind"] == "kinect-v2":
        return KinectCalibration(stored["ir"], stored["colour"])
    return PinholeCalibration(
        Camera(**stored["camera"]), stored["depth_units_per_metre"], stored["mirrored"]
    )
