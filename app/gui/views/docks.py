"""The views, in docks that the user can move, close and bring back."""

from functools import partial

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QSplitter, QVBoxLayout, QWidget

from kinpose.app.engine.estimator import Result
from kinpose.app.engine.player import Player
from kinpose.app.gui.preferences import Preferences
from kinpose.app.gui.views.angles_view import AnglesView
from kinpose.app.gui.views.image_view import ColourView, ComparedView, DepthView
from kinpose.app.gui.views.inspector import Inspector
from kinpose.app.gui.views.people_view import PeopleView
from kinpose.app.gui.views.pose_view import VIEWPOINTS, PoseView
from kinpose.app.gui.widgets import action, button, row

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical


class Views(QMainWindow):
    def __init__(self, player: Player, preferences: Preferences) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setDockNestingEnabled(True)
        self._preferences = preferences
        self.colour, self.compared, self.depths = ColourView(), ComparedView(), DepthView()
        self.pose, self.inspector = PoseView(), Inspector()
        self.angles, self.people = AnglesView(preferences), PeopleView(player)
        self.mirror = action(
            self,
            "Mirror",
            "Show it as a mirror would; what is saved is not",
            self._apply,
            "Ctrl+L",
            checkable=True,
        )
        self.cloud = action(
            self, "Cloud", "Show the coloured point cloud", self._apply, "Ctrl+P", checkable=True
        )
        self.viewpoints = [
            action(
                self,
                name,
                f"{name} view",
                partial(self.pose.look_from, name),
                f"Ctrl+{key}",
            )
            for key, name in enumerate(VIEWPOINTS, start=1)
        ]
        self.reset = action(self, "Reset the layout", "Put every view back", self.arrange)
        self.mirror.setChecked(preferences.is_mirrored)
        self.cloud.setChecked(preferences.shows_cloud)

        side_by_side = QSplitter()
        side_by_side.addWidget(self.colour)
        side_by_side.addWidget(self.compared)
        self.compared.hide()
        contents = {
            "Colour": side_by_side,
            "Inspector": self.inspector,
            "Depth": self.depths,
            "3D": _with_controls(
                self.pose, *map(button, self.viewpoints), None, button(self.cloud)
            ),
            "People": self.people,
            "Angles": _with_controls(self.angles, button(self.angles.menu), None, "Left is paler"),
        }
        self.docks = {title: QDockWidget(title, self) for title in contents}
        for title, dock in self.docks.items():
            dock.setObjectName(title)
            dock.setWidget(contents[title])
            self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, dock)
        self._apply()

    def show_result(self, result: Result | None) -> None:
        for view in (
            self.colour,
            self.compared,
            self.depths,
            self.pose,
            self.inspector,
            self.angles,
        ):
            view.show_result(result)

    def restore(self) -> None:
        """Once it has its size."""
        if not self.restoreState(QByteArray(self._preferences.layout)):
            self.arrange()

    def arrange(self) -> None:
        colour, inspector, depth, pose, people, angles = self.docks.values()
        for dock in self.docks.values():
            dock.setFloating(False)
            self.removeDockWidget(dock)
        self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, colour)
        self.splitDockWidget(colour, depth, _ACROSS)
        self.splitDockWidget(depth, pose, _DOWN)
        self.splitDockWidget(colour, people, _DOWN)
        self.splitDockWidget(people, angles, _ACROSS)
        self.tabifyDockWidget(colour, inspector)
        for dock in self.docks.values():
            dock.setVisible(dock is not inspector)
        width, height = self.width(), self.height()
        self.resizeDocks([colour, depth], [width * 62 // 100, width * 38 // 100], _ACROSS)
        self.resizeDocks([people, angles], [width * 20 // 100, width * 42 // 100], _ACROSS)
        self.resizeDocks([colour, people], [height * 73 // 100, height * 27 // 100], _DOWN)
        self.resizeDocks([depth, pose], [height * 44 // 100, height * 56 // 100], _DOWN)

    def _apply(self) -> None:
        self._preferences.is_mirrored = self.mirror.isChecked()
        self._preferences.shows_cloud = self.pose.shows_cloud = self.cloud.isChecked()
        for canvas in (
            self.colour,
            self.compared,
            self.depths,
            self.pose,
            *self.inspector.maps.values(),
        ):
            canvas.is_mirrored = self.mirror.isChecked()
            canvas.update()


def _with_controls(view: QWidget, *controls: QWidget | str | None) -> QWidget:
    layout = QVBoxLayout(page := QWidget())
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    layout.addWidget(view, stretch=1)
    layout.addLayout(row(*controls, margins=(2, 0)))
    return page
