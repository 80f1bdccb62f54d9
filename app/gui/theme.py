"""Light and dark. The views stay dark in both, since people's colours are chosen for that."""

from enum import StrEnum

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

CANVAS, GRID, FAINT, INK = map(QColor, ("#16181c", "#3b414b", "#9aa4b2", "#e6e9ee"))
RED, AMBER = QColor("#d32f2f"), QColor("#ffc857")
CHIP = QColor(20, 20, 20, 215)  # behind text on a picture

_ROLE = QPalette.ColorRole
_COLOURS = {  # light, dark
    _ROLE.Window: ("#f2f3f5", "#26292f"),
    _ROLE.Base: ("#ffffff", "#1b1d22"),
    _ROLE.Button: ("#fafbfc", "#363a42"),
    _ROLE.Mid: ("#c4c8cf", "#4b515c"),
    _ROLE.Highlight: ("#1769c4", "#3b82d6"),
    _ROLE.HighlightedText: ("#ffffff", "#ffffff"),
    _ROLE.PlaceholderText: ("#8a909a", "#8a909a"),
    **dict.fromkeys([_ROLE.WindowText, _ROLE.Text, _ROLE.ButtonText], ("#1c1f24", "#e6e9ee")),
}
_STYLE = f"""
QToolBar {{ border: none; padding: 3px; spacing: 2px; }}
QToolButton {{ padding: 4px 8px; border: 1px solid palette(mid); border-radius: 4px;
    background: palette(button); }}
QToolBar > QToolButton {{ border-color: transparent; background: transparent; }}
QToolButton:hover {{ border-color: palette(highlight); }}
QToolButton:checked {{ background: palette(highlight); color: palette(highlighted-text); }}
QToolButton#menu {{ padding-right: 18px; }}
QToolButton::menu-indicator {{ subcontrol-position: right center; right: 4px; }}
QToolButton#record {{ background: {RED.name()}; color: white; border: none; font-weight: bold;
    padding: 7px 10px; min-width: 92px; }}
QToolButton#record:disabled {{ background: palette(mid); }}
QCheckBox::indicator:unchecked, QListView::indicator:unchecked {{ width: 12px; height: 12px;
    border: 1px solid palette(placeholder-text); background: palette(base); }}
QStatusBar QLabel {{ padding: 0 8px; }}
QStatusBar::item {{ border: none; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
"""


class Theme(StrEnum):
    SYSTEM = "system"
    LIGHT = "light"
    DARK = "dark"

    def apply(self) -> None:
        system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        is_dark = self is Theme.DARK or (self is Theme.SYSTEM and system_is_dark)
        palette = QPalette(
            *(QColor(_COLOURS[role][is_dark]) for role in (_ROLE.Button, _ROLE.Window))
        )
        for role, pair in _COLOURS.items():
            palette.setColor(role, pair[is_dark])
        for role in (_ROLE.WindowText, _ROLE.Text, _ROLE.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, role, ("#a3a8b0", "#6d737d")[is_dark])
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.setStyle("Fusion")
        application.setPalette(palette)
        application.setStyleSheet(_STYLE)
