"""Reads an MCAP file by topic and time, whether it was finished or cut short.

The mcap package seeks only in finished files, and reads the others from end to end.
"""

import os
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, McapRecord, Message, Metadata
from mcap.stream_reader import breakup_chunk
from zstandard import ZstdError

from kinpose.device.errors import SourceError

FOREVER = 2**63 - 1  # times are in nanoseconds
_MAGIC = b"\x89MCAP0\r\n"  # at both ends of a finished file
_RECORD = struct.Struct("<BQ")  # opcode and length
_CHUNK_TIMES = struct.Struct("<QQ")
_OPCODES = set(Opcode)
_DAMAGE = McapError, struct.error, ValueError, ZstdError, OverflowError, MemoryError


class _Place(NamedTuple):
    """Of a chunk."""

    offset: int
    start: int
    end: int
    channels: list[int]


class Container:
    """It holds no file open, and any thread may use it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._records_at = lru_cache(maxsize=4)(self._read_chunk)
        self.metadata: dict[str, dict[str, str]] = {}
        with self._opened(0) as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise SourceError(f"{path} is not a recording. Name a file that kinpose recorded.")
            file.seek(-len(_MAGIC), 2)
            self.is_finished = file.tell() > 0 and file.read() == _MAGIC
            places = self._places_in_summary(file) if self.is_finished else self._walk(file)
        first = self._records_at(places[0].offset) if places else []
        self._channels = {each.topic: each.id for each in first if isinstance(each, Channel)}
        by_channel = defaultdict(list)
        for offset, start, end, channels in places:
            for channel in channels:
                by_channel[channel].append((offset, start, end))
        self._chunks = {channel: np.array(rows).T for channel, rows in by_channel.items()}

    def messages(self, topic: str, start: int = 0, stop: int = FOREVER) -> Iterator[Message]:
        """Those from `start` to `stop`, both included, in the order written."""
        for offset in self._offsets(topic, start, stop):
            yield from self._select(offset, topic, start, stop)

    def last(self, topic: str, until: int = FOREVER) -> Message | None:
        for offset in reversed(self._offsets(topic, 0, until)):
            if messages := self._select(offset, topic, 0, until):
                return messages[-1]
        return None

    def _offsets(self, topic: str, start: int, stop: int) -> np.ndarray:
        offsets, starts, ends = self._chunks.get(self._channels.get(topic, -1), np.empty((3, 0)))
        return offsets[(starts <= stop) & (ends >= start)]

    def _select(self, offset: int, topic: str, start: int, stop: int) -> list[Message]:
        channel = self._channels[topic]
        return [
            each
            for each in self._records_at(int(offset))
            if isinstance(each, Message)
            and each.channel_id == channel
            and start <= each.log_time <= stop
        ]

    def _read_chunk(self, offset: int) -> list[McapRecord]:
        with self._opened(offset + _RECORD.size) as file:
            return breakup_chunk(Chunk.read(ReadDataStream(file)), validate_crc=True)

    @contextmanager
    def _opened(self, offset: int) -> Iterator[BinaryIO]:
        with self._path.open("rb") as file:
            file.seek(offset)
            try:
                yield file
            except _DAMAGE as error:
                raise SourceError(
                    f"{self._path} is damaged near byte {file.tell()}. "
                    "Copy it again from the original."
                ) from error

    def _places_in_summary(self, file: BinaryIO) -> list[_Place]:
        file.seek(0)
        reader = SeekingReader(file)
        self.metadata = {record.name: record.metadata for record in reader.iter_metadata()}
        summary = reader.get_summary()
        return [
            _Place(
                index.chunk_start_offset, index.message_start_time, index.message_end_time,
                list(index.message_index_offsets),
            )
            for index in (summary.chunk_indexes if summary else [])
        ]  # fmt: skip

    def _walk(self, file: BinaryIO) -> list[_Place]:
        """From record to record, reading only their first bytes."""
        places: list[_Place] = []
        if hasattr(os, "posix_fadvise"):  # reading ahead would fetch images in vain
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        for offset, opcode in _records(file):
            if opcode == Opcode.CHUNK:
                start, end = _CHUNK_TIMES.unpack(file.read(_CHUNK_TIMES.size))
                places.append(_Place(offset, start, end, channels=[]))
            elif opcode == Opcode.MESSAGE_INDEX and places:
                places[-1].channels.append(int.from_bytes(file.read(2), "little"))
            elif opcode == Opcode.METADATA:
                record = Metadata.read(ReadDataStream(file))
                self.metadata[record.name] = record.metadata
        # The last chunk may lack some of its indexes, or after a power cut some of its content.
        if places:
            last = places.pop()
            with suppress(SourceError):
                records = self._records_at(last.offset)
                channels = {each.channel_id for each in records if isinstance(each, Message)}
                places.append(last._replace(channels=list(channels)))
        return places


def _records(file: BinaryIO) -> Iterator[tuple[int, int]]:
    """The offset and opcode of each whole record, with the file at its content."""
    offset, size = len(_MAGIC), file.seek(0, 2)
    while offset + _RECORD.size <= size:
        file.seek(offset)
        opcode, length = _RECORD.unpack(file.read(_RECORD.size))
        if opcode not in _OPCODES:
            # A power cut can leave zeros at the end. Anything else is damage.
            if opcode or any(block.strip(b"\0") for block in iter(lambda: file.read(2**20), b"")):
                raise ValueError("not a record")
            return
        if opcode == Opcode.DATA_END or offset + _RECORD.size + length > size:
            return
        yield offset, opcode
        offset += _RECORD.size + length
