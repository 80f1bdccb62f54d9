"""The options that `process` and `export` share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from kinpose.app.export.formats import Axes, Format


def _shaping(help_text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=help_text, rich_help_panel="What to export", **more)


def _many(help_text: str, **more: Any) -> Any:
    return Option(help=help_text, rich_help_panel="Many sources", **more)


Output = Annotated[
    Path, Option("--output", "-o", help="A file, whose suffix gives the format; or a folder.")
]
OutputFormat = Annotated[
    Format | None,
    Option(
        "--format",
        metavar="NAME",
        case_sensitive=False,
        show_default="by the suffix; jsonl in a folder",
        help=f"One of {', '.join(Format)}.",
    ),
]
Start = Annotated[float, _shaping("Leave out what is before this.", metavar="SECONDS")]
End = Annotated[float, _shaping("And what is after this.", metavar="SECONDS", show_default=False)]
People = Annotated[
    str | None, _shaping("Ids or names, between commas.", metavar="WHO", show_default="everyone")
]
OutputAxes = Annotated[
    Axes | None,
    _shaping(
        "Of positions. The floor's are x forward, y left and z up.",
        show_default="camera; the floor for trc, c3d and bvh",
    ),
]
Rate = Annotated[float | None, _shaping("Resample to this many frames a second.", metavar="HZ")]
Fill = Annotated[float | None, _shaping("Bridge gaps up to this long.", metavar="SECONDS")]
LowPass = Annotated[
    float | None, _shaping("Filter the raw points without lag; 6 suits gait.", metavar="HZ")
]
BlurFaces = Annotated[bool, _shaping("In a video, of everyone found.", "--blur-faces")]
Cluster = Annotated[
    str | None,
    _many("A Dask scheduler's address, or how many workers to start here.", metavar="WHERE"),
]
Actions = Annotated[
    Path | None,
    _many("For PYSKL: the actions, one to a line, in the order of their labels.", metavar="FILE"),
]
Validation = Annotated[
    str | None,
    _many(
        "For PYSKL: the participants to hold out, between commas.",
        metavar="WHO",
        show_default="every fifth; NTU's own",
    ),
]
