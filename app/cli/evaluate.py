"""kinpose eval"""

import json
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from rich.table import Table
from typer import Argument, Option

from kinpose.app.cli import options
from kinpose.app.errors import AppError
from kinpose.app.refiners import make_settings
from kinpose.inference.config import Device, Mode

_SIMULATED_SCENES = 300
_COLUMNS = "frames", "ap", "ap50", "ap75", "ap_medium", "ap_large", "ar"


class Layout(StrEnum):
    DATA = "data"
    HEAD_MERGE = "head-merge"


def evaluate(
    data: Annotated[str, Argument(help=options.DATA_HELP)],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A folder for pictures. The same command resumes it."),
    ] = None,
    mode: Annotated[
        Mode | None, Option(help="Score only this mode.", show_default="each that the data allow")
    ] = None,
    model: options.ModelOption = "live",
    refiner: options.RefinerOption = None,
    whole_body: options.WholeBodyOption = False,
    device: options.DeviceOption = Device.AUTO,
    limit: Annotated[
        int | None,
        Option(
            min=1,
            help="Score this many photographs, samples, recordings or scenes, chosen at random.",
            show_default=f"all, or {_SIMULATED_SCENES} scenes",
        ),
    ] = None,
    people: options.PeopleOption = None,
    stills: Annotated[
        bool,
        Option("--stills", help="Look as closely as process --stills; photographs always are."),
    ] = False,
    layout: Annotated[
        Layout,
        Option(help="Which joints are scored: the data's own, or the head-merge paper's 14."),
    ] = Layout.DATA,
    seed: options.SeedOption = 0,
    processes: options.ProcessesOption = 1,
    machines: options.MachinesOption = 1,
    as_json: options.JsonOption = False,
) -> None:
    """Score the 2D joints against labels. The simulator's scenes are those held out of training."""
    options.require_training()
    settings = make_settings(model, refiner, device, stills)

    import numpy as np

    from kinpose.app.cli.data import open_data, open_whole_bodies
    from kinpose.training.data.coco import photo_set
    from kinpose.training.data.corpus import Corpus
    from kinpose.training.data.simulated import simulated_set
    from kinpose.training.evaluation import run
    from kinpose.training.evaluation.precision import HEAD_MERGE_SIGMAS, usual_sigmas
    from kinpose.training.evaluation.report import report, whole_body_report

    opened = (
        open_whole_bodies(data, held_out=True) if whole_body else open_data(data, held_out=True)
    )
    settings = replace(settings, stills=stills or isinstance(opened, list))
    if isinstance(opened, Corpus):
        labelled = simulated_set(opened, limit or _SIMULATED_SCENES, seed, people)
    else:
        labelled = photo_set(opened) if isinstance(opened, list) else opened
        chosen = np.sort(np.random.default_rng(seed).permutation(len(labelled.takes))[:limit])
        labelled = replace(labelled, takes=[labelled.takes[index] for index in chosen])
    if mode not in (None, *labelled.modes):
        raise AppError(f"{data} lacks an input of --mode {mode}. Use --mode {labelled.modes[0]}.")

    key = [str(Path(data).absolute()), len(labelled.takes), seed, people]
    outcomes = run.evaluate(
        run.Evaluation(output, key, settings, whole_body, processes, machines), labelled, mode
    )
    if outcomes is None:
        return
    sigmas = HEAD_MERGE_SIGMAS if layout is Layout.HEAD_MERGE else usual_sigmas(labelled.joints)
    figures = {mode: report(frames, sigmas) for mode, frames in outcomes.items()}
    if not any(each["all"]["frames"] for each in figures.values()):
        raise AppError(f"No frame of {data} has usable labels. Name data with people in full view.")
    if whole_body:
        figures[Mode.RGB]["parts"] = whole_body_report(outcomes[Mode.RGB])
    if as_json:
        print(json.dumps({"data": labelled.description, "modes": figures}))
    else:
        _print_tables(labelled.description, figures)


def _print_tables(description: str, figures: dict[Mode, dict[str, Any]]) -> None:
    rows = {
        f"{mode}, {subset}": each[subset]
        for subset in ("all", "occluded")
        for mode, each in figures.items()
        if each[subset]["frames"]
    }
    summary = Table("", *_COLUMNS, box=None)
    joints = Table("Each joint's AP", *(name.replace(", ", "\n") for name in rows), box=None)
    for name, row in rows.items():
        summary.add_row(name, *(_cell(row[column]) for column in _COLUMNS))
    for joint in next(iter(rows.values()))["joint_ap"]:
        joints.add_row(joint, *(_cell(row["joint_ap"][joint]) for row in rows.values()))
    console = Console(highlight=False)
    console.print(f"Data: {description}.\n", summary, "", joints, sep="\n")
    for mode, each in figures.items():
        if "parts" in each:
            parts = Table("Part", *_COLUMNS[1:], box=None)
            for name, row in each["parts"].items():
                parts.add_row(name, *(_cell(row[column]) for column in _COLUMNS[1:]))
            console.print("", parts, sep="\n")
        if each["empty"]["frames"]:
            console.print(
                "{}: nobody in {with_nobody} of {frames} empty frames".format(mode, **each["empty"])
            )


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
