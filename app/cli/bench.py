"""kinpose bench"""

import json
import os
from contextlib import closing
from dataclasses import asdict
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated

from rich import print as show
from rich.box import SIMPLE_HEAD
from rich.table import Column, Table
from typer import Option

from kinpose.app.cli import options
from kinpose.app.cli.options import console
from kinpose.app.errors import AppError
from kinpose.app.refiners import make_settings
from kinpose.inference.config import Device, Mode, PipelineOptions

if TYPE_CHECKING:
    from kinpose.app.timing import Timing


def bench(
    source: options.SourceArgument = "demo",
    frames: Annotated[int, Option(min=1, help="The most to time in each mode.")] = 300,
    mode: Annotated[Mode | None, Option(help="The one to time.", show_default="each")] = None,
    model: options.ModelOption = "live",
    refiner: options.RefinerOption = None,
    whole_body: options.WholeBodyOption = False,
    device: options.DeviceOption = Device.AUTO,
    camera: options.CameraOption = None,
    stills: options.StillsOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Time each stage and the whole pipeline on this computer."""
    from kinpose.app.cli.terminal import progress_bars
    from kinpose.app.sources import choose_mode, frames_between, modes_of, open_source
    from kinpose.app.timing import time_pipeline
    from kinpose.inference.model_bundle import ModelBundle

    opened, setup = open_source(source or "demo", camera), PipelineOptions(whole_body=whole_body)
    fullest = choose_mode(opened.info, mode, setup)
    networks = ModelBundle(make_settings(model, refiner, device, stills))
    networks.check_mode(fullest)
    if networks.notice:
        console.print(networks.notice)
    usable = [each for each in modes_of(opened.info) if each in networks.fusion.modes]
    modes = [mode] if mode else [each for each in usable if each.uses_colour or not whole_body]
    timings, count = {}, min(frames, opened.info.frame_count or frames)
    with progress_bars() as observer:
        for each in modes:
            with closing(frames_between(opened)) as read:
                if (first := next(read, None)) is None:
                    raise AppError(f"{source} holds no frames. Check that it was copied whole.")
                wanted = observer.track(islice(chain([first], read), frames), each.label, count)
                timings[each] = time_pipeline(networks, wanted, each, setup)
    if as_json:
        facts = {
            "source": opened.info.name,
            "runtime": networks.description,
            "cores": os.cpu_count(),
        }
        print(json.dumps(facts | {"modes": {key: asdict(each) for key, each in timings.items()}}))
        return
    print(f"{opened.info.name}; {networks.description}; {os.cpu_count()} cores\n")
    for each, timing in timings.items():
        print(
            f"{each.label}: {1000 / timing.pipeline.mean_ms:.0f} frames a second, "
            f"{timing.people:g} people a frame, {timing.memory_mb} MB of memory"
        )
        reasons = (f"{count} ({reason})" for reason, count in timing.keyframes.items())
        print(f"Keyframes: {', '.join(reasons)}")
        show(_table(timing))


def _table(timing: Timing) -> Table:
    headings = "Frames", "Median ms", "99th percentile", "Mean of all frames"
    table = Table("Stage", *(Column(each, justify="right") for each in headings), box=SIMPLE_HEAD)
    for name, times in (*timing.stages.items(), ("pipeline", timing.pipeline)):
        figures = (f"{each:.2f}" for each in (times.median_ms, times.p99_ms, times.mean_ms))
        table.add_row(name, str(times.runs), *figures, style="bold" * (name == "pipeline"))
    return table
