import socket
import threading
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog

from kinpose.app.errors import log_path
from kinpose.app.session.format import Description
from kinpose.app.session.reader import Session
from kinpose.inference.config import Mode
from kinpose.inference.pipeline import Pipeline


def record(window, user, frames=5):
    user.wait(lambda: window.engine.recorder and window.engine.recorder.frames > frames)
    user.click(window.take_bar.record)
    user.wait(lambda: not window.takes.saving)
    return Session(window.takes.last.path)


def test_a_take_is_described_marked_switched_saved_and_replayed(demo, qtbot):
    window, user = demo
    bar = window.take_bar
    for field, text in ((bar.participant, "r&d/1"), (bar.action, "walk"), (bar.notes, "mr 2")):
        field.setFocus()
        qtbot.keyClicks(field, text)
        user.press("Return")
    assert (window.takes.is_on, window.engine.estimator.mode) == (False, Mode.RGBD)  # no shortcuts
    user.press("R")
    user.watch(20)
    user.press("M")
    user.press("2")
    user.wait(lambda: "of disk left" in bar.readout.text())
    assert "0 dropped   ·   1 marker" in bar.readout.text()
    user.watch(5)
    session = record(window, user)

    assert session.path.name == "r-d-1_walk_1.mcap"
    assert str(session.path) in window.banner.text
    assert session.description == Description("r&d/1", "walk", 1, "mr 2")
    assert [marker.label for marker in session.markers] == ["marker 1"]
    assert [event["mode"] for event in session.events_of("mode")] == ["rgbd", "rgb"]
    frames = list(session.frames())
    assert [frame.index for frame in frames] == list(range(len(frames)))
    assert all(frame.depth is not None for frame in frames)  # in RGB-only mode too
    assert bar.number.value() == 2

    user.press("P")
    user.wait(lambda: window.player.review)
    last = user.sees(lambda shown: shown.frame.index == len(frames) - 1)
    assert np.array_equal(last.frame.depth, frames[-1].depth)
    assert last.poses.mode is Mode.RGB


def test_lists_are_stepped_through_with_a_countdown_and_a_retake(demo, tmp_path, monkeypatch):
    window, user = demo
    bar, names = window.take_bar, tmp_path / "names.txt"
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(names), ""))
    for load, text in ((bar.load_participants, "P1\nP2"), (bar.load_actions, "sit\nwave")):
        names.write_text(text)
        load.trigger()
    user.press("N")
    user.press("N")
    assert (bar.participant.currentText(), bar.action.currentText()) == ("P2", "sit")

    bar.countdowns.actions()[1].trigger()
    user.press("R")
    user.wait(lambda: window.views.colour.prompt == "sit\n3")
    user.press("R")
    assert not (window.takes.is_on or window.takes.saving)
    window.takes.countdown_s = 0.2
    user.press("R")
    first = record(window, user).path.read_bytes()
    user.press("N")
    user.click(bar.retake)
    again = record(window, user)
    assert (again.path.name, bar.action.currentText()) == ("P2_sit_1.mcap", "sit")
    assert (
        (again.path.parent / "discarded/P2_sit_1.mcap").read_bytes()
        == first
        != again.path.read_bytes()
    )


@pytest.mark.parametrize("fault", ["hangs", "fails"])
def test_recording_outlives_inference_and_closing_saves_it(demo, monkeypatch, fault):
    (window, user), released = demo, threading.Event()

    def broken(*_):
        if fault == "hangs":
            released.wait()
        raise RuntimeError("out of order")

    monkeypatch.setattr(Pipeline, "process_frame", broken)
    user.click(window.take_bar.record)
    try:
        user.wait(lambda: window.engine.recorder.seconds > 1)
    finally:
        released.set()
    user.reads("out of order")
    assert "Traceback" in log_path().read_text()
    window.close()
    totals = Session(next(window.takes.folder.glob("*.mcap"))).totals()
    assert totals.complete
    assert totals.frames == round(30 * totals.seconds) + 1 - totals.dropped >= 30


def test_a_take_that_fails_on_its_first_frame_says_so(demo, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    window, user = demo
    monkeypatch.setattr("kinpose.app.session.writer.SessionWriter.write_frame", full)
    user.click(window.take_bar.record)
    user.reads("No space left")
    assert not window.replay.isEnabled()


def test_people_are_given_roles_for_a_stream_and_can_be_renamed(demo, monkeypatch):
    window, user = demo
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(30)
        answers = iter([str(receiver.getsockname()[1]), "Ada"])
        monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (next(answers), True))
        window.stream_menu.osc.trigger()
        assert b"/people" in receiver.recv(2000)
    user.sees(lambda shown: {person.name for person in shown.poses.people} == {"A", "B"})
    window.refresh()
    window.views.people.list.item(0).setSelected(True)
    user.press("F2")
    user.sees(lambda shown: "Ada" in [person.name for person in shown.poses.people])
    window.stream_menu.osc.trigger()
    assert not window.engine.outlets


def test_a_bad_file_leaves_the_source_playing(demo, tmp_path):
    window, user = demo
    (tmp_path / "<b>.mp4").write_text("not a video")
    window.player.open(str(tmp_path / "<b>.mp4"))
    user.reads("<b>.mp4 is damaged or not a video")
    assert window.banner.label.textFormat() == Qt.TextFormat.PlainText
    user.watch(3)


def test_a_mistake_in_an_action_is_told_in_the_window(demo, monkeypatch):
    window, user = demo
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(Path("gone.txt")), ""))
    window.take_bar.load_actions.trigger()
    user.reads("No such file")


def test_an_unplugged_kinect_shows_until_it_is_back_and_the_take_goes_on(lab, demo):
    window, user = demo
    user.press("Ctrl+K")
    user.wait(lambda: window.shown and window.shown.frame.clocks)
    user.click(window.take_bar.record)
    user.watch(5)
    lab.switch_on("unplugged")
    user.reads("unplugged")
    lab.switch_off("unplugged")
    user.wait(window.banner.isHidden)
    user.watch(5)
    assert record(window, user).totals().dropped > 0


def test_an_unusable_kinect_brings_the_start_page_with_the_doctors_findings(lab, demo, qtbot):
    window, user = demo
    lab.plug(speed=480)
    lab.switch_on("busy")
    user.open("kinect")
    user.reads("It needs USB 3")
    user.wait(lambda: "It needs USB 3" in window.start_page.findings.toPlainText())
    qtbot.mouseClick(
        window.start_page.buttons["Watch the simulated demo"], Qt.MouseButton.LeftButton
    )
    user.wait(window.start_page.isHidden)
    user.sees(lambda shown: shown.poses.people)
