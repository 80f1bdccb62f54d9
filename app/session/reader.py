"""Reads a recording from any moment, and replays it as a source."""

import bisect
import math
from collections import defaultdict
from collections.abc import Generator, Iterator
from functools import cached_property, lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from mcap.records import Message

from kinpose.app.session.container import FOREVER, Container
from kinpose.app.session.format import (
    FORMAT_VERSION,
    HEADER,
    TOTALS,
    Description,
    Entry,
    Marker,
    StoredFrame,
    Topic,
    Totals,
)
from kinpose.app.session.images import decode
from kinpose.app.session.poses import ids_from_json, poses_from_json
from kinpose.device.calibration import Calibration, calibration_from_json
from kinpose.device.errors import SourceError
from kinpose.device.frame import Frame, SourceInfo
from kinpose.inference.config import Mode
from kinpose.inference.results import Poses

SLACK_S = 2e-6  # stored times are rounded to microseconds


def is_recording(name: str | Path) -> bool:
    return Path(name).suffix.lower() == ".mcap"


class Session:
    """As it was captured, without later edits. Times are seconds from its first frame.

    A range from `start` to `stop` includes both.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._container = path, Container(path)
        self.header = self._checked_header()
        self.recorded_from = msgspec.json.decode(self.header["source"], type=SourceInfo)
        self.description = msgspec.json.decode(self.header.get("take", "{}"), type=Description)
        self.has_images = self.header.get("images") != "false"
        first, last = next(self._container.messages(Topic.FRAME), None), self.entry_at(math.inf)
        self.start_ns = first.log_time if first else 0  # by the wall clock
        self.seconds = last.time if last else 0.0
        self.info = SourceInfo(
            path.name,
            self.has_images and self.recorded_from.has_colour,
            self.has_images and self.recorded_from.has_depth,
            simulated=self.recorded_from.simulated,
            frame_count=self.totals().frames if self._container.is_finished else None,
        )

    def totals(self) -> Totals:
        """Instant for a finished file; in one that was cut short, the frames are counted."""
        if stored := self._container.is_finished and self._container.metadata.get(TOTALS):
            return Totals(int(stored["frames"]), self.seconds, int(stored["dropped"]), True)
        drops = [entry.dropped_before for entry in self.entries()]
        return Totals(len(drops), self.seconds, sum(drops), complete=False)

    def frames(self, start: float = 0, stop: float = math.inf) -> Generator[Frame]:
        yield from map(decode, self.stored_frames(start, stop))

    def stored_frames(self, start: float = 0, stop: float = math.inf) -> Iterator[StoredFrame]:
        for message in self._messages(Topic.FRAME, start, stop):
            entry, stamp = msgspec.json.decode(message.data, type=Entry), message.log_time
            colour = self._image(Topic.COLOUR, stamp) if entry.has_colour else None
            depth = self._image(Topic.DEPTH, stamp) if entry.has_depth else None
            yield StoredFrame(entry, self.calibration_at(entry.time), colour, depth)

    def entries(self, start: float = 0, stop: float = math.inf) -> Iterator[Entry]:
        """The frames, without reading their images."""
        for message in self._messages(Topic.FRAME, start, stop):
            yield msgspec.json.decode(message.data, type=Entry)

    def entry_at(self, time: float) -> Entry | None:
        """The last one up to that time."""
        message = self._container.last(Topic.FRAME, self._stamp(time + SLACK_S))
        return msgspec.json.decode(message.data, type=Entry) if message else None

    def calibration_at(self, time: float) -> Calibration:
        if message := self._container.last(Topic.CALIBRATION, self._stamp(time + SLACK_S)):
            return _calibration(message.data)
        raise SourceError(f"{self.path} holds no frames. Check that it was copied whole.")

    def poses(self, start: float = 0, stop: float = math.inf) -> Iterator[Poses]:
        """Of the frames that live inference reached."""
        return (poses_from_json(each.data) for each in self._messages(Topic.POSES, start, stop))

    def sightings(self) -> Iterator[tuple[float, list[int]]]:
        """The time and the ids of each of those."""
        return map(ids_from_json, self.contents(Topic.POSES))

    def contents(self, topic: Topic) -> Iterator[bytes]:
        return (message.data for message in self._container.messages(topic))

    @cached_property
    def events(self) -> list[dict[str, Any]]:
        """Each has a `kind` and a `time`."""
        return [
            {"time": round(1e-9 * (each.log_time - self.start_ns), 6)}
            | msgspec.json.decode(each.data)
            for each in self._container.messages(Topic.EVENTS)
        ]

    def events_of(self, kind: str) -> list[dict[str, Any]]:
        return self._events_by_kind.get(kind, [])

    def in_force(self, kind: str, time: float = math.inf) -> dict[str, Any]:
        """The details of the last such event by that time, or else of the first."""
        events = self.events_of(kind) or [{"time": 0}]
        event = events[max(bisect.bisect(events, time + SLACK_S, key=itemgetter("time")) - 1, 0)]
        return {name: value for name, value in event.items() if name not in ("time", "kind")}

    def mode_at(self, time: float) -> Mode:
        return Mode(self.in_force("mode", time).get("mode", Mode.RGBD))

    @cached_property
    def _events_by_kind(self) -> dict[str, list[dict[str, Any]]]:
        by_kind = defaultdict(list)
        for event in self.events:
            by_kind[event["kind"]].append(event)
        if heights := by_kind.get("height"):  # format 1's earlier way to store a set-up
            changes = ({"time": each["time"], "height": each["metres"]} for each in heights)
            by_kind["setup"] = [{"time": 0}, *changes]
        return by_kind

    @property
    def markers(self) -> list[Marker]:
        return [Marker(event["time"], event["label"]) for event in self.events_of("marker")]

    def _messages(self, topic: Topic, start: float, stop: float) -> Iterator[Message]:
        return self._container.messages(
            topic, self._stamp(start - SLACK_S), self._stamp(stop + SLACK_S)
        )

    def _stamp(self, time: float) -> int:
        return FOREVER if time > 1e9 else self.start_ns + round(1e9 * time)

    def _image(self, topic: Topic, stamp: int) -> bytes:
        message = self._container.last(topic, stamp)
        assert message is not None  # images are written before their frames
        return CompressedImage.FromString(message.data).data

    def _checked_header(self) -> dict[str, str]:
        header = self._container.metadata.get(HEADER)
        if header is None:
            raise SourceError(
                f"{self.path} is not a kinpose recording. Name a file that kinpose recorded."
            )
        if int(header["format"]) > FORMAT_VERSION:
            raise SourceError(
                f"{self.path} has format {header['format']}, and this kinpose reads up to "
                f"{FORMAT_VERSION}. Update kinpose to {header['program']} or later."
            )
        return header


@lru_cache(maxsize=2)
def _calibration(data: bytes) -> Calibration:
    """One object for all its frames, since a Kinect's builds tables on first use."""
    return calibration_from_json(msgspec.json.decode(data))
