"""Arguments and options that several commands share, and the console that they write to."""

import importlib.util
import math
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Option

from kinpose.app.errors import AppError
from kinpose.inference.config import FORWARDS, HEIGHTS_M, Device, Mode, PipelineOptions

# Users' file names are never read as markup, nor broken across lines.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

SourceArgument = Annotated[
    str | None,
    Argument(
        metavar="[SOURCE]",
        help="kinect, kinect:SERIAL, webcam:N, demo, or a video, image, folder or recording.",
    ),
]
ModeOption = Annotated[
    Mode | None,
    Option(help="What poses are estimated from.", show_default="all that the source has"),
]
ModelOption = Annotated[
    str,
    Option(
        help="The fusion network: live; paper, which downloads OpenPose (non-commercial research "
        "only); OpenPose's .pth file; or weights from `kinpose train fusion`."
    ),
]
RefinerOption = Annotated[
    str | None,
    Option(
        help="The network that estimates each person's joints from a crop: auto; small "
        "(built in); mediapipe, rtmpose-m, rtmw-l or an .onnx file like theirs; weights from "
        "`kinpose train refiner` or `ssgcn`; or none.",
        show_default="auto, unless `kinpose models use` chose another",
    ),
]
WholeBodyOption = Annotated[
    bool, Option("--whole-body", help="Also the 68 points of each face and 21 of each hand.")
]
DeviceOption = Annotated[Device, Option(help="Where the networks run; auto prefers a CUDA GPU.")]
CameraOption = Annotated[
    Path | None, Option(metavar="FILE", help="A camera.json with the source's calibration.")
]
StillsOption = Annotated[
    bool, Option("--stills", help="Unrelated images: no tracking or smoothing; adds a flip test.")
]
HeightOption = Annotated[
    float,
    Option(metavar="METRES", help="Of people whom depth has not measured; it sets their distance."),
]
FORWARD_HELP = (
    "The floor's x axis: away from the camera, towards it, left, right, degrees "
    "anticlockwise from away, or walk to take it from the first straight walk."
)
ForwardOption = Annotated[str, Option(help=FORWARD_HELP)]
ParticipantOption = Annotated[str | None, Option(metavar="CODE", help="Who is recorded.")]
ActionOption = Annotated[str | None, Option(metavar="LABEL", help="What they do.")]
TakeOption = Annotated[int | None, Option(min=1, max=9999, help="Which repetition of that it is.")]
NotesOption = Annotated[str | None, Option(help="Anything else to keep with the take.")]
PosesOnlyOption = Annotated[bool, Option("--poses-only", help="In a recording, store no images.")]
OverwriteOption = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
RecordingOption = Annotated[
    Path, Option("--output", "-o", metavar="F.mcap", help="The recording to make.")
]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object.")]
SeedOption = Annotated[int, Option(min=0, help="Of all that is random.")]
PeopleOption = Annotated[
    int | None, Option(min=0, max=6, help="In each simulated scene.", show_default="at random")
]
ProcessesOption = Annotated[int, Option(min=1, help="GPUs, or CPU processes, on each machine.")]
MachinesOption = Annotated[
    int, Option(min=1, help="On each, run it with MASTER_ADDR, MASTER_PORT and NODE_RANK set.")
]
USUAL_HEIGHT_M = PipelineOptions().height
DATA_HELP = (
    "simulator; a folder with mocap.zip; COCO or its keypoint JSON; NTU RGB+D; or recordings, "
    "or a folder of them."
)


def require_training() -> None:
    if not all(map(importlib.util.find_spec, ("lightning", "anny", "pybvh"))):
        raise AppError('This needs the train extra. In the checkout: pip install ".[train]"')


def check_recording_name(output: Path) -> None:
    if output.suffix.lower() != ".mcap":
        raise AppError(
            f"Recordings are MCAP files. Name it {output.stem}.mcap, "
            "or use kinpose process for other formats."
        )


def make_setup(height: float, forward: str, whole_body: bool) -> PipelineOptions:
    if not HEIGHTS_M[0] <= height <= HEIGHTS_M[1]:
        raise AppError("--height is in metres, from {} to {}. Give it as 1.82.".format(*HEIGHTS_M))
    direction = parse_forward(forward)
    heading = FORWARDS[direction] if isinstance(direction, str) else direction
    return PipelineOptions(height, heading, whole_body=whole_body)


def parse_forward(forward: str) -> str | float:
    """One of FORWARDS, or degrees."""
    if forward.lower() in FORWARDS:
        return forward.lower()
    with suppress(ValueError):
        if math.isfinite(degrees := float(forward)):
            return degrees % 360
    raise AppError(f"--forward {forward} is no direction. Use {', '.join(FORWARDS)} or degrees.")


def listed(text: str | None) -> tuple[str, ...]:
    """The items between its commas."""
    return tuple(filter(None, map(str.strip, (text or "").split(","))))
