"""A recording from end to end: who is there, its markers and gaps, the trim and the playhead."""

import math

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QToolTip, QWidget

from kinpose.app.drawing import person_colour
from kinpose.app.engine.player import Player
from kinpose.app.engine.review import Review
from kinpose.app.gui.theme import AMBER, CANVAS, FAINT, GRID, INK, RED
from kinpose.app.gui.widgets import clock

_INSET, _RULER, _LANES, _MARKS = 10, 16, 30, 16  # pixels
_TICKS_S = 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600
_GRIP = 6


class Timeline(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._dragged: int | None = None  # which end of the trim
        self._backdrop, self._drawn = QPixmap(), object()
        self.setFixedHeight(_RULER + _LANES + _MARKS)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    @property
    def _seconds(self) -> float:
        return max(self._player.review.session.seconds if self._player.review else 0, 1e-3)

    def x_of(self, time: float) -> float:
        return _INSET + min(time / self._seconds, 1) * (self.width() - 2 * _INSET)

    def time_at(self, x: float) -> float:
        return min(max((x - _INSET) / (self.width() - 2 * _INSET), 0), 1) * self._seconds

    def paintEvent(self, event: QPaintEvent) -> None:
        if (review := self._player.review) is None:
            return
        if (
            state := (review, review.presence, self.size(), self.devicePixelRatio())
        ) != self._drawn:
            self._drawn, self._backdrop = state, self._draw_backdrop(review)
        start, end = map(self.x_of, self._player.engine.pace.trim)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            for left, right in ((_INSET, start), (end, self.x_of(math.inf))):
                painter.fillRect(QRectF(left, 0, right - left, self.height()), QColor(0, 0, 0, 170))
            for x in (start - 4, end):
                painter.fillRect(QRectF(x, _RULER, 4, _LANES), FAINT)
            painter.fillRect(QRectF(self.x_of(self._player.time) - 1, 0, 2, self.height()), INK)

    def _draw_backdrop(self, review: Review) -> QPixmap:
        pixmap = QPixmap(self.size() * self.devicePixelRatio())
        pixmap.setDevicePixelRatio(self.devicePixelRatio())
        pixmap.fill(CANVAS)
        with QPainter(pixmap) as painter:
            small = self.font()
            small.setPixelSize(11)
            painter.setFont(small)
            self._draw_ruler(painter)
            self._draw_people(painter, review)
            for start, stop in review.gaps:
                painter.fillRect(self._stretch(start, stop, _RULER, _LANES), RED)
            self._draw_markers(painter, review)
        return pixmap

    def _stretch(self, start: float, stop: float, top: float, height: float) -> QRectF:
        return QRectF(self.x_of(start), top, max(self.x_of(stop) - self.x_of(start), 2), height)

    def _draw_ruler(self, painter: QPainter) -> None:
        step = next((each for each in _TICKS_S if self.x_of(each) > 80), _TICKS_S[-1])
        painter.setPen(FAINT)
        for second in range(0, math.ceil(self._seconds), step):
            painter.fillRect(QRectF(self.x_of(second), 2, 1, _RULER + _LANES), GRID)
            painter.drawText(QPointF(self.x_of(second) + 4, 12), clock(second, 0))

    def _draw_people(self, painter: QPainter, review: Review) -> None:
        """Each takes the first lane that is free from their first sighting to their last."""
        spans, free_from, lanes = (
            review.presence.spans if review.presence else {},
            list[float](),
            {},
        )
        for person in sorted(spans, key=spans.__getitem__):
            lanes[person] = next(
                n for n, end in enumerate([*free_from, -1]) if end < spans[person][0][0]
            )
            free_from[lanes[person] : lanes[person] + 1] = [spans[person][-1][1]]
        height = _LANES / max(len(free_from), 2)
        painter.setPen(CANVAS)
        for person, lane in lanes.items():
            for span in spans[person]:
                bar = self._stretch(*span, _RULER + lane * height, max(height - 2, 1))
                painter.fillRect(bar, QColor(*person_colour(person)))
                if height > 12:
                    name = review.edits.names.get(person, str(person))
                    painter.drawText(bar.adjusted(4, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, name)

    def _draw_markers(self, painter: QPainter, review: Review) -> None:
        markers = review.session.markers
        places = [self.x_of(marker.time) for marker in markers]
        painter.setPen(AMBER)
        for marker, x, following in zip(markers, places, [*places[1:], self.width()], strict=False):
            painter.fillRect(QRectF(x - 1, _RULER, 2, _LANES + _MARKS - 2), AMBER)
            room = QRectF(x + 4, _RULER + _LANES, following - x - 8, _MARKS)
            if room.width() > 12:
                painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, marker.label)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        (x, y), ends = event.position().toTuple(), map(self.x_of, self._player.engine.pace.trim)
        grips = [end for end, at in enumerate(ends) if abs(at - x) <= _GRIP]
        self._dragged = grips[0] if grips and _RULER <= y <= _RULER + _LANES else None
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._player.seek(self.time_at(event.position().x()))
        if self._dragged is not None:
            self._player.trim(**{("start", "end")[self._dragged]: self._player.time})
        self.update()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            tip = "Click to go there, or drag an end to trim. Red marks dropped frames."
            QToolTip.showText(event.globalPos(), f"{clock(self.time_at(event.x()))}\n{tip}", self)
            return True
        return super().event(event)
