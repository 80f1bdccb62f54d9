"""kinpose doctor"""

from itertools import chain
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.table import Table
from rich.text import Text
from typer import Exit, Option

from kinpose.app.files import takes_folder


def doctor(
    folder: Annotated[
        Path | None,
        Option(help="Where you record, to test its disk.", show_default="where the window does"),
    ] = None,
) -> None:
    """Check the Kinect and this computer, and say how to fix what fails."""
    from kinpose.app.doctor.computer import check_computer
    from kinpose.app.doctor.sensor import check_sensor

    console, has_fault = Console(), False
    for finding in chain(check_sensor(), check_computer(folder or takes_folder())):
        has_fault |= finding.is_fault
        verdict = Text("note", "yellow") if finding.remedy else Text("ok", "green")
        row = Table.grid()
        for width in (6, 14, None):
            row.add_column(width=width, overflow="fold")
        row.add_row(
            Text("FAIL", "bold red") if finding.is_fault else verdict,
            finding.topic,
            Text("\n".join(filter(None, (finding.text, finding.remedy)))),
        )
        console.print(row)
    raise Exit(int(has_fault))
