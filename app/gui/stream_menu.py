"""Switches the live streams on and off."""

from PySide6.QtWidgets import QInputDialog, QMenu, QWidget

from kinpose.app.engine.player import Player
from kinpose.app.gui.widgets import action
from kinpose.app.stream.lsl import LslOutlet
from kinpose.app.stream.osc import OscOutlet
from kinpose.app.stream.outlet import USUAL_ROLES


class StreamMenu(QMenu):
    def __init__(self, player: Player, parent: QWidget) -> None:
        super().__init__("&Stream", parent, toolTipsVisible=True)
        self._player, self._engine, self._address = player, player.engine, "9000"
        tip = "Poses and markers, for LabRecorder on this machine"
        self.lsl = action(self, "LSL", tip, lambda: self._toggle("LSL"), checkable=True)
        tip = "Poses and markers, for TouchDesigner and the like"
        self.osc = action(self, "OSC…", tip, lambda: self._toggle("OSC"), checkable=True)
        self.addActions([self.lsl, self.osc])
        self.aboutToShow.connect(self._refresh)

    def _refresh(self) -> None:
        kinds = {outlet.kind for outlet in self._engine.outlets}
        self.lsl.setChecked("LSL" in kinds)
        self.osc.setChecked("OSC" in kinds)

    def _toggle(self, kind: str) -> None:
        engine, before = self._engine, self._engine.outlets
        engine.outlets = tuple(outlet for outlet in before if outlet.kind != kind)
        for outlet in {*before} - {*engine.outlets}:
            outlet.close()
        if engine.outlets == before and (kind == "LSL" or self._ask_address()):
            engine.cast.roles = engine.cast.roles or USUAL_ROLES
            source = self._player.opened.source.info.name
            made = (
                LslOutlet(source, engine.cast.roles) if kind == "LSL" else OscOutlet(self._address)
            )
            engine.outlets += (made,)

    def _ask_address(self) -> bool:
        prompt = "A port on this machine, or HOST:PORT to send poses to another:"
        address, is_given = QInputDialog.getText(
            self.parentWidget(), "OSC", prompt, text=self._address
        )
        self._address = address.strip() if is_given else self._address
        return is_given
