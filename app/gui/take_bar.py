"""Recording: the button, what the take is of, markers and how it is going."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit, QMenu, QSpinBox, QWidget

from kinpose.app.engine.player import Player
from kinpose.app.engine.takes import DISCARDED, Takes
from kinpose.app.files import read_names
from kinpose.app.gui.icons import icon
from kinpose.app.gui.preferences import Preferences
from kinpose.app.gui.widgets import action, button, clock, plain_label, row, tipped
from kinpose.app.session.recorder import Recorder

_COUNTDOWNS_S = 0, 3, 5, 10


class TakeBar(QWidget):
    def __init__(self, player: Player, takes: Takes, preferences: Preferences) -> None:
        super().__init__()
        self._player, self._takes, self._preferences = player, takes, preferences
        self._marks = 0
        self._make_actions()
        self._make_fields()
        self.readout, record = plain_label(), button(self.record)
        record.setObjectName("record")
        self.readout.setMinimumWidth(1)
        self._planning = [
            *(self.participant, self.action, self.number, self.notes),
            *(button(self.next), button(self.retake), button(self.options)),
        ]
        self.setLayout(
            row(
                record,
                self.readout,
                *self._planning,
                None,
                self.label,
                button(self.mark),
                margins=(6, 4),
            )
        )

    def _make_actions(self) -> None:
        self.record = action(self, "Record", "Start or stop recording", self._toggle, "R", "Ctrl+R")
        self.mark = action(
            self,
            "Marker",
            "Mark this moment in the take and the streams",
            self._mark,
            "M",
            "Ctrl+M",
        )
        tip = f"Record the last take again; the earlier one moves to {DISCARDED}/"
        self.retake = action(self, "Retake", tip, self._retake, "Shift+R")
        self.next = action(
            self, "Next", "Go on to the next in the lists", lambda: self._step(1), "N"
        )
        self.previous = action(
            self, "Previous", "Go back in the lists", lambda: self._step(-1), "Shift+N"
        )
        self.poses_only = action(
            self, "Poses only", "Store no images", self._read_options, checkable=True
        )
        self.countdowns = QActionGroup(self)
        for seconds in _COUNTDOWNS_S:
            text = f"Count down {seconds} s" if seconds else "No countdown"
            choice = action(self, text, "Before each take", self._read_options, checkable=True)
            choice.setData(seconds)
            choice.setChecked(seconds in (0, self._preferences.countdown_s))
            self.countdowns.addAction(choice)
        lists = "A text file, with one to a line"
        self.load_participants = action(
            self, "List of participants…", lists, lambda: self._load(self.participant)
        )
        self.load_actions = action(self, "List of actions…", lists, lambda: self._load(self.action))
        self.choose_folder = action(
            self, "Folder for takes…", "Where takes are saved", self._choose_folder
        )
        self.options = tipped(
            QMenu("Options", self, toolTipsVisible=True), "Countdown, lists and folder"
        )
        self.options.addActions(self.countdowns.actions())
        self.options.addSeparator()
        self.options.addActions(
            [self.load_participants, self.load_actions, self.choose_folder, self.poses_only]
        )
        self._read_options()

    def _make_fields(self) -> None:
        self.participant, self.action = QComboBox(editable=True), QComboBox(editable=True)
        self.number = tipped(
            QSpinBox(prefix="Take ", minimum=1, maximum=9999), "Counts up by itself"
        )
        self.notes = tipped(QLineEdit(placeholderText="Notes"), "Kept with the take")
        self.label = tipped(
            QLineEdit(placeholderText="Marker label", maxLength=60), "For the next markers"
        )
        self.label.setFixedWidth(120)
        for box, hint, tip in (
            (
                self.participant,
                "Participant",
                "Their code. It is kept in the take, and names its file.",
            ),
            (self.action, "Action", "What they do. It is kept in the take, and names its file."),
        ):
            box.setToolTip(tip)
            box.setMinimumWidth(125)
            box.setCompleter(None)  # type: ignore[arg-type]
            box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            box.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            box.lineEdit().setPlaceholderText(hint)  # type: ignore[union-attr]
            box.lineEdit().returnPressed.connect(box.clearFocus)  # type: ignore[union-attr]
            box.currentTextChanged.connect(self._read_names)
            box.activated.connect(box.clearFocus)
        self.number.valueChanged.connect(lambda number: self._change(take=number))
        self.number.editingFinished.connect(self.number.clearFocus)
        self.notes.textChanged.connect(lambda text: self._change(notes=text))
        for field in (self.notes, self.label):
            field.returnPressed.connect(field.clearFocus)

    def refresh(self) -> None:
        takes, engine, is_on = self._takes, self._player.engine, self._takes.is_on
        can_record = self._player.capture.is_running and self._player.review is None
        self.record.setEnabled(is_on or can_record)
        self.record.setText("Stop" if engine.recorder else "Cancel" if is_on else "Record")
        self.record.setIcon(icon("stop" if is_on else "dot", "white"))
        self.retake.setEnabled(
            can_record and not (is_on or takes.saving) and takes.last is not None
        )
        self.mark.setEnabled(bool(engine.recorder or engine.outlets))
        for each in (self.next, self.previous):
            each.setEnabled(not is_on and bool(takes.participants or takes.actions))
        for widget in self._planning:
            widget.setVisible(not is_on)
        self.number.setValue(takes.next.take or 1)
        self.readout.setVisible(is_on)
        if engine.recorder:
            self.readout.setText(_describe(engine.recorder))
        else:
            self.readout.setText(f"Recording in {takes.seconds_to_go}…" if is_on else "")

    def _toggle(self) -> None:
        if field := self.focusWidget():
            field.clearFocus()
        self._marks = 0
        self._takes.toggle()
        self.refresh()

    def _retake(self) -> None:
        self._takes.retake()
        self._show_next()
        self.refresh()

    def _mark(self) -> None:
        self._marks += 1
        self._player.engine.mark(self.label.text().strip() or f"marker {self._marks}")
        self.refresh()

    def _step(self, by: int) -> None:
        self._takes.step(by)
        self._show_next()

    def _show_next(self) -> None:
        wanted = self._takes.next
        self.participant.setCurrentText(wanted.participant)
        self.action.setCurrentText(wanted.action)
        self.notes.setText(wanted.notes)
        self._takes.next = wanted

    def _change(self, **facts: object) -> None:
        self._takes.next = replace(self._takes.next, **facts)  # type: ignore[arg-type]

    def _read_names(self) -> None:
        self._takes.describe(self.participant.currentText(), self.action.currentText())

    def _read_options(self) -> None:
        self._takes.with_images = not self.poses_only.isChecked()
        self._takes.countdown_s = self._preferences.countdown_s = (
            self.countdowns.checkedAction().data()
        )

    def _load(self, box: QComboBox) -> None:
        if path := QFileDialog.getOpenFileName(
            self, "One to a line", "", "Lists (*.txt *.csv);;All (*)"
        )[0]:
            names = read_names(Path(path))
            (self._takes.participants if box is self.participant else self._takes.actions)[:] = (
                names
            )
            box.clear()
            box.addItems(names)

    def _choose_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(
            self, "Folder for takes", str(self._takes.folder)
        ):
            self._takes.folder, self._preferences.takes_folder = Path(path), path
            self._read_names()


def _describe(take: Recorder) -> str:
    parts = [take.path.name, clock(take.seconds), f"{take.bytes / 1e6:.0f} MB"]
    if take.minutes_left < 10_000:
        parts.append(f"{take.minutes_left:.0f} min of disk left")
    parts += [f"{take.dropped} dropped", f"{take.markers} marker{'s' * (take.markers != 1)}"]
    return "   ·   ".join(parts + ["poses only"] * (not take.with_images))
