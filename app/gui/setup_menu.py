"""The menu in which the user describes the lab: which way is forward, and how tall people are."""

from dataclasses import replace

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QInputDialog, QMenu, QWidget

from kinpose.app.engine.live import Engine
from kinpose.inference.config import FORWARDS, HEIGHTS_M

_LABELS = {
    "away": "Away from the camera",
    "towards": "Towards the camera",
    "left": "To the left of the picture",
    "right": "To the right of the picture",
    "walk": "Along the next straight walk",
}


class SetupMenu(QMenu):
    def __init__(self, engine: Engine, parent: QWidget) -> None:
        super().__init__("Set-up", parent)
        self._engine = engine
        self.addSection("Forward is")
        choice = QActionGroup(self)
        self.forwards = {name: choice.addAction(self.addAction(_LABELS[name])) for name in FORWARDS}
        for name, action in self.forwards.items():
            action.setCheckable(True)
            action.setChecked(FORWARDS[name] == engine.estimator.setup.forward)
            action.triggered.connect(lambda _=False, name=name: self._set_forward(name))
        self.addSeparator()
        self.ask_height = self.addAction("Height of people, without depth…")
        self.ask_height.triggered.connect(self._ask_height)

    def _set_forward(self, name: str) -> None:
        setup = self._engine.estimator.setup
        self._engine.set_setup(replace(setup, forward=FORWARDS[name], walk=setup.walk + 1))

    def _ask_height(self) -> None:
        prompt = (
            "Where depth has not measured someone, their distance follows from this height (m):"
        )
        height, is_given = QInputDialog.getDouble(
            self.parentWidget(),
            "Height",
            prompt,
            self._engine.estimator.setup.height,
            *HEIGHTS_M,
            2,
            step=0.01,
        )
        if is_given:
            self._engine.set_setup(replace(self._engine.estimator.setup, height=height))
