"""Sets a scene's people in motion."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.spatial.transform import Rotation

from kinpose.models.skeleton import indices
from kinpose.training.simulator.motion import PoseSampler, heading
from kinpose.training.simulator.rig import bones, turn
from kinpose.training.simulator.scene import NEAREST_M, Actor, Scene

_ANKLES = indices("*_ankle")
_UPPER_BODY = bones("Head", "*Arm", "*ForeArm", "*Hand")
_GESTURE_FRAMES = 40
_FASTEST_TURN = 0.25  # of any bone in one frame, in radians; it hides the cuts between clips
_ROAMING_M = np.array([(-0.8, -0.2), (0.8, 0.8)])  # x and z about their place; a wall is behind
_STEERING_DEGREES = 5
_CLOSEST_M = 0.4


def play(scene: Scene, poses: PoseSampler, rng: np.random.Generator) -> Iterator[Scene]:
    """Endless, at 30 Hz. Those who stand free follow motion clips; the others gesture."""
    players = [_Player(actor, poses, rng) for actor in scene.actors]
    while True:
        yield replace(scene, actors=[player.actor for player in players])
        for player in players:
            player.advance()
        for first, second in combinations(players, 2):
            first.give_way(second)
            second.give_way(first)


class _Player:
    def __init__(self, actor: Actor, poses: PoseSampler, rng: np.random.Generator) -> None:
        self._start, self._pose, self._place = actor, actor.pose, actor.place
        self._poses, self._rng, self._facing = poses, rng, heading(actor.pose)
        self._targets = self._clips() if actor.roams else self._gestures()

    @property
    def actor(self) -> Actor:
        return Actor.standing(self._start.figure, self._pose, *self._place)

    def advance(self) -> None:
        before, self._pose = self._ankles(), _towards(self._pose, next(self._targets))
        if not self._start.roams:
            return
        after = self._ankles()
        planted = after[:, 1].argmin()  # clips hold no travel, so the lower foot stays put
        place = self._place + (before - after)[planted, ::2]
        self._place = np.clip(place, *(self._start.place + _ROAMING_M))
        self._place[1] = min(self._place[1], -NEAREST_M)
        if not np.allclose(place, self._place):
            homeward = np.degrees(np.arctan2(*(self._start.place - place)))
            off_course = (homeward - heading(self._pose) + 180) % 360 - 180
            self._facing += np.clip(off_course, -_STEERING_DEGREES, _STEERING_DEGREES)

    def give_way(self, other: _Player) -> None:
        apart = self._place - other._place
        if self._start.roams and (gap := np.linalg.norm(apart)) < _CLOSEST_M:
            self._place = other._place + apart * _CLOSEST_M / (gap + 1e-6)

    def _ankles(self) -> np.ndarray:
        body = self._start.figure.body
        return body.joints_at(body.transforms(self._pose))[_ANKLES]

    def _clips(self) -> Iterator[np.ndarray]:
        while True:
            clip = self._poses.clip(self._rng).poses
            clip = clip[self._rng.integers(len(clip) // 2 + 1) :]
            self._facing = heading(self._pose) - heading(clip[0])
            for pose in clip:
                yield turn("y", self._facing) @ pose

    def _gestures(self) -> Iterator[np.ndarray]:
        rest = self._start.pose
        while True:
            other, gesture = self._poses.sample(self._rng), rest.copy()
            gesture[_UPPER_BODY] = rest[0] @ other[0].T @ other[_UPPER_BODY]
            yield from [rest] * _GESTURE_FRAMES + [gesture] * _GESTURE_FRAMES


def _towards(pose: np.ndarray, target: np.ndarray) -> np.ndarray:
    turns = Rotation.from_matrix(target @ pose.mT).as_rotvec()
    angles = np.linalg.norm(turns, axis=1, keepdims=True)
    turns *= np.minimum(_FASTEST_TURN / (angles + 1e-9), 0.6)
    return (Rotation.from_rotvec(turns) * Rotation.from_matrix(pose)).as_matrix()
