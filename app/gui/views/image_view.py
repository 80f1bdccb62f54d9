"""The colour and depth images, with skeletons over them."""

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QPainter

from kinpose.app.drawing import DEPTH_RANGE_M, depth_colours, depth_picture, title
from kinpose.app.engine.estimator import Result
from kinpose.app.gui.theme import FAINT, GRID, INK
from kinpose.app.gui.views.canvas import MARGIN, Canvas, as_image, draw_chip
from kinpose.app.gui.views.skeletons import paint_key, paint_people
from kinpose.inference.results import Poses

_WIDEST_DEPTH = 640  # about all that a Kinect's depth resolves across the colour image


class ImageView(Canvas):
    absence, is_brief = "No colour", False

    def picture(self, result: Result, size: tuple[int, int]) -> np.ndarray | None:
        """BGR, best at that size."""
        colour = result.frame.colour
        return None if colour is None else cv2.resize(colour, size)

    def poses(self, result: Result) -> Poses | None:
        return result.poses

    def draw(self, painter: QPainter, result: Result) -> None:
        camera = result.frame.calibration.camera
        scale, middle = self.fitted(*camera.size)
        extent = scale[1] * np.array(camera.size)
        area = QRectF(*(middle - extent / 2).round(), *extent.round())
        pixels = np.minimum(extent.round() * self.devicePixelRatio(), camera.size).clip(1)
        picture = self.picture(result, (round(pixels[0]), round(pixels[1])))
        if picture is None:
            painter.setPen(GRID)
            painter.drawRect(area.adjusted(0, 0, -1, -1))
            painter.setPen(FAINT)
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, self.absence)
        else:
            bgrx = cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)
            bgrx = cv2.flip(bgrx, 1) if self.is_mirrored else bgrx
            painter.drawImage(area, as_image(bgrx))
        poses, centre = self.poses(result), np.subtract(camera.size, 1) / 2
        people = poses.people if poses else ()
        placed = [(person, (person.pixels - centre) * scale + middle) for person in people]
        paint_people(painter, placed, self.is_brief)


class ColourView(ImageView):
    prompt = ""  # in large letters, for the person being recorded

    @property
    def caption(self) -> str:
        if not self.result:
            return ""
        poses, parts = self.result.poses, [title(self.result.capture.source.info)]
        parts += [poses.mode.label] if poses else []
        return ", ".join(parts + ["mirrored"] * self.is_mirrored)

    def draw(self, painter: QPainter, result: Result) -> None:
        super().draw(painter, result)
        paint_key(painter, MARGIN, self.height() - MARGIN)
        if self.prompt:
            large = QFont(self.font())
            large.setPixelSize(self.height() // 7)
            painter.setFont(large)
            box = painter.boundingRect(
                QRectF(self.rect()), Qt.AlignmentFlag.AlignCenter, self.prompt
            )
            draw_chip(painter, self.prompt, INK, box.adjusted(-30, -10, 30, 10))
            painter.setFont(self.font())


class ComparedView(ImageView):
    caption = "The same frame, RGB only"

    def poses(self, result: Result) -> Poses | None:
        return result.compared


class DepthView(ImageView):
    absence, is_brief = "No depth", True

    def poses(self, result: Result) -> Poses | None:
        return None if result.frame.depth is None else result.poses

    @property
    def caption(self) -> str:
        poses = self.poses(self.result) if self.result else None
        return "Not used for poses" if poses and not poses.mode.uses_depth else ""

    def picture(self, result: Result, size: tuple[int, int]) -> np.ndarray | None:
        scale = min(_WIDEST_DEPTH / size[0], 1)
        return depth_picture(result.frame, (round(size[0] * scale), max(round(size[1] * scale), 1)))

    def draw(self, painter: QPainter, result: Result) -> None:
        super().draw(painter, result)
        if result.frame.depth is not None:
            self._draw_colour_bar(painter)

    def _draw_colour_bar(self, painter: QPainter) -> None:
        (near, far), metrics = DEPTH_RANGE_M, self.fontMetrics()
        width = metrics.horizontalAdvance("0 m") + 26
        back = QRectF(
            self.width() - width - MARGIN, MARGIN, width, min(self.height() - 2 * MARGIN, 220)
        )
        draw_chip(painter, "", INK, back)
        bar = QRectF(back.left() + 6, back.top() + 10, 10, back.height() - 20)
        scale = depth_colours(np.linspace(far, near, 64)[:, None])
        bgrx = cv2.cvtColor(scale, cv2.COLOR_BGR2BGRA)
        painter.drawImage(bar, as_image(bgrx))
        for metres in range(int(near) + 1, int(far) + 1):
            y = bar.top() + bar.height() * (far - metres) / (far - near)
            painter.drawText(QPointF(bar.right() + 5, y + metrics.capHeight() / 2), f"{metres} m")
