"""kinpose export"""

import math
from typing import Annotated

from typer import Argument, Option

from kinpose.app.cli import export_options as shared
from kinpose.app.cli import options
from kinpose.app.cli.options import listed
from kinpose.app.export.formats import Choices
from kinpose.app.refiners import parse_model, parse_refiner
from kinpose.inference.config import Device

_RECORDED = "as recorded"


def export(
    recordings: Annotated[
        list[str], Argument(metavar="F.mcap...", help="Recordings; or a pattern with *, in quotes.")
    ],
    output: shared.Output,
    output_format: shared.OutputFormat = None,
    stored_only: Annotated[
        bool,
        Option("--stored-only", help="Mark frames without poses as skipped; do not compute them."),
    ] = False,
    model: Annotated[
        str | None, Option(help="For the frames without poses.", show_default=_RECORDED)
    ] = None,
    refiner: Annotated[str | None, Option(help="The same.", show_default=_RECORDED)] = None,
    device: options.DeviceOption = Device.AUTO,
    forward: Annotated[
        str | None, Option(help=options.FORWARD_HELP, show_default=_RECORDED)
    ] = None,
    start: shared.Start = 0,
    end: shared.End = math.inf,
    people: shared.People = None,
    axes: shared.OutputAxes = None,
    rate: shared.Rate = None,
    fill: shared.Fill = None,
    low_pass: shared.LowPass = None,
    blur_faces: shared.BlurFaces = False,
    poses_only: options.PosesOnlyOption = False,
    cluster: shared.Cluster = None,
    actions: shared.Actions = None,
    validation: shared.Validation = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Write a recording's poses, with your edits. Frames that have none are computed first."""
    from kinpose.app.batch.completing import Completion
    from kinpose.app.batch.plan import Batch
    from kinpose.app.cli.terminal import progress_bars

    choices = Choices(
        start, end, listed(people), axes, rate, fill, low_pass, blur_faces, poses_only
    )
    recipe = Completion(
        stored_only,
        parse_model(model) if model else None,
        parse_refiner(refiner) if refiner else None,
        device,
        options.parse_forward(forward) if forward else None,
    )
    batch = Batch(
        recordings,
        output,
        output_format,
        recipe,
        choices,
        overwrite,
        cluster,
        actions,
        listed(validation),
    )
    with progress_bars() as observer:
        batch.run(observer)
