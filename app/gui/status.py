"""The status bar: the source, the device, the rates, the latency and the drops."""

import statistics
import time
from collections import deque

from PySide6.QtWidgets import QProgressBar, QStatusBar

from kinpose.app.drawing import title
from kinpose.app.engine.estimator import Result
from kinpose.app.engine.player import Player
from kinpose.app.gui.widgets import plain_label

_TIPS = {
    "source": "What is playing",
    "streams": "Where live poses and markers are sent",
    "rates": "Frames from the source, and frames given poses, each second",
    "latency": "From a frame's capture to its being drawn with its poses",
    "drops": "Frames that the source lost",
    "device": "Where the networks run, and in what precision",
}


class Status(QStatusBar):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, self.latencies = player, deque[float](maxlen=30)
        self.labels = {name: plain_label() for name in _TIPS}
        self.activity, self.progress = plain_label(), QProgressBar(minimum=0, maximum=0)
        self.progress.setFixedSize(90, 12)
        source, *others = self.labels.values()
        for widget in (source, self.activity, self.progress):
            self.addWidget(widget)
        for label in others:
            self.addPermanentWidget(label)
        for name, label in self.labels.items():
            label.setToolTip(_TIPS[name])
            label.setMinimumWidth(1)

    def note_drawn(self, result: Result) -> None:
        if result.poses and result.capture.is_playing:
            self.latencies.append(time.monotonic() - result.captured)

    def refresh(self) -> None:
        engine, capture = self._player.engine, self._player.capture
        networks, rate = engine.estimator.networks, engine.pose_rate.per_second
        is_running = capture.is_playing and engine.newest is not None
        is_timed = is_running and rate and self.latencies
        texts = {
            "source": title(capture.source.info),
            "streams": "; ".join(outlet.description for outlet in engine.outlets),
            "rates": f"{engine.capture_rate.per_second:.0f} frames/s, {rate:.0f} poses/s"
            * is_running,
            "latency": f"{1000 * statistics.median(self.latencies):.0f} ms latency"
            if is_timed
            else "",
            "drops": f"{capture.dropped} dropped",
            "device": networks.description if networks else "",
        }
        for name, label in self.labels.items():
            label.setText(texts[name])
            label.setVisible(bool(texts[name]))
        wait = self._wait()
        self.progress.setVisible(wait is not None)
        self.activity.setText(f"{wait}…" if wait else self._state())

    def _wait(self) -> str | None:
        player, capture = self._player, self._player.capture
        if player.opening:
            return "Opening"
        if capture.is_running and capture.waiting:
            return capture.waiting.status
        is_starting = capture.is_playing and player.engine.newest is None
        return player.engine.estimator.busy_with or ("Starting" if is_starting else None)

    def _state(self) -> str:
        capture = self._player.capture
        if not capture.is_playing:
            return "Paused" if capture.is_running else "Ended"
        return "No poses" if self._player.engine.estimator.error else ""
