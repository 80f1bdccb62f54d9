import multiprocessing
import sys
import threading

import numpy as np
import pytest
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QToolButton

from kinpose.app.engine.live import Engine
from kinpose.app.engine.player import Opened, Player
from kinpose.app.gui.launch import open_window
from kinpose.app.gui.preferences import Preferences
from kinpose.inference.config import ModelConfig

PATIENCE_MS = 90_000


class User:
    """Works the real window with its buttons and keys."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window

    def click(self, action):
        self.window.refresh()
        buttons = self.window.findChildren(QToolButton)
        button = next(
            each for each in buttons if each.defaultAction() is action and each.isVisible()
        )
        assert button.isEnabled()
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def press(self, keys):
        self.window.refresh()
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)
        self.qtbot.keySequence(QApplication.focusWidget() or self.window, QKeySequence(keys))

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def sees(self, condition):
        """Waits for a frame with poses that meets it."""
        self.wait(lambda: (shown := self.window.shown) and shown.poses and condition(shown))
        return self.window.shown

    def watch(self, frames):
        last = self.window.shown.frame.index + frames
        self.wait(lambda: self.window.shown.frame.index >= last)

    def reads(self, text):
        self.wait(lambda: text in self.window.banner.text)

    def open(self, name):
        self.window.player.open(str(name))
        self.wait(lambda: self.window.player.opened.name == str(name))

    def pixels(self, widget):
        """RGB."""
        image = widget.grab().toImage()
        bgrx = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)
        return bgrx[..., 2::-1].copy()

    def places(self, widget, colour):
        """(n, 2) of the pixels in that colour."""
        return np.argwhere((np.abs(self.pixels(widget) - np.array(colour)) < 12).all(axis=2))[
            :, ::-1
        ]


@pytest.fixture
def launch(qtbot, tmp_path, loaded):
    """Opens windows. Afterwards, they must have left no thread, timer or process running."""
    windows, hook, interval = [], sys.excepthook, sys.getswitchinterval()

    def launch(source="demo", preferences=None):
        preferences = preferences or Preferences(takes_folder=str(tmp_path / "takes"))
        windows.append(
            open_window(Player(Engine(ModelConfig()), Opened.named(str(source))), preferences)
        )
        return windows[-1], User(qtbot, windows[-1])

    yield launch
    sys.excepthook = hook
    sys.setswitchinterval(interval)
    for window in windows:
        window.close()
        assert "unexpectedly" not in window.banner.label.text().replace("unexpectedly: Runtime", "")
        assert not [timer for timer in window.findChildren(QTimer) if timer.isActive()]
        window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("kinpose")]
    assert not multiprocessing.active_children()


@pytest.fixture
def demo(launch):
    window, user = launch()
    user.sees(lambda shown: len(shown.poses.people) == 2)
    return window, user
