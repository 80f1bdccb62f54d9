"""Runs the pipeline over a data set: in several processes if asked, and resumably."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Fabric
from rich.console import Console
from rich.progress import track

from kinpose.inference.config import Device, Mode, ModelConfig, PipelineOptions
from kinpose.inference.model_bundle import ModelBundle
from kinpose.inference.pipeline import Pipeline
from kinpose.models.errors import TrainingError
from kinpose.training.data.labels import DataSet, Labels, Take
from kinpose.training.evaluation.precision import Outcome
from kinpose.training.trainer import check_processes
from kinpose.training.visualisation import save_skeletons

_STORED_LABEL_FIELDS = "pixels", "boxes", "areas", "is_crowd"
_PICTURED_TAKES = 12


@dataclass(frozen=True, slots=True)
class Evaluation:
    """Started again with the same folder, it resumes."""

    folder: Path | None  # for pictures and each take's results; None to keep nothing
    data_key: list[Any]  # tells this data from any other
    settings: ModelConfig
    whole_body: bool = False
    processes: int = 1  # on each machine
    machines: int = 1


def evaluate(
    job: Evaluation, data: DataSet, wanted: Mode | None
) -> dict[Mode, list[Outcome]] | None:
    """Each frame is taken by itself, with no tracking. None in all processes but the first."""
    check_processes(job.processes, job.machines)
    accelerator = "cpu" if job.settings.device is Device.CPU else "auto"
    fabric = Fabric(accelerator=accelerator, devices=job.processes, num_nodes=job.machines)
    fabric.launch()
    networks = ModelBundle(job.settings)
    modes = [wanted] if wanted else [mode for mode in data.modes if mode in networks.fusion.modes]
    networks.check_mode(modes[0] if modes else data.modes[0])
    console = Console(stderr=True, markup=False, quiet=not fabric.is_global_zero)
    console.print(f"Running on {networks.description}. {networks.notice}".strip())
    if job.folder:
        _claim(job.folder, [job.data_key, job.whole_body, modes, networks.provenance])

    setup = PipelineOptions(whole_body=job.whole_body)
    share, rows = range(fabric.global_rank, len(data.takes), fabric.world_size), {}
    for index in track(share, "Evaluating", console=console, transient=True):
        saved = job.folder and job.folder / "takes" / f"{index}.json"
        if saved and saved.exists():
            rows[index] = json.loads(saved.read_text())
            continue
        pictures = job.folder / "pictures" if job.folder and index < _PICTURED_TAKES else None
        rows[index] = list(_run(data.takes[index], networks, setup, modes, pictures, index))
        if saved:
            _write_whole(saved, rows[index])

    shares = [rows] * fabric.world_size
    if fabric.world_size > 1:
        torch.distributed.all_gather_object(shares, rows)
    if not fabric.is_global_zero:
        return None
    ordered = [
        row for _, take in sorted(i for each in shares for i in each.items()) for row in take
    ]
    return {mode: [_outcome(row) for row in ordered if row["mode"] == mode] for mode in modes}


def _run(
    take: Take,
    networks: ModelBundle,
    setup: PipelineOptions,
    modes: list[Mode],
    pictures: Path | None,
    index: int,
) -> Iterator[dict[str, Any]]:
    for number, (frame, labels) in enumerate(take()):
        for mode in modes:
            poses = Pipeline(networks, setup).process_frame(frame, mode)
            if poses.mode is not mode:  # this frame lacks an input
                continue
            pixels = np.reshape(
                [each.pixels for each in poses.people], (-1, *labels.pixels.shape[1:])
            )
            if pictures and number == 0:
                save_skeletons(pictures / f"{index}-{mode}.jpg", frame, labels.pixels, pixels)
            yield {
                "mode": mode,
                "rows": pixels.shape[1],
                "labels": {name: getattr(labels, name).tolist() for name in _STORED_LABEL_FIELDS},
                "pixels": pixels.tolist(),
                "scores": [person.score for person in poses.people],
            }


def _outcome(row: dict[str, Any]) -> Outcome:
    stored, joints = row["labels"], (-1, row["rows"], 2)
    labels = Labels(
        np.reshape(stored["pixels"], joints),
        np.reshape(stored["boxes"], (-1, 2, 2)),
        np.array(stored["areas"], float),
        np.array(stored["is_crowd"], bool),
    )
    return Outcome(labels, np.reshape(row["pixels"], joints), np.array(row["scores"]))


def _claim(folder: Path, identity: list[Any]) -> None:
    path = folder / "evaluation.json"
    if not path.exists():
        _write_whole(path, identity)
    if json.loads(path.read_text()) != identity:
        raise TrainingError(
            f"{folder} holds an evaluation of other data, modes or weights. Name another folder."
        )


def _write_whole(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.partial")
    partial.write_text(json.dumps(content))
    partial.replace(path)
