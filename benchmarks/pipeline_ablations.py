"""Turns off each rule of the pipeline in turn, and prints what changes.

    python benchmarks/pipeline_ablations.py DATA [--coco KEYPOINTS.json] [--seed N] [--only TEXT...]

Sequences are simulated, from bodies, motions and rooms that training does not use. `--coco` adds
keypoint AP on photographs, with `--stills`. A rule that changes no figure should be deleted.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from kinpose.device.frame import Frame
from kinpose.inference.config import Mode, ModelConfig, PipelineConfig
from kinpose.inference.model_bundle import ModelBundle
from kinpose.inference.pipeline import Pipeline
from kinpose.models.skeleton import JOINTS
from kinpose.training.data.coco import photo_set, read_photos
from kinpose.training.data.corpus import Corpus
from kinpose.training.evaluation.motion import Matched
from kinpose.training.evaluation.precision import PART_SIGMAS, Outcome, summarise
from kinpose.training.simulator.kinect import COLOUR_CAMERA
from kinpose.training.simulator.scripts import Scripts
from kinpose.training.simulator.studio import Studio, Truth

RANDOM_SEQUENCE_COUNT = 8
RANDOM_FRAME_COUNT = 30
SCRIPTS = "crossing", "hug", "hiding", "returning", "turn", "walk"

# The stage of PipelineConfig, and the parameters that turn the rule off.
ABLATIONS = {
    "nothing": ("detector", {}),
    "depth in grouping": ("detector", {"use_depth_in_grouping": False}),
    "head merge": ("detector", {"use_head_merge": False}),
    "smaller detector pass": ("detector", {"use_multiscale": False}),
    "detector's presence": ("refinement", {"detector_presence_weight": 0}),
    "quality of undetected poses": ("refinement", {"min_undetected_quality": 0}),
    "occluded detections": ("refinement", {"use_occluded_detections": False}),
    "detector's keypoints": ("refinement", {"use_detector_keypoints": False}),
    "second pass for detections": ("refinement", {"detection_pass_count": 1}),
    "wider first crop": ("refinement", {"detection_crop_scale": 1.0}),
    "flip test": ("refinement", {"use_flip_test_on_stills": False}),
    "keyframes": ("keyframes", {"interval_s": 0}),
    "scene changes": ("keyframes", {"min_changed_cells": math.inf}),
    "keyframes on low presence": ("keyframes", {"min_presence": 0}),
    "propagation": ("keyframes", {"use_propagation": False}),
    "optical flow": ("keyframes", {"use_optical_flow": False}),
    "proof of overlapping tracks": ("tracker", {"min_observations_if_overlapping": 0}),
    "confirmation delay": ("tracker", {"confirmation_delay_s": 0}),
    "longer delay if ambiguous": ("tracker", {"ambiguous_confirmation_delay_s": 0.15}),
    "same-size tolerance": ("tracker", {"same_size_tolerance": 1.0}),
    "id switch correction": ("tracker", {"use_id_switch_correction": False}),
    "flip correction": ("tracker", {"use_flip_correction": False}),
    "warm start of the fit": ("pose3d", {"warm_start_max_age_s": 0}),
    "bone constraints": ("pose3d", {"use_bone_constraints": False}),
    "smoothing": ("pose3d", {"use_smoothing": False}),
}

type Sequence = list[tuple[Frame, Truth]]


def create_config(stage: str, changes: dict) -> PipelineConfig:
    default = PipelineConfig()
    return replace(default, **{stage: replace(getattr(default, stage), **changes)})


def render_sequences(data: Path, seed: int) -> Iterator[Sequence]:
    corpus = Corpus(data, held_out=True)
    studio = Studio(corpus, seed)
    for index in range(RANDOM_SEQUENCE_COUNT):
        yield list(islice(studio.take(index, 1 + index % 4), RANDOM_FRAME_COUNT))
    for index, script in enumerate(SCRIPTS):
        scenes = getattr(Scripts(corpus, 1000 * seed + index), script)()
        yield list(studio.film(index, scenes, coarse=True))


def score_sequence(pipeline: Pipeline, sequence: Sequence, mode: Mode) -> dict[str, list[float]]:
    """Return the samples of each figure."""
    results = []
    milliseconds = []
    for frame, truth in sequence:
        results.append((pipeline.process_frame(frame, mode), truth))
        milliseconds.append(1000 * sum(pipeline.stage_timer.seconds.values()))
    matched = Matched.of(results, COLOUR_CAMERA)
    reported_count = sum(len(poses.people) for poses, _ in results[1:])
    knee_errors = np.abs(matched.knee_errors())
    return {
        "found": matched.ids[matched.is_wanted] > 0,
        "visible mm": 1000 * matched.errors(exposed=True),
        "hidden mm": 1000 * matched.errors(exposed=False),
        "knee °": knee_errors[np.isfinite(knee_errors)],
        "ms": milliseconds,
        "extra": [reported_count - np.count_nonzero(matched.ids)],
        "id faults": [sum(matched.id_faults())],
        "flips": [matched.flips()],
    }


def print_sequence_tables(
    configs: dict[str, PipelineConfig], sequences: Iterator[Sequence], modes: list[Mode]
) -> None:
    models = ModelBundle(ModelConfig())
    samples = defaultdict(lambda: defaultdict(list))
    for sequence in sequences:
        for mode in modes:
            Pipeline(models).process_frame(sequence[0][0], mode)  # compiles
            for name, config in configs.items():
                figures = score_sequence(Pipeline(models, config=config), sequence, mode)
                for figure, values in figures.items():
                    samples[mode, name][figure].extend(values)
    print("| Mode | Without |", " | ".join(figures), "|")
    for (mode, name), figures in samples.items():
        means = [np.mean(values) for values in list(figures.values())[:5]]
        counts = [sum(values) for values in list(figures.values())[5:]]
        cells = mode, name, f"{means[0]:.3f}", *(f"{mean:.1f}" for mean in means[1:]), *counts
        print("|", " | ".join(map(str, cells)), "|")


def print_photograph_table(configs: dict[str, PipelineConfig], labels_path: Path) -> None:
    models = ModelBundle(ModelConfig(stills=True))
    outcomes = defaultdict(list)
    for take in photo_set(read_photos(labels_path)).takes:
        frame, labels = next(take())
        for name, config in configs.items():
            people = Pipeline(models, config=config).process_frame(frame).people
            pixels = np.reshape([person.pixels for person in people], (-1, len(JOINTS), 2))
            outcomes[name].append(Outcome(labels, pixels, np.array([p.score for p in people])))
    print("| Without | AP, large people |")
    for name, results in outcomes.items():
        print(f"| {name} | {summarise(results, PART_SIGMAS['body'])['ap_large']:.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--coco", type=Path)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--modes", type=Mode, nargs="+", default=[Mode.RGBD, Mode.RGB])
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the rules' names")
    arguments = parser.parse_args()
    selected = {
        name: create_config(*ablation)
        for name, ablation in ABLATIONS.items()
        if name == "nothing" or any(text in name for text in arguments.only)
    }
    if arguments.coco:
        in_stills = [name for name in selected if ABLATIONS[name][0] in ("detector", "refinement")]
        print_photograph_table({name: selected[name] for name in in_stills}, arguments.coco)
    selected.pop("flip test", None)  # only stills have one
    print_sequence_tables(
        selected, render_sequences(arguments.data, arguments.seed), arguments.modes
    )
