"""Writes frames, poses and events to an MCAP stream."""

import time
from dataclasses import replace
from importlib.metadata import version
from typing import Any, BinaryIO

import msgspec
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from mcap.writer import CompressionType, Writer
from mcap_protobuf.schema import register_schema

from kinpose.app.session import foxglove
from kinpose.app.session.format import (
    FORMAT_VERSION,
    HEADER,
    TOTALS,
    Description,
    Entry,
    StoredFrame,
    Topic,
)
from kinpose.app.session.images import Encoder
from kinpose.app.session.poses import poses_to_json
from kinpose.device.calibration import calibration_to_json
from kinpose.device.frame import Frame, SourceInfo
from kinpose.inference.kinematics.floor import Floor
from kinpose.inference.results import Poses

FLUSH_EVERY_S = 0.5
_CHUNK_BYTES = 8_000_000  # more than that much of a Kinect's images
_PROTOBUF_TYPES = {
    Topic.COLOUR: CompressedImage,
    Topic.DEPTH: CompressedImage,
    Topic.CAMERA: foxglove.CameraCalibration,
    Topic.SKELETONS: foxglove.ImageAnnotations,
    Topic.SCENE: foxglove.SceneUpdate,
    Topic.FLOOR: foxglove.FrameTransform,
}


class SessionWriter:
    """Times and frame numbers given to it are the source's; the file counts from the first frame.

    Images get chunks of their own, so that the rest can be read without them.
    """

    def __init__(
        self,
        file: BinaryIO,
        info: SourceInfo,
        description: Description | None = None,
        with_images: bool = True,
        start_ns: int | None = None,
    ) -> None:
        compression = CompressionType.NONE if with_images else CompressionType.ZSTD
        self._mcap = Writer(file, _CHUNK_BYTES, compression)
        self._mcap.start()
        source = {
            name: getattr(info, name) for name in ("name", "has_colour", "has_depth", "simulated")
        }
        facts = {"source": source, "take": description or Description(), "images": with_images}
        header = {"format": str(FORMAT_VERSION), "program": version("kinpose")}
        self._mcap.add_metadata(HEADER, header | _as_text(facts))
        self._channels = {topic: self._register(topic) for topic in Topic}
        self._encode, self._with_images = Encoder(with_images), with_images
        self._held: list[tuple[Topic, int, bytes]] = []  # until the images' chunk is written
        self._previous: StoredFrame | None = None
        self._floor: Floor | None = None
        self._start_ns, self._first_frame, self._first_time = start_ns or 0, 0, 0.0
        self._frame_stamp, self._flushed = 0, 0.0
        self.frames = self.dropped = 0
        self.seconds = 0.0

    def _register(self, topic: Topic) -> int:
        if topic in _PROTOBUF_TYPES:
            schema = register_schema(self._mcap, _PROTOBUF_TYPES[topic])
            return self._mcap.register_channel(topic, "protobuf", schema)
        name = f"kinpose.{topic.name.title()}"
        schema = self._mcap.register_schema(name, "jsonschema", b'{"type": "object"}')
        return self._mcap.register_channel(topic, "json", schema)

    def write_frame(self, frame: Frame, dropped_before: int = 0) -> None:
        self.write_stored(self._encode(frame, dropped_before))

    def write_stored(self, stored: StoredFrame) -> None:
        previous, entry = self._previous, stored.entry
        if previous is None:
            self._start_at(entry)
        self.seconds = self._since_start(entry.time)
        if self.seconds - self._flushed > FLUSH_EVERY_S:
            self.flush()
        # A frame finds its images by their stamps, so no two frames may share one.
        self._frame_stamp = stamp = max(self._stamp(entry.time), self._frame_stamp + 1)
        if previous is None or stored.calibration != previous.calibration:
            self._hold_json(Topic.CALIBRATION, stamp, calibration_to_json(stored.calibration))
            self._hold(Topic.CAMERA, stamp, foxglove.camera_message, stored.calibration.camera)
        colour, depth = (stored.colour, stored.depth) if self._with_images else (None, None)
        if colour and (previous is None or colour != previous.colour):
            self._write_image(Topic.COLOUR, "jpeg", stamp, colour)
        if depth:
            self._write_image(Topic.DEPTH, "png", stamp, depth)
        entry = msgspec.structs.replace(
            entry, frame=entry.frame - self._first_frame, time=self.seconds,
            has_colour=bool(colour), has_depth=bool(depth),
        )  # fmt: skip
        self._hold_json(Topic.FRAME, stamp, entry)
        self._previous = stored
        self.frames += 1
        self.dropped += entry.dropped_before

    def write_poses(self, poses: Poses) -> None:
        stamp, frame = self._stamp(poses.time), poses.frame - self._first_frame
        placed = replace(poses, frame=frame, time=self._since_start(poses.time))
        self._held.append((Topic.POSES, stamp, poses_to_json(placed, with_raw=True)))
        self._hold(Topic.SKELETONS, stamp, foxglove.skeletons_message, poses)
        self._hold(Topic.SCENE, stamp, foxglove.scene_message, poses)
        if poses.floor and poses.floor is not self._floor:
            self._floor = poses.floor
            self._hold(Topic.FLOOR, stamp, foxglove.floor_message, poses.floor)

    def write_truth(self, when: float, record: dict[str, Any]) -> None:
        self._hold_json(Topic.TRUTH, self._stamp(when), record)

    def write_event(self, when: float, kind: str, **details: Any) -> None:
        self._hold_json(Topic.EVENTS, self._stamp(when), {"kind": kind, **details})

    def flush(self) -> None:
        self._mcap.flush()
        for topic, stamp, data in self._held:
            self._mcap.add_message(self._channels[topic], stamp, data, stamp)
        self._mcap.flush()
        self._held, self._floor, self._flushed = [], None, self.seconds

    def finish(self, dropped_at_end: int = 0) -> None:
        self.flush()
        dropped = self.dropped + dropped_at_end
        totals = {"frames": self.frames, "seconds": self.seconds, "dropped": dropped}
        self._mcap.add_metadata(TOTALS, _as_text(totals))
        self._mcap.finish()

    def _start_at(self, entry: Entry) -> None:
        self._first_frame, self._first_time = entry.frame, entry.time
        wall = entry.clocks.wall if entry.clocks else time.time()
        self._start_ns = self._start_ns or round(1e9 * wall)

    def _write_image(self, topic: Topic, codec: str, stamp: int, data: bytes) -> None:
        message = CompressedImage(
            timestamp=foxglove.timestamp(stamp), frame_id=topic[1:], format=codec, data=data
        )
        self._mcap.add_message(self._channels[topic], stamp, message.SerializeToString(), stamp)

    def _hold(self, topic: Topic, stamp: int, to_message: Any, subject: Any) -> None:
        self._held.append((topic, stamp, to_message(subject, stamp).SerializeToString()))

    def _hold_json(self, topic: Topic, stamp: int, record: Any) -> None:
        self._held.append((topic, stamp, msgspec.json.encode(record, enc_hook=float)))

    def _since_start(self, when: float) -> float:
        return round(float(when - self._first_time), 6)

    def _stamp(self, when: float) -> int:
        return self._start_ns + round(1e9 * max(self._since_start(when), 0))


def _as_text(facts: dict[str, Any]) -> dict[str, str]:
    return {name: msgspec.json.encode(value).decode() for name, value in facts.items()}
