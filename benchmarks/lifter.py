"""The lifter's error from true 2D joints, for bodies and motion subjects held out from training.

    python benchmarks/lifter.py DATA [FOLDER]

With a FOLDER, it also trains each encoding with three seeds, at a small and equal budget. Run it
again to resume.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from ablations import kinpose

from kinpose.inference.backends.torch_backend import TorchBackend
from kinpose.inference.pose3d.lifting import PoseLifter
from kinpose.models.lifter.settings import Encoding
from kinpose.models.lifter.view import EXACT
from kinpose.models.skeleton import BONES, MAIN_JOINTS, NECK, PELVIS
from kinpose.models.store import LIFTER_WEIGHTS
from kinpose.training.data.corpus import Corpus
from kinpose.training.lifter.poses import film, sample_poses

POSES = 4000
SCORED = [*MAIN_JOINTS, NECK]
SCORED_BONES = np.flatnonzero(np.isin(BONES[:, 1], SCORED))
SEEDS = range(3)
BUDGET = "--steps 2000 --width 64"
COLUMNS = "| Intact | 1 edge missing | 2 edges | 1 edge and its joint | 2 edges and their joints |"


def errors_mm(weights: Path, poses: np.ndarray) -> list[float]:
    """About the pelvis, for each of the COLUMNS."""
    lifting = PoseLifter(weights, TorchBackend("cpu", "float32"))
    rng, errors = np.random.default_rng(0), []
    poses, pelvises = film(poses, rng)
    cut = rng.permuted(np.tile(SCORED_BONES, (len(poses), 1)), axis=1)
    for count, with_joints in ((0, False), (1, False), (2, False), (1, True), (2, True)):
        edges, scores = np.ones((len(poses), len(BONES)), bool), np.full(poses.shape[:2], EXACT)
        np.put_along_axis(edges, cut[:, :count], False, axis=1)
        if with_joints:
            np.put_along_axis(scores, BONES[cut[:, :count], 1], 0, axis=1)
        seen = np.where(scores[..., None] > 0, poses + pelvises, np.nan)
        lifted = lifting.lift_poses(seen / seen[..., 2:], scores, edges).positions
        gaps = np.linalg.norm(lifted - lifted[:, [PELVIS]] - poses, axis=-1)
        errors.append(1000 * gaps[:, SCORED].mean())
    return errors


def train(data: Path, folder: Path, encoding: Encoding, seed: int) -> Path:
    run = folder / f"{encoding}-{seed}"
    options = f"{BUDGET} --encoding {encoding} --seed {seed}".split()
    kinpose("train", "lifter", data, "-o", run, *options)
    return run / "weights.safetensors"


if __name__ == "__main__":
    data = Path(sys.argv[1])
    captured, varied = (
        sample_poses(Corpus(data, held_out=True), POSES, np.random.default_rng(1), share)
        for share in (0, 1)
    )
    print(f"| {COLUMNS}\n{'|---' * 6}|")
    for name, poses in (("Shipped", captured), ("Shipped, with random gestures", varied)):
        print("|", name, *(f"| {error:.1f}" for error in errors_mm(LIFTER_WEIGHTS, poses)), "|")
    for folder in map(Path, sys.argv[2:3]):
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            runs = {
                encoding: [pool.submit(train, data, folder, encoding, seed) for seed in SEEDS]
                for encoding in Encoding
            }
        for encoding, seeds in runs.items():
            table = np.array([errors_mm(run.result(), captured) for run in seeds])
            cells = (f"| {each.mean():.1f} ± {each.std(ddof=1):.1f}" for each in table.T)
            print("|", encoding, *cells, "|")
