"""kinpose process"""

import math
from typing import Annotated

from typer import Argument

from kinpose.app.cli import export_options as shared
from kinpose.app.cli import options
from kinpose.app.cli.options import listed
from kinpose.app.errors import AppError
from kinpose.app.export.formats import Axes, Choices
from kinpose.app.refiners import make_settings
from kinpose.inference.config import Device


def process(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE...",
            help="demo, or videos, images, folders or recordings; or a pattern with *, in quotes.",
        ),
    ],
    output: shared.Output,
    output_format: shared.OutputFormat = None,
    mode: options.ModeOption = None,
    model: options.ModelOption = "live",
    refiner: options.RefinerOption = None,
    whole_body: options.WholeBodyOption = False,
    device: options.DeviceOption = Device.AUTO,
    camera: options.CameraOption = None,
    stills: options.StillsOption = False,
    height: options.HeightOption = options.USUAL_HEIGHT_M,
    forward: options.ForwardOption = "away",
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
    """Estimate the poses in every frame, as fast as possible. Run again, it resumes."""
    from kinpose.app.batch.estimating import Estimation
    from kinpose.app.batch.plan import Batch
    from kinpose.app.cli.terminal import progress_bars

    choices = Choices(
        start, end, listed(people), axes, rate, fill, low_pass, blur_faces, poses_only
    )
    if stills and axes is Axes.FLOOR:
        raise AppError("Unrelated images share no floor. Leave out --stills or --axes floor.")
    if stills and choices.needs_continuity:
        raise AppError("Unrelated images have no motion. Leave out --rate, --fill and --low-pass.")
    settings = make_settings(model, refiner, device, stills)
    setup = options.make_setup(height, forward, whole_body)
    recipe = Estimation(settings, setup, mode, camera and camera.absolute())
    batch = Batch(
        sources,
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
