"""What a depth sensor makes of true depth: noise, holes, lost edges and shadows."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from kinpose.training.simulator.raster import Surfaces
from kinpose.training.simulator.room import FLOOR, ROOM_MATERIALS, WALL
from kinpose.training.simulator.shading import smooth_noise
from kinpose.training.simulator.wardrobe import Part


@dataclass(frozen=True, slots=True)
class Sensor:
    reflectance: np.ndarray  # of each material, in infrared
    weakest_echo: float = 0.002  # below this a pixel is lost
    noise: float = 1.0  # times the Kinect v2's
    edge_loss: float = 0.5  # share of the pixels at a depth step that are lost
    baseline: float = 0.0  # metres to the colour camera; its sign picks the shadows' side
    farthest: float = 4.5
    raggedness: float = 0.0  # pixels by which outlines wander, as with structured light


def random_sensor(people: int, rng: np.random.Generator) -> Sensor:
    reflectance = rng.uniform(0.3, 1, ROOM_MATERIALS + people * len(Part))
    room, outfits = (
        reflectance[:ROOM_MATERIALS],
        reflectance[ROOM_MATERIALS:].reshape(-1, len(Part)),
    )
    room *= np.where(rng.random(len(room)) < 0.15, 0.05, 1)
    room[FLOOR], room[WALL] = rng.uniform(0.08, 1), rng.uniform(0.5, 1)
    for part, odds in ((Part.HAIR, 0.5), (Part.BOTTOM, 0.12), (Part.SHOES, 0.3)):
        outfits[:, part] *= np.where(rng.random(people) < odds, rng.uniform(0.02, 0.25, people), 1)
    return Sensor(
        reflectance,
        weakest_echo=np.exp(rng.uniform(np.log(3e-4), np.log(7e-3))),
        noise=rng.uniform(0.5, 3),
        edge_loss=rng.uniform(0, 1.2),
        baseline=rng.choice([0, 1, -1]) * rng.uniform(0.02, 0.08),
        farthest=float(rng.choice([4.5, 8, 8])),
        raggedness=float(rng.choice([0, rng.uniform(0.3, 1.3)])),
    )


def measure(surfaces: Surfaces, sensor: Sensor, rng: np.random.Generator) -> np.ndarray:
    """(h, w) float32 metres, 0 where the sensor reports nothing."""
    camera, shape = surfaces.camera, surfaces.depth.shape
    speckle = smooth_noise(shape, 4 if sensor.raggedness else 1.2, rng)
    jitter = smooth_noise(shape, 3 if sensor.raggedness else 1.2, rng)
    depth = _measure(
        surfaces.depth, surfaces.normal, sensor.reflectance[surfaces.material], speckle, jitter,
        camera.fx, camera.cx, camera.cy,
        sensor.weakest_echo, sensor.noise, sensor.edge_loss, sensor.farthest,
    )  # fmt: skip
    if sensor.baseline:
        flip = np.s_[:, :: 1 if sensor.baseline > 0 else -1]
        _cast_shadows(depth[flip], surfaces.depth[flip], abs(sensor.baseline) * camera.fx)
    if sensor.raggedness:
        rows, columns = np.indices(shape, np.float32)
        columns += sensor.raggedness * smooth_noise(shape, 4, rng)
        rows += sensor.raggedness * smooth_noise(shape, 4, rng)
        depth = np.asarray(
            cv2.remap(depth, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        )
    return depth


def with_dropouts(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Now and then clears a border, or blobs, in place."""
    if rng.random() < 0.2:
        depth[:: rng.choice([1, -1])][: rng.integers(14)] = 0
        depth[:, :: rng.choice([1, -1])][:, : rng.integers(18)] = 0
    if rng.random() < 0.3:
        depth[smooth_noise(depth.shape, rng.uniform(2, 12), rng) > rng.uniform(1.5, 2.4)] = 0
    return depth


def mask_background(
    depth: np.ndarray, is_person: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Remove the depth beyond a few pixels from the people, as many action data sets do."""
    kernel = np.ones((rng.integers(1, 9),) * 2, np.uint8)
    return depth * cv2.dilate(is_person.astype(np.uint8), kernel)


@numba.njit(cache=True, fastmath=True, nogil=True)
def _measure(
    true: np.ndarray, normal: np.ndarray, reflectance: np.ndarray, speckle: np.ndarray,
    jitter: np.ndarray, focal: float, cx: float, cy: float,
    weakest_echo: float, noise: float, edge_loss: float, farthest: float,
) -> np.ndarray:  # fmt: skip
    height, width = true.shape
    depth = np.zeros_like(true)
    for y, x in np.ndindex(height, width):
        z, u, v = true[y, x], (x - cx) / focal, (y - cy) / focal
        off_axis = 1 + u * u + v * v
        facing = abs(u * normal[y, x, 0] + v * normal[y, x, 1] + normal[y, x, 2])
        facing = min(max(facing / np.sqrt(off_axis), 0.03), 1.0)
        echo = reflectance[y, x] * facing / (z * z * off_axis**3)
        if not 0.5 < z < farthest or echo < weakest_echo * (1 + 0.4 * speckle[y, x]):
            continue
        around = (
            true[y, max(x - 1, 0)],
            true[y, min(x + 1, width - 1)],
            true[max(y - 1, 0), x],
            true[min(y + 1, height - 1), x],
        )
        step = max(max(around) - z, z - min(around))
        if step > 0.06 + 0.03 * z:
            chance = 0.5 + 0.3 * jitter[y, x]
            if chance < edge_loss:
                continue
            if speckle[y, x] > 1.2:  # a flying pixel, between the two surfaces
                z = (max(around) + min(around)) / 2
        # After Fankhauser et al. (2015), with the growth at grazing angles simplified.
        sigma_mm = 1.5 - 0.5 * z + 0.3 * z * z + 0.15 * z * (1 / facing - 1) ** 1.5
        depth[y, x] = z + noise * min(sigma_mm, 25.0) / 1000 * jitter[y, x]
    return depth


@numba.njit(cache=True, nogil=True)
def _cast_shadows(depth: np.ndarray, true: np.ndarray, disparity: float) -> None:
    """Clears what a nearer surface hides from a sensor beside the camera."""
    for y in range(depth.shape[0]):
        reached = -np.inf
        for x in range(depth.shape[1]):
            seen_at = x + disparity / true[y, x]
            if seen_at < reached:
                depth[y, x] = 0
            reached = max(reached, seen_at)
