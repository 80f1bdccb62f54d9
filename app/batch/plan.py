"""Many sources: where each goes, and running them all whatever happens to some."""

import glob
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from natsort import natsorted

from kinpose.app.batch.cluster import Report, run_on_cluster
from kinpose.app.batch.job import Job, Recipe
from kinpose.app.batch.journal import Journal
from kinpose.app.batch.workshop import Workshop
from kinpose.app.errors import AppError, explain
from kinpose.app.export.data_set import join_parts
from kinpose.app.export.formats import Choices, Format
from kinpose.app.files import check_output, read_names, whole_or_absent
from kinpose.app.progress import Observer
from kinpose.app.sources import stem_of


@dataclass(frozen=True, slots=True)
class Batch:
    sources: Sequence[str]  # each may be a pattern with *
    output: Path
    format: Format | None  # None to go by the output's suffix
    recipe: Recipe
    choices: Choices
    overwrite: bool = False
    cluster: str | None = None
    actions: Path | None = None  # these two are for a data set
    validation: Sequence[str] = ()

    def run(self, observer: Observer) -> None:
        """If any source fails, it raises once the others are done."""
        sources = [each for pattern in self.sources for each in _expanded(pattern)]
        wanted = self.format or Format.of(self.output)
        is_single = [*self.sources] == sources[:1] and (
            wanted is Format.OPENPOSE or not self.output.is_dir()
        )
        if is_single and wanted is None:
            suffixes = ", ".join(dict.fromkeys(each.suffix for each in Format if each.suffix))
            raise AppError(
                f"Cannot tell the format from the name {self.output}. "
                f"End it in one of {suffixes}, or add --format."
            )
        wanted = wanted or Format.JSONL
        self.choices.check(wanted)
        job = Job(sources[0], self.output, wanted, self.recipe, self.choices, self.overwrite)
        if wanted.is_data_set:
            self._make_data_set(job, sources, observer)
        elif is_single and not self.cluster:
            observer.tell(str(job.run(Workshop(observer))))
        elif is_single:
            for _, outcome in run_on_cluster([job], self.cluster or "", observer):
                if isinstance(outcome, str):
                    raise AppError(outcome)
                observer.tell(str(outcome))
        elif Format.of(self.output) or self.output.is_file():
            raise AppError(
                f"Each source gets a file of its own, so -o must name a folder, not {self.output}."
            )
        else:
            jobs = _jobs_into(self.output, job, sources, wanted.suffix)
            _raise_failures(self._run_all(jobs, observer), len(jobs))

    def _make_data_set(self, model: Job, sources: list[str], observer: Observer) -> None:
        """Each take's part is kept in a hidden folder until all have succeeded."""
        check_output(self.output, self.overwrite)
        actions = read_names(self.actions) if self.actions else []
        parts = self.output.with_name(f".{self.output.name}.parts")
        jobs = _jobs_into(parts, replace(model, overwrite=True), sources, ".npz")
        failures = self._run_all(jobs, observer, is_data_set=True)
        if done := [job.output for job in jobs if job.source not in failures]:
            with whole_or_absent(self.output) as partial:
                join_parts(partial, done, actions, self.validation, observer.tell)
            observer.tell(f"Wrote {self.output}: {len(done)} take{'s' * (len(done) != 1)}.")
        if not (failures and done):
            shutil.rmtree(parts, ignore_errors=True)
        _raise_failures(failures, len(jobs))

    def _run_all(
        self, jobs: list[Job], observer: Observer, is_data_set: bool = False
    ) -> dict[str, str]:
        """Returns what went wrong, by source."""
        journal, failures = Journal(jobs[0].output.parent), {}
        due = [job for job in jobs if (self.overwrite and not is_data_set) or not journal.has(job)]
        if len(due) < len(jobs):
            observer.tell(f"{len(jobs) - len(due)} of {len(jobs)} sources are done already.")
        if self.cluster and due:
            reports = run_on_cluster(due, self.cluster, observer)
        else:
            reports = _run_here(due, Workshop(observer))
        for job, outcome in observer.track(reports, "Sources", len(due)):
            if isinstance(outcome, str):
                failures[job.source] = outcome
                observer.tell(f"{job.source} failed.")
            else:
                journal.add(job, outcome)
                observer.tell(f"{job.source} is done." if is_data_set else str(outcome))
        return failures


def _expanded(pattern: str) -> list[str]:
    """A shell cannot pass as many names as a large data set has."""
    if "*" not in pattern or Path(pattern).exists():
        return [pattern]
    if matches := natsorted(glob.glob(pattern, recursive=True)):  # noqa: PTH207
        return matches
    raise AppError(f"Nothing matches {pattern}. Check the folder and the suffix.")


def _jobs_into(folder: Path, model: Job, sources: list[str], suffix: str) -> list[Job]:
    names = [stem_of(source) + suffix for source in sources]
    if repeated := [name for name, count in Counter(map(str.casefold, names)).items() if count > 1]:
        raise AppError(
            f"Two sources would both be written to {folder / repeated[0]}. "
            "Rename one, or process them one at a time."
        )
    pairs = zip(sources, names, strict=True)
    return [replace(model, source=source, output=folder / name) for source, name in pairs]


def _run_here(jobs: list[Job], workshop: Workshop) -> Iterator[Report]:
    for job in jobs:
        try:
            yield job, job.run(workshop)
        except Exception as error:
            yield job, explain(error)


def _raise_failures(failures: dict[str, str], count: int) -> None:
    if failures:
        lines = [f"  {source}: {problem}" for source, problem in failures.items()]
        raise AppError("\n".join([f"{len(failures)} of {count} sources failed:", *lines]))
