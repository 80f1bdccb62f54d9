"""Puts loose clothes, shoes and hair on a body."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy import sparse

from kinpose.models.skeleton import indices
from kinpose.training.simulator.bodies import Body, Skin, blend
from kinpose.training.simulator.raster import Mesh
from kinpose.training.simulator.rig import BONE_NAMES, bones


class Part(IntEnum):
    """A figure's materials."""

    SKIN = 0
    HAIR = 1
    FEATURES = 2
    TOP = 3
    SLEEVES = 4
    SHIRT = 5
    BOTTOM = 6
    SHOES = 7


@dataclass(frozen=True, slots=True)
class Figure:
    """A dressed body."""

    body: Body
    surface: Skin
    normals: np.ndarray
    texture: np.ndarray
    faces: np.ndarray
    parts: np.ndarray  # of each face

    def posed(self, transforms: np.ndarray) -> Mesh:
        normals = blend(self.normals, self.surface.bones, self.surface.weights, transforms, 0.0)
        return Mesh(self.surface.posed(transforms), normals, self.texture, self.faces, self.parts)


class Tailor:
    """Dresses bodies that share one mesh topology."""

    def __init__(self, model: Body) -> None:
        starts, ends = model.faces.ravel(), np.roll(model.faces, 1, axis=1).ravel()
        links = sparse.csr_array((np.ones(len(starts), np.float32), (starts, ends)))
        self._average = sparse.diags_array(1 / links.sum(1)) @ links
        self._bone = model.surface.bones[:, 0]

    def dress(self, body: Body, rng: np.random.Generator) -> Figure:
        parts = self._cut_clothes(body, rng)
        points = self._drape(body, parts, rng)
        self._style_head(body, points, parts, rng)
        surface = Skin(points, body.surface.bones, body.surface.weights)
        faces = body.faces
        if rng.random() < 0.22:
            surface, faces = _add_hem(body, surface, rng)
            hem = Part.TOP if rng.random() < 0.6 else Part.BOTTOM
            parts = np.pad(parts, (0, len(surface.points) - len(parts)), constant_values=hem)
        texture = surface.points[:, :2] + surface.points[:, 2:] * np.array([0.6, 0], np.float32)
        normals = _vertex_normals(surface.points, faces)
        return Figure(body, surface, normals, texture, faces, parts[faces[:, 0]])

    def _on(self, *names: str) -> np.ndarray:
        return np.isin(self._bone, bones(*names))

    def _cut_clothes(self, body: Body, rng: np.random.Generator) -> np.ndarray:
        points = body.surface.points
        x, y, z = np.abs(points[:, 0]), points[:, 1], points[:, 2]
        neck, shoulder, wrist, hip, ankle = body.joints.points[
            indices("neck", "left_shoulder", "left_wrist", "left_hip", "left_ankle")
        ]
        size = body.height / 1.7
        parts = np.full(len(points), Part.TOP, np.uint8)
        if rng.random() < 0.25:  # an open jacket, or a print on the chest
            top, bottom = (1, -1) if rng.random() < 0.6 else neck[1] - size * np.array([0.06, 0.28])
            parts[
                (x < rng.uniform(0.03, 0.11) * size) & (z > neck[2]) & (y < top) & (y > bottom)
            ] = Part.SHIRT

        arms = self._on("*Arm", "*ForeArm", "*Hand")
        reach = np.linalg.norm(np.column_stack([x, y, z]) - shoulder, axis=1)
        sleeve = rng.choice([0, 0.3, 0.4, 0.7, 0.97], p=[0.08, 0.15, 0.15, 0.1, 0.52])
        parts[arms] = np.where(
            reach[arms] < sleeve * np.linalg.norm(wrist - shoulder), Part.SLEEVES, Part.SKIN
        )

        legs = ~arms & (y < hip[1] + rng.uniform(-0.07, 0.14) * size)
        length = rng.choice([0.3, 0.5, 0.8, 1], p=[0.08, 0.1, 0.07, 0.75])
        parts[legs] = np.where(
            y[legs] > hip[1] + length * (ankle[1] - hip[1]), Part.BOTTOM, Part.SKIN
        )
        parts[y < ankle[1] + rng.uniform(0, 0.05)] = Part.SHOES

        collar = np.linalg.norm(points - neck - np.array([0, 0.08, 0.03]) * size, axis=1)
        bare = (collar < rng.uniform(0.05, 0.11) * size) | self._on("Head", "Neck1")
        parts[bare] = Part.SKIN
        return parts

    def _drape(self, body: Body, parts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Cloth hides the anatomy, stands off from the skin, and folds."""
        points = body.surface.points.copy()
        clothed = (parts >= Part.TOP)[:, None]
        for _ in range(rng.integers(3, 14)):
            points = np.where(clothed, self._average @ points, points)
        top, bottom = rng.uniform(0.006, 0.04), rng.uniform(0.006, 0.028)
        slack = np.array([0, 0, 0, top, 0.7 * top, top, bottom, 0.014])[parts]
        waves = np.sin(points @ rng.normal(0, 28, (3, 6)) + rng.uniform(0, 7, 6)).mean(axis=1)
        slack = self._average @ (slack * (1 + rng.uniform(0.3, 1.2) * waves))
        normals = _vertex_normals(points, body.faces)
        for _ in range(3):
            normals = self._average @ normals
        return (points + normals * slack[:, None]).astype(np.float32)

    def _style_head(
        self, body: Body, points: np.ndarray, parts: np.ndarray, rng: np.random.Generator
    ) -> None:
        centre, eye, nose = body.joints.points[indices("head", "left_eye", "nose")]
        folded = np.column_stack([np.abs(points[:, 0]), points[:, 1:]])
        _, up, forward = (points - centre).T
        head = self._on("Head", "Neck1")
        features = (
            (eye, (0.016, 0.008, 0.03)),
            (eye + np.array([0, 0.02, 0.005]), (0.024, 0.005, 0.03)),
            (nose - np.array([0, 0.036, 0.015]), (0.024, 0.006, 0.03)),
        )
        for middle, radii in features:
            parts[np.linalg.norm((folded - middle) / radii, axis=1) < 1] = Part.FEATURES
        if rng.random() < 0.15:  # a beard
            parts[head & (points[:, 1] < nose[1] - 0.02) & (forward > 0)] = Part.HAIR
        if rng.random() < 0.06:  # bald
            return
        is_long = rng.random() < 0.3
        hairline = np.interp(
            forward,
            (-0.06, 0.02, 0.05) if is_long else (-0.07, -0.01, 0.05),
            (-0.12, -0.1, 0.05) if is_long else (-0.07, 0.015, rng.uniform(0.04, 0.07)),
        )
        hair = head & (up > hairline)
        parts[hair] = Part.HAIR
        points[hair] += (points[hair] - centre) * rng.uniform(0.04, 0.28)
        if is_long:
            fall = np.clip(-up[hair] / 0.08, 0, 1)[:, None]
            points[hair] += fall * np.array([0, -rng.uniform(0, 0.2), -rng.uniform(0.02, 0.07)])


def _add_hem(body: Body, surface: Skin, rng: np.random.Generator) -> tuple[Skin, np.ndarray]:
    """A skirt or the tails of a coat: a cone from the waist that follows the thighs."""
    rings, spokes = 6, 20
    hip, knee = body.joints.points[indices("left_hip", "left_knee")]
    band = surface.points[
        (abs(surface.points[:, 1] - hip[1]) < 0.03) & (abs(surface.points[:, 0]) < 2.4 * hip[0])
    ]
    centre, radius = (band.max(0) + band.min(0)) / 2, np.ptp(band, axis=0) / 2
    down, angle = (
        grid.ravel() for grid in np.mgrid[0 : 1 : rings * 1j, 0 : 2 * np.pi : spokes * 1j]
    )
    length = rng.uniform(0.6, 1.6)
    flare = 0.85 + np.sqrt(down) * rng.uniform(0.4, 0.8)
    y = hip[1] + 0.12 + down * length * (knee[1] - hip[1])
    ring = [radius[0] * flare * np.sin(angle), y, centre[2] + radius[2] * flare * np.cos(angle)]

    weights = np.zeros((len(down), len(BONE_NAMES)))
    follows, leftness = 0.85 * np.sqrt(down), np.clip(0.5 + np.sin(angle), 0, 1)
    weights[:, bones("Hips", "*UpLeg")] = np.column_stack(
        [1 - follows, follows * leftness, follows * (1 - leftness)]
    )
    hem = Skin.from_dense(np.column_stack(ring), weights)

    corner = (
        len(surface.points) + np.arange(rings * spokes).reshape(rings, spokes)[:-1, :-1].ravel()
    )
    triangles = corner[:, None, None] + [[0, spokes, 1], [1, spokes, spokes + 1]]
    joined = Skin(
        np.concatenate([surface.points, hem.points]),
        np.concatenate([surface.bones, hem.bones]),
        np.concatenate([surface.weights, hem.weights]),
    )
    return joined, np.concatenate([body.faces, triangles.reshape(-1, 3)], dtype=np.int32)


def _vertex_normals(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    a, b, c = points[faces.T]
    areas = np.cross(b - a, c - a).repeat(3, axis=0)
    sums = np.column_stack([np.bincount(faces.ravel(), area, len(points)) for area in areas.T])
    return (sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-12)).astype(np.float32)
