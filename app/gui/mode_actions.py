"""What poses are estimated from, and the ways to look into that."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject

from kinpose.app.engine.player import Player
from kinpose.app.gui.views.docks import Views
from kinpose.app.gui.widgets import action
from kinpose.inference.config import Mode

_TIPS = {Mode.RGBD: "colour and depth", Mode.RGB: "colour alone", Mode.DEPTH: "depth alone"}


class ModeActions(QObject):
    def __init__(self, player: Player, views: Views) -> None:
        super().__init__(views)
        self._player, self._engine, self._views = player, player.engine, views
        tip = "Show the poses that were recorded, with your edits"
        self.recorded = action(self, "Recorded", tip, player.show_recorded, "0", checkable=True)
        self.modes = {
            mode: action(
                self, mode.label, f"Estimate poses from {_TIPS[mode]}",
                partial(self._set_mode, mode), str(key), checkable=True,
            )
            for key, mode in enumerate(Mode, start=1)
        }  # fmt: skip
        self.whole_body = action(
            self,
            "Whole body",
            "Also find faces and hands",
            self._set_whole_body,
            "W",
            checkable=True,
        )
        self.compare = action(
            self,
            "Compare",
            "Show RGB only beside RGB-D, on the same frames",
            self._compare,
            "C",
            checkable=True,
        )
        self.inspect = action(
            self, "Inspector", "Show the network's own maps", self._inspect, "X", checkable=True
        )
        for each in self.findChildren(type(self.compare)):
            each.triggered.connect(self.refresh)

    def refresh(self) -> None:
        engine, estimator, usable = self._engine, self._engine.estimator, self._player.modes
        self.recorded.setVisible(self._player.review is not None)
        self.recorded.setChecked(engine.review is not None)
        for mode, each in self.modes.items():
            each.setEnabled(mode in usable)
            each.setChecked(engine.review is None and mode is estimator.mode)
        self.whole_body.setEnabled(engine.review is None and estimator.mode.uses_colour)
        self.whole_body.setChecked(estimator.setup.whole_body)
        self.compare.setEnabled(Mode.RGBD in usable)
        self.compare.setChecked(estimator.compares)
        self._views.compared.setVisible(estimator.compares)
        dock = self._views.docks["Inspector"]
        estimator.inspects &= not dock.isHidden()  # the user may have closed it
        dock.setVisible(estimator.inspects)
        self.inspect.setEnabled(bool(usable))
        self.inspect.setChecked(estimator.inspects)

    def _set_mode(self, mode: Mode) -> None:
        self._engine.estimator.compares &= mode is Mode.RGBD
        self._engine.set_mode(mode)

    def _set_whole_body(self) -> None:
        self._engine.set_setup(
            replace(self._engine.estimator.setup, whole_body=self.whole_body.isChecked())
        )

    def _compare(self) -> None:
        self._engine.estimator.compares = self.compare.isChecked()
        self._engine.set_mode(Mode.RGBD)

    def _inspect(self) -> None:
        estimator, dock = self._engine.estimator, self._views.docks["Inspector"]
        estimator.inspects = self.inspect.isChecked()
        dock.setVisible(estimator.inspects)
        dock.raise_()
        self._engine.set_mode(estimator.mode)
