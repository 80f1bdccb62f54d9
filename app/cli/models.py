"""kinpose models"""

from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.table import Table
from typer import Argument, Context, Option, Typer

from kinpose.app import refiners
from kinpose.app.cli import options
from kinpose.app.cli.options import console
from kinpose.app.errors import AppError
from kinpose.inference.config import Device, RefinerName
from kinpose.models.downloads import DOWNLOADS, Download, models_folder

models = Typer()
_REFINER_NAMES = ", ".join(refiners.SELECTABLE_REFINERS)
NamesArgument = Annotated[list[str], Argument(metavar="NAME...", help=", ".join(DOWNLOADS))]
FolderOption = Annotated[
    Path | None, Option(help="Where they are kept.", show_default="$KINPOSE_MODELS, else the cache")
]


@models.callback(invoke_without_command=True)
def _list_by_default(context: Context) -> None:
    """List, download, verify and remove other people's models."""
    if context.invoked_subcommand is None:
        list_models()


@models.command("list")
def list_models(folder: FolderOption = None) -> None:
    """Show each model's size and licence, and whether it is here."""
    folder, table = (
        folder or models_folder(),
        Table("Name", "MB", "Licence", "State", "Use", box=None),
    )
    for name, model in DOWNLOADS.items():
        state = _state(model, folder) + ", default" * (name == refiners.default_refiner())
        table.add_row(name, str(model.megabytes), model.licence, state, model.purpose)
    Console(markup=False, highlight=False).print(table, f"\nThey are kept in {folder}.", sep="\n")


@models.command()
def download(names: NamesArgument, folder: FolderOption = None) -> None:
    """Fetch models now, perhaps into a folder to take to an offline machine."""
    for model in _named(names):
        with console.status(f"Getting {model.name}: {model.megabytes} MB"):
            path = model.paths(folder)[0]
        console.print(f"{model.name} is in {path.parent}. Its licence: {model.licence}.")


@models.command("import")
def import_models(
    source: Annotated[Path, Argument(help="A folder that kinpose models download filled.")],
    folder: FolderOption = None,
) -> None:
    """Check and copy the models in a folder, for a machine with no network."""
    found = [model for model in DOWNLOADS.values() if model.is_present(source)]
    if not found:
        raise AppError(
            f"{source} holds no models. On a machine with a network, fill it with: "
            "kinpose models download mediapipe --folder FOLDER"
        )
    for model in found:
        model.copy(source, folder or models_folder())
        console.print(f"Imported {model.name}.")


@models.command()
def verify(folder: FolderOption = None) -> None:
    """Check the checksums of the models that are here."""
    states = {name: _state(model, folder or models_folder()) for name, model in DOWNLOADS.items()}
    if damaged := " ".join(name for name, state in states.items() if state == "damaged"):
        raise AppError(f"Damaged: {damaged}. Get them again: kinpose models download {damaged}")
    ready = [name for name, state in states.items() if state == "ready"]
    console.print(f"Intact: {', '.join(ready)}." if ready else "No models are here.")


@models.command()
def remove(names: NamesArgument, folder: FolderOption = None) -> None:
    """Delete models. They are fetched again when they are next asked for."""
    for model in _named(names):
        model.remove(folder or models_folder())
        console.print(f"Removed {model.name}.")


@models.command()
def use(
    name: Annotated[str, Argument(help=_REFINER_NAMES)],
    device: options.DeviceOption = Device.AUTO,
) -> None:
    """Make a refiner the default, if it passes a self-test on the demo."""
    if name not in refiners.SELECTABLE_REFINERS:
        raise AppError(f"{name} is no refiner. Name one of {_REFINER_NAMES}.")
    with console.status(f"Getting and testing {name}"):
        refiners.adopt(RefinerName(name), device)
    console.print(f"{name} passed its self-test, and is now the default.")


def _state(model: Download, folder: Path) -> str:
    if not model.is_present(folder):
        return "absent"
    return "ready" if model.is_intact(folder) else "damaged"


def _named(names: list[str]) -> list[Download]:
    if unknown := [name for name in names if name.lower() not in DOWNLOADS]:
        raise AppError(f"There is no model {unknown[0]}. Name one of {', '.join(DOWNLOADS)}.")
    return [DOWNLOADS[name.lower()] for name in names]
