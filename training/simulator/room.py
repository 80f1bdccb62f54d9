"""Rooms, furniture and clutter, made of boxes and ellipsoids."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.spatial import ConvexHull

from kinpose.training.simulator.raster import Mesh
from kinpose.training.simulator.rig import turn

Vector = np.ndarray | tuple[float, float, float]

FLOOR, WALL, FIRST_FURNITURE, ROOM_MATERIALS = 0, 1, 2, 24


def _solid(corners: np.ndarray, smooth: bool) -> Mesh:
    hull = ConvexHull(corners)
    triangles, outward = corners[hull.simplices], hull.equations[:, :3]
    spin = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    clockwise = (spin * outward).sum(1) < 0
    triangles[clockwise] = triangles[clockwise, ::-1]
    vertices = triangles.reshape(-1, 3)
    normals = 2 * vertices if smooth else outward.repeat(3, axis=0)
    faces = np.arange(len(vertices), dtype=np.int32).reshape(-1, 3)
    return Mesh(vertices, normals, vertices[:, :2], faces, np.zeros(len(faces), np.uint8))


def _points_on_sphere(count: int) -> np.ndarray:
    y, angle = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - np.sqrt(5))
    return (
        np.column_stack([np.sqrt(1 - y**2) * np.cos(angle), y, np.sqrt(1 - y**2) * np.sin(angle)])
        / 2
    )


_BOX = _solid(np.array(list(product((-0.5, 0.5), repeat=3))), smooth=False)
_BALL = _solid(_points_on_sphere(50), smooth=True)


def box(
    centre: Vector,
    size: Vector,
    material: int,
    rotation: np.ndarray | None = None,
    shape: Mesh = _BOX,
) -> Mesh:
    vertices = shape.vertices * size
    texture = vertices[:, :2] + vertices[:, 2:] * (np.abs(shape.normals[:, :2]) > 0.7)
    mesh = Mesh(vertices, shape.normals, texture, shape.faces, shape.materials + np.uint8(material))
    return moved(mesh, np.eye(3) if rotation is None else rotation, centre)


def moved(mesh: Mesh, rotation: np.ndarray, offset: Vector) -> Mesh:
    vertices, normals = mesh.vertices @ rotation.T + offset, mesh.normals @ rotation.T
    return Mesh(
        vertices.astype(np.float32),
        normals.astype(np.float32),
        mesh.texture.astype(np.float32),
        mesh.faces,
        mesh.materials,
    )


def joined(meshes: list[Mesh]) -> Mesh:
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.texture for mesh in meshes]),
        np.concatenate(
            [m.faces + start for m, start in zip(meshes, starts, strict=True)], dtype=np.int32
        ),
        np.concatenate([mesh.materials for mesh in meshes]),
    )


def shell(width: float, height: float, length: float) -> Mesh:
    """Floor, walls and ceiling around the origin, seen from inside."""
    outside = box((0, height / 2, 0), (width, height, length), WALL)
    is_floor = outside.normals[outside.faces[:, 0], 1] < -0.5
    materials = np.where(is_floor, FLOOR, WALL).astype(np.uint8)
    return replace(
        outside, normals=-outside.normals, faces=outside.faces[:, ::-1].copy(), materials=materials
    )


def _material(rng: np.random.Generator) -> int:
    return int(rng.integers(FIRST_FURNITURE, ROOM_MATERIALS))


def _legs(width: float, height: float, length: float, rng: np.random.Generator) -> list[Mesh]:
    thickness, material = rng.uniform(0.02, 0.07), _material(rng)
    return [
        box((x * width, height / 2, z * length), (thickness, height, thickness), material)
        for x, z in product((-0.45, 0.45), repeat=2)
    ]


def _clutter(centre: Vector, spread: Vector, count: int, rng: np.random.Generator) -> list[Mesh]:
    return [
        box(
            centre + rng.uniform(-1, 1, 3) * spread,
            np.exp(rng.uniform(np.log(0.03), np.log(0.55), 3)),
            _material(rng),
            turn("y", rng.uniform(0, 180)) @ turn("x", float(rng.choice([0, rng.uniform(0, 90)]))),
            _BALL if rng.random() < 0.35 else _BOX,
        )
        for _ in range(count)
    ]


def table(rng: np.random.Generator) -> Mesh:
    width, height, length = rng.uniform((0.6, 0.45, 0.5), (2, 0.95, 0.9))
    top = box((0, height, 0), (width, 0.04, length), _material(rng))
    things = _clutter(
        (0, height + 0.12, 0), (width / 2, 0.08, length / 3), int(rng.integers(6)), rng
    )
    return joined([top, *_legs(width, height, length, rng), *things])


def chair(rng: np.random.Generator, height: float = 0.45) -> Mesh:
    """Faces +z."""
    width, back, cover = rng.uniform(0.4, 0.6), rng.uniform(0.3, 0.75), _material(rng)
    shape = _BALL if rng.random() < 0.5 else _BOX
    pieces = [
        box((0, height - 0.04, 0), (width, 0.08, 0.46), cover, shape=shape),
        box((0, height + 0.05 + back / 2, -0.26), (width, back, 0.1), cover, turn("x", -8), shape),
    ]
    if rng.random() < 0.5:
        pieces += [
            box((x * width, height + 0.2, 0), (0.05, 0.04, 0.35), cover) for x in (-0.55, 0.55)
        ]
    if rng.random() < 0.5:
        return joined(pieces + _legs(width, height, 0.46, rng))
    spokes = [
        box((0, 0.07, 0), (0.6, 0.04, 0.04), cover, turn("y", angle)) for angle in (0, 60, 120)
    ]
    return joined([*pieces, *spokes, box((0, height / 2, 0), (0.06, height, 0.06), cover)])


def cabinet(rng: np.random.Generator) -> Mesh:
    size = rng.uniform((0.3, 0.4, 0.25), (1.6, 2.1, 0.6))
    if rng.random() < 0.5:
        return box((0, size[1] / 2, 0), size, _material(rng))
    boards = [
        box((0, y, 0), (size[0], 0.03, size[2]), _material(rng))
        for y in np.arange(0.1, size[1], 0.38)
    ]
    return joined(
        [
            *boards,
            *_legs(size[0], size[1], size[2], rng),
            *_clutter((0, size[1] / 2, 0), size / 2.5, 6, rng),
        ]
    )


def stand(rng: np.random.Generator) -> Mesh:
    """Lamps, tripods, plants and coat racks: the things most easily taken for people."""
    height, material = rng.uniform(0.6, 2), _material(rng)
    rods = [
        box(
            (0, height / 2, 0),
            (thickness, height, thickness),
            material,
            turn("y", rng.uniform(0, 360)) @ turn("x", rng.normal(0, 14)),
        )
        for thickness in rng.uniform(0.015, 0.09, rng.integers(1, 4))
    ]
    return joined(
        rods + _clutter((0, 0.85 * height, 0), (0.15, 0.25, 0.15), int(rng.integers(5)), rng)
    )


def heap(rng: np.random.Generator) -> Mesh:
    return joined(_clutter((0, 0.25, 0), (0.5, 0.25, 0.4), int(rng.integers(2, 9)), rng))


def sofa(rng: np.random.Generator) -> Mesh:
    width, cover = rng.uniform(0.8, 2.1), _material(rng)
    arms = [box((x * width, 0.35, 0), (0.3, 0.7, 0.9), cover, shape=_BALL) for x in (-0.5, 0.5)]
    back = box(
        (0, 0.6, -0.35), (width, 0.7, 0.3), cover, shape=_BALL if rng.random() < 0.5 else _BOX
    )
    return joined([box((0, 0.22, 0), (width, 0.44, 0.8), cover), back, *arms])


def random_furniture(rng: np.random.Generator) -> Mesh:
    """One piece, standing on the floor at the origin."""
    makers = table, table, chair, chair, cabinet, stand, heap, sofa
    return makers[rng.integers(len(makers))](rng)
