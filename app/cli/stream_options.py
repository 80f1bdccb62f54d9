"""The options of the live streams, which `view` and `record` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from kinpose.app.cli.options import console, listed
from kinpose.app.errors import AppError

if TYPE_CHECKING:
    from kinpose.app.stream.outlet import Outlet

_PANEL = "Live streams"

Roles = Annotated[
    str | None,
    Option(
        metavar="NAMES",
        help="Names for people as they arrive, from left to right, between commas.",
        show_default="A,B when streaming",
        rich_help_panel=_PANEL,
    ),
]
Lsl = Annotated[
    bool,
    Option(
        "--lsl", help="Stream poses and markers to LSL on this machine.", rich_help_panel=_PANEL
    ),
]
LslNetwork = Annotated[
    bool, Option("--lsl-network", help="The same, for the whole network.", rich_help_panel=_PANEL)
]
Osc = Annotated[
    str | None,
    Option(metavar="[HOST:]PORT", help="Send poses and markers by OSC.", rich_help_panel=_PANEL),
]


def open_outlets(
    source: str, roles: str | None, lsl: bool, lsl_network: bool, osc: str | None
) -> tuple[tuple[str, ...], tuple[Outlet, ...]]:
    """The roles, and the streams."""
    from kinpose.app.session.edits import check_name
    from kinpose.app.stream.outlet import USUAL_ROLES

    names = tuple(map(check_name, listed(roles))) or USUAL_ROLES * bool(lsl or lsl_network or osc)
    if len({*names}) < len(names):
        raise AppError(f"--roles {roles} names a role twice. Give each its own name.")
    outlets: list[Outlet] = []
    if osc:
        from kinpose.app.stream.osc import OscOutlet

        outlets.append(OscOutlet(osc))
    if lsl or lsl_network:
        from kinpose.app.stream.lsl import LslOutlet

        outlets.append(LslOutlet(Path(source).name, names, lsl_network))
    for outlet in outlets:
        console.print(f"Streaming: {outlet.description}.")
    return names, tuple(outlets)
