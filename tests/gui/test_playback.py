import csv
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from known_take import both, write_take
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QInputDialog

import kinpose as api
from kinpose.app.gui.export_dialog import ExportDialog
from kinpose.app.gui.theme import AMBER, RED
from kinpose.app.session.writer import SessionWriter
from kinpose.device.files.demo import DemoSource
from kinpose.inference.config import Mode
from kinpose.inference.pipeline import Pipeline

LEFT = Qt.MouseButton.LeftButton


def paused(launch, path):
    window, user = launch(path)
    user.wait(lambda: window.player.review.presence)
    window.player.capture.pause(True)
    return window, user


def go_to(window, user, seconds):
    timeline = window.review_bar.timeline
    user.qtbot.mouseClick(timeline, LEFT, pos=QPoint(round(timeline.x_of(seconds + 0.015)), 5))
    return user.sees(lambda shown: shown.frame.index == round(30 * seconds))


def test_stepping_is_exact_and_each_frame_has_its_own_stored_poses(launch, take):
    window, user = paused(launch, take)
    go_to(window, user, 1)
    for key, index in (("Right", 31), ("Right", 32), ("Left", 31), ("Left", 30), ("Left", 29)):
        user.press(key)
        shown = user.sees(lambda shown, index=index: shown.frame.index == index)
        assert shown.poses.people[0].positions == pytest.approx(
            both(index / 30)[0].positions, abs=1e-4
        )
    assert "frame 29" in window.review_bar.position.text()
    assert window.engine.estimator.networks is None


def test_it_loops_within_the_trim_at_the_chosen_speed(launch, take):
    window, user = paused(launch, take)
    for seconds, key in ((0.7, "O"), (0.5, "I")):
        go_to(window, user, seconds)
        user.press(key)
    window.transport.speed.setCurrentText("0.5×")
    user.press("L")
    begun, frames = time.monotonic(), []
    user.press("Space")
    user.wait(lambda: frames.append(window.shown.frame.index) or (np.diff(frames) < 0).sum() >= 2)
    assert {*frames} <= {*range(15, 22)}
    assert time.monotonic() - begun > 0.7  # twice 0.2 s, at half speed


def test_the_timeline_shows_people_and_markers_and_its_ends_trim(launch, take, qtbot):
    window, user = paused(launch, write_take(take, lambda time: both(time)[: 1 + (time > 1.5)]))
    timeline = window.review_bar.timeline
    assert user.places(timeline, (86, 180, 233))[:, 0].min() == pytest.approx(
        timeline.x_of(1.53), abs=4
    )
    assert user.places(timeline, AMBER.getRgb()[:3])[:, 0].min() == pytest.approx(
        timeline.x_of(1), abs=2
    )
    start, middle = (QPoint(round(timeline.x_of(at)), 30) for at in (0, 0.51))
    qtbot.mousePress(timeline, LEFT, pos=start)
    qtbot.mouseMove(timeline, middle)
    qtbot.mouseRelease(timeline, LEFT, pos=middle)
    assert window.engine.pace.trim[0] == 0.5


def test_a_skipped_frame_gets_poses_with_the_stored_ids_and_a_gap_shows(
    launch, tmp_path, networks, demo_frames
):
    with (path := tmp_path / "live.mcap").open("wb") as file:
        writer, pipeline = SessionWriter(file, DemoSource().info), Pipeline(networks)
        for frame in demo_frames[:6]:
            writer.write_frame(frame, dropped_before=frame.index // 5)
            poses = pipeline.process_frame(frame)
            if frame.index != 3:
                writer.write_poses(
                    replace(
                        poses, people=tuple(replace(each, id=each.id + 4) for each in poses.people)
                    )
                )
        writer.finish()
    window, user = paused(launch, path)
    assert [person.id for person in go_to(window, user, 0.1).poses.people] == [5, 6]
    assert len(user.places(window.review_bar.timeline, RED.getRgb()[:3])) > 100
    user.click(window.modes.modes[Mode.DEPTH])
    user.sees(lambda shown: shown.poses.mode is Mode.DEPTH)
    user.click(window.modes.recorded)
    user.sees(lambda shown: shown.poses.mode is Mode.RGBD)


def test_people_are_swapped_merged_and_named_with_undo(launch, take, monkeypatch):
    def muddled(time):
        ids = (1, 2) if time < 0.5 else (2, 1) if time < 1.5 else (3, 1)
        return tuple(replace(each, id=new) for each, new in zip(both(time), ids, strict=True))

    window, user = paused(launch, write_take(take, muddled, with_images=False))
    people = window.views.people

    def choose(*rows):
        window.refresh()
        people.list.clearSelection()
        for row in rows:
            place = people.list.visualItemRect(people.list.item(row)).center()
            user.qtbot.mouseClick(people.list.viewport(), LEFT, pos=place)

    go_to(window, user, 0.5)
    choose(0, 1)
    user.click(people.merge)
    user.reads("in view together")
    user.click(people.swap)
    choose(0, 2)
    user.click(people.merge)
    choose(0)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("<b>Ada", True))
    user.click(people.rename)
    user.sees(lambda shown: shown.poses.people[0].name == "<b>Ada")
    assert np.abs(np.diff(api.read(take).joint("pelvis", "<b>Ada"), axis=0)).max() < 0.04
    user.press("Ctrl+Z")
    user.press("Ctrl+Z")
    assert api.read(take).ids.tolist() == [1, 2, 3]
    user.press("Ctrl+Y")
    assert api.read(take).names.tolist() == ["", ""]


def test_a_dropped_file_opens_and_joins_the_recent_ones(launch, take):
    window, user = launch(write_take(Path("R&D.mcap")))
    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(take)])
    plain = Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, files, LEFT, plain))
    user.wait(lambda: window.windowTitle().startswith("take.mcap"))
    recent = window.sources.recent
    recent.aboutToShow.emit()
    assert [each.text() for each in recent.actions()] == ["take.mcap", "R&&D.mcap"]
    recent.actions()[1].trigger()
    user.wait(lambda: window.windowTitle().startswith("R&D.mcap"))


def test_the_export_dialog_takes_the_trim_and_asks_before_replacing(launch, take, qtbot):
    window, user = paused(launch, take)
    go_to(window, user, 1.7 - 1 / 30)
    user.press("I")
    user.press("Ctrl+E")
    dialog = window.findChild(ExportDialog)
    dialog.form.people.item(0).setCheckState(Qt.CheckState.Unchecked)
    Path("take.csv").write_text("precious")
    qtbot.mouseClick(dialog.export, LEFT)
    user.wait(dialog.replace.isVisible)
    assert Path("take.csv").read_text() == "precious"
    qtbot.mouseClick(dialog.replace, LEFT)
    user.wait(lambda: "Wrote" in dialog.message.text())
    rows = csv.DictReader(Path("take.csv").read_text("utf-8-sig").splitlines())
    assert [(row["frame"], row["id"]) for row in rows] == [(str(n), "2") for n in range(50, 60)]


def test_an_export_shows_progress_and_cancelling_leaves_nothing(launch, take, qtbot):
    window, user = paused(launch, write_take(take, lambda _: (), times=np.arange(3000) / 30))
    user.click(window.export)
    dialog = window.findChild(ExportDialog)
    dialog.form.format.setCurrentText("MP4, a video with skeletons")
    qtbot.mouseClick(dialog.export, LEFT)
    user.wait(lambda: "Writing" in dialog.message.text() and dialog.progress.value() > 0)
    qtbot.mouseClick(dialog.cancel, LEFT)
    user.wait(lambda: "Cancelled" in dialog.message.text())
    assert list(Path().iterdir()) == [Path("take.mcap")]


def test_from_the_start_to_an_exported_take_in_four_clicks(demo, qtbot):
    window, user = demo
    user.click(window.take_bar.record)
    user.watch(10)
    user.click(window.take_bar.record)
    user.reads("Saved")
    user.click(window.export)
    user.wait(lambda: window.findChild(ExportDialog))
    dialog = window.findChild(ExportDialog)
    qtbot.mouseClick(dialog.export, LEFT)
    user.wait(lambda: dialog.work is None)
    rows = csv.DictReader(
        next(window.takes.folder.glob("*.csv")).read_text("utf-8-sig").splitlines()
    )
    assert {int(row["frame"]) for row in rows if row["id"]} == {*range(window.takes.last.frames)}
