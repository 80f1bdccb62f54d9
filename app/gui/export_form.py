"""The choices of an export."""

import math
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from kinpose.app.batch.completing import Completion
from kinpose.app.batch.estimating import Estimation
from kinpose.app.batch.plan import Batch
from kinpose.app.engine.player import Player
from kinpose.app.errors import AppError
from kinpose.app.export.formats import RATES_HZ, Axes, Choices, Format
from kinpose.app.files import unused_path
from kinpose.app.gui.widgets import action, button, row
from kinpose.app.sources import stem_of

_FORMATS = {
    Format.CSV: "CSV, for spreadsheets, R and pandas",
    Format.JSONL: "JSON Lines, a line to a frame",
    Format.NPZ: "NPZ, NumPy arrays",
    Format.TRC: "TRC, for OpenSim",
    Format.C3D: "C3D, for Visual3D and Mokka",
    Format.BVH: "BVH, for Blender",
    Format.MP4: "MP4, a video with skeletons",
    Format.OPENPOSE: "OpenPose JSON, a folder",
    Format.COCO: "COCO results",
    Format.NTU: "NTU RGB+D skeleton",
    Format.PYSKL: "PYSKL annotations, 2D",
    Format.PYSKL3D: "PYSKL annotations, 3D",
    Format.MCAP: "MCAP, a recording of its own",
}


class ExportForm(QWidget):
    def __init__(self, player: Player, takes_folder: Path) -> None:
        super().__init__()
        self._player, opened, review = player, player.opened, player.review
        self.format, self.poses, self.axes = QComboBox(), QComboBox(), QComboBox()
        self.format.addItems(list(_FORMATS.values()))
        folder = Path(opened.name).absolute().parent if Path(opened.name).exists() else takes_folder
        self._base = folder / stem_of(opened.name)
        self.path = QLineEdit()
        self._modes = [*[None] * (review is not None), *player.modes]
        self.poses.addItems(
            [
                f"Estimate again: {mode.label}" if mode else "As recorded, with your edits"
                for mode in self._modes
            ]
        )
        shown = None if player.engine.review else player.engine.estimator.mode
        self.poses.setCurrentIndex(self._modes.index(shown) if shown in self._modes else 0)
        self.axes.addItems(
            [
                "The format's usual",
                "Camera: x right, y down, z forward",
                "Floor: x forward, y left, z up",
            ]
        )
        self._seconds = math.ceil(100 * review.session.seconds) / 100 if review else math.inf
        self.start, self.end = (
            _number(0, min(self._seconds, 1e6), at, " s", 3) for at in player.engine.pace.trim
        )
        self.people = QListWidget()
        self.people.setFixedHeight(70)
        for person in review.presence.spans if review and review.presence else ():
            item = QListWidgetItem(review.presence.label(person), self.people)  # type: ignore[union-attr]
            item.setData(Qt.ItemDataRole.UserRole, person)
            item.setCheckState(Qt.CheckState.Checked)
        self.extras = {
            "rate": (QCheckBox("Resample to"), _number(*RATES_HZ, 30, " Hz", 0)),
            "fill": (QCheckBox("Fill gaps up to"), _number(0.01, 10, 0.2, " s", 2)),
            "low_pass": (QCheckBox("Filter without lag at"), _number(0.1, 100, 6, " Hz", 1)),
        }
        self.blur = QCheckBox("Blur the faces of the people found")
        self._lay_out()
        self.format.currentIndexChanged.connect(self._rename)
        for choice in (self.format, self.poses):
            choice.currentIndexChanged.connect(self._enable)
        self._rename()
        self._enable()

    def _lay_out(self) -> None:
        self._form = form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Format", self.format)
        form.addRow(
            "Save as",
            row(self.path, button(action(self, "Browse…", "Choose a place", self._browse))),
        )
        form.addRow("Poses", self.poses)
        form.addRow("From", span := row(self.start, "to", self.end, None))
        form.addRow("People", self.people)
        form.addRow("Axes", self.axes)
        for tick, number in self.extras.values():
            form.addRow(tick, row(number, None))
            tick.toggled.connect(self._enable)
        form.addRow(self.blur)
        for only_for_a_recording in (span, self.people):
            form.setRowVisible(only_for_a_recording, self._player.review is not None)

    @property
    def wanted(self) -> Format:
        return list(_FORMATS)[self.format.currentIndex()]

    def batch(self) -> Batch:
        estimator, mode = self._player.engine.estimator, self._modes[self.poses.currentIndex()]
        items = [self.people.item(number) for number in range(self.people.count())]
        chosen = [item for item in items if item.checkState() == Qt.CheckState.Checked]
        if not chosen and items and self.people.isEnabled():
            raise AppError("Nobody is ticked. Tick at least one person.")
        people = tuple(str(item.data(Qt.ItemDataRole.UserRole)) for item in chosen)
        rate, fill, low_pass = (
            box.value() if box.isEnabled() else None for _, box in self.extras.values()
        )
        choices = Choices(
            # The boxes round to a millisecond, which must not cost the first or last frame.
            max(self.start.value() - 0.0005, 0),
            self.end.value() + 0.0005 if self.end.value() < self.end.maximum() else math.inf,
            people if self.people.isEnabled() and len(chosen) < len(items) else (),
            [None, *Axes][self.axes.currentIndex()] if self.axes.isEnabled() else None,
            rate,
            fill,
            low_pass,
            self.blur.isEnabled() and self.blur.isChecked(),
        )
        settings = estimator.settings
        recipe: Estimation | Completion = Completion(device=settings.device)
        if mode:
            setup = replace(
                estimator.setup, whole_body=estimator.setup.whole_body and mode.uses_colour
            )
            recipe = Estimation(settings, setup, mode, self._player.opened.camera)
        elif isinstance(settings.model, Path) or isinstance(settings.refiner, Path):
            recipe = Completion(False, settings.model, settings.refiner, settings.device)
        if not self.path.text().strip():
            raise AppError("The export has no name. Type one, or use Browse.")
        path = self._base.parent / Path(self.path.text().strip()).expanduser()
        if not (path.suffix or path.is_dir()):
            path = path.with_suffix(self.wanted.suffix)
        return Batch([self._player.opened.name], path, self.wanted, recipe, choices)

    def _rename(self) -> None:
        """It keeps the folder and the name that the user gave."""
        if self.path.isModified():
            self._base = self._base.parent / Path(
                self.path.text().strip() or "take"
            ).expanduser().with_suffix("")
        name = self._base.name + (self.wanted.suffix or "_openpose")
        self.path.setText(str(unused_path(self._base.with_name(name))))

    def _enable(self) -> None:
        wanted = self.wanted
        self.people.setEnabled(self._modes[self.poses.currentIndex()] is None)  # else ids are new
        self.axes.setEnabled(wanted.has_floor_axes)
        self.blur.setEnabled(wanted is Format.MP4)
        self.extras["rate"][0].setEnabled(not wanted.has_images)
        for tick, number in self.extras.values():
            number.setEnabled(tick.isEnabled() and tick.isChecked())

    def _browse(self) -> None:
        unasked = QFileDialog.Option.DontConfirmOverwrite  # the export itself asks
        if path := QFileDialog.getSaveFileName(self, "Export", self.path.text(), options=unasked)[
            0
        ]:
            self.path.setText(path)
            self.path.setModified(True)


def _number(least: float, most: float, value: float, unit: str, decimals: int) -> QDoubleSpinBox:
    box = QDoubleSpinBox(suffix=unit, decimals=decimals, minimum=least, maximum=most)
    box.setValue(min(value, most))
    box.setMinimumWidth(100)
    return box
