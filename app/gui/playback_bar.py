"""Playing a file: pause, steps, speed and loop, and for a recording its timeline and trim."""

import math

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QVBoxLayout, QWidget

from kinpose.app.engine.player import Player
from kinpose.app.gui.icons import icon
from kinpose.app.gui.timeline import Timeline
from kinpose.app.gui.widgets import action, button, clock, plain_label, row, tipped
from kinpose.app.session.format import Description

_SPEEDS = 0.1, 0.25, 0.5, 1, 2, 4


class Transport(QWidget):
    """For any file."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, pace = player, player.engine.pace
        self.play = action(self, "Pause", "Pause or play", player.toggle, "Space")
        self.back = action(self, "Step back", "One frame back", lambda: player.step(False), "Left")
        self.forward = action(self, "Step on", "One frame on", lambda: player.step(True), "Right")
        self.loop = action(
            self,
            "Loop",
            "Play again at the end",
            lambda: setattr(pace, "loops", not pace.loops),
            "L",
            checkable=True,
        )
        self.speed = tipped(QComboBox(), "Speed of playback")
        self.speed.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.speed.addItems([f"{speed:g}×" for speed in _SPEEDS])
        self.refresh()
        self.speed.currentIndexChanged.connect(lambda index: setattr(pace, "speed", _SPEEDS[index]))
        steps = (button(each, is_icon=True) for each in (self.back, self.play, self.forward))
        self.setLayout(row(*steps, self.speed, button(self.loop)))

    def refresh(self) -> None:
        player, pace, ink = (
            self._player,
            self._player.engine.pace,
            self.palette().buttonText().color().name(),
        )
        is_playing, is_file = player.capture.is_playing, not player.opened.source.info.live
        self.back.setIcon(icon("back", ink))
        self.forward.setIcon(icon("forward", ink))
        self.play.setIcon(icon("pause" if is_playing else "play", ink))
        self.play.setText("Pause" if is_playing else "Play")
        self.play.setEnabled(is_file or not is_playing)  # a sensor that failed can be tried again
        self.back.setEnabled(player.review is not None)
        for control in (self.forward, self.loop, self.speed):
            control.setEnabled(is_file)
        self.loop.setChecked(pace.loops)
        self.speed.setCurrentIndex(_SPEEDS.index(pace.speed))


class ReviewBar(QWidget):
    """For a recording."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, self.timeline = player, Timeline(player)
        self.position, self.about = plain_label(), plain_label()
        self.about.setMinimumWidth(1)
        self.start = action(
            self,
            "Start here",
            "Trim off what is before",
            lambda: player.trim(start=player.time),
            "I",
        )
        self.end = action(
            self, "End here", "Trim off what is after", lambda: player.trim(end=player.time), "O"
        )
        self.whole = action(self, "Whole take", "Remove the trim", lambda: player.trim(0, math.inf))
        trims = map(button, (self.start, self.end, self.whole))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 0)
        layout.setSpacing(4)
        layout.addWidget(self.timeline)
        layout.addLayout(row(self.position, None, self.about, None, *trims))

    def refresh(self) -> None:
        player, review = self._player, self._player.review
        for each in (self.start, self.end):
            each.setEnabled(review is not None)
        self.whole.setEnabled(player.engine.pace.trim != (0, math.inf))
        if review:
            shown = player.engine.newest
            frame = f", frame {shown.frame.index}" if shown else ""
            self.position.setText(
                f"{clock(player.time, 2)} of {clock(review.session.seconds, 2)}{frame}"
            )
            self.about.setText(_describe(review.edits.description))
            self.timeline.update()


def _describe(take: Description) -> str:
    number = f"take {take.take}" if take.take and (take.participant or take.action) else ""
    return ", ".join(
        filter(None, (take.participant, take.action, number, " ".join(take.notes.split())))
    )
