"""Triangles to per-pixel surface properties."""

from dataclasses import dataclass

import numba
import numpy as np

from kinpose.device.camera import Camera

_NEAR_M = 0.05


@dataclass(frozen=True, slots=True)
class Mesh:
    vertices: np.ndarray  # (n, 3)
    normals: np.ndarray  # (n, 3)
    texture: np.ndarray  # (n, 2) coordinates in metres
    faces: np.ndarray  # (m, 3), anticlockwise from the visible side
    materials: np.ndarray  # (m,)


class Surfaces:
    """What each pixel of a camera sees."""

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        shape = camera.height, camera.width
        self.depth = np.full(shape, 100, np.float32)  # metres
        self.material = np.zeros(shape, np.uint8)
        self.normal = np.zeros((*shape, 3), np.float32)  # in camera axes
        self.texture = np.zeros((*shape, 2), np.float32)

    def draw(self, mesh: Mesh, first_material: int = 0) -> None:
        """Adds a mesh given in camera axes."""
        camera = self.camera
        _draw(
            mesh.vertices, mesh.normals, mesh.texture, mesh.faces, mesh.materials, first_material,
            camera.fx, camera.fy, camera.cx, camera.cy,
            self.depth, self.material, self.normal, self.texture,
        )  # fmt: skip


@numba.njit(cache=True, inline="always")
def _cross(points: np.ndarray, a: int, b: int) -> tuple[float, float, float]:
    ax, ay, az = float(points[a, 0]), float(points[a, 1]), float(points[a, 2])
    bx, by, bz = float(points[b, 0]), float(points[b, 1]), float(points[b, 2])
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


@numba.njit(cache=True, fastmath=True, nogil=True)
def _draw(
    vertices: np.ndarray, normals: np.ndarray, texture: np.ndarray, faces: np.ndarray,
    materials: np.ndarray, first_material: int, fx: float, fy: float, cx: float, cy: float,
    depth: np.ndarray, material: np.ndarray, normal: np.ndarray, coordinates: np.ndarray,
) -> None:  # fmt: skip
    """Intersects rays with triangles directly, so that those behind the camera need no clipping."""
    height, width = depth.shape
    vertices = vertices.astype(np.float64)
    z = vertices[:, 2]
    xs = vertices[:, 0] / np.maximum(z, _NEAR_M) * fx + cx
    ys = vertices[:, 1] / np.maximum(z, _NEAR_M) * fy + cy
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        if max(z[a], z[b], z[c]) < _NEAR_M:
            continue
        left, right, top, bottom = 0, width - 1, 0, height - 1
        if min(z[a], z[b], z[c]) >= _NEAR_M:
            left = max(left, int(np.ceil(min(xs[a], xs[b], xs[c]))))
            right = min(right, int(np.floor(max(xs[a], xs[b], xs[c]))))
            top = max(top, int(np.ceil(min(ys[a], ys[b], ys[c]))))
            bottom = min(bottom, int(np.floor(max(ys[a], ys[b], ys[c]))))
            if left > right or top > bottom:
                continue
        bc, ca, ab = _cross(vertices, b, c), _cross(vertices, c, a), _cross(vertices, a, b)
        volume = vertices[a, 0] * bc[0] + vertices[a, 1] * bc[1] + vertices[a, 2] * bc[2]
        if volume >= 0:  # facing away
            continue
        for row in range(top, bottom + 1):
            y = (row - cy) / fy
            for column in range(left, right + 1):
                x = (column - cx) / fx
                wa = x * bc[0] + y * bc[1] + bc[2]
                wb = x * ca[0] + y * ca[1] + ca[2]
                wc = x * ab[0] + y * ab[1] + ab[2]
                if max(wa, wb, wc) > 0 or wa + wb + wc == 0:
                    continue
                share = 1 / (wa + wb + wc)
                if not _NEAR_M < volume * share < depth[row, column]:
                    continue
                depth[row, column] = volume * share
                material[row, column] = first_material + materials[face]
                for k in range(3):
                    mixed = wa * normals[a, k] + wb * normals[b, k] + wc * normals[c, k]
                    normal[row, column, k] = mixed * share
                for k in range(2):
                    mixed = wa * texture[a, k] + wb * texture[b, k] + wc * texture[c, k]
                    coordinates[row, column, k] = mixed * share
