"""Scripted takes, each of which tests one thing that a lab relies on."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation

from kinpose.device.kinect.specs import RATE_HZ
from kinpose.training.data.corpus import Corpus
from kinpose.training.simulator import room
from kinpose.training.simulator.gait import STRIDE_IN_HEIGHTS, Gait
from kinpose.training.simulator.motion import at_rest, with_arms
from kinpose.training.simulator.raster import Mesh
from kinpose.training.simulator.rig import turn
from kinpose.training.simulator.scene import Actor, Scene
from kinpose.training.simulator.wardrobe import Tailor

# Seconds; metres across and away from the camera; degrees turned from facing it, towards +x.
Key = tuple[float, float, float, float]
Gesture = tuple[list[int], tuple[float, ...]]  # as `with_arms` takes it
_RIGHT_HAND_OUT: Gesture = [1], (85, 8, 10, 15)
_EMBRACE: Gesture = [0, 1], (60, 20, 60, 55)
_OFF_STAGE_M = 3.6  # across, at a distance of up to 3.2 m
_REACH_S = 0.35


class Scripts:
    """The seed chooses the people, their gaits, the camera's place and small changes of route."""

    def __init__(self, corpus: Corpus, seed: int) -> None:
        self._rng, self._tailor = np.random.default_rng(seed), Tailor(corpus.bodies[0])
        self._adults = [body for body in corpus.bodies if body.height > 1.5]
        self._walks = [c for c in corpus.clips if "walk" in c.name and len(c.poses) > 70]

    def rest(self) -> list[Scene]:
        x, z, facing = self._rng.uniform((-0.8, 2.3, -70), (0.8, 3.6, 70))
        return self._stage([self._play([(0, x, z, facing), (1.5, x, z, facing)])])

    def reach(self) -> list[Scene]:
        """The right hand shoots out, at up to 4 m/s, and comes back."""
        x, z, facing = self._rng.uniform((-0.6, 2.3, 0), (0.6, 3.2, 80))
        times = np.cumsum([0, 0.4, _REACH_S, 0.3, _REACH_S, 0.2])
        share = np.interp(np.arange(0, times[-1], 1 / RATE_HZ), times, [0, 0, 1, 1, 0, 0])
        least_jerk = share**3 * (10 - 15 * share + 6 * share**2)
        keys = [(0, x, z, facing), (times[-1], x, z, facing)]
        return self._stage([self._play(keys, least_jerk, _RIGHT_HAND_OUT)])

    def walk(self) -> list[Scene]:
        """Two metres in a straight line, in any direction, and whole in both cameras' view."""
        facing = self._rng.uniform(0, 360)
        x, z = turn("y", facing)[::2, 2] * (1, -1)
        return self._stage([self._play([(0, -x, 3.3 - z, facing), (1.8, x, 3.3 + z, facing)])])

    def turn(self) -> list[Scene]:
        z, way = self._rng.uniform(2.2, 3.4), int(self._rng.choice([-360, 360]))
        return self._stage([self._play([(0, 0, z, 0), (0.2, 0, z, 0), (2.7, 0, z, way)])])

    def crossing(self) -> list[Scene]:
        near = self._rng.uniform(2, 2.8)
        far = near + self._rng.uniform(0.5, 0.9)
        routes = (
            [(0, -1.2, near, 90), (2.4, 1.2, near, 90)],
            [(0, 1.3, far, -90), (2.4, -1.3, far, -90)],
        )
        return self._stage(list(map(self._play, routes)))

    def hug(self) -> list[Scene]:
        """They meet, turn a little in each other's arms, and step back."""
        z, start, swing = self._rng.uniform((2.3, 60, -50), (3.2, 120, 50))
        steps = (0, 0.7, 0), (0.8, 0.15, 0), (2.2, 0.15, swing), (3, 0.7, swing), (3.3, 0.7, swing)
        arms = np.interp(np.arange(0, 3.3, 1 / RATE_HZ), [0.3, 0.8, 2.2, 2.7], [0, 1, 1, 0])
        pair = []
        for side in (0, 180):
            keys = []
            for time, apart, turned in steps:
                x, nearer = -apart * turn("y", facing := start + turned + side)[::2, 2]
                keys.append((time, x, z - nearer, facing))
            pair.append(self._play(keys, arms, _EMBRACE))
        return self._stage(pair)

    def hiding(self) -> list[Scene]:
        """Both go behind a screen for over two seconds; then they walk on, or turn back."""
        way = int(self._rng.choice([1, -1]))
        pair = [
            self._play([
                (0, 1.5 * side, z, -90 * side), (1, 0.3 * side, z, -90 * side),
                (3, 0.3 * side, z, 90 * side * way), (4.4, 1.6 * side * way, z, 90 * side * way),
            ])
            for side, z in ((-1, 2.9), (1, 3.4))
        ]  # fmt: skip
        return self._stage(pair, [room.box((0, 1.2, -2.4), (1.3, 2.4, 0.05), room.FIRST_FURNITURE)])

    def returning(self) -> list[Scene]:
        """One leaves, and a stranger enters there. The first returns from the other side."""
        z, out = self._rng.uniform(2.2, 2.7), _OFF_STAGE_M
        first = self._play([
            (0, 0.6, z, 20), (0.3, 0.6, z, 90), (2, out, z, 90), (2.3, 2 * out, -z, 90),
            (2.6, -2 * out, -z, 90), (4, -out, z, 90), (6, -0.6, z, 90), (6.4, -0.6, z, 40),
        ])  # fmt: skip
        stranger = self._play(
            [(0, 2 * out, z, -90), (2.6, out, z, -90), (4.6, 0.6, z, -90), (6.4, 0.6, z, 0)]
        )
        return self._stage([first, stranger])

    def group(self, count: int, seconds: float = 5) -> list[Scene]:
        """Side by side, each walks towards the camera and away again, at their own pace."""
        people = []
        for x in 0.8 * (np.arange(count) - (count - 1) / 2):
            leg, start = self._rng.uniform((1.2, -1.2), (1.8, 0))
            keys = [
                (start + leg * (number + share), x, (4.0, 3.1)[(number + end) % 2], 180 * number)
                for number in range(int(seconds) + 2)
                for end, share in enumerate((0, 0.75))
            ]
            people.append(self._play(keys)[: round(seconds * RATE_HZ)])
        return self._stage(people)

    def _play(
        self, keys: Sequence[Key], reaching: np.ndarray | None = None, gesture: Gesture = _EMBRACE
    ) -> list[Actor]:
        """A new person's every frame. `reaching` is how far into the gesture they are."""
        rng, (times, *columns) = self._rng, np.transpose(keys)
        figure = self._tailor.dress(self._adults[rng.integers(len(self._adults))], rng)
        gait, rest = Gait(self._walks[rng.integers(len(self._walks))]), at_rest(rng, seated=False)
        frames = np.arange(0, times[-1], 1 / RATE_HZ)
        x, z, facing = (uniform_filter1d(np.interp(frames, times, each), 5) for each in columns)
        steps = np.hypot(np.gradient(x), np.gradient(z))
        strides = rng.random() + steps.cumsum() / (STRIDE_IN_HEIGHTS * figure.body.height)
        actors = []
        for frame, step in enumerate(steps):
            pose = _between(rest, gait(strides[frame]), min(step * RATE_HZ / 0.6, 1))
            if reaching is not None:
                pose = _between(pose, with_arms(pose, *gesture), reaching[frame])
            actors.append(
                Actor.standing(figure, turn("y", facing[frame]) @ pose, x[frame], -z[frame])
            )
        return actors

    def _stage(self, people: list[list[Actor]], props: Sequence[Mesh] = ()) -> list[Scene]:
        rng = self._rng
        furniture = [
            room.moved(room.random_furniture(rng), np.eye(3), (x, 0, -5))
            for x in (-2.4, -0.8, 0.8, 2.4)
        ]
        lab, height = (
            room.joined([room.shell(16, 3, 11.5), *furniture, *props]),
            rng.uniform(0.8, 1.8),
        )
        pitch, roll = np.degrees(np.arctan2(height - 0.9, 2.8)), rng.normal(0, 2)
        return [
            Scene(list(actors), lab, height, pitch, roll) for actors in zip(*people, strict=True)
        ]


def _between(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    turns = Rotation.from_matrix(second @ first.mT).as_rotvec()
    return Rotation.from_rotvec(share * turns).as_matrix() @ first
