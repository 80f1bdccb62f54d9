"""The default pipeline against true 3D joints, on people and rooms held out from training.

    python benchmarks/simulated.py DATA [places|precision|identities|heads ...] [--seed N]

Tune the pipeline here, on another seed, and not on real evaluation data.
"""

import argparse
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np

from kinpose.device.frame import Frame
from kinpose.inference.config import (
    DetectorParameters,
    Mode,
    ModelConfig,
    PipelineConfig,
    RefinerName,
)
from kinpose.inference.detection.head_merge import fill_heads_from_faces
from kinpose.inference.model_bundle import ModelBundle
from kinpose.inference.pipeline import Pipeline
from kinpose.inference.pose_batch import Poses2D
from kinpose.models.skeleton import HEAD, JOINTS, NECK, PELVIS, SHOULDERS, indices
from kinpose.training.data.corpus import Corpus
from kinpose.training.data.simulated import true_labels
from kinpose.training.evaluation.motion import Matched
from kinpose.training.evaluation.precision import HEAD_MERGE_SIGMAS, Outcome, summarise
from kinpose.training.simulator.kinect import COLOUR_CAMERA
from kinpose.training.simulator.scripts import Scripts
from kinpose.training.simulator.studio import Studio, Truth

TAKES, TAKE_FRAMES = 48, 30
REPEATS = 6  # of each script
STILLS = 300
SWITCH_EVERY_FRAMES = 12
(RIGHT_WRIST,) = indices("right_wrist")
Film = Iterable[tuple[Frame, Truth]]


class Benchmark:
    def __init__(self, data: Path, seed: int) -> None:
        self._corpus, self._seed = Corpus(data, held_out=True), seed
        self._studio, self._networks = Studio(self._corpus, seed), ModelBundle(ModelConfig())

    def places(self) -> None:
        """Random takes of one to four people."""
        takes = [
            self._run(islice(self._studio.take(number, 1 + number % 4), TAKE_FRAMES))[0]
            for number in range(TAKES)
        ]
        found = np.concatenate([take.ids[take.is_wanted] > 0 for take in takes])
        print(f"found {found.mean():.3f} of {len(found)} sightings")
        for name, exposed in (("visible", True), ("hidden", False)):
            errors = 1000 * np.concatenate([take.errors(exposed) for take in takes])
            later = 1000 * np.concatenate([take.at_colour().errors(exposed) for take in takes])
            measured = np.concatenate([take.measured[take.scored(exposed)] for take in takes])
            print(
                f"{name}: mean {errors.mean():.1f} mm, median {np.median(errors):.1f} mm; "
                f"{later.mean():.1f} mm at the colour's moment; {measured.mean():.3f} measured"
            )

    def precision(self) -> None:
        """One person, with the sensor's noise."""
        jitter = np.concatenate([take.jitter() for (take,) in self._script("rest")])
        print(
            f"jitter at rest: mean {1000 * jitter.mean():.1f} mm, worst {1000 * jitter.max():.1f}"
        )
        lags = [take.lag(RIGHT_WRIST) for (take,) in self._script("reach")]
        print(
            f"lag of a reach behind depth: mean {np.mean(lags):.2f} frames, worst {max(lags):.2f}"
        )
        walks = [take for (take,) in self._script("walk", repeats=2 * REPEATS)]
        knees = np.abs(np.concatenate([take.knee_errors() for take in walks]))
        print(f"knee error: mean {knees.mean():.1f}°, RMS {np.sqrt(np.mean(knees**2)):.1f}°")

    def identities(self) -> None:
        """In each mode, and while switching between them."""
        plans = [[mode] for mode in Mode] + [list(Mode)]
        print(f"Of {REPEATS} takes:", *Mode, "switching", sep=" | ")
        turns = self._script("turn", plans, coarse=True)
        print(
            "turn: no flip",
            *(sum(not take.flips() for take in each) for each in zip(*turns, strict=True)),
            sep=" | ",
        )
        for name in ("crossing", "hug", "hiding", "returning"):
            cells = []
            for takes in zip(*self._script(name, plans, coarse=True), strict=True):
                faults = np.array([take.id_faults() for take in takes]) > 0
                kept = sum(take.ends_with_first_ids() for take in takes)
                cells.append(f"{np.sum(~faults.any(axis=1))}, {kept}, {faults[:, 1].sum()}")
            print(f"{name}: faultless, right at the end, id passed on", *cells, sep=" | ")

    def heads(self) -> None:
        """On single people seen from behind, by the head-merge paper's layout."""
        stills = (self._studio.still(number, people=1) for number in range(STILLS))
        unrefined = ModelBundle(ModelConfig(refiner=RefinerName.NONE))
        no_merge = PipelineConfig(detector=DetectorParameters(use_head_merge=False))
        # Each has the models, the mode, the parameters, and the function that fills in heads.
        ways = {
            "unrefined rgb, from the face": (unrefined, Mode.RGB, None, _take_heads_from_faces),
            "unrefined rgb": (unrefined, Mode.RGB, None, fill_heads_from_faces),
            "unrefined rgbd, no merge": (unrefined, Mode.RGBD, no_merge, fill_heads_from_faces),
            "unrefined rgbd": (unrefined, Mode.RGBD, None, fill_heads_from_faces),
            "rgbd": (self._networks, Mode.RGBD, None, fill_heads_from_faces),
        }
        outcomes: dict[str, list[Outcome]] = {name: [] for name in ways}
        for frame, truth in (each for each in stills if _is_back_view(each[1])):
            labels = true_labels(truth.positions, truth.visible, COLOUR_CAMERA)
            for name, (models, mode, config, fill_heads) in ways.items():
                with patch(
                    "kinpose.inference.detection.detector.fill_heads_from_faces", fill_heads
                ):
                    people = Pipeline(models, config=config).process_frame(frame, mode).people
                pixels = np.reshape([person.pixels for person in people], (-1, len(JOINTS), 2))
                outcomes[name].append(Outcome(labels, pixels, np.array([p.score for p in people])))
        for name, each in outcomes.items():
            body, head = (
                summarise(each, sigmas)
                for sigmas in (HEAD_MERGE_SIGMAS, {HEAD: HEAD_MERGE_SIGMAS[HEAD]})
            )
            print(f"{name}: AP {body['ap']:.3f}, head {head['ap']:.3f}; {len(each)} back views")

    def _script(
        self,
        name: str,
        plans: list[list[Mode]] | None = None,
        repeats: int = REPEATS,
        coarse: bool = False,
    ) -> list[list[Matched]]:
        numbers = [[self._seed, repeat, *name.encode()] for repeat in range(repeats)]
        numbers = [int(np.random.SeedSequence(each).generate_state(1)[0]) for each in numbers]
        scripts = (getattr(Scripts(self._corpus, number), name)() for number in numbers)
        return [
            self._run(self._studio.film(*each, coarse), plans)
            for each in zip(numbers, scripts, strict=True)
        ]

    def _run(self, film: Film, plans: list[list[Mode]] | None = None) -> list[Matched]:
        """Once for each plan, which is the modes to take in turn."""
        runs = [(Pipeline(self._networks), modes, []) for modes in plans or [[Mode.RGBD]]]
        for frame, truth in film:
            for pipeline, modes, results in runs:
                mode = modes[frame.index // SWITCH_EVERY_FRAMES % len(modes)]
                results.append((pipeline.process_frame(frame, mode), truth))
        return [Matched.of(results, COLOUR_CAMERA) for *_, results in runs]


def _is_back_view(truth: Truth) -> bool:
    (pose,) = truth.positions
    ahead = np.cross(np.subtract(*pose[SHOULDERS]), pose[NECK] - pose[PELVIS])
    cosine = ahead @ pose[NECK] / (np.linalg.norm(ahead) * np.linalg.norm(pose[NECK]))
    return bool(cosine > 0.5 and truth.visible[0, HEAD] and pose[HEAD, 2] < 4.3)


def _take_heads_from_faces(poses: Poses2D) -> Poses2D:
    """As with OpenPose, which has no head of its own."""
    return fill_heads_from_faces(poses.replace_joint(HEAD, np.arange(len(poses)), np.nan, 0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["places", "precision", "identities", "heads"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.data, arguments.seed)
    for part in arguments.parts:
        getattr(benchmark, part)()
