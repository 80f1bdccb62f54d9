"""Paints people, at a constant line width whatever the zoom."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from kinpose.app.drawing import fine_lines, label, person_colour, strokes
from kinpose.app.gui.theme import CHIP, INK
from kinpose.app.gui.views.canvas import chip_box, draw_chip
from kinpose.inference.results import Person

_RADIUS, _BRIEF_RADIUS = 3.2, 2.0
_KEY = ("left", True, True), ("right", False, True), ("inferred", False, False)


def paint_people(
    painter: QPainter, placed: list[tuple[Person, np.ndarray]], is_brief: bool
) -> None:
    """Each comes with their points on the screen. A brief label has only their name."""
    for person, points in placed:
        _paint_skeleton(painter, person, points, is_brief)
    taken: list[QRectF] = []
    for person, points in placed:
        text, (x, y) = label(person, points)
        text = person.label if is_brief else f"{text}, {person.score:.0%}"
        box = chip_box(painter, text)
        box.moveCenter(QPointF(x, max(y - box.height(), box.height())))
        away = box.height() if box.top() < 2 * box.height() else -box.height()
        while any(map(box.intersects, taken)):
            box.translate(0, away)
        taken.append(box)
        draw_chip(painter, text, QColor(*person_colour(person.id)), box)


def _paint_skeleton(painter: QPainter, person: Person, points: np.ndarray, is_brief: bool) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    bones = list(strokes(person, points))
    for bone in bones:
        painter.setPen(QPen(QColor(*bone.colour), 2 if is_brief else 3))
        painter.drawLine(QPointF(*bone.start), QPointF(*bone.end))
    for bone in bones:
        radius, colour = _BRIEF_RADIUS if is_brief else _RADIUS, QColor(*bone.colour)
        _paint_joint(painter, QPointF(*bone.end), radius, colour, bone.is_left, bone.measured)
    for line, rgb in fine_lines(person, points):
        painter.setPen(QPen(QColor(*rgb), 1))
        painter.drawPolyline([QPointF(*point) for point in line.tolist()])


def paint_key(painter: QPainter, left: float, bottom: float) -> None:
    for text, is_left, is_measured in _KEY:
        box = chip_box(painter, text := f"    {text}")
        box.moveBottomLeft(QPointF(left, bottom))
        draw_chip(painter, text, INK, box)
        _paint_joint(
            painter, QPointF(left + 11, box.center().y()), _RADIUS, INK, is_left, is_measured
        )
        left = box.right() + 3


def _paint_joint(
    painter: QPainter, at: QPointF, radius: float, colour: QColor, is_left: bool, is_measured: bool
) -> None:
    """Square on their left, and hollow if inferred."""
    painter.setPen(QPen(colour, radius / 2, j=Qt.PenJoinStyle.MiterJoin))
    painter.setBrush(colour if is_measured else CHIP)
    box = QRectF(at.x() - radius, at.y() - radius, 2 * radius, 2 * radius)
    (painter.drawRect if is_left else painter.drawEllipse)(box)
