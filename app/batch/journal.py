"""Remembers which jobs filled a folder, so that a batch can go on from where it stopped."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

import msgspec

from kinpose.app.batch.job import Job, Outcome
from kinpose.app.session.edits import edits_path

NAME = ".kinpose-journal"


class _Entry(msgspec.Struct):
    job: str  # its fingerprint
    files: list[str]


class Journal:
    """A line to a finished job. It is only ever added to, so a crash costs at most the last."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / NAME
        self._files: dict[str, list[str]] = {}
        self._makers: dict[str, str] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else []:
            with suppress(msgspec.DecodeError):
                entry = msgspec.json.decode(line, type=_Entry)
                self._files[entry.job] = entry.files
                self._makers |= dict.fromkeys(entry.files, entry.job)

    def has(self, job: Job) -> bool:
        """Whether its files are there, from the same source as it is now, and the same options."""
        fingerprint = _compute_fingerprint(job)
        return fingerprint in self._files and all(
            self._makers[name] == fingerprint and (self._folder / name).exists()
            for name in self._files[fingerprint]
        )

    def add(self, job: Job, outcome: Outcome) -> None:
        entry = _Entry(_compute_fingerprint(job), [path.name for path in outcome.paths])
        with self._path.open("ab") as file:
            file.write(b"\n" + msgspec.json.encode(entry))


def _compute_fingerprint(job: Job) -> str:
    """Hashes explicit JSON, so that renaming a class or a field does not invalidate journals."""
    source = Path(job.source)
    used = [
        getattr(getattr(job.recipe, "settings", job.recipe), name) for name in ("model", "refiner")
    ]
    inputs = [source, edits_path(source.resolve()), *used, getattr(job.recipe, "camera", None)]
    stats = {each: each.stat() for each in inputs if isinstance(each, Path) and each.exists()}
    document = {
        "source": str(source.resolve()),
        "inputs": {
            str(path.resolve()): [stat.st_size, stat.st_mtime_ns] for path, stat in stats.items()
        },
        "output": job.output.name,
        "format": job.format,
        "recipe": job.recipe.to_json(),
        "export": job.choices.to_json(),
    }
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:32]
