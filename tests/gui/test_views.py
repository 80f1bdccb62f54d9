import subprocess
import sys

import cv2
import numpy as np
import pytest
from known_take import seen
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QInputDialog, QMessageBox

from kinpose.app.gui.preferences import Preferences
from kinpose.app.gui.theme import Theme
from kinpose.inference.config import Mode
from kinpose.models.errors import ModelError
from kinpose.models.skeleton import JOINTS, PELVIS

ORANGE, BLUE = (230, 159, 0), (86, 180, 233)  # of people 1 and 2


@pytest.fixture
def still(launch, take):
    """The known take's first frame."""
    window, user = launch(take)
    window.player.capture.pause(True)
    window.player.seek(0)
    user.sees(lambda shown: shown.frame.index == 0 and shown.capture is window.player.capture)
    return window, user


def test_each_person_has_one_colour_in_every_view(demo):
    window, user = demo
    views = window.views
    user.watch(8)
    user.press("Space")
    window.refresh()
    for view in (views.colour, views.depths, views.pose, views.people):
        assert min(len(user.places(view, colour)) for colour in (ORANGE, BLUE)) > 10
    assert views.angles.curves[2, "right_knee_flexion"].opts["pen"].color().getRgb()[:3] == BLUE
    assert "simulated" in window.windowTitle()


def test_the_status_bar_names_the_source_device_rates_latency_and_drops(demo):
    window, user = demo
    user.wait(lambda: "ms latency" in window.status.labels["latency"].text())
    text = " ".join(label.text() for label in window.status.labels.values())
    for part in (
        "Demo (simulated)",
        "frames/s",
        "poses/s",
        "0 dropped",
        window.engine.estimator.networks.description,
    ):
        assert part in text


def test_keys_switch_modes_and_people_keep_their_ids(demo):
    window, user = demo
    user.press("Space")  # so that each frame is done again
    for key, mode in (("2", Mode.RGB), ("3", Mode.DEPTH), ("1", Mode.RGBD)):
        user.press(key)
        people = user.sees(lambda shown, mode=mode: shown.poses.mode is mode).poses.people
        assert [(each.id, each.is_measured) for each in people] == [
            (n, mode.uses_depth) for n in (1, 2)
        ]
        assert (window.views.depths.caption == "") == mode.uses_depth


def test_compare_shows_rgb_only_of_the_same_frame_with_the_same_ids(demo):
    window, user = demo
    user.press("Space")
    user.click(window.modes.compare)
    shown = user.sees(lambda shown: shown.compared)
    assert (shown.compared.frame, shown.compared.mode) == (shown.poses.frame, Mode.RGB)
    assert sorted(person.id for person in shown.compared.people) == [1, 2]
    assert len(user.places(window.views.compared, ORANGE)) > 10
    user.click(window.modes.modes[Mode.DEPTH])
    assert window.views.compared.isHidden()


def test_the_inspectors_maps_peak_at_the_chosen_joint(demo):
    window, user = demo
    user.press("Space")
    user.press("X")
    shown, inspector = user.sees(lambda shown: shown.inspection), window.views.inspector
    inspector.joint.setCurrentText("Head")
    heads = np.array([person.pixels[JOINTS.index("head")] for person in shown.poses.people])
    for kind in ("colour", "depth", "fused"):
        picture = inspector.maps[kind].picture(shown, (384, 216)).sum(axis=2)
        peak = 5 * np.array(np.unravel_index(picture.argmax(), picture.shape))[::-1]
        assert np.linalg.norm(heads - peak, axis=1).min() < 50
    assert inspector.maps["fields"].picture(shown, (384, 216)).max() > 200
    inspector.stage.setCurrentIndex(0)
    assert inspector.maps["fused"].picture(shown, (384, 216)) is None
    window.views.docks["Inspector"].close()
    user.wait(lambda: not window.engine.estimator.inspects)


def test_the_mirror_turns_the_display_and_not_the_poses(still):
    window, user = still
    colour = window.views.colour
    before = np.median(user.places(colour, BLUE), axis=0)
    user.click(window.views.mirror)
    after = np.median(user.places(colour, BLUE), axis=0)
    assert after == pytest.approx((colour.width() - before[0], before[1]), abs=12)
    assert abs(after[0] - before[0]) > 3 * 12
    assert window.shown.poses.people[1].pixels == pytest.approx(seen(2, 0).pixels, abs=0.1)


def test_the_3d_view_has_presets_and_orbits(still, qtbot):
    window, user = still
    view = window.views.pose

    def move_on_screen(*step):
        return np.sign(
            np.subtract(*view.project(np.add([step, (0, 0, 0)], (0, 0, 2.5)))[0]).round()
        ).tolist()

    for preset, farther in zip(window.views.viewpoints[2:], ([-1, 0], [0, -1]), strict=True):
        user.click(preset)
        assert move_on_screen(0, 0, 0.05) == farther
    before = user.places(view, ORANGE).mean(axis=0)
    qtbot.mousePress(view, Qt.MouseButton.LeftButton, pos=QPoint(50, 100))
    qtbot.mouseMove(view, QPoint(250, 20))
    qtbot.mouseRelease(view, Qt.MouseButton.LeftButton, pos=QPoint(250, 20))
    assert np.abs(user.places(view, ORANGE).mean(axis=0) - before).max() > 5


def test_the_cloud_fills_the_3d_view(demo):
    window, user = demo
    plain = (user.pixels(window.views.pose).min(axis=2) > 70).mean()
    user.click(window.views.cloud)
    assert (user.pixels(window.views.pose).min(axis=2) > 70).mean() > plain + 0.1


def test_the_plots_show_the_chosen_angles(launch, take):
    window, user = launch(take)
    angles = window.views.angles
    angles.choices["elbow_flexion"].trigger()
    angles.choices["shoulder_elevation"].trigger()
    user.wait(lambda: window.status.activity.text() == "Ended")
    assert {name.split("_", 1)[1] for _, name in angles.curves} == {
        "knee_flexion",
        "shoulder_elevation",
    }
    assert angles.curves[1, "left_shoulder_elevation"].yData == pytest.approx(90, abs=1)


def test_the_3d_view_takes_the_users_set_up(demo, monkeypatch, tmp_path):
    window, user = demo
    assert "1.15 m above the floor" in window.views.pose.caption
    user.press("Space")
    window.setup_menu.forwards["walk"].trigger()
    user.wait(lambda: "Walk 1.5 m" in window.views.pose.caption)
    window.setup_menu.forwards["right"].trigger()
    user.sees(lambda shown: shown.poses.floor.heading == 270)

    monkeypatch.setattr(QInputDialog, "getDouble", lambda *_, **__: (0.85, True))
    window.setup_menu.ask_height.trigger()
    cv2.imwrite(str(picture := tmp_path / "still.jpg"), window.shown.frame.colour)
    user.open(picture)
    people = user.sees(lambda shown: shown.poses.mode is Mode.RGB).poses.people
    assert max(person.positions[PELVIS, 2] for person in people) < 2.6


def test_the_whole_body_switch_adds_faces_and_hands(demo):
    window, user = demo
    for rows in (136, 26):
        user.click(window.modes.whole_body)
        user.sees(
            lambda shown, rows=rows: {len(each.scores) for each in shown.poses.people} == {rows}
        )


def test_bodies_go_on_if_the_whole_bodys_models_cannot_be_had(demo, networks, monkeypatch):
    def offline(_):
        raise ModelError("No network.")

    window, user = demo
    monkeypatch.setattr(type(networks), "part_finder", property(offline))
    user.click(window.modes.whole_body)
    user.reads("Faces and hands are off. No network.")
    user.watch(3)
    assert window.shown.poses.people
    assert not window.modes.whole_body.isChecked()


def test_the_layout_theme_and_choices_are_remembered(launch, take):
    window, user = launch(take)
    window.views.docks["Depth"].close()
    user.click(window.views.mirror)
    next(each for each in window.findChildren(QAction) if each.text() == "Dark").trigger()
    window.close()
    window.preferences.save()

    window, _ = launch(take, Preferences.load())
    assert window.views.docks["Depth"].isHidden()
    assert (window.views.colour.is_mirrored, window.preferences.theme) == (True, Theme.DARK)
    assert window.palette().window().color().lightness() < 80
    window.views.reset.trigger()
    assert window.views.docks["Depth"].isVisible()


def test_it_fits_a_small_screen_and_every_key_is_listed_once(demo):
    window, user = demo
    user.press("C")
    user.press("X")
    window.tell("A long message. " * 20)
    assert window.minimumSizeHint().width() <= 1366
    assert window.minimumSizeHint().height() <= 690
    keys = [key.toString() for each in window.findChildren(QAction) for key in each.shortcuts()]
    assert len(keys) == len({*keys}) > 30
    user.press("F1")
    assert "Ctrl+E" in window.findChild(QMessageBox).text()


def test_the_window_starts_without_the_slow_imports():
    code = "import sys, kinpose.app.cli.main, kinpose.app.gui.launch; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numba", "scipy", "openvino", "PySide6.QtOpenGL"} & {*modules}
