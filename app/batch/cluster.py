"""Runs jobs on a Dask cluster whose workers have kinpose, and see the same files."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from kinpose.app.batch.job import Job, Outcome
from kinpose.app.batch.workshop import Workshop
from kinpose.app.errors import AppError, explain
from kinpose.app.progress import Observer

_CONNECT_S = 10
_own = threading.local()  # networks serve one thread

Report = tuple[Job, Outcome | str]  # text for a failure


class _News(Observer):
    def __init__(self) -> None:
        self.items: list[str] = []

    def tell(self, news: str) -> None:
        self.items.append(news)


def run_on_cluster(jobs: Sequence[Job], cluster: str, observer: Observer) -> Iterator[Report]:
    """`cluster` is a scheduler's address, or how many workers to start on this machine."""
    try:
        from distributed import Client, LocalCluster, as_completed
    except ImportError:
        raise AppError('--cluster needs Dask. In the checkout: pip install ".[cluster]"') from None

    logging.getLogger("distributed").setLevel(logging.ERROR)  # it tells of every connection
    with ExitStack() as stack:
        scheduler: object = cluster
        if cluster.isdecimal():
            local = LocalCluster(
                n_workers=max(int(cluster), 1), threads_per_worker=1, host="127.0.0.1",
                dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                memory_limit=0, silence_logs=logging.CRITICAL,
            )  # fmt: skip
            scheduler = stack.enter_context(local)
        try:
            client = stack.enter_context(Client(scheduler, timeout=_CONNECT_S))
        except (OSError, ValueError) as error:
            raise AppError(
                f"No Dask scheduler answers at {cluster}. Give its address as tcp://HOST:8786, "
                "or a number of workers to start here."
            ) from error
        futures = client.map(_run, list(map(_with_absolute_paths, jobs)), pure=False)
        by_future = dict(zip(futures, jobs, strict=True))
        for future in as_completed(futures):
            if future.status == "finished":
                outcome, news = future.result()
            else:
                outcome, news = f"Its worker died or lacks kinpose: {future.exception()}", []
            for each in news:
                observer.tell(each)
            yield by_future[future], outcome


def _with_absolute_paths(job: Job) -> Job:
    source = job.source if job.source == "demo" else str(Path(job.source).absolute())
    return replace(job, source=source, output=job.output.absolute())


def _run(job: Job) -> tuple[Outcome | str, list[str]]:
    if not hasattr(_own, "workshop"):
        _own.workshop = Workshop()
    _own.workshop.observer = news = _News()
    try:
        return job.run(_own.workshop), news.items
    except Exception as error:
        return explain(error), news.items
