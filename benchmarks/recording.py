"""Recordings at the Kinect's resolution, of the demo's two people.

    python benchmarks/recording.py live [MINUTES]   # `kinpose record`; 10 minutes take 6 GB
    python benchmarks/recording.py long [MINUTES]   # opening, seeking and exports; 60 take 37 GB

Run it on a quiet machine. Files go to TMPDIR. It exits non-zero if a target is missed.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import psutil

from kinpose.app.batch.estimating import estimate_all
from kinpose.app.export.formats import Format
from kinpose.app.session.images import Encoder
from kinpose.app.session.reader import Session
from kinpose.app.session.writer import SessionWriter
from kinpose.device.files.demo import DemoSource
from kinpose.inference.config import Mode, ModelConfig
from kinpose.inference.model_bundle import ModelBundle

KINPOSE = [sys.executable, "-m", "kinpose"]
MOST_MB_A_MINUTE, MOST_GROWTH_MB = 700, 50
OPEN_S, SEEK_MS = 1, 100


def live(path: Path, minutes: float) -> bool:
    command = [*KINPOSE, "record", "demo", "-o", path, "--seconds", str(60 * minutes)]
    megabytes = []
    with psutil.Popen(command, stdin=subprocess.DEVNULL) as recording:
        while recording.poll() is None:
            megabytes.append(recording.memory_info().rss / 1e6)
            time.sleep(1)
    session = Session(path)
    totals, rate = session.totals(), path.stat().st_size / 1e6 / minutes
    _, early, *_, late = map(np.median, np.array_split(megabytes, 10))
    # A file that is read too slowly drops nothing, but takes longer than it lasts.
    print(f"{totals.frames} frames, {totals.dropped} dropped, {len(megabytes)} s with the start")
    print(f"{len(list(session.sightings()))} with poses; {rate:.0f} MB a minute")
    print(f"MB of memory: {early:.0f} early, {late:.0f} late, {max(megabytes):.0f} at most")
    is_in_time = len(megabytes) < 60 * minutes + 15
    return (
        is_in_time
        and not totals.dropped
        and rate <= MOST_MB_A_MINUTE
        and late - early < MOST_GROWTH_MB
    )


def long(path: Path, minutes: float) -> bool:
    write_loop(path, round(minutes * 1800))
    print(f"{minutes:g} minutes, {path.stat().st_size / 1e9:.1f} GB")
    is_met = open_and_seek(path, "finished")
    for wanted in Format:
        time_export(path, wanted, minutes)
    os.truncate(path, int(0.999 * path.stat().st_size))
    return open_and_seek(path, "cut short") and is_met


def write_loop(path: Path, count: int) -> None:
    """The demo again and again, with the poses of every frame."""
    encode, source = Encoder(), DemoSource()
    results = estimate_all(source, ModelBundle(ModelConfig()), Mode.RGBD)
    loop = itertools.cycle([(encode(frame, 0), poses) for frame, poses in results])
    with path.open("wb") as file:
        writer = SessionWriter(file, source.info)
        for number, (stored, poses) in zip(range(count), loop, strict=False):
            place = {"frame": number, "time": number / 30}
            writer.write_stored(
                replace(stored, entry=msgspec.structs.replace(stored.entry, **place))
            )
            writer.write_poses(replace(poses, **place))
        writer.finish()
        os.fsync(file.fileno())


def open_and_seek(path: Path, state: str) -> bool:
    if hasattr(os, "posix_fadvise"):  # from the disk, as on another day
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    start = time.perf_counter()
    session = Session(path)
    opening, seeks = time.perf_counter() - start, []
    for number in np.random.default_rng(0).integers(session.seconds * 30, size=200):
        start = time.perf_counter()
        frame, poses = next(session.frames(number / 30)), next(session.poses(number / 30))
        seeks.append(1000 * (time.perf_counter() - start))
        assert frame.index == poses.frame == number
    print(f"{state}: opens in {opening:.2f} s; kinpose info takes {timed('info', path):.2f} s")
    print(f"  a seek takes {np.median(seeks):.0f} ms, and at most {max(seeks):.0f}")
    return opening < OPEN_S and max(seeks) < SEEK_MS


def time_export(path: Path, wanted: Format, minutes: float) -> None:
    """Of ten seconds from the middle, and of ten times more, and again."""
    results = []
    for seconds in (10, 100) if wanted.has_images else (10, 100, 1000):
        if seconds <= 30 * minutes:
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                span = "--start", 30 * minutes, "--end", 30 * minutes + seconds
                took = timed("export", path, "-o", f"{folder}/x", "--format", wanted, *span)
            results.append(f"{seconds} s in {took:.1f} s")
    print(f"export {wanted}: {', '.join(results)}")


def timed(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([*KINPOSE, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    part, usual = {"live": (live, 10), "long": (long, 60)}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as scratch:
        is_met = part(Path(scratch, "take.mcap"), float(sys.argv[2]) if sys.argv[2:] else usual)
    sys.exit(0 if is_met else "A target was missed.")
