"""The main window. It polls the engine and derives all that it shows from the engine's state."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QVBoxLayout, QWidget

from kinpose.app.drawing import title
from kinpose.app.engine.estimator import Result
from kinpose.app.engine.player import Opened, Player
from kinpose.app.engine.takes import Takes
from kinpose.app.errors import AppError, log
from kinpose.app.gui.banner import Banner
from kinpose.app.gui.export_dialog import ExportDialog
from kinpose.app.gui.menus import add_menus, add_toolbar
from kinpose.app.gui.mode_actions import ModeActions
from kinpose.app.gui.playback_bar import ReviewBar, Transport
from kinpose.app.gui.preferences import Preferences
from kinpose.app.gui.setup_menu import SetupMenu
from kinpose.app.gui.source_menu import SourceMenu
from kinpose.app.gui.start_page import StartPage
from kinpose.app.gui.status import Status
from kinpose.app.gui.stream_menu import StreamMenu
from kinpose.app.gui.take_bar import TakeBar
from kinpose.app.gui.views.docks import Views
from kinpose.app.gui.widgets import action, row

_PICTURE_POLL_MS = 5
_STATUS_POLL_MS = 200


class Window(QMainWindow):
    def __init__(self, player: Player, preferences: Preferences) -> None:
        super().__init__()
        self.player, self.engine, self.preferences = player, player.engine, preferences
        self.takes = Takes(self.engine, Path(preferences.takes_folder))
        self.shown: Result | None = None
        self._opened: Opened | None = None
        self._interruption: str | None = None
        self._to_export: str | None = None  # once it is open
        self._make_parts()
        self._lay_out()
        self.setAcceptDrops(True)
        self._timers = [
            self._every(_PICTURE_POLL_MS, self._show_newest),
            self._every(_STATUS_POLL_MS, self.refresh),
        ]
        self.refresh()

    def _make_parts(self) -> None:
        player, preferences = self.player, self.preferences
        tip = "Open what was just recorded"
        self.replay = action(self, "Play last take", tip, self._open_last_take, "P")
        tip = "Save the poses of the last take, or of the file that is open"
        self.export = action(self, "Export…", tip, self._export, "Ctrl+E")
        self.views, self.status = Views(player, preferences), Status(player)
        self.modes = ModeActions(player, self.views)
        self.sources = SourceMenu(player, preferences, self)
        self.setup_menu, self.stream_menu = SetupMenu(self.engine, self), StreamMenu(player, self)
        self.take_bar = TakeBar(player, self.takes, preferences)
        self.transport, self.review_bar = Transport(player), ReviewBar(player)
        self.banner = Banner(self.replay, self.export)
        self.start_page = StartPage(self.sources)

    def _lay_out(self) -> None:
        add_menus(self)
        self.toolbar = add_toolbar(self)
        self.setStatusBar(self.status)
        layout = QVBoxLayout(page := QWidget())
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.banner)
        layout.addLayout(row(self.start_page, self.views), stretch=1)
        layout.addWidget(self.review_bar)
        layout.addWidget(self.take_bar)
        self.setCentralWidget(page)
        if not self.restoreGeometry(self.preferences.geometry):
            room = self.screen().availableSize()
            self.resize(
                min(max(room.width() * 9 // 10, 1280), 1700),
                min(max(room.height() * 9 // 10, 680), 1000),
            )

    def _every(self, milliseconds: int, slot: Callable[[], None]) -> QTimer:
        timer = QTimer(self, interval=milliseconds, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(slot)
        timer.start()
        return timer

    def open_on_screen(self) -> None:
        self.show()
        self.views.restore()
        self.views.colour.setFocus()

    def tell(self, problem: str) -> None:
        log(problem)
        self.banner.tell(problem)

    def _show_newest(self) -> None:
        self.player.poll()
        if self.player.opened is not self._opened:
            self.refresh()
        result = self.engine.newest
        if result is not None and result is not self.shown:
            self.shown = result
            self.views.show_result(result)
            if self.player.review:
                self.review_bar.refresh()
            # Qt paints before it serves this timer.
            QTimer.singleShot(0, self, lambda: self.status.note_drawn(result))

    def refresh(self) -> None:
        if self.player.opened is not self._opened:
            self._adopt(self.player.opened)
        self._report_news()
        takes, source = self.takes, self.player.opened
        to_go, has_take = takes.seconds_to_go, takes.last is not None and not takes.saving
        self.views.colour.prompt = f"{takes.next.action}\n{to_go}".strip() if to_go else ""
        self.replay.setEnabled(has_take and not takes.is_on)
        self.export.setEnabled(not takes.is_on and (has_take or not source.source.info.live))
        parts = self.modes, self.transport, self.take_bar, self.review_bar, self.status
        for part in (*parts, self.views.people, self.views.angles, self.start_page):
            part.refresh()

    def _adopt(self, opened: Opened) -> None:
        if self._opened:
            self.banner.hide()
            self.start_page.hide()
        self._opened, self.shown = opened, None
        self.views.show_result(None)
        self.setWindowTitle(f"{title(opened.source.info)} - kinpose")
        self.review_bar.setVisible(opened.review is not None)
        self.take_bar.setVisible(opened.review is None)
        if Path(opened.name).exists():
            self.preferences.remember(Path(opened.name))

    def _report_news(self) -> None:
        for take in self.takes.poll():
            self.banner.tell(f"Saved {take.path}: {take.summary}.", is_success=True)
        problems = [self.engine.notices.get() for _ in range(self.engine.notices.qsize())]
        if problems:
            self.tell("\n".join(problems))
            if self.player.capture.error in problems and self.player.opened.name.startswith(
                "kinect"
            ):
                self.start_page.check()
        self._show_interruption()
        review = self.player.review
        if self._to_export == self.player.opened.name and review and review.presence:
            self._to_export = None
            self._export()

    def _show_interruption(self) -> None:
        """A frozen picture must not pass for a live one."""
        capture = self.player.capture
        waiting = capture.waiting if capture.is_running and self.shown else None
        text = f"{waiting.status}…" if waiting and waiting.time else None
        if text != self._interruption:
            if text:
                self.tell(text)
            elif self.banner.text == self._interruption:
                self.banner.hide()
            self._interruption = text

    def _open_last_take(self) -> None:
        assert self.takes.last is not None
        self.player.open(str(self.takes.last.path))

    def _export(self) -> None:
        """While a sensor or the demo plays, the last take is meant."""
        if self.takes.last and not Path(self.player.opened.name).exists():
            self._to_export = str(self.takes.last.path)
            self._open_last_take()
            return
        if self.player.capture.is_playing:
            self.player.toggle()
        ExportDialog(self.player, self.takes.folder, self).open()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        if self.takes.is_on:
            raise AppError("A take is being recorded. Stop it before you open a file.")
        self.player.open(
            next(url for url in event.mimeData().urls() if url.isLocalFile()).toLocalFile()
        )

    def closeEvent(self, event: QCloseEvent) -> None:
        """A take that is still running is saved."""
        self.preferences.geometry = bytes(self.saveGeometry().data())
        self.preferences.layout = bytes(self.views.saveState().data())
        self.hide()
        for timer in self._timers:
            timer.stop()
        for dialog in self.findChildren(ExportDialog):
            dialog.abandon()
        self.player.close()
        self.takes.wait()
        self.start_page.wait()
        event.accept()
