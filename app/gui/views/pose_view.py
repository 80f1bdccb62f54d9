"""The 3D poses, seen from a point that orbits them. It needs no OpenGL."""

import cv2
import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from kinpose.app.engine.estimator import Result
from kinpose.app.gui.theme import FAINT, GRID, INK
from kinpose.app.gui.views.canvas import Canvas
from kinpose.app.gui.views.cloud import cloud_of, splat
from kinpose.app.gui.views.skeletons import paint_people
from kinpose.device.camera import Camera
from kinpose.inference.kinematics.floor import Floor
from kinpose.inference.kinematics.walk_heading import WALK_M
from kinpose.models.skeleton import FEET, indices

# Azimuth and elevation in degrees, the eye's distance, and the metres that show across and down.
VIEWPOINTS: dict[str, tuple[float, float, float, tuple[float, float]]] = {
    "Orbit": (-25, 18, 9, (5, 3.3)),
    "Front": (0, 0, 200, (4.4, 2.6)),
    "Side": (-90, 0, 200, (5.8, 2.6)),
    "Top": (0, 90, 200, (5.4, 5.8)),
}
_DEGREES_PER_PIXEL = 0.4
_LOWEST_JOINTS = FEET + indices("*_ankle")
_LEVEL = np.eye(3)  # takes points to axes that are level with the floor
_MIDDLE_M = 2.5
_FRUSTUM_M = 0.4
_CLOUD_PIXEL = 2  # of the screen's, so that the points join up

# Pairs of points: a half-metre grid in the plane y = 0, and an arrow in the floor's axes.
_GRID = np.array(
    [(x, 0, z) for x in np.arange(-2.5, 2.6, 0.5) for z in (-2.5, 2.5)]
    + [(x, 0, z) for z in np.arange(-2.5, 2.6, 0.5) for x in (-2.5, 2.5)]
)
_ARROW = np.array(
    [(-0.5, 0, 0), (0.5, 0, 0), (0.3, 0.1, 0), (0.5, 0, 0), (0.3, -0.1, 0), (0.5, 0, 0)]
)


class PoseView(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.shows_cloud = False
        self._floor: Floor | None = None
        self._ground = 1.0  # metres below the camera; with no floor, it follows the lowest foot
        self._middle = (
            _MIDDLE_M  # of the grid, from the camera; with no floor, at the nearest person
        )
        self.look_from("Orbit")

    @property
    def caption(self) -> str:
        if self._floor is None:
            return "No floor seen, so level with the camera" if self.result else ""
        if self._floor.heading is None:
            return f"Walk {WALK_M} m straight ahead to set forward"
        return f"Camera {self._floor.height:.2f} m above the floor"

    def look_from(self, viewpoint: str) -> None:
        self._azimuth, self._elevation, self._eye, self._shown = VIEWPOINTS[viewpoint]
        self.zoom, self.pan = 1.0, np.zeros(2)
        self.update()

    def drag(self, across: float, down: float) -> None:
        self._azimuth -= _DEGREES_PER_PIXEL * across * (-1 if self.is_mirrored else 1)
        self._elevation = min(max(self._elevation + _DEGREES_PER_PIXEL * down, -10), 90)

    def show_result(self, result: Result | None) -> None:
        if result is None:
            self._floor = None
        elif poses := result.poses:
            heights = np.ravel([person.positions[_LOWEST_JOINTS, 1] for person in poses.people])
            self._floor = poses.floor
            if poses.floor:
                self._ground, self._middle = poses.floor.height, _MIDDLE_M
            elif np.isfinite(heights).any():
                self._ground += 0.05 * (np.nanmax(heights) - self._ground)
                nearest = min(np.nanmean(person.positions[:, 2]) for person in poses.people)
                self._middle += 0.05 * (nearest - self._middle)
        super().show_result(result)

    def project(
        self, points: np.ndarray, level: np.ndarray = _LEVEL
    ) -> tuple[np.ndarray, np.ndarray]:
        """Places on the screen, and how far beyond the view's centre each is."""
        yaw, pitch = np.radians([(0, self._azimuth, 0), (self._elevation, 0, 0)])
        rotation = cv2.Rodrigues(pitch)[0] @ cv2.Rodrigues(yaw)[0]
        shift = -rotation @ (0, self._ground - 0.9, self._middle)
        # Not a matrix product, after which BLAS's threads would spin and slow the networks.
        turned = cv2.transform(points[None], np.column_stack([rotation @ level.T, shift]))[0]
        scale, middle = self.fitted(*self._shown)
        places = turned[:, :2] / np.maximum(1 + turned[:, 2:] / self._eye, 0.05)
        return places * scale + middle, turned[:, 2]

    def draw(self, painter: QPainter, result: Result) -> None:
        level, floor = _LEVEL, self._floor
        if floor:
            ahead, left, up = floor.with_heading(0).axes
            level = np.column_stack([-left, -up, ahead])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._draw_lines(painter, _GRID + np.array([0, self._ground, self._middle]), GRID)
        if self.shows_cloud and result.frame.depth is not None:
            self._draw_cloud(painter, result, level)
        if floor and floor.heading is not None:
            arrow = _ARROW @ floor.axes @ level + (0, floor.height, self._middle)
            self._draw_lines(painter, arrow, INK, width=2)
        self._draw_lines(painter, _frustum(result.frame.calibration.camera) @ level, FAINT)
        people = result.poses.people if result.poses else ()
        placed = [(person, *self.project(person.positions, level)) for person in people]
        placed.sort(key=lambda each: -np.fmax.reduce(each[2]))
        paint_people(painter, [(person, points) for person, points, _ in placed], is_brief=True)

    def _draw_lines(
        self, painter: QPainter, pairs: np.ndarray, colour: QColor, width: int = 1
    ) -> None:
        painter.setPen(QPen(colour, width))
        painter.drawLines(
            [QLineF(*ends) for ends in self.project(pairs)[0].reshape(-1, 4).tolist()]
        )

    def _draw_cloud(self, painter: QPainter, result: Result, level: np.ndarray) -> None:
        points, colours = cloud_of(result.frame)
        places, distances = self.project(points, level)
        size = self.width() // _CLOUD_PIXEL, self.height() // _CLOUD_PIXEL
        bgra = splat(places / _CLOUD_PIXEL, distances, colours, size)
        image = QImage(bgra.data, *size, QImage.Format.Format_ARGB32_Premultiplied)
        painter.setOpacity(0.7)  # so that the skeletons stand out
        painter.drawImage(QRectF(0, 0, *np.multiply(size, _CLOUD_PIXEL).tolist()), image)
        painter.setOpacity(1)


def _frustum(camera: Camera) -> np.ndarray:
    """Pairs of points: the pyramid of what the camera sees."""
    corners = _FRUSTUM_M * camera.rays(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * camera.size)
    return np.stack([0 * corners, corners, corners, np.roll(corners, 1, axis=0)], 1).reshape(-1, 3)
