"""Records on a thread of its own. Handing it a frame never blocks, and losses are counted."""

import math
import os
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, BinaryIO

from kinpose.app.errors import AppError, explain
from kinpose.app.files import check_output
from kinpose.app.session.edits import edits_path
from kinpose.app.session.format import Description
from kinpose.app.session.writer import FLUSH_EVERY_S, SessionWriter
from kinpose.device.frame import Frame, SourceInfo, Waiting
from kinpose.inference.results import Poses

_BACKLOG_FRAMES = 60  # two seconds, and 400 MB at the Kinect's resolution
_DISK_RESERVE_BYTES = 200_000_000
_WARN_AT_MINUTES = 5

Job = Callable[[SessionWriter], None]


class Recorder:
    """The file is created with the first frame, so a source that fails to start leaves none."""

    def __init__(
        self,
        path: Path,
        info: SourceInfo,
        description: Description | None = None,
        with_images: bool = True,
        overwrite: bool = False,
    ) -> None:
        check_output(path, overwrite)
        if shutil.disk_usage(path.parent).free < _DISK_RESERVE_BYTES:
            raise AppError(f"The disk of {path} is full. Free some space, or record elsewhere.")
        self.path, self.description, self.with_images = path, description, with_images
        self.frames = self.dropped = 0  # handed over, which the file may not have caught up with
        self.saved_frames = 0  # known once it is finished
        self.seconds, self.bytes, self.minutes_left = 0.0, 0, math.inf
        self.markers = 0
        self.error: str | None = None
        self.warnings: SimpleQueue[str] = SimpleQueue()
        self._info, self._overwrite = info, overwrite
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._room = threading.Semaphore(_BACKLOG_FRAMES)
        self._first_time: float | None = None
        self._unreported_drops, self._has_warned = 0, False
        self._awaiting_poses: deque[int] = deque(maxlen=300)
        self._noted: dict[tuple[str, int | None], dict[str, Any]] = {}
        self._thread = threading.Thread(target=self._run, name="kinpose-recorder")
        self._thread.start()

    def add_frame(self, frame: Frame) -> None:
        """From the capture thread."""
        has_room = self._room.acquire(blocking=False)
        lost = (frame.lost_before if self.frames else 0) + (not has_room)
        self.dropped += lost
        self._unreported_drops += lost
        if not has_room:
            return
        if self._first_time is None:
            self._first_time = frame.time
        dropped_before, self._unreported_drops = self._unreported_drops, 0

        def write(writer: SessionWriter) -> None:
            writer.write_frame(frame, dropped_before)
            self._awaiting_poses.append(frame.index)
            self._room.release()

        self._jobs.put(write)
        self.frames += 1
        self.seconds = frame.time - self._first_time

    def add_poses(self, poses: Poses) -> None:
        """From the inference thread. Poses of frames that are not in the file are left out."""

        def write(writer: SessionWriter) -> None:
            if poses.frame in self._awaiting_poses:
                self._awaiting_poses.remove(poses.frame)
                writer.write_poses(poses)

        if self.frames:
            self._jobs.put(write)
        for person in poses.people:
            if person.name or ("name", person.id) in self._noted:
                self.note(poses.time, "name", id=person.id, name=person.name)

    def note(self, when: float, kind: str, **details: Any) -> None:
        """An event that holds until the next of its kind, so that only changes are stored."""
        subject = kind, details.get("id")
        if self.frames and details != self._noted.get(subject):
            self._noted[subject] = details
            self._add_event(when, kind, **details)

    def mark(self, when: float, label: str) -> None:
        if self.frames:
            self.markers += 1
            self._add_event(when, "marker", label=label)

    def mark_gap(self, waiting: Waiting) -> None:
        """When a sensor is lost. The next frame counts what it missed."""
        if self.frames:
            self._add_event(waiting.time, "gap", status=waiting.status)

    def stop(self) -> None:
        """Finishes the file in the background, once all that came before is in it."""
        self._jobs.put(None)

    def wait(self) -> None:
        self._thread.join()

    @property
    def is_finished(self) -> bool:
        return not self._thread.is_alive()

    @property
    def summary(self) -> str:
        return f"{self.seconds:.1f} s, {self.frames} frames, {self.dropped} dropped"

    def _add_event(self, when: float, kind: str, **details: Any) -> None:
        self._jobs.put(lambda writer: writer.write_event(when, kind, **details))

    def _run(self) -> None:
        try:
            self._write_all()
        except Exception as error:
            self.error = f"Recording to {self.path} stopped early. {explain(error)}"

    def _write_all(self) -> None:
        job = self._jobs.get()
        if job is None:
            return
        with self.path.open("wb" if self._overwrite else "xb") as file:
            if self._overwrite:
                edits_path(self.path).unlink(missing_ok=True)
            writer = SessionWriter(file, self._info, self.description, self.with_images)
            synced = 0.0
            try:
                while job is not None:
                    job(writer)
                    if time.monotonic() - synced > FLUSH_EVERY_S:
                        synced = time.monotonic()
                        writer.flush()
                        self._sync(file)
                        self._watch_disk(writer.seconds)
                    job = self._next_job()
            finally:
                self.saved_frames = writer.frames
                writer.finish(self._unreported_drops)
                self._sync(file)

    def _next_job(self) -> Job | None:
        try:
            return self._jobs.get(timeout=FLUSH_EVERY_S)
        except Empty:
            return SessionWriter.flush  # while the source is paused, the last frames reach the disk

    def _sync(self, file: BinaryIO) -> None:
        file.flush()
        os.fsync(file.fileno())
        self.bytes = file.tell()

    def _watch_disk(self, seconds_written: float) -> None:
        room = shutil.disk_usage(self.path).free - _DISK_RESERVE_BYTES
        if room < 0:
            raise AppError("The disk is nearly full. Free some space, or record elsewhere.")
        if seconds_written:
            self.minutes_left = room / self.bytes * seconds_written / 60
        if self.minutes_left < _WARN_AT_MINUTES and not self._has_warned:
            self._has_warned = True
            self.warnings.put(
                f"The disk has room for {self.minutes_left:.1f} more minutes, and then the "
                "recording stops. Free some space."
            )
