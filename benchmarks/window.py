"""The window, on the demo: two people, 1920×1080 colour and 512×424 depth.

    python benchmarks/window.py start           # until it shows, and until the first poses
    python benchmarks/window.py live            # playing, switching and recording
    python benchmarks/window.py soak [MINUTES]  # 200 mode switches and 20 source changes in 10

Run it on a quiet machine, with a screen or under xvfb-run. It exits non-zero if a target is missed.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from kinpose.app.engine.live import Engine
from kinpose.app.engine.player import Opened, Player
from kinpose.app.gui.launch import open_window
from kinpose.app.gui.preferences import Preferences
from kinpose.app.session.reader import Session
from kinpose.inference.config import ModelConfig

HELP_S, VISIBLE_S, FIRST_POSES_S = 0.3, 1.5, 4
LONGEST_STALL_MS, POSES_PER_S, LATENCY_MS = 50, 25, 80
MOST_MB, MOST_GROWTH_MB = 1000, 50
PHASE_S = 20
# The real command, which tells when its first paint is over and when it shows poses.
WATCHED = """
from kinpose.app.cli.main import main
from kinpose.app.gui.window import QTimer, Window

def show(window, show=Window.open_on_screen):
    show(window)
    QTimer.singleShot(0, lambda: (window.repaint(), print("visible", flush=True), poll.start()))
    poll = QTimer(window, interval=5)
    poll.timeout.connect(lambda: window.shown and window.shown.poses and finish())
    finish = lambda: (print("poses", flush=True), window.close())

Window.open_on_screen = show
main(["demo"])
"""


def start(folder: Path) -> bool:
    def times(*arguments: str) -> list[float]:
        began, environment = time.perf_counter(), os.environ | {"XDG_CONFIG_HOME": str(folder)}
        command = sys.executable, *arguments
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as child:
            return [time.perf_counter() - began for _ in child.stdout]

    times("-c", WATCHED)  # the very first start also traces the networks
    visible, poses = np.median([times("-c", WATCHED)[:2] for _ in range(5)], axis=0)
    helped = np.median([times("-m", "kinpose", "--help")[-1] for _ in range(5)])
    print(f"--help {helped:.2f} s; window visible {visible:.2f} s; first poses {poses:.2f} s")
    return helped <= HELP_S and visible <= VISIBLE_S and poses <= FIRST_POSES_S


class Sitting:
    def __init__(self, folder: Path) -> None:
        self._application = QApplication([])
        player = Player(Engine(ModelConfig()), Opened.named("demo"))
        self.window = open_window(player, Preferences(takes_folder=str(folder)))
        self.modes = itertools.cycle(self.window.modes.modes.values())
        while not (self.window.shown and self.window.shown.poses):
            self.run(0.2)
        self.run(2)

    def run(self, seconds: float) -> list[float]:
        """The milliseconds between beats of a timer that asks for one every 2."""
        beats = [time.perf_counter()]
        heart = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        heart.timeout.connect(lambda: beats.append(time.perf_counter()))
        heart.start()
        QTimer.singleShot(round(1000 * seconds), QApplication.exit)
        QApplication.exec()
        return (1000 * np.diff(beats)).tolist()

    def phase(self, name: str, switches: bool = False) -> tuple[bool, float, float]:
        """Whether it never stalled; the poses a second; and the latency."""
        gaps, rates, latencies = [], [], []
        for _ in range(PHASE_S):
            if switches:
                QTimer.singleShot(10, next(self.modes).trigger)
            gaps += self.run(1)
            rates.append(self.window.engine.pose_rate.per_second)
            latencies += self.window.status.latencies
            self.window.status.latencies.clear()
        rate, latency = np.mean(rates), 1000 * np.median(latencies)
        print(
            f"{name}: {rate:.1f} poses/s; latency {latency:.0f} ms; "
            f"longest stall {max(gaps):.0f} ms, 99th percentile {np.percentile(gaps, 99):.0f}; "
            f"{megabytes():.0f} MB"
        )
        return max(gaps) <= LONGEST_STALL_MS, rate, latency

    def take(self, measure: bool) -> Session:
        self.window.takes.toggle()
        self.recording = self.phase("recording") if measure else self.run(3)
        self.window.takes.toggle()
        while self.window.takes.saving:
            self.run(0.2)
        return Session(self.window.takes.last.path)


def megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6


def live(folder: Path) -> bool:
    sitting = Sitting(folder)
    is_smooth = sitting.phase("playing")[0]
    totals = sitting.take(measure=True).totals()
    print(f"  {totals.frames / PHASE_S:.1f} frames/s recorded, {totals.dropped} dropped")
    has_no_stall, rate, latency = sitting.recording
    is_smooth &= has_no_stall & sitting.phase("switching", switches=True)[0]
    is_whole = not totals.dropped and totals.frames > 29 * PHASE_S
    is_small = megabytes() <= MOST_MB
    sitting.window.close()
    return is_smooth and is_whole and is_small and rate >= POSES_PER_S and latency <= LATENCY_MS


def soak(folder: Path, minutes: str = "10") -> bool:
    sitting, readings, gaps = Sitting(folder), [], []
    sources = itertools.cycle([str(sitting.take(measure=False).path), "demo"])
    for switch in range(200):
        if switch % 10 == 0:
            sitting.window.player.open(next(sources))
        sitting.window.engine.pace.loops = True
        QTimer.singleShot(10, next(sitting.modes).trigger)
        gaps += sitting.run(float(minutes) * 60 / 200)
        readings.append(megabytes())
    sitting.window.close()
    tenths = np.median(np.reshape(readings, (10, -1)), axis=1)
    print("MB in each tenth:", *tenths.round().astype(int), f"; at most {max(readings):.0f}")
    print(f"longest stall {max(gaps):.0f} ms; {np.sum(np.array(gaps) > LONGEST_STALL_MS)} too long")
    return tenths[-1] - tenths[1] < MOST_GROWTH_MB and max(readings) <= MOST_MB


if __name__ == "__main__":
    part, *options = sys.argv[1:] or sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        is_met = {"start": start, "live": live, "soak": soak}[part](Path(scratch), *options)
    sys.exit(0 if is_met else "A target was missed.")
