"""Simulated people in depth images, with their true joints."""

from dataclasses import dataclass

import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.pose3d.depth_fitting import find_joints_under_surface
from kinpose.models.lifter.view import STANDARD_HEIGHT_M
from kinpose.models.skeleton import MAIN_JOINTS, MIRROR
from kinpose.training.data.simulated import is_placeable, true_pixels
from kinpose.training.simulator.scene import Scene, exposed, owners, visible
from kinpose.training.simulator.sensor import measure, random_sensor, with_dropouts

_SIZES = (448, 256), (384, 288), (368, 304)  # the fusion network's, for common sensors
_FOCAL_RANGE = 230, 340
_MARGIN_M = 0.55  # about a person, beyond which the fitter does not look


@dataclass(frozen=True, slots=True)
class Subject:
    camera: Camera  # of `depth`, which is cut down to this person
    depth: np.ndarray
    joints: np.ndarray  # (joints, 3)
    scale: float  # their height by the standard's
    states: np.ndarray  # (4, joints): in the frame; behind nobody else; exposed; measurable

    def mirrored(self) -> Subject:
        joints = self.joints[MIRROR] * (-1, 1, 1)
        depth = self.depth[:, ::-1]
        return Subject(self.camera.mirrored(), depth, joints, self.scale, self.states[:, MIRROR])


def subjects_in(scene: Scene, rng: np.random.Generator) -> list[Subject]:
    """Those who show enough to be found."""
    (width, height), focal = _SIZES[rng.integers(len(_SIZES))], rng.uniform(*_FOCAL_RANGE)
    camera = Camera(width, height, focal, focal, width / 2, height / 2)
    surfaces, joints = scene.render(camera), scene.joints()
    depth = with_dropouts(measure(surfaces, random_sensor(len(joints), rng), rng), rng)
    pixels = true_pixels(joints, camera)
    shows, is_exposed = visible(pixels, camera, owners(surfaces)), exposed(joints, surfaces)
    is_found = is_placeable(pixels, shows, camera) & (shows[:, MAIN_JOINTS].sum(axis=1) >= 3)
    subjects = []
    for row in np.flatnonzero(is_found & np.isfinite(pixels).all(axis=(1, 2))):
        is_measurable = is_exposed[row] & find_joints_under_surface(joints[row], camera, depth)
        states = np.stack(
            [camera.contains(pixels[row]), shows[row], is_exposed[row], is_measurable]
        )
        scale = scene.actors[row].figure.body.height / STANDARD_HEIGHT_M
        subjects.append(Subject(*_cut_to(joints[row], camera, depth), joints[row], scale, states))
    return subjects


def _cut_to(joints: np.ndarray, camera: Camera, depth: np.ndarray) -> tuple[Camera, np.ndarray]:
    margin = np.array([_MARGIN_M, _MARGIN_M, 0])
    corners = (
        camera.project(joints - margin).min(axis=0),
        camera.project(joints + margin).max(axis=0),
    )
    (left, top), (right, bottom) = np.clip(corners, 0, camera.size).astype(int).tolist()
    cut = Camera(
        right - left, bottom - top, camera.fx, camera.fy, camera.cx - left, camera.cy - top
    )
    return cut, depth[top:bottom, left:right].copy()
