"""Finds where the face's and hands' points lie on anny's mesh.

    python -m kinpose.training.wholebody.markers assets/markers.npz

Each marker is a weighted sum of a few vertices, so it follows any body's shape.
"""

import sys

import numpy as np

from kinpose.device.camera import Camera
from kinpose.inference.backends.openvino_backend import OpenVinoBackend
from kinpose.inference.ops.crops import compute_square_transforms
from kinpose.inference.wholebody.faces import FaceLandmarker, compute_face_crops
from kinpose.models.landmarks.face import CROP_SIZE
from kinpose.models.skeleton import indices
from kinpose.models.wholebody.points import FACE_POINTS, POINT_MIRROR
from kinpose.training.data.corpus import Corpus
from kinpose.training.simulator import room
from kinpose.training.simulator.bodies import Z_UP_TO_Y_UP
from kinpose.training.simulator.raster import Surfaces
from kinpose.training.simulator.rig import BONE_NAMES
from kinpose.training.simulator.shading import make_tiles, paint, random_look
from kinpose.training.simulator.wardrobe import Tailor

_NEIGHBOURS = 12
_PORTRAITS = 24
_CAMERA = Camera(384, 384, 1100, 1100, 191.5, 191.5)
_DISTANCE_M = 1.0


def hand_markers() -> tuple[np.ndarray, np.ndarray]:
    """(42, neighbours) vertices and weights, from the joints of anny's full rig."""
    import anny

    model = anny.Anny()
    rest = model(phenotype_kwargs={})
    vertices, heads = (
        rest[name][0].numpy() @ Z_UP_TO_Y_UP for name in ("rest_vertices", "rest_bone_heads")
    )
    at, points = dict(zip(model.bone_labels, heads, strict=True)), []
    for side in "LR":
        points.append(at[f"wrist.{side}"])
        for finger in range(1, 6):
            joints = [at[f"finger{finger}-{joint}.{side}"] for joint in (1, 2, 3)]
            points += [*joints, 1.9 * joints[2] - 0.9 * joints[1]]
    return _anchor(np.array(points), vertices)


def face_markers() -> tuple[np.ndarray, np.ndarray]:
    """(68, neighbours) the same, from the face landmarker's view of rendered heads."""
    corpus, rng, landmarker = Corpus(), np.random.default_rng(0), FaceLandmarker(OpenVinoBackend())
    body = next(body for body in corpus.bodies if 1.68 < body.height < 1.72)
    tailor, tiles = Tailor(body), make_tiles([], rng)
    (nose,) = body.joints.points[indices("nose")]
    facing = np.diag([1.0, -1, -1])
    to_camera = np.column_stack([facing, (0, 0, _DISTANCE_M) - facing @ nose]).astype(np.float32)
    views: list[np.ndarray] = []
    while len(views) < _PORTRAITS:
        surfaces = Surfaces(_CAMERA)
        mesh = tailor.dress(body, rng).posed(np.tile(to_camera, (len(BONE_NAMES), 1, 1)))
        surfaces.draw(mesh, room.ROOM_MATERIALS)
        image = paint(surfaces, random_look(1, len(tiles), rng), tiles)
        first_crop = compute_square_transforms(
            np.array([[_CAMERA.cx, _CAMERA.cy]]), np.array([[0, -1]]), np.array([300]), CROP_SIZE
        )
        coarse, _ = landmarker.predict_landmarks(image, first_crop)
        (points,), (presence,) = landmarker.predict_landmarks(
            image, compute_face_crops(coarse[..., :2])
        )
        if presence > 0.9:
            z = _DISTANCE_M + (points[:, 2:] - points[30, 2]) / _CAMERA.fx
            views.append((_CAMERA.rays(points[:, :2]) * z - (0, 0, _DISTANCE_M)) @ facing + nose)
    face = np.median(views, axis=0)
    face = (face + face[POINT_MIRROR[FACE_POINTS] - FACE_POINTS.start] * (-1, 1, 1)) / 2
    return _anchor(face, body.surface.points)


def _anchor(points: np.ndarray, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The most even weights, summing to 1, with which the nearest vertices give each point."""
    nearest = np.linalg.norm(points[:, None] - vertices, axis=-1).argsort(axis=1)[:, :_NEIGHBOURS]
    offsets = vertices[nearest] - points[:, None]
    # Damped, so that a point off a flat patch of skin comes to rest on it.
    weights = np.linalg.solve(
        offsets @ offsets.mT + 0.002**2 * np.eye(_NEIGHBOURS), np.ones(_NEIGHBOURS)
    )
    return nearest, weights / weights.sum(axis=1, keepdims=True)


if __name__ == "__main__":
    nearest, weights = map(np.concatenate, zip(face_markers(), hand_markers(), strict=True))
    np.savez(sys.argv[1], vertices=nearest.astype(np.uint16), weights=weights.astype(np.float32))
