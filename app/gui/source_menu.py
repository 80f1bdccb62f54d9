"""Choosing what to play."""

import html
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from kinpose.app.engine.player import Player
from kinpose.app.gui.preferences import Preferences
from kinpose.app.gui.widgets import action, literal


class SourceMenu(QMenu):
    def __init__(self, player: Player, preferences: Preferences, parent: QWidget) -> None:
        super().__init__("Open", parent, toolTipsVisible=True)
        self.setToolTip("Choose what to play")
        self._player, self._preferences = player, preferences
        self.file = action(
            self, "Open a file…", "A recording, a video or an image", self._choose_file, "Ctrl+O"
        )
        self.folder = action(
            self, "Open a folder…", "Of images, or with rgb/ and depth/", self._choose_folder
        )
        self.kinect = action(
            self, "Kinect", "The Kinect v2", lambda: player.open("kinect"), "Ctrl+K"
        )
        self.webcam = action(
            self, "Webcam", "The first webcam, which has no depth", lambda: player.open("webcam:0")
        )
        self.demo = action(
            self, "Demo", "Two simulated people", lambda: player.open("demo"), "Ctrl+D"
        )
        self.recent = QMenu("Recent", self, toolTipsVisible=True)
        self.recent.aboutToShow.connect(self._list_recent)
        self.addActions([self.file, self.folder, self.recent.menuAction()])
        self.addSeparator()
        self.addActions([self.kinect, self.webcam, self.demo])

    def _choose_file(self) -> None:
        self._open(
            QFileDialog.getOpenFileName(
                self.parentWidget(), "Open", self._preferences.takes_folder
            )[0]
        )

    def _choose_folder(self) -> None:
        self._open(QFileDialog.getExistingDirectory(self.parentWidget(), "Open"))

    def _open(self, name: str) -> None:
        if name:
            self._player.open(name)

    def _list_recent(self) -> None:
        self.recent.clear()
        for name in self._preferences.recent:
            opens = action(self.recent, literal(Path(name).name), "", partial(self._open, name))
            opens.setToolTip(f"<span>{html.escape(name)}</span>")
            self.recent.addAction(opens)
        if self.recent.isEmpty():
            self.recent.addAction("None yet").setEnabled(False)
