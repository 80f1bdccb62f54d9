"""Turns failures into words for the user."""

import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from platformdirs import user_log_path

from kinpose.device.errors import SourceError
from kinpose.models.errors import ModelError


class AppError(Exception):
    """A request cannot be met. The message names the cause and the remedy."""


class InTheWay(AppError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} exists already. Choose another name, or add --overwrite.")
        self.path = path


def log_path() -> Path:
    return user_log_path("kinpose", ensure_exists=True) / "errors.log"


def log(text: str) -> None:
    """On a full disk, the user still reads it on the screen."""
    with suppress(OSError), log_path().open("a", encoding="utf-8", errors="replace") as file:
        print(f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}", file=file)


def explain(error: BaseException) -> str:
    """What to tell the user. The traceback of anything unforeseen goes to the log file."""
    if isinstance(error, AppError | SourceError | ModelError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        place = f": {error.filename}" if error.filename else ""
        return f"{error.strerror}{place}. Check the path, its permissions and the free space."
    log("".join(traceback.format_exception(error)))
    return f"kinpose failed unexpectedly: {error!r}. Please report this, with {log_path()}."
