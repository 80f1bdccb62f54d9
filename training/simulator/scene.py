"""People in a room before a camera, with the true positions of their joints."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from kinpose.device.camera import Camera
from kinpose.models.skeleton import JOINTS, THICKEST_M
from kinpose.training.simulator import room
from kinpose.training.simulator.bodies import Body
from kinpose.training.simulator.motion import PoseSampler, raise_arms
from kinpose.training.simulator.raster import Mesh, Surfaces
from kinpose.training.simulator.rig import turn
from kinpose.training.simulator.wardrobe import Figure, Part, Tailor

NEAREST_M = 0.6
_FURNITURE_STOCK = 400
_OUTFITS_PER_BODY = 4
_ODDS_OF_COUNT = 0.08, 0.33, 0.33, 0.15, 0.06, 0.03, 0.02  # from nobody to six people
_NEAR_SHARE = 0.14  # of the scenes, in which someone fills the frame
_EVERYDAY_POSTURES = 0.1, 0.03, 0.0  # probabilities of sitting, lying and a handstand
_EXERCISE_POSTURES = 0.16, 0.1, 0.03


@dataclass(frozen=True, slots=True)
class Actor:
    figure: Figure
    transforms: np.ndarray  # (bones, 3, 4) from rest to the world
    pose: np.ndarray
    place: np.ndarray  # x and z
    roams: bool = False  # in a take; those who sit, lie or meet someone stay

    @classmethod
    def standing(
        cls, figure: Figure, pose: np.ndarray, x: float, z: float, roams: bool = False
    ) -> Actor:
        """With the hips above (x, z) and the lowest joint on the floor."""
        transforms = figure.body.transforms(pose)
        lowest = figure.body.joints_at(transforms)[:, 1].min()
        transforms[:, :, 3] += (x, 0.02 - lowest, z)
        return cls(figure, transforms, pose, np.array([x, z]), roams)


@dataclass(frozen=True, slots=True)
class Scene:
    """The camera stands above the x axis and looks along -z."""

    actors: list[Actor]
    room: Mesh
    camera_height: float
    pitch: float  # degrees downward
    roll: float = 0.0
    camera_x: float = 0.0

    def _view(self) -> tuple[np.ndarray, np.ndarray]:
        rotation = turn("z", self.roll) @ turn("x", self.pitch + 180)
        return rotation, rotation @ (-self.camera_x, -self.camera_height, 0)

    def _seen(self, actor: Actor) -> np.ndarray:
        rotation, offset = self._view()
        transforms = rotation @ actor.transforms
        transforms[:, :, 3] += offset
        return transforms.astype(np.float32)

    def joints(self) -> np.ndarray:
        """(people, joints, 3) metres in camera axes."""
        joints = [actor.figure.body.joints_at(self._seen(actor)) for actor in self.actors]
        return np.reshape(joints, (len(self.actors), len(JOINTS), 3))

    def render(self, camera: Camera, leave_out: Container[int] = ()) -> Surfaces:
        surfaces = Surfaces(camera)
        for index, actor in enumerate(self.actors):
            if index not in leave_out:
                surfaces.draw(actor.figure.posed(self._seen(actor)), first_material(index))
        surfaces.draw(room.moved(self.room, *self._view()))
        return surfaces


def first_material(actor: int) -> int:
    return room.ROOM_MATERIALS + actor * len(Part)


def owners(surfaces: Surfaces) -> np.ndarray:
    """(h, w) index of the actor that each pixel shows; negative for the room."""
    return (surfaces.material.astype(np.int16) - room.ROOM_MATERIALS) // len(Part)


def visible(pixels: np.ndarray, camera: Camera, owner: np.ndarray) -> np.ndarray:
    """Which of the (people, joints, 2) pixels show their own person."""
    return camera.contains(pixels) & (_at(pixels, camera, owner) == np.arange(len(pixels))[:, None])


def exposed(joints: np.ndarray, surfaces: Surfaces) -> np.ndarray:
    """Which of the (people, joints, 3) are hidden by nothing, not even their own body."""
    camera = surfaces.camera
    pixels = camera.project(joints)
    cover = joints[..., 2] - _at(pixels, camera, surfaces.depth)
    return visible(pixels, camera, owners(surfaces)) & (joints[..., 2] > 0) & (cover < THICKEST_M)


def _at(pixels: np.ndarray, camera: Camera, image: np.ndarray) -> np.ndarray:
    inside = np.where(camera.contains(pixels)[..., None], pixels, 0)
    columns, rows = np.floor(inside + 0.5).astype(int).transpose(2, 0, 1)
    return image[rows, columns]


class SceneSampler:
    def __init__(self, bodies: list[Body], poses: PoseSampler, rng: np.random.Generator) -> None:
        tailor = Tailor(bodies[0])
        self._figures = [
            tailor.dress(body, rng) for body in bodies for _ in range(_OUTFITS_PER_BODY)
        ]
        self._furniture = [room.random_furniture(rng) for _ in range(_FURNITURE_STOCK)]
        self._poses = poses

    def sample(self, rng: np.random.Generator, count: int | None = None) -> Scene:
        if count is None:
            count = int(rng.choice(len(_ODDS_OF_COUNT), p=_ODDS_OF_COUNT))
        distance = np.exp(rng.triangular(np.log(0.8), np.log(3.2), np.log(5.5)))
        if rng.random() < _NEAR_SHARE:
            distance = rng.uniform(NEAREST_M, 1.3)
        focus = np.array([rng.uniform(-0.55, 0.55) * distance, -distance])
        actors, pieces, places = [], [], [focus][:count]
        if count >= 2 and rng.random() < 0.45:
            # Two face each other within arm's reach.
            bearing = rng.choice([90, 270]) + rng.normal(0, 35)
            places.append(focus + rng.uniform(0.5, 1.3) * turn("y", bearing)[::2, 2])
            for place, degrees in zip(places, (bearing, bearing + 180), strict=True):
                pose = turn("y", degrees + rng.normal(0, 20)) @ self._poses.reaching(rng)
                actors.append(Actor.standing(self._figure(rng), pose, *place))
        while len(places) < count:
            place = focus + rng.normal(0, (0.65, 0.75))
            if place[1] < -NEAREST_M and all(
                np.linalg.norm(place - other) > 0.4 for other in places
            ):
                places.append(place)
        seated_odds, lying_odds, inverted_odds = (
            _EXERCISE_POSTURES if self._poses.includes_exercise else _EVERYDAY_POSTURES
        )
        for x, z in places[len(actors) :]:
            figure, seated = self._figure(rng), rng.random() < seated_odds
            facing = turn("y", rng.uniform(0, 360) if rng.random() < 0.8 else rng.normal(0, 30))
            if lying := not seated and rng.random() < lying_odds:
                facing = facing @ turn("x", -90) @ turn("y", int(rng.choice([0, 0, 90, 180, 270])))
            pose = facing @ self._poses.sample(rng, seated)
            if inverted_odds and not (seated or lying) and rng.random() < inverted_odds:
                pose = turn("z", rng.normal(180, 25)) @ raise_arms(pose, rng)
            actors.append(Actor.standing(figure, pose, x, z, roams=not (seated or lying)))
            if seated:
                pieces.append(
                    room.moved(room.chair(rng, 0.24 * figure.body.height), facing, (x, 0, z))
                )

        back = max([distance, *(-z for _, z in places)]) + rng.uniform(0.4, 3.5)
        for _ in range(rng.integers(14)):
            z = -rng.uniform(0.6 * distance if rng.random() < 0.3 else distance, back)
            spot = np.array([focus[0] * z / focus[1] + rng.normal(0, 1.4), z])
            if all(np.linalg.norm(spot - place) > 0.65 for place in places):
                piece = self._furniture[rng.integers(len(self._furniture))]
                pieces.append(
                    room.moved(piece, turn("y", rng.uniform(0, 360)), (spot[0], 0, spot[1]))
                )
        askew = turn("y", rng.normal(0, 12))
        across, along = np.abs(np.array([focus, *places]) @ askew[::2, ::2]).max(axis=0)
        width, length = 2 * (across + rng.uniform(1.2, 4)), 2 * max(back, along + 0.5)
        pieces.append(room.moved(room.shell(width, rng.uniform(2.5, 4), length), askew, (0, 0, 0)))

        height = rng.triangular(0.4, 1.3, 2.4)
        pitch = np.degrees(np.arctan2(height - 1, max(distance, 2))) + rng.normal(0, 6)
        return Scene(actors, room.joined(pieces), height, pitch, rng.normal(0, 3))

    def _figure(self, rng: np.random.Generator) -> Figure:
        return self._figures[rng.integers(len(self._figures))]
