"""An ideal Kinect v2 that films scenes."""

from dataclasses import replace

import cv2
import numpy as np

from kinpose.device.calibration import KinectCalibration
from kinpose.device.camera import Camera
from kinpose.device.kinect.specs import COLOUR_SCALE, COLOUR_SIZE, DEPTH_SCALE, DEPTH_SIZE, POWERS
from kinpose.training.simulator.raster import Surfaces
from kinpose.training.simulator.scene import Scene
from kinpose.training.simulator.sensor import Sensor, measure
from kinpose.training.simulator.shading import Look, paint

COLOUR_CAMERA = Camera(*COLOUR_SIZE, 1060, 1060, 959.5, 539.5)
_DEPTH_CAMERA = Camera(*DEPTH_SIZE, 365, 365, 255.5, 211.5)
_BASELINE_MM = 52.0


def ideal_calibration() -> KinectCalibration:
    """Factory parameters of a unit with the two cameras above and no distortion."""
    depth, colour, shift_d = _DEPTH_CAMERA, COLOUR_CAMERA, 863.0
    ir = {"fx": depth.fx, "fy": depth.fy, "cx": depth.cx, "cy": depth.cy}
    cubics = {f"m{axis}_x{i}y{j}": 0.0 for axis in "xy" for i, j in POWERS}
    cubics["mx_x1y0"] = cubics["my_x0y1"] = COLOUR_SCALE * colour.fx / (DEPTH_SCALE * depth.fx)
    cubics["mx_x0y0"] = COLOUR_SCALE * colour.fx * _BASELINE_MM / shift_d
    lens = {"fx": colour.fx, "fy": colour.fy, "cx": colour.cx, "cy": colour.cy}
    return KinectCalibration(
        ir | dict.fromkeys(("k1", "k2", "k3", "p1", "p2"), 0.0),
        lens | {"shift_d": shift_d, "shift_m": _BASELINE_MM} | cubics,
    )


def colour_image(surfaces: Surfaces, look: Look, tiles: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(paint(surfaces, look, tiles), (0, 0), 0.8)


def depth_image(scene: Scene, sensor: Sensor, rng: np.random.Generator) -> np.ndarray:
    """Mirrored millimetres, from beside the colour camera, so registration leaves shadows."""
    surfaces = replace(scene, camera_x=-_BASELINE_MM / 1000).render(_DEPTH_CAMERA)
    return np.rint(1000 * measure(surfaces, sensor, rng)[:, ::-1]).astype(np.uint16)
