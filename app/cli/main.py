"""The entry point."""

import logging
import sys
from typing import Annotated

import typer

from kinpose.app.cli import (
    bench,
    doctor,
    edit,
    evaluate,
    export,
    info,
    models,
    process,
    record,
    simulate,
    train,
    view,
)
from kinpose.app.cli.options import console
from kinpose.app.errors import explain

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for command in (
    view.view, record.record, process.process, export.export, edit.edit, info.info, doctor.doctor,
    bench.bench,
):  # fmt: skip
    cli.command()(command)
cli.add_typer(models.models, name="models")
for name, learning in (
    ("simulate", simulate.simulate),
    ("train", train.train),
    ("eval", evaluate.evaluate),
):
    cli.command(name, rich_help_panel="With the train extra")(learning)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"kinpose {version('kinpose')}")
        raise typer.Exit


@cli.callback()
def _describe(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Live 2D and 3D poses of several people, from a Kinect v2. With no command, it runs view."""


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    known = {*typer.main.get_group(cli).commands, "--help", "--version"}
    if not arguments or arguments[0] not in known:
        arguments = ["view", *arguments]
    logging.basicConfig(format="%(message)s")
    try:
        cli(arguments, prog_name="kinpose")
    except Exception as error:
        console.print(explain(error), style="red")
        sys.exit(1)
