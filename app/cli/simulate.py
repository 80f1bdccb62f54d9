"""kinpose simulate"""

from itertools import islice
from typing import Annotated

from rich.progress import track
from typer import Argument, Option

from kinpose.app.cli import options
from kinpose.app.cli.options import console
from kinpose.app.files import check_output, whole_or_absent


def simulate(
    output: options.RecordingOption,
    data: Annotated[
        str,
        Argument(help="A folder with mocap.zip, for captured motion in place of made-up walks."),
    ] = "simulator",
    seconds: Annotated[float, Option(min=0.001, help="How long.")] = 5,
    people: options.PeopleOption = None,
    seed: options.SeedOption = 0,
    held_out: Annotated[
        bool, Option("--held-out", help="Use the bodies, motions and rooms that training does not.")
    ] = False,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Record a simulated Kinect's view of a random scene, with its true joints."""
    options.require_training()
    options.check_recording_name(output)

    from kinpose.app.cli.data import open_corpus
    from kinpose.app.session.truth import truth_to_json
    from kinpose.app.session.writer import SessionWriter
    from kinpose.device.frame import SourceInfo
    from kinpose.device.kinect.specs import RATE_HZ
    from kinpose.training.simulator.studio import Studio

    studio, count = Studio(open_corpus(data, held_out), seed), max(round(seconds * RATE_HZ), 1)
    check_output(output, overwrite)
    with console.status("Preparing bodies and motions; the first time, this takes two minutes"):
        take = islice(studio.take(0, people), count)
    info = SourceInfo(f"Scene {seed}", True, True, simulated=True)
    with whole_or_absent(output) as partial, partial.open("wb") as file:
        writer = SessionWriter(file, info)
        for frame, truth in track(take, "Simulating", count, console=console, transient=True):
            writer.write_frame(frame)
            writer.write_truth(
                frame.time, truth_to_json(frame.index, truth.positions, truth.visible)
            )
        writer.finish()
    console.print(f"Saved {output}: {count} frames of {len(truth.positions)} simulated people.")
