import shutil
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory

from kinpose.app.errors import AppError
from kinpose.app.session import writer
from kinpose.app.session.format import Totals
from kinpose.app.session.images import Encoder, decode
from kinpose.app.session.reader import Session
from kinpose.app.session.recorder import Recorder
from kinpose.app.session.writer import SessionWriter
from kinpose.device.calibration import PinholeCalibration
from kinpose.device.camera import Camera
from kinpose.device.errors import SourceError
from kinpose.device.frame import Clocks, Frame, SourceInfo

INFO = SourceInfo("test", has_colour=True, has_depth=True)
CALIBRATION = PinholeCalibration(Camera(32, 24, 30, 30, 16, 12), 5000, mirrored=True)


def tiny(index):
    colour = np.full((24, 32, 3), index % 256, np.uint8)
    depth = np.full((24, 32), 1000 + index, np.uint16)
    return Frame(index, index / 30, CALIBRATION, colour, depth)


def record(path, frames):
    recorder = Recorder(path, INFO)
    for frame in frames:
        recorder.add_frame(frame)
    recorder.stop()
    recorder.wait()
    return recorder


def test_a_take_replays_as_it_was_captured(tmp_path, demo_frames):
    frames = [replace(frame, clocks=Clocks(1, 2, 1.8e9, 0.01)) for frame in demo_frames[10:14]]
    frames[2] = replace(frames[2], colour=None, lost_before=3)
    record(tmp_path / "take.mcap", frames)
    session = Session(tmp_path / "take.mcap")
    assert session.totals() == Totals(frames=4, seconds=0.1, dropped=3, complete=True)
    for number, (replayed, frame) in enumerate(zip(session.frames(), frames, strict=True)):
        assert (replayed.index, replayed.time) == (number, pytest.approx(number / 30, abs=1e-6))
        assert (replayed.calibration, replayed.clocks) == (frame.calibration, frame.clocks)
        assert np.array_equal(replayed.depth, frame.depth)
        assert (
            replayed.colour is None if number == 2 else cv2.PSNR(replayed.colour, frame.colour) > 40
        )


def test_mcaps_own_reader_decodes_it_and_repeated_colour_is_stored_once(tmp_path):
    first = tiny(0)
    record(tmp_path / "take.mcap", [first, replace(tiny(1), colour=first.colour)])
    with (tmp_path / "take.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        images = [
            each.decoded_message for each in reader.iter_decoded_messages(["/colour", "/depth"])
        ]
    assert [image.format for image in images] == ["jpeg", "png", "png"]
    assert cv2.imdecode(np.frombuffer(images[2].data, np.uint8), cv2.IMREAD_UNCHANGED).max() == 1001


@pytest.fixture(scope="module")
def flushed(tmp_path_factory):
    """A file's bytes, and its length after each frame."""
    path, lengths = tmp_path_factory.mktemp("cut") / "take.mcap", []
    with path.open("wb") as file:
        session = SessionWriter(file, INFO)
        for index in range(8):
            session.write_frame(tiny(index), 0)
            session.flush()
            lengths.append(file.tell())
        session.finish()
    return path, path.read_bytes(), np.array(lengths)


@given(share=st.floats(0, 1))
def test_a_file_cut_anywhere_keeps_what_was_flushed(flushed, share):
    path, content, lengths = flushed
    cut = round(lengths[0] + share * (len(content) - lengths[0]))
    path.write_bytes(content[:cut])
    session = Session(path)
    depths = [frame.depth[0, 0] - 1000 for frame in session.frames()]
    assert depths == list(range(session.totals().frames))
    assert len(depths) >= (lengths <= cut).sum()
    assert session.totals().complete == (cut == len(content))
    assert path.read_bytes() == content[:cut]


def test_damage_in_the_middle_is_reported(flushed):
    path, content, lengths = flushed
    middle = lengths[3] + 200
    path.write_bytes(content[:middle] + b"damage" + content[middle + 6 :])
    with pytest.raises(SourceError, match="damaged"):
        list(Session(path).frames())


@pytest.mark.parametrize("content", [b"", b"hello", b"some longer text that is not MCAP"])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "x.mcap").write_bytes(content)
    with pytest.raises(SourceError, match=r"not a (kinpose )?recording"):
        Session(tmp_path / "x.mcap")


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "FORMAT_VERSION", 99)
    record(tmp_path / "take.mcap", [tiny(0)])
    with pytest.raises(SourceError, match="Update kinpose"):
        Session(tmp_path / "take.mcap")


def test_format_1_still_opens():
    session = Session(Path(__file__).parents[1] / "data" / "format-1.mcap")
    frames = list(session.frames())
    poses = list(session.poses())
    assert session.totals() == Totals(frames=2, seconds=0.033333, dropped=0, complete=True)
    assert (frames[1].colour.shape, frames[1].depth.shape) == ((180, 320, 3), (180, 320))
    assert [len(each.people) for each in poses] == [2, 2]


def test_a_height_event_is_read_as_a_set_up(tmp_path):
    with (path := tmp_path / "take.mcap").open("wb") as file:
        writer = SessionWriter(file, INFO)
        for index in range(3):
            writer.write_frame(tiny(index))
        writer.write_event(tiny(2).time, "height", metres=1.82)
        writer.finish()
    session = Session(path)
    assert [session.in_force("setup", time) for time in (0, 1)] == [{}, {"height": 1.82}]


def test_a_stuck_disk_costs_counted_frames_and_never_blocks(tmp_path, monkeypatch):
    unstuck = threading.Event()
    monkeypatch.setattr("os.fsync", lambda _: unstuck.wait())
    recorder = Recorder(tmp_path / "take.mcap", INFO)
    for index in range(100):
        recorder.add_frame(tiny(index))
    unstuck.set()
    recorder.stop()
    recorder.wait()
    totals = Session(recorder.path).totals()
    assert totals.dropped > 0
    assert totals.frames + totals.dropped == 100


def test_a_filling_disk_warns_and_then_ends_the_take_cleanly(tmp_path, monkeypatch):
    free = iter([10**12, 10**12, 200_100_000, 1000, 1000])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=next(free)))
    monkeypatch.setattr("kinpose.app.session.recorder.FLUSH_EVERY_S", 1e-9)
    recorder = record(tmp_path / "take.mcap", map(tiny, range(5)))
    assert "more minutes" in recorder.warnings.get_nowait()
    with pytest.raises(AppError, match="is full"):
        Recorder(tmp_path / "next.mcap", INFO)
    assert "nearly full" in recorder.error
    assert Session(recorder.path).totals().complete


def test_frames_handed_to_a_failed_take_are_not_called_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(SessionWriter, "write_frame", Mock(side_effect=OSError(5, "I/O error")))
    recorder = record(tmp_path / "take.mcap", [tiny(0)])
    recorder.add_frame(tiny(1))
    assert "I/O error" in recorder.error
    assert recorder.saved_frames == 0


@pytest.fixture(scope="module")
def ten_seconds(tmp_path_factory):
    """A file's bytes, written with no flushes but the writer's own, and their count by frame."""
    path, lengths = tmp_path_factory.mktemp("long") / "take.mcap", []
    with path.open("wb") as file:
        session = SessionWriter(file, INFO)
        for index in range(300):
            frame = tiny(index)
            session.write_frame(replace(frame, colour=tiny(index // 40 * 40).colour))
            lengths.append(file.tell())
        session.finish()
    return path, path.read_bytes(), np.array(lengths)


@given(index=st.integers(0, 280), is_cut=st.booleans())
def test_a_seek_lands_on_its_frame_with_the_colour_that_it_shared(ten_seconds, index, is_cut):
    path, content, _ = ten_seconds
    path.write_bytes(content[: -10 if is_cut else None])
    session = Session(path)
    frame = next(session.frames(index / 30))
    assert (frame.index, frame.depth[0, 0] - 1000) == (index, index)
    assert frame.colour[0, 0, 0] == pytest.approx(index // 40 * 40 % 256, abs=1)
    assert session.entry_at(index / 30 + 0.02).frame == index


@given(share=st.floats(0.01, 0.9), zeros=st.sampled_from([0, 5000]))
def test_a_cut_or_a_power_cut_loses_at_most_a_second(ten_seconds, share, zeros):
    path, content, lengths = ten_seconds
    cut = round(share * len(content))
    path.write_bytes(content[:cut] + bytes(zeros))
    handed_over = np.searchsorted(lengths, cut)
    assert len(list(Session(path).frames())) >= handed_over - 30


def test_a_noisy_scene_lowers_the_jpeg_quality_and_not_the_depth(demo_frames):
    frame, encode, rng = demo_frames[0], Encoder(), np.random.default_rng(0)
    noisy = cv2.add(frame.colour, rng.integers(0, 12, frame.colour.shape, np.uint8))
    stored = [encode(replace(frame, colour=noisy.copy()), 0) for _ in range(25)]
    first, last = (len(each.colour) + len(each.depth) for each in (stored[0], stored[-1]))
    assert first > 700e6 / 1800 > last
    assert np.array_equal(decode(stored[-1]).depth, frame.depth)
