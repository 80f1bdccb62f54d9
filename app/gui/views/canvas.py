"""What the views share: a dark area that zooms, drags and mirrors, with a caption."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from kinpose.app.engine.estimator import Result
from kinpose.app.gui.theme import CANVAS, CHIP, INK

_ZOOMS = 0.5, 12
MARGIN = 6


class Canvas(QWidget):
    """All the work is done in painting, so a view that is hidden costs nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.result: Result | None = None
        self.is_mirrored = False
        self.zoom, self.pan = 1.0, np.zeros(2)
        self._grabbed = QPointF()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # a click takes the keys back from a field
        self.setMinimumSize(160, 110)

    @property
    def caption(self) -> str:
        return ""

    def show_result(self, result: Result | None) -> None:
        self.result = result
        self.update()

    def draw(self, painter: QPainter, result: Result) -> None:
        raise NotImplementedError

    def drag(self, across: float, down: float) -> None:
        self.pan += across, down

    def fitted(self, width: float, height: float) -> tuple[np.ndarray, np.ndarray]:
        """The scales and offsets that put an area of that size about the origin on the screen."""
        scale = self.zoom * min(self.width() / width, self.height() / height)
        middle = np.array([self.width(), self.height()]) / 2 + self.pan
        return np.array([-scale if self.is_mirrored else scale, scale]), middle

    def sizeHint(self) -> QSize:
        return QSize(480, 270)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), CANVAS)
            if self.result:
                self.draw(painter, self.result)
            room = self.width() - 4 * MARGIN
            text = self.fontMetrics().elidedText(self.caption, Qt.TextElideMode.ElideMiddle, room)
            if text:
                draw_chip(painter, text, INK, chip_box(painter, text).translated(MARGIN, MARGIN))

    def wheelEvent(self, event: QWheelEvent) -> None:
        """About the pointer."""
        zoom = float(np.clip(self.zoom * 1.0015 ** event.angleDelta().y(), *_ZOOMS))
        pointer = np.subtract(event.position().toTuple(), (self.width() / 2, self.height() / 2))
        self.zoom, self.pan = zoom, pointer + (self.pan - pointer) * zoom / self.zoom
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grabbed = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        moved, self._grabbed = event.position() - self._grabbed, event.position()
        self.drag(moved.x(), moved.y())
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom, self.pan = 1.0, np.zeros(2)
        self.update()


def chip_box(painter: QPainter, text: str) -> QRectF:
    metrics = painter.fontMetrics()
    return QRectF(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 4)


def draw_chip(painter: QPainter, text: str, colour: QColor, box: QRectF) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(CHIP)
    painter.drawRoundedRect(box, 4, 4)
    painter.setPen(colour)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def as_image(bgrx: np.ndarray) -> QImage:
    """It shares the array's memory. Qt draws this layout without converting it."""
    return QImage(bgrx.data, bgrx.shape[1], bgrx.shape[0], QImage.Format.Format_RGB32)
