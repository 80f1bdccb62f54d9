"""kinpose view"""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option

from kinpose.app.cli import options
from kinpose.app.cli import stream_options as streams
from kinpose.app.cli.options import console
from kinpose.app.display import can_open_window
from kinpose.app.errors import AppError
from kinpose.app.export.formats import Choices, Format
from kinpose.app.files import check_output, unused_path
from kinpose.app.refiners import make_settings
from kinpose.inference.config import Device


def view(
    source: options.SourceArgument = None,
    mode: options.ModeOption = None,
    model: options.ModelOption = "live",
    refiner: options.RefinerOption = None,
    whole_body: options.WholeBodyOption = False,
    device: options.DeviceOption = Device.AUTO,
    camera: options.CameraOption = None,
    stills: options.StillsOption = False,
    height: options.HeightOption = options.USUAL_HEIGHT_M,
    forward: options.ForwardOption = "away",
    roles: streams.Roles = None,
    lsl: streams.Lsl = False,
    lsl_network: streams.LslNetwork = False,
    osc: streams.Osc = None,
    screenshot: Annotated[
        Path | None, Option(metavar="F.png", help="Save a picture of the window, then exit.")
    ] = None,
    after_frames: Annotated[int, Option(min=1, help="Frames to play before the screenshot.")] = 30,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Watch poses in a window. With no SOURCE: the Kinect, or else a simulated demo."""
    with ThreadPoolExecutor(1) as pool:  # trying the display takes as long as these imports
        display = pool.submit(can_open_window)
        from kinpose.app.sources import choose_mode, default_source, open_source, stem_of
        from kinpose.device.frame import Frame

    settings = make_settings(model, refiner, device, stills)
    setup = options.make_setup(height, forward, whole_body)
    name = source or default_source()
    if has_no_sensor := source is None and name == "demo":
        console.print("No Kinect is plugged in, so this is the demo: two simulated people.")
    has_window = display.result()
    if screenshot:
        check_output(screenshot, overwrite)
        if not has_window:
            os.environ["QT_QPA_PLATFORM"] = "offscreen"
            has_window = can_open_window()
    if has_window:
        from kinpose.app.engine.live import Engine
        from kinpose.app.engine.player import Opened, Player
        from kinpose.app.gui.launch import run_window

        playing = Opened.named(name, camera and camera.absolute())
        if mode or whole_body or not playing.review:
            mode = choose_mode(playing.source.info, mode, setup)
        cast, outlets = streams.open_outlets(name, roles, lsl, lsl_network, osc)
        engine = Engine(settings, setup, cast)
        engine.outlets = outlets
        run_window(Player(engine, playing, mode), has_no_sensor, screenshot, after_frames)
    elif (opened := open_source(name, camera)).info.live:
        with closing(opened.frames()) as frames:  # if the sensor is unusable, that is the news
            next(frame for frame in frames if isinstance(frame, Frame))
        raise AppError(
            f"There is no display to open a window on. "
            f"To record without one: kinpose record {name} -o take.mcap"
        )
    else:
        from kinpose.app.batch.estimating import Estimation
        from kinpose.app.batch.plan import Batch
        from kinpose.app.cli.terminal import progress_bars

        video = unused_path(Path(f"{stem_of(name)}-poses.mp4"))
        console.print(f"There is no display to open a window on, so the poses go to {video}.")
        recipe = Estimation(settings, setup, mode, camera)
        with progress_bars() as observer:
            Batch([name], video, Format.MP4, recipe, Choices()).run(observer)
