"""kinpose and MediaPipe 0.10.21 in turn, on the same decoded frames, with default settings.

    python benchmarks/peers.py PYTHON [VIDEO...]

PYTHON has that mediapipe. The RGB-D rows are simulated people at the Kinect's resolution. Each
VIDEO, of one person, adds rows without depth. Times are means, so they include the frames that
cost most. Run it on a quiet machine. It exits non-zero if a target is missed.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from kinpose.app.sources import frames_between, open_source
from kinpose.app.timing import time_pipeline
from kinpose.device.frame import Frame
from kinpose.inference.config import Mode, ModelConfig, PipelineOptions
from kinpose.inference.model_bundle import ModelBundle
from kinpose.training.data.corpus import Corpus
from kinpose.training.simulator.scripts import Scripts
from kinpose.training.simulator.studio import Studio

ROUNDS, FRAMES, SEED = 3, 120, 11


@dataclass(frozen=True)
class Race:
    name: str
    mode: Mode
    target: float  # times as fast as the peer
    peer: str = "Pose"


RGB, WHOLE = Race("RGB only", Mode.RGB, 2), Race("whole body", Mode.RGB, 2, "Holistic")
RGBD, THREE = Race("RGB-D", Mode.RGBD, 1.3), Race("three people, RGB-D", Mode.RGBD, 2)
MOST_FOR_SIX = 3  # times the cost of one


def simulated(people: int, frames: int = FRAMES) -> list[Frame]:
    corpus = Corpus(held_out=True)
    scenes = Scripts(corpus, SEED).group(people, (frames + 1) / 30)
    return [frame for frame, _ in Studio(corpus, SEED).film(people, scenes)]


class Track:
    def __init__(self, peer: subprocess.Popen, scratch: Path) -> None:
        self._peer, self._file, self._networks = peer, scratch, ModelBundle(ModelConfig())
        self.is_met = True
        print(self._networks.description)

    def race(self, scene: str, frames: list[Frame], races: list[Race], calls: int = 1) -> None:
        """The peer finds one person, so it is charged for as many `calls` as there are people."""
        np.save(self._file, [frame.colour for frame in frames])
        for race in races:
            setup = PipelineOptions(whole_body=race.peer == "Holistic")
            rounds = [
                (*self._ours(frames, race.mode, setup), *self._theirs(race.peer))
                for _ in range(ROUNDS)
            ]
            ours, people, theirs, found = np.transpose(rounds)
            ratios = calls * theirs / ours
            self.is_met &= np.median(ratios) >= race.target
            print(
                f"{scene}, {race.name}: {np.median(ours):.1f} ms, {people[0]:.2f} people; "
                f"{race.peer} {calls} × {np.median(theirs):.1f} ms, {found[0]:.2f} found; "
                f"{_spread(ratios)} as fast, target {race.target}"
            )

    def scale(self, one: list[Frame], six: list[Frame]) -> None:
        rounds = [
            (
                *self._ours(one, Mode.RGBD, PipelineOptions()),
                *self._ours(six, Mode.RGBD, PipelineOptions()),
            )
            for _ in range(ROUNDS)
        ]
        alone, _, together, people = np.transpose(rounds)
        self.is_met &= np.median(together / alone) <= MOST_FOR_SIX
        print(
            f"simulated, six people, RGB-D: {np.median(together):.1f} ms, {people[0]:.2f} people; "
            f"{_spread(together / alone)} the cost of one, target {MOST_FOR_SIX}"
        )

    def _ours(self, frames: list[Frame], mode: Mode, setup: PipelineOptions) -> tuple[float, float]:
        timing = time_pipeline(self._networks, frames, mode, setup)
        return timing.pipeline.mean_ms, timing.people

    def _theirs(self, name: str) -> tuple[float, float]:
        print(json.dumps([name, str(self._file)]), file=self._peer.stdin, flush=True)
        seconds, found = json.loads(self._peer.stdout.readline())
        return 1000 * seconds, found


def _spread(ratios: np.ndarray) -> str:
    return f"{np.median(ratios):.2f}× ({ratios.min():.2f} to {ratios.max():.2f})"


if __name__ == "__main__":
    python, *videos = sys.argv[1:] or sys.exit(__doc__)
    command = python, Path(__file__).with_name("mediapipe_timer.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen(command, text=True, **pipes) as timer,
        tempfile.TemporaryDirectory() as folder,
    ):
        track, one_person = Track(timer, Path(folder, "frames.npy")), simulated(1)
        track.race("simulated", one_person, [RGB, RGBD, WHOLE])
        track.race("simulated", simulated(3), [THREE], calls=3)
        track.scale(one_person, simulated(6))
        for video in videos:
            filmed = list(islice(frames_between(open_source(video)), FRAMES))
            track.race(Path(video).name, filmed, [RGB, WHOLE])
    sys.exit(0 if track.is_met else "A target was missed.")
