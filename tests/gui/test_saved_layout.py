"""Qt stores a layout by the docks' object names, so renaming one resets users' layouts."""

from pathlib import Path

from PySide6.QtWidgets import QDockWidget

from kinpose.app.gui.preferences import Preferences

RELEASED = Path(__file__).parents[1] / "data" / "released"


def test_a_released_layout_is_restored(launch, monkeypatch):
    monkeypatch.setattr("kinpose.app.gui.preferences.user_config_path", lambda _: RELEASED)
    window, _ = launch(RELEASED / "take.mcap", Preferences.load())
    visibility = {dock.objectName(): dock.isVisible() for dock in window.findChildren(QDockWidget)}
    expected = dict.fromkeys(["Colour", "Inspector", "Depth", "3D", "Angles"], False)
    assert visibility.items() >= (expected | {"People": True}).items()
