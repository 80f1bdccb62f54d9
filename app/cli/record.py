"""kinpose record"""

import math
import signal
import sys
import threading
import time
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING, Annotated

from rich.text import Text
from typer import Option

from kinpose.app.cli import options
from kinpose.app.cli import stream_options as streams
from kinpose.app.cli.options import console
from kinpose.app.errors import AppError
from kinpose.app.files import refuse_own_source
from kinpose.app.refiners import make_settings
from kinpose.inference.config import Device

if TYPE_CHECKING:
    from kinpose.app.engine.capture import Capture
    from kinpose.app.engine.live import Engine
    from kinpose.app.session.recorder import Recorder


def record(
    output: options.RecordingOption,
    source: options.SourceArgument = None,
    seconds: Annotated[
        float | None,
        Option(min=0.001, help="Stop after this long.", show_default="at the end, or on Ctrl-C"),
    ] = None,
    participant: options.ParticipantOption = None,
    action: options.ActionOption = None,
    take: options.TakeOption = None,
    notes: options.NotesOption = None,
    poses_only: options.PosesOnlyOption = False,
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
    overwrite: options.OverwriteOption = False,
) -> None:
    """Record images and poses without a window. With no SOURCE: the Kinect."""
    from kinpose.app.engine.live import Engine
    from kinpose.app.session.format import Description
    from kinpose.app.session.recorder import Recorder
    from kinpose.app.sources import choose_mode, open_source

    settings = make_settings(model, refiner, device, stills)
    setup = options.make_setup(height, forward, whole_body)
    options.check_recording_name(output)
    source = source or "kinect"
    refuse_own_source(source, output)
    opened = open_source(source, camera, endless_demo=seconds is not None)
    mode = choose_mode(opened.info, mode, setup)
    cast, outlets = streams.open_outlets(source, roles, lsl, lsl_network, osc)
    description = Description(participant or "", action or "", take, notes or "")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    recorder = Recorder(output, opened.info, description, not poses_only, overwrite)
    engine = Engine(settings, setup, cast)
    engine.outlets, engine.estimator.mode = outlets, mode
    try:
        capture = engine.play(opened, recorder, seconds=seconds or math.inf)
        with suppress(KeyboardInterrupt):
            _show_progress(engine, capture, recorder)
    finally:
        engine.close()
        recorder.stop()
        recorder.wait()
    if recorder.saved_frames and not recorder.error:
        networks = engine.estimator.networks
        running_on = f" Poses ran on {networks.description}." if networks else ""
        console.print(f"Saved {output}: {recorder.summary}.{running_on}")
    if problem := capture.error or recorder.error or engine.estimator.error:
        raise AppError(problem)


def _show_progress(engine: Engine, capture: Capture, recorder: Recorder) -> None:
    keys, told = "Ctrl-C stops.", None
    if sys.stdin and sys.stdin.isatty():
        keys = f"Enter sets a marker, named by what you typed. {keys}"
        if sys.platform != "win32":  # in the background, reading would otherwise suspend the take
            signal.signal(signal.SIGTTIN, signal.SIG_IGN)
        threading.Thread(target=_read_markers, args=[engine], daemon=True).start()
    with console.status("Starting") as status:
        while capture.is_running and not recorder.is_finished:
            for news in (recorder.warnings, engine.notices):
                while not news.empty():
                    console.print(text := news.get(), style="yellow")
                    told = text if text.endswith("…") else told
            if recorder.frames:
                size = f"{recorder.bytes / 1e6:.0f} MB"
                status.update(Text(f"Recording: {recorder.summary}, {size}. {keys}"))
                waiting = capture.waiting
                if (state := f"{waiting.status}…" if waiting else None) != told:
                    console.print(state or "Recording again.", style="yellow")
                    told = state
            time.sleep(0.1)


def _read_markers(engine: Engine) -> None:
    # Unbuffered: a thread that holds the lock of sys.stdin would abort the interpreter's exit.
    with suppress(OSError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keys:
        for number, line in zip(count(1), keys):
            label = line.decode(sys.stdin.encoding, "replace").strip() or f"marker {number}"
            engine.mark(label)
            console.print(f"Marked: {label}")
