"""Plots of the chosen joint angles over the last seconds."""

from collections import deque
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QMenu, QVBoxLayout, QWidget

from kinpose.app.drawing import side_colour
from kinpose.app.engine.estimator import Result
from kinpose.app.gui.preferences import Preferences
from kinpose.app.gui.theme import CANVAS, FAINT
from kinpose.app.gui.widgets import action, tipped
from kinpose.inference.kinematics.joint_angles import ANGLES, compute_joint_angles
from kinpose.inference.results import NOBODY

if TYPE_CHECKING:
    import pyqtgraph as pg

_SHOWN_S = 8
_KINDS = list(dict.fromkeys(name.removeprefix("left_").removeprefix("right_") for name in ANGLES))
_DEGREES = {  # those of the other kinds are signed and small
    "knee_flexion": (0, 130), "elbow_flexion": (0, 150), "shoulder_elevation": (0, 180),
    "hip_flexion": (-40, 130), "shoulder_plane": (-90, 150), "trunk_flexion": (-30, 90),
}  # fmt: skip


class AnglesView(QWidget):
    """A plot to each kind of angle. A person's left side is the paler line."""

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self._history: deque[tuple[float, dict[int, dict[str, float]]]] = deque(
            maxlen=60 * _SHOWN_S
        )
        self._plots: dict[str, pg.PlotItem] = {}
        self.curves: dict[tuple[int, str], pg.PlotCurveItem] = {}
        self._page: pg.GraphicsLayoutWidget | None = None
        self._is_stale = False
        self.menu = tipped(QMenu("Angles", self), "Choose the angles to plot")
        self.choices = {
            kind: action(self, _title(kind), "Plot this angle", self._choose, checkable=True)
            for kind in _KINDS
        }
        for kind, choice in self.choices.items():
            choice.setChecked(kind in preferences.angles)
            self.menu.addAction(choice)
        QVBoxLayout(self).setContentsMargins(0, 0, 0, 0)

    def sizeHint(self) -> QSize:
        return QSize(560, 140)

    def show_result(self, result: Result | None) -> None:
        poses, history = result and result.poses, self._history
        if result is None or (poses and history and not 0 <= poses.time - history[-1][0] < 1):
            history.clear()
        if poses and self.isVisible():
            up = poses.floor.up if poses.floor else None
            angles = {each.id: compute_joint_angles(each.positions, up) for each in poses.people}
            history.append((poses.time, angles))
        self._is_stale = True

    def refresh(self) -> None:
        """Plotting is slow, so it is not done for every frame."""
        if not (self.isVisible() and self._is_stale):
            return
        self._is_stale, history = False, self._history
        while history and history[0][0] < history[-1][0] - _SHOWN_S:
            history.popleft()
        if self._page is None:
            self._lay_out()
        people = {person for _, angles in history for person in angles} - {NOBODY}
        for key in [key for key in self.curves if key[0] not in people]:
            curve = self.curves.pop(key)
            curve.getViewBox().removeItem(curve)
        times = np.array([time - history[-1][0] for time, _ in history])
        for kind, plot in self._plots.items():
            for person, name in (
                (each, name) for each in people for name in ANGLES if kind in name
            ):
                values = [angles.get(person, {}).get(name, np.nan) for _, angles in history]
                self._curve(plot, person, name).setData(times, np.array(values), connect="finite")

    def _curve(self, plot: pg.PlotItem, person: int, name: str) -> pg.PlotCurveItem:
        import pyqtgraph as pg

        if (person, name) not in self.curves:
            colour = side_colour(person, name.startswith("left"))
            self.curves[person, name] = pg.PlotCurveItem(pen=colour, antialias=True)
            plot.getViewBox().addItem(self.curves[person, name], ignoreBounds=True)
        return self.curves[person, name]

    def _choose(self) -> None:
        self._preferences.angles = (
            *(kind for kind, each in self.choices.items() if each.isChecked()),
        )
        if self._page:
            self._lay_out()
        self._is_stale = True

    def _lay_out(self) -> None:
        import pyqtgraph as pg  # slow, so not before the window shows

        if self._page is None:
            self._page = pg.GraphicsLayoutWidget()
            self._page.setBackground(CANVAS)
            self._page.ci.setContentsMargins(2, 6, 6, 0)
            self.layout().addWidget(self._page)  # type: ignore[union-attr]
        self._page.clear()
        self._plots, self.curves = {}, {}
        for kind in filter(self._preferences.angles.__contains__, _KINDS):
            self._plots[kind] = plot = self._page.addPlot(enableMenu=False)
            low, high = _DEGREES.get(kind, (-60, 60))
            plot.getViewBox().addItem(title := pg.TextItem(_title(kind), FAINT), ignoreBounds=True)
            title.setParentItem(plot.getViewBox())  # so that it stays in its corner
            plot.setPreferredWidth(10)  # alike, so that they share the room evenly
            plot.setRange(xRange=(-_SHOWN_S, 0), yRange=(low, high), padding=0.04)
            plot.setMouseEnabled(x=False, y=True)
            plot.hideButtons()
            ticks = {
                "bottom": [(second, f"{second} s") for second in range(2 - _SHOWN_S, 0, 2)],
                "left": [(degrees, f"{degrees}°") for degrees in range(-180, 181, 60)],
            }
            for side, labels in ticks.items():
                plot.getAxis(side).setTicks([labels])
                plot.getAxis(side).setTextPen(FAINT)
                plot.getAxis(side).setCacheMode(plot.CacheMode.DeviceCoordinateCache)


def _title(kind: str) -> str:
    return kind.replace("_", " ").capitalize()
