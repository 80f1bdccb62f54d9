"""Renders the shipped demo: `python -m kinpose.training.simulator.demo DATA assets/demo.mkv`.

Two people walk loops that cross, before an ideal Kinect v2. Their bodies and gaits are held out
from training, and no photograph is used.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kinpose.device.files.demo import DEMO_RATE, write_demo
from kinpose.training.data.corpus import Corpus
from kinpose.training.simulator import room
from kinpose.training.simulator.gait import STRIDE_IN_HEIGHTS, Gait
from kinpose.training.simulator.kinect import (
    COLOUR_CAMERA,
    colour_image,
    depth_image,
    ideal_calibration,
)
from kinpose.training.simulator.raster import Mesh
from kinpose.training.simulator.rig import turn
from kinpose.training.simulator.scene import Actor, Scene
from kinpose.training.simulator.sensor import Sensor
from kinpose.training.simulator.shading import Look, make_tiles, random_look
from kinpose.training.simulator.wardrobe import Figure, Part, Tailor

FRAME_COUNT = 10 * DEMO_RATE


@dataclass(frozen=True, slots=True)
class _Walker:
    figure: Figure
    gait: Gait
    route: np.ndarray  # (FRAME_COUNT, 2) x and z, evenly spaced

    def at(self, frame: int) -> Actor:
        (x, z), (dx, dz) = (
            self.route[frame],
            self.route[(frame + 1) % FRAME_COUNT] - self.route[frame - 1],
        )
        stride = STRIDE_IN_HEIGHTS * self.figure.body.height
        pose = self.gait(frame * round(FRAME_COUNT * np.hypot(dx, dz) / 2 / stride) / FRAME_COUNT)
        return Actor.standing(self.figure, turn("y", np.degrees(np.arctan2(dx, dz))) @ pose, x, z)


def _ellipse(radii: tuple[float, float], distance: float, start: float) -> np.ndarray:
    angle = np.linspace(0, 2 * np.pi, 2000) + start
    points = np.column_stack([np.cos(angle), np.sin(angle)]) * radii - (0, distance)
    walked = np.cumulative_sum(
        np.linalg.norm(np.diff(points, axis=0), axis=1), include_initial=True
    )
    steps = np.linspace(0, walked[-1], FRAME_COUNT, endpoint=False)
    return np.column_stack([np.interp(steps, walked, axis) for axis in points.T])


def _lab(rng: np.random.Generator) -> Mesh:
    pieces = (
        (room.table, -1.9, -4.35, 0), (room.chair, -2.7, -3.8, 50),
        (room.cabinet, 2.5, -4.5, 0), (room.stand, 3.0, -3.7, 0), (room.chair, 1.0, -4.45, -15),
    )  # fmt: skip
    placed = [room.moved(make(rng), turn("y", angle), (x, 0, z)) for make, x, z, angle in pieces]
    return room.joined([room.shell(7, 3, 9.8), *placed])


def _look(tile_count: int, rng: np.random.Generator) -> Look:
    look = random_look(2, tile_count, rng)
    colours = look.colours[:, 0].copy()
    colours[: room.ROOM_MATERIALS] = rng.uniform(0.3, 1, (room.ROOM_MATERIALS, 1)) * (
        0.5,
        0.62,
        0.74,
    )
    colours[room.FLOOR], colours[room.WALL] = (0.5, 0.48, 0.46), (0.86, 0.87, 0.87)
    outfits = colours[room.ROOM_MATERIALS :].reshape(2, len(Part), 3)
    outfits[:, Part.TOP] = outfits[:, Part.SLEEVES] = (0.2, 0.22, 0.62), (0.5, 0.45, 0.2)
    outfits[:, Part.BOTTOM] = (0.4, 0.27, 0.2), (0.2, 0.2, 0.22)
    outfits[:, Part.SHOES] = (0.12, 0.12, 0.12), (0.75, 0.75, 0.75)
    outfits[:, Part.SHIRT] = 0.8
    return replace(
        look,
        colours=np.stack([colours, 0.92 * colours], axis=1),
        patterns=np.zeros_like(look.patterns),
        folds=look.folds * 0.3,
        lamps=np.array([(-0.2, -0.3, -0.3), (0.15, -0.05, -0.15)]),
        ambient=0.6,
    )


def scenes(held_out: Corpus) -> Iterator[Scene]:
    rng = np.random.default_rng(3)
    adults = [body for body in held_out.bodies if 1.62 < body.height < 1.85]
    clips = {Path(clip.name).stem: clip for clip in held_out.clips}
    routes = _ellipse((1.45, 0.4), 2.75, 0.5), _ellipse((-1.5, 0.4), 3.45, 0.5)
    tailor = Tailor(adults[0])
    walkers = [
        _Walker(tailor.dress(body, rng), Gait(clips[name]), route)
        for body, name, route in zip(adults, ("39_02", "12_01"), routes, strict=False)
    ]
    lab = _lab(rng)
    for frame in range(FRAME_COUNT):
        yield Scene([walker.at(frame) for walker in walkers], lab, camera_height=1.15, pitch=3)


def _images(held_out: Corpus) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(0)
    tiles = make_tiles([], rng)
    look = _look(len(tiles), rng)
    sensor = Sensor(np.full(len(look.colours), 0.7), noise=0.5, edge_loss=0.8, farthest=8)
    for scene in scenes(held_out):
        colour = colour_image(scene.render(COLOUR_CAMERA), look, tiles)
        # The same noise in every frame, which is what lets lossless depth pack small.
        yield colour, depth_image(scene, sensor, np.random.default_rng(0))


if __name__ == "__main__":
    write_demo(
        Path(sys.argv[2]), ideal_calibration(), _images(Corpus(Path(sys.argv[1]), held_out=True))
    )
