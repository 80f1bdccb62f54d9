"""Who is there: naming them, and in a recording swapping and merging them."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QInputDialog, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from kinpose.app.drawing import person_colour
from kinpose.app.engine.player import Player
from kinpose.app.gui.icons import icon
from kinpose.app.gui.widgets import action, button, row, tipped
from kinpose.app.session.edits import Merge, Name, Swap, check_name

_ID = Qt.ItemDataRole.UserRole
_KEPT_S = 3  # so that the list holds still while someone is briefly hidden


class PeopleView(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, self._listed = player, dict[int, str]()
        self._seen: dict[int, tuple[float, str]] = {}
        self.list = tipped(QListWidget(), "Click to choose people; double-click to name one")
        self.list.setSelectionMode(QListWidget.SelectionMode.MultiSelection)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.itemDoubleClicked.connect(lambda item: self._rename(item.data(_ID)))
        self.list.itemSelectionChanged.connect(self._enable)
        self.rename = action(
            self, "Name…", "Name the chosen person", lambda: self._rename(*self._chosen), "F2"
        )
        self.swap = action(
            self, "Swap", "Exchange the two chosen people from this frame on", self._swap
        )
        self.merge = action(self, "Merge", "The two chosen are one person", self._merge)
        self.undo = action(self, "Undo", "Take back the last edit", player.undo, "Ctrl+Z")
        self.redo = action(
            self, "Redo", "Make it again", lambda: player.undo(True), "Ctrl+Shift+Z", "Ctrl+Y"
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.list)
        layout.addLayout(row(*map(button, (self.rename, self.swap, self.merge, self.undo)), None))

    def sizeHint(self) -> QSize:
        return QSize(260, 140)

    @property
    def _chosen(self) -> list[int]:
        return sorted(item.data(_ID) for item in self.list.selectedItems())

    def refresh(self) -> None:
        names = self._names()
        if names != self._listed:
            chosen, self._listed = self._chosen, names
            self.list.clear()
            for person, name in names.items():
                dot = icon("dot", QColor(*person_colour(person)).name())
                item = QListWidgetItem(
                    dot, f"{person}: {name}" if name else f"Person {person}", self.list
                )
                item.setData(_ID, person)
                item.setSelected(person in chosen)
        self._enable()

    def _names(self) -> dict[int, str]:
        """Everyone in a recording, or else everyone in view."""
        engine = self._player.engine
        if review := engine.review:
            everyone = review.presence.spans if review.presence else ()
            return {person: review.edits.names.get(person, "") for person in everyone}
        if (shown := engine.newest) and shown.poses:
            now = shown.poses.time
            self._seen |= {each.id: (now, each.name or "") for each in shown.poses.people}
            self._seen = {
                key: seen for key, seen in self._seen.items() if 0 <= now - seen[0] < _KEPT_S
            }
        return {person: name for person, (_, name) in sorted(self._seen.items())}

    def _enable(self) -> None:
        review, count = self._player.engine.review, len(self._chosen)
        # A name given to a new estimate of a recording would be kept nowhere.
        self.rename.setEnabled(count == 1 and review is self._player.review)
        for each in (self.swap, self.merge):
            each.setEnabled(count == 2 and review is not None)
        self.undo.setEnabled(bool(review and review.edits.steps))
        self.redo.setEnabled(bool(review and review.undone))

    def _rename(self, person: int) -> None:
        engine = self._player.engine
        if engine.review is not self._player.review:
            return
        prompt, now = f"Name or role of person {person}:", self._listed.get(person, "")
        name, is_given = QInputDialog.getText(self, "Name", prompt, text=now)
        if is_given and engine.review:
            self._player.edit(Name(person, check_name(name)))
        elif is_given:
            engine.cast.name(person, check_name(name))
            engine.refresh()
        self.list.clearSelection()

    def _swap(self) -> None:
        self._player.edit(Swap(*self._chosen, self._player.time))  # type: ignore[call-arg]

    def _merge(self) -> None:
        earlier, later = self._chosen
        self._player.edit(Merge(later, into=earlier))
