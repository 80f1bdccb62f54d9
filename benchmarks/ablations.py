"""The fusion paper's Tables 5 and 6, at a small and equal budget, on simulated data.

    python benchmarks/ablations.py DATA FOLDER

Each network trains on one core. Run it again to resume.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUDGET = "--stages 6 --width 32 --steps 1000 --batch 12 --crop 128 160 --learning-rate 3e-3"
# Every network is scored in rgbd mode, so that all have the same help from depth.
SCORING = "--mode rgbd --refiner none --limit 200 --json"
VARIANTS = {
    **{f"progressive, R = {r}": f"--mode rgbd --depth-stages {r}" for r in (3, 1, 2, 4, 5)},
    "early": "--mode rgbd --fusion early",
    "late": "--mode rgbd --fusion late",
    "RGB only": "--fusion rgb",
    "depth only": "--fusion depth",
}


def kinpose(*arguments: object) -> str:
    command = [sys.executable, "-m", "kinpose", *map(str, arguments)]
    one_core = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.run(command, env=one_core, stdout=subprocess.PIPE, check=True).stdout.decode()


def without_photographs_of_people(data: Path, folder: Path) -> Path:
    (folder / "train").mkdir(parents=True, exist_ok=True)
    for name in ("mocap.zip", "train/rooms-rgb.zip"):
        if not (folder / name).exists():
            (folder / name).symlink_to((data / name).resolve())
    return folder


def row(name: str, data: Path, folder: Path) -> str:
    run = folder / "".join(filter(str.isalnum, name))
    kinpose("train", "fusion", data, "-o", run, *BUDGET.split(), *VARIANTS[name].split())
    model = "--model", run / "weights.safetensors"
    figures = json.loads(kinpose("eval", data, "-o", run / "eval", *model, *SCORING.split()))
    scores = figures["modes"]["rgbd"]
    cells = [
        *(scores["all"][key] for key in ("ap", "ap50", "ap75", "ar")),
        scores["occluded"]["ap"],
    ]
    return f"| {name} | {' | '.join(f'{cell:.3f}' for cell in cells)} |"


if __name__ == "__main__":
    runs = Path(sys.argv[2])
    simulated = without_photographs_of_people(Path(sys.argv[1]), runs / "data")
    print("| Fusion | AP | AP50 | AP75 | AR | AP, occluded |\n|---|---|---|---|---|---|")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for line in pool.map(lambda name: row(name, simulated, runs), VARIANTS):
            print(line, flush=True)
