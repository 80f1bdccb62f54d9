"""Reads the text files that come with data sets."""

from pathlib import Path

from kinpose.device.errors import SourceError


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    """Those that are not blank, stripped."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise SourceError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return [(number, line.strip()) for number, line in enumerate(lines, start=1) if line.strip()]
