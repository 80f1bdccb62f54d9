"""Films random scenes in lit rooms, as a Kinect v2 would deliver them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from kinpose.device.camera import Camera
from kinpose.device.frame import Frame
from kinpose.device.kinect.specs import RATE_HZ
from kinpose.training.data.corpus import Corpus
from kinpose.training.simulator.acting import play
from kinpose.training.simulator.kinect import (
    COLOUR_CAMERA,
    colour_image,
    depth_image,
    ideal_calibration,
)
from kinpose.training.simulator.motion import PoseSampler
from kinpose.training.simulator.scene import Actor, Scene, SceneSampler, exposed, owners, visible
from kinpose.training.simulator.sensor import random_sensor
from kinpose.training.simulator.shading import make_tiles, random_look

_LIT_AMBIENT = 0.55
_GRAIN = 3  # of 255 levels
_DRIFT_M_PER_S = 0.4  # of people in a still, which shows as lag between colour and depth


@dataclass(frozen=True, slots=True)
class Truth:
    """At the moment of the colour image; the depth image is one frame older."""

    positions: np.ndarray  # (people, joints, 3) metres in the colour camera's axes
    visible: np.ndarray  # (people, joints) in the image, and behind nobody and nothing else
    exposed: np.ndarray  # (people, joints) nor behind another part of their own body


class Studio:
    """Scene `number` is the same for the same seed. `people` fixes how many it holds."""

    def __init__(self, corpus: Corpus, seed: int) -> None:
        self._corpus, self._seed, self._calibration = corpus, seed, ideal_calibration()

    @cached_property
    def _stock(self) -> tuple[PoseSampler, SceneSampler, np.ndarray]:
        corpus = self._corpus
        rng, poses = self._rng(), PoseSampler(corpus.clips)
        return poses, SceneSampler(corpus.bodies, poses, rng), make_tiles(corpus.rooms, rng)

    def _rng(self, *numbers: int) -> np.random.Generator:
        """Held-out rooms and furniture differ from those of any training run."""
        return np.random.default_rng(
            [1 + self._corpus.held_out, len(numbers), self._seed, *numbers]
        )

    def still(self, number: int, people: int | None = None) -> tuple[Frame, Truth]:
        rng = self._rng(number)
        scene = self._stock[1].sample(rng, people)
        steps = rng.normal(0, _DRIFT_M_PER_S / RATE_HZ, (len(scene.actors), 2))
        earlier = [
            Actor.standing(actor.figure, actor.pose, *(actor.place - step))
            for actor, step in zip(scene.actors, steps, strict=True)
        ]
        return next(self._film(iter([replace(scene, actors=earlier), scene]), scene, rng))

    def take(self, number: int, people: int | None = None) -> Iterator[tuple[Frame, Truth]]:
        """Endless."""
        (poses, scenes, _), rng = self._stock, self._rng(number)
        scene = scenes.sample(rng, people)
        return self._film(play(scene, poses, rng), scene, rng)

    def film(
        self, number: int, scenes: list[Scene], coarse: bool = False
    ) -> Iterator[tuple[Frame, Truth]]:
        """A script, with noise in colour too. `coarse` saves time by drawing it at half size."""
        rng, camera = self._rng(number), COLOUR_CAMERA
        grain = rng.normal(0, _GRAIN, (2 * camera.height, camera.width, 3)).round().astype(np.int8)
        camera = camera.resized(camera.width // 2, camera.height // 2) if coarse else camera
        for frame, truth in self._film(iter(scenes), scenes[0], rng, camera):
            assert frame.colour is not None
            colour = cv2.resize(frame.colour, COLOUR_CAMERA.size)
            noise = grain[rng.integers(len(colour)) :][: len(colour)]
            yield replace(frame, colour=cv2.add(colour, noise, dtype=cv2.CV_8U)), truth

    def _film(
        self,
        scenes: Iterator[Scene],
        first: Scene,
        rng: np.random.Generator,
        camera: Camera = COLOUR_CAMERA,
    ) -> Iterator[tuple[Frame, Truth]]:
        tiles, count = self._stock[2], len(first.actors)
        look = random_look(count, len(tiles), rng)
        look = replace(look, ambient=max(look.ambient, _LIT_AMBIENT))
        sensor = replace(random_sensor(count, rng), baseline=0, raggedness=0, farthest=4.5)
        for index, (earlier, scene) in enumerate(pairwise(scenes)):
            surfaces, joints = scene.render(camera), scene.joints()
            images = colour_image(surfaces, look, tiles), depth_image(earlier, sensor, rng)
            shows = visible(camera.project(joints), camera, owners(surfaces))
            frame = Frame(index, index / RATE_HZ, self._calibration, *images)
            yield frame, Truth(joints, shows, exposed(joints, surfaces))
