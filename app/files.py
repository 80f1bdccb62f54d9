"""Creates output files without harming those that exist."""

import itertools
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_documents_path

from kinpose.app.errors import AppError, InTheWay
from kinpose.device.files.text import numbered_lines


def takes_folder() -> Path:
    return user_documents_path() / "kinpose"


def check_output(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise AppError(f"{path} is a folder. Name a file in it.")
    if path.exists() and not overwrite:
        raise InTheWay(path)
    path.parent.mkdir(parents=True, exist_ok=True)


def refuse_own_source(source: str, output: Path) -> None:
    if output.exists() and Path(source).exists() and output.samefile(source):
        raise AppError(f"{output} is the source itself. Choose another name for the output.")


def file_name(text: str) -> str:
    """The user's text as part of a file's name, on any system."""
    return re.sub(r"[^\w+-]+", "-", text).strip("-")[:40] or "-"


def read_names(path: Path) -> list[str]:
    """A list of participants or of actions: one to a line, as typed or as a column of CSV."""
    names: dict[str, int] = {}
    for number, line in numbered_lines(path):
        line = line.rstrip(",;\t ")
        is_quoted = len(line) > 1 and line[0] == line[-1] == '"'
        name = " ".join((line[1:-1].replace('""', '"') if is_quoted else line).split())
        if name and names.setdefault(name, number) != number:
            raise AppError(f"{path} has {name} on lines {names[name]} and {number}. Remove one.")
    if not names:
        raise AppError(f"{path} is empty. Put one name on each line.")
    return list(names)


def unused_path(wanted: Path) -> Path:
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
    return next(path for path in itertools.chain([wanted], numbered) if not path.exists())


@contextmanager
def whole_or_absent(path: Path) -> Iterator[Path]:
    """A place to write, which becomes `path` only if the block succeeds."""
    with tempfile.TemporaryDirectory(prefix=".kinpose-", dir=path.parent) as folder:
        partial = Path(folder) / path.name
        yield partial
        if partial.is_file():
            with partial.open("rb+") as file:  # or a power cut could leave it named, but empty
                os.fsync(file.fileno())
        partial.replace(path)
