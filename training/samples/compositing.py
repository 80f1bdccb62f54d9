"""Composites photographs into simulated scenes, so that real colour comes with depth."""

from dataclasses import dataclass

import cv2
import numpy as np

from kinpose.models.skeleton import MIRROR, PELVIS
from kinpose.training.data.cutouts import RELIEF_STEP_M, Cutout
from kinpose.training.simulator.raster import Surfaces


@dataclass(frozen=True, slots=True)
class Pasted:
    colour: np.ndarray  # the size of the whole sample
    pixels: np.ndarray  # (joints, 2); NaN where unlabelled


def paste(
    cutout: Cutout, place: np.ndarray, surfaces: Surfaces, material: int, rng: np.random.Generator
) -> Pasted:
    """Draws their depth into `surfaces`. `place` is the (joints, 3) of the actor they replace."""
    camera, distance = surfaces.camera, max(place[PELVIS, 2], 0.6)
    scale = cutout.metres_per_pixel * camera.fx / distance * rng.uniform(0.9, 1.1)
    linear = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 9), scale)[:, :2]
    joints = cutout.joints
    if rng.random() < 0.5:
        linear, joints = linear * (-1, 1), joints[MIRROR]
    offset = camera.project(place[PELVIS]) - linear @ joints[PELVIS]
    pixels = joints @ linear.T + offset
    # Feet go on the floor, unless that would sink the hips, as for someone in mid-leap.
    to_floor = (place[:, 1].max() - place[PELVIS, 1]) * camera.fy / distance
    sinking = to_floor - (np.nanmax(pixels[:, 1]) - pixels[PELVIS, 1])
    drop = np.array([0, min(sinking, 0.25 * camera.fy / distance)])
    warp, pixels = np.column_stack([linear, offset + drop]), pixels + drop

    inside = (cutout.relief > 0).astype(np.float32)
    share = cv2.warpAffine(inside, warp, camera.size)
    relief = cv2.warpAffine(cutout.relief * inside, warp, camera.size) / np.maximum(share, 1e-3)
    depth = distance + (relief - 128) * np.float32(RELIEF_STEP_M)
    shows = (share > 0.5) & (depth < surfaces.depth) & (depth > 0.2)
    surfaces.depth[shows], surfaces.material[shows] = depth[shows], material
    surfaces.normal[shows] = 0, 0, -0.8

    colour = cutout.colour()
    if scale < 0.7:
        colour = cv2.GaussianBlur(colour, (0, 0), 0.35 / scale)
    colour = cv2.warpAffine(colour, warp, camera.size, borderMode=cv2.BORDER_REPLICATE)
    return Pasted(_recoloured(colour, rng), pixels)


def _recoloured(colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Lab clothes are darker and duller than sports kit."""
    dullness = rng.uniform(0, 0.5)
    mixing = ((1 - dullness) * np.eye(3) + dullness / 3) * rng.uniform(0.55, 1.05)
    return cv2.transform(colour, mixing)


def create_backdrop(
    rooms: list[np.ndarray], size: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Return a random crop of one of the `rooms`, of `size` as width and height."""
    photo = rooms[rng.integers(len(rooms))]
    scale = rng.uniform(0.8, 2)
    warp = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 5), scale)
    warp[:, 2] = rng.random(2) * (size - np.multiply(photo.shape[1::-1], scale))
    return cv2.warpAffine(photo, warp, size, borderMode=cv2.BORDER_REFLECT)


def overlay_image(
    image: np.ndarray, overlay: np.ndarray, mask: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Blend `overlay` into `image` where the boolean `mask` is set, with a soft edge."""
    alpha = cv2.GaussianBlur(mask.astype(np.float32), (3, 3), rng.uniform(0.3, 0.7))
    return cv2.blendLinear(overlay, image, alpha, 1 - alpha)
