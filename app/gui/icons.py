"""Icons drawn as polygons, so that they need no font and are sharp on any screen."""

from functools import cache

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap


def _box(left: int, right: int) -> list[tuple[int, int]]:
    return [(left, 3), (right, 3), (right, 13), (left, 13)]


_SHAPES = {  # on a grid of 16
    "play": [[(4, 2), (14, 8), (4, 14)]],
    "pause": [_box(4, 7), _box(9, 12)],
    "stop": [_box(3, 13)],
    "forward": [[(3, 3), (10, 8), (3, 13)], _box(11, 13)],
    "back": [[(13, 3), (6, 8), (13, 13)], _box(3, 5)],
}
_SCALE = 4


@cache
def icon(name: str, colour: str) -> QIcon:
    """One of the shapes, or a dot."""
    pixmap = QPixmap(16 * _SCALE, 16 * _SCALE)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(_SCALE, _SCALE)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        if name == "dot":
            painter.drawEllipse(QPointF(8, 8), 5.5, 5.5)
        for polygon in _SHAPES.get(name, ()):
            painter.drawPolygon([QPointF(*point) for point in polygon])
    made = QIcon(pixmap)
    made.addPixmap(pixmap, QIcon.Mode.Selected)  # or a selected person's colour would be tinted
    return made
