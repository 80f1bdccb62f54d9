"""Exports what is open, with progress and a way to cancel."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QProgressBar, QPushButton, QVBoxLayout, QWidget

from kinpose.app.batch.background import Background
from kinpose.app.batch.plan import Batch
from kinpose.app.engine.player import Player
from kinpose.app.errors import AppError
from kinpose.app.gui.export_form import ExportForm
from kinpose.app.gui.widgets import plain_label, row


class ExportDialog(QDialog):
    def __init__(self, player: Player, takes_folder: Path, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Export {player.opened.source.info.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(560)
        self.work: Background | None = None
        self._batch: Batch | None = None
        self.form, self.message = ExportForm(player, takes_folder), plain_label(wraps=True)
        self.progress = QProgressBar()
        self.export, self.replace = QPushButton("Export", default=True), QPushButton("Replace")
        self.reveal, self.cancel = QPushButton("Show the folder"), QPushButton("Close")
        self.export.clicked.connect(lambda: self._start(overwrite=False))
        self.replace.clicked.connect(lambda: self._start(overwrite=True))
        self.reveal.clicked.connect(self._reveal)
        self.cancel.clicked.connect(self.reject)
        self.form.path.textChanged.connect(self.replace.hide)  # leave was for the other name
        self._timer = QTimer(self, interval=50)
        self._timer.timeout.connect(self._poll)
        layout = QVBoxLayout(self)
        for widget in (self.form, self.message, self.progress):
            layout.addWidget(widget)
        layout.addStretch()
        layout.addLayout(row(self.reveal, None, self.replace, self.export, self.cancel))
        self._show_state()

    def reject(self) -> None:
        """While it works, closing only cancels."""
        if self.work:
            self.work.cancel()
        else:
            super().reject()

    def abandon(self) -> None:
        if self.work:
            self.work.cancel()
            self.work.wait()
        self._timer.stop()

    def _start(self, overwrite: bool) -> None:
        try:
            self._batch = replace(self.form.batch(), overwrite=overwrite)
        except AppError as error:
            self.message.setText(str(error))
            return
        self.work = Background(self._batch)
        self._timer.start()
        self._show_state()

    def _poll(self) -> None:
        assert self.work is not None
        self.work.poll()
        stage, ending, news = self.work.stage, self.work.ending, self.work.news
        self.message.setText(f"{stage.what}…")
        self.progress.setRange(0, stage.total or 0)
        self.progress.setValue(stage.done)
        if ending:
            self._timer.stop()
            self.work = None
            self._show_state()
            if ending.in_the_way:
                news = [f"{ending.in_the_way} exists already. Replace it, or choose another name."]
            elif ending.problem or ending.is_cancelled:
                news = [ending.problem or "Cancelled. Nothing was written."]
            self.message.setText("\n".join(news))
            self.replace.setVisible(ending.in_the_way is not None)
            self.reveal.setVisible(not (ending.problem or ending.is_cancelled))
            self.resize(self.width(), self.heightForWidth(self.width()))

    def _show_state(self) -> None:
        is_working = self.work is not None
        self.form.setEnabled(not is_working)
        self.export.setEnabled(not is_working)
        self.progress.setVisible(is_working)
        self.cancel.setText("Cancel" if is_working else "Close")
        self.replace.hide()
        self.reveal.hide()

    def _reveal(self) -> None:
        assert self._batch is not None
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._batch.output.parent))
