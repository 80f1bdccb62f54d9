"""Colours a rendered scene with random materials and light."""

import colorsys
from dataclasses import dataclass

import cv2
import numba
import numpy as np

from kinpose.training.simulator.raster import Surfaces
from kinpose.training.simulator.room import FIRST_FURNITURE, ROOM_MATERIALS
from kinpose.training.simulator.wardrobe import Part

_TILE = 128
_NOISE_TILES = 16  # the first tiles, which also serve as folds in cloth


def smooth_noise(shape: tuple[int, ...], grain: float, rng: np.random.Generator) -> np.ndarray:
    """Roughly unit-variance noise with blobs `grain` pixels across."""
    coarse = rng.standard_normal([int(side / grain) + 2 for side in shape], np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def make_tiles(photos: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """(n, 128, 128) patterns from 0 to 1: noise, stripes, checks and the photographs."""
    shape = _TILE, _TILE
    tiles: list[np.ndarray] = [
        0.5 + 0.1 * np.sum([smooth_noise(shape, grain, rng) for grain in (2, 5, 11, 25)], axis=0)
        for _ in range(_NOISE_TILES)
    ]
    y, x = np.mgrid[:_TILE, :_TILE] * 2 * np.pi / _TILE
    for waves in (2, 4, 8):
        across, down = np.sin(waves * x) > 0.3, np.sin(waves * y) > 0.3
        tiles += [across, down, down, across / 2 + down / 2]
    tiles += [cv2.resize(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), shape) / 255 for photo in photos]
    return np.clip(np.array(tiles, np.float32), 0, 1)


@dataclass(frozen=True, slots=True)
class Look:
    """Materials, one row each, and light. The room's come first, then each figure's parts."""

    colours: np.ndarray  # (n, 2, 3) BGR from 0 to 1, blended by the pattern
    patterns: np.ndarray  # (n,) tile
    repeats: np.ndarray  # (n,) tiles per metre
    folds: np.ndarray  # (n,) strength of the creases
    lamps: np.ndarray  # (2, 3) direction times strength, in camera axes
    ambient: float


def _any_colour(rng: np.random.Generator, brightest: float = 1.0) -> np.ndarray:
    saturation = rng.random() ** 2.2
    return np.array(
        colorsys.hsv_to_rgb(
            rng.random(), saturation, 0.04 + (brightest - 0.04) * rng.random() ** 1.4
        )
    )


def _outfit(rng: np.random.Generator) -> np.ndarray:
    colours = np.array([_any_colour(rng) for _ in Part])
    skin = np.array([0.68, 0.77, 0.95]) ** rng.uniform(0.9, 2) * rng.uniform(0.3, 1) ** 0.8
    colours[Part.SKIN] = skin + rng.normal(0, 0.012, 3)
    colours[Part.FEATURES] = skin * rng.uniform(0.2, 0.6)
    colours[Part.HAIR] = np.array([0.6, 0.78, 1]) ** rng.uniform(0, 1.5) * (
        0.03 + 0.6 * rng.random() ** 3.5
    )
    if rng.random() < 0.3:  # denim
        colours[Part.BOTTOM] = np.array([1, 0.7, 0.5]) ** rng.uniform(0.4, 1.3) * rng.uniform(
            0.12, 0.7
        )
    elif rng.random() < 0.35:
        colours[Part.BOTTOM] = _any_colour(rng, brightest=0.25)
    if rng.random() < 0.1:
        colours[Part.BOTTOM] = colours[Part.TOP]
    if rng.random() < 0.9:
        colours[Part.SLEEVES] = colours[Part.TOP]
    return colours


def random_look(people: int, tile_count: int, rng: np.random.Generator) -> Look:
    room = np.array([_any_colour(rng) for _ in range(ROOM_MATERIALS)])
    if rng.random() < 0.7:  # most walls are pale
        room[1:FIRST_FURNITURE] = rng.uniform(0.6, 0.95) + rng.normal(0, 0.03, 3)
    base = np.concatenate([room, *(_outfit(rng) for _ in range(people))])
    count = len(base)
    part = np.concatenate([np.full(ROOM_MATERIALS, -1), np.tile(np.arange(len(Part)), people)])
    is_plain = np.isin(part, (Part.SKIN, Part.HAIR, Part.FEATURES)) | (rng.random(count) < 0.68)
    second = np.where(
        is_plain[:, None],
        base * rng.uniform(0.8, 1, (count, 1)),
        rng.random((count, 1)) * rng.uniform(0.6, 1, (count, 3)),
    )
    patterns = np.where(
        rng.random(count) < 0.5,
        rng.integers(0, _NOISE_TILES + 12, count),
        rng.integers(0, tile_count, count),
    )
    repeats = np.exp(rng.uniform(np.log(0.7), np.log(4), count)) * np.where(part < 0, 0.4, 1)
    for sleeves in np.flatnonzero(part == Part.SLEEVES):
        top = sleeves - Part.SLEEVES + Part.TOP
        if (base[sleeves] == base[top]).all():
            second[sleeves], patterns[sleeves], repeats[sleeves] = (
                second[top],
                patterns[top],
                repeats[top],
            )
    folds = rng.uniform(0.1, 1.1, count) * np.where(
        (part >= Part.TOP) | (part == Part.HAIR), 1, 0.2
    )
    lamps = rng.normal((0, -0.7, -0.6), 0.6, (2, 3))
    lamps *= rng.uniform(0.1, 0.55, (2, 1)) / np.linalg.norm(lamps, axis=1, keepdims=True)
    return Look(np.stack([base, second], 1), patterns, repeats, folds, lamps, rng.uniform(0.3, 0.8))


def paint(surfaces: Surfaces, look: Look, tiles: np.ndarray) -> np.ndarray:
    """(h, w, 3) uint8 BGR."""
    # Whatever lies just behind its neighbours gets less light: a cheap ambient occlusion.
    span = int(surfaces.camera.fx / 30) | 1
    recess = surfaces.depth - cv2.blur(surfaces.depth, (span, span))
    gap = surfaces.depth - cv2.erode(surfaces.depth, np.ones((span, span), np.uint8))
    openness = 1 - np.clip(6 * recess, 0, 0.35) * np.clip(2 - 5 * gap, 0, 1)
    return _paint(
        surfaces.material, surfaces.normal, surfaces.texture, openness, tiles,
        look.colours, look.patterns, look.repeats, look.folds, look.lamps, look.ambient,
    )  # fmt: skip


@numba.njit(cache=True, inline="always")
def _texel(tiles: np.ndarray, tile: int, u: float, v: float) -> float:
    return tiles[tile, int((64 - v) * _TILE) & (_TILE - 1), int((64 + u) * _TILE) & (_TILE - 1)]


@numba.njit(cache=True, fastmath=True, nogil=True)
def _paint(
    material: np.ndarray, normal: np.ndarray, texture: np.ndarray, openness: np.ndarray,
    tiles: np.ndarray, colours: np.ndarray, patterns: np.ndarray, repeats: np.ndarray,
    folds: np.ndarray, lamps: np.ndarray, ambient: float,
) -> np.ndarray:  # fmt: skip
    image = np.empty((*material.shape, 3), np.uint8)
    for y, x in np.ndindex(material.shape):
        which, u, v = material[y, x], texture[y, x, 0], texture[y, x, 1]
        light = ambient
        for lamp in range(len(lamps)):
            facing = 0.0
            for axis in range(3):
                facing += lamps[lamp, axis] * normal[y, x, axis]
            light += max(facing, 0.0)
        crease = _texel(tiles, which % _NOISE_TILES, 0.8 * u + 0.5 * v, 1.3 * v) - 0.5
        light *= openness[y, x] * (1 + folds[which] * crease)
        mix = _texel(tiles, patterns[which], u * repeats[which], v * repeats[which])
        for channel in range(3):
            albedo = colours[which, 0, channel] * (1 - mix) + colours[which, 1, channel] * mix
            image[y, x, channel] = min(max(255 * albedo * light, 0), 255)
    return image
