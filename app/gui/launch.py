"""Opens the window and runs Qt's event loop."""

import signal
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from kinpose.app.engine.player import Player
from kinpose.app.errors import AppError, explain
from kinpose.app.gui.preferences import Preferences
from kinpose.app.gui.window import Window

# The window takes the interpreter many times for each picture, and by default waits 5 ms for it.
_SWITCH_S = 0.001


def open_window(player: Player, preferences: Preferences) -> Window:
    """Whatever an action raises is told in the window."""
    sys.setswitchinterval(_SWITCH_S)
    preferences.theme.apply()
    window = Window(player, preferences)
    sys.excepthook = lambda _, error, __: window.tell(explain(error))
    window.open_on_screen()
    return window


def run_window(
    player: Player, has_no_sensor: bool, screenshot: Path | None, after_frames: int
) -> None:
    application, preferences = (
        QApplication.instance() or QApplication(["kinpose"]),
        Preferences.load(),
    )
    window = open_window(player, preferences)
    if has_no_sensor:
        window.start_page.check()
    for interruption in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, lambda *_: QTimer.singleShot(0, window.close))
    if screenshot:
        _take_screenshot(window, screenshot, after_frames)
    else:
        application.exec()
        preferences.save()


def _take_screenshot(window: Window, path: Path, after_frames: int) -> None:
    engine, capture = window.engine, window.player.capture

    def is_due() -> bool:
        shown = window.shown
        if shown and shown.poses and shown.frame.index + 1 >= after_frames:
            return True
        return bool(engine.estimator.error) or (not capture.is_running and shown is engine.newest)

    poll = QTimer(window, interval=10)
    poll.timeout.connect(lambda: QApplication.exit() if is_due() else None)
    poll.start()
    QApplication.exec()
    window.refresh()
    QApplication.sendPostedEvents()  # which lay out what that showed
    problem, picture = capture.error or engine.estimator.error, window.grab()
    window.close()
    if problem:
        raise AppError(problem)
    if not picture.save(str(path)):
        raise AppError(f"Cannot write {path}. Name a .png file in a folder that you may write to.")
