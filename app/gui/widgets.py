"""Small makers of Qt's widgets and actions."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QLabel, QMenu, QToolButton, QWidget


def plain_label(text: str = "", wraps: bool = False) -> QLabel:
    """Qt would otherwise read a file name such as <b>.mcap as markup."""
    label = QLabel(text, wordWrap=wraps)
    label.setTextFormat(Qt.TextFormat.PlainText)
    if wraps:
        label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def tipped[Widget: QWidget](widget: Widget, tip: str) -> Widget:
    widget.setToolTip(tip)
    return widget


def literal(text: str) -> str:
    """For a menu or a button, where & would underline the next letter."""
    return text.replace("&", "&&")


def action(
    owner: QObject,
    text: str,
    tip: str,
    run: Callable[[], object],
    *keys: str,
    checkable: bool = False,
) -> QAction:
    made = QAction(text, owner, checkable=checkable)
    made.setShortcuts([QKeySequence(key) for key in keys])
    made.setToolTip(f"{tip} ({keys[0]})" if keys else tip)
    made.triggered.connect(lambda: run())
    return made


def button(does: QAction | QMenu, is_icon: bool = False) -> QToolButton:
    """It takes no focus, so that the keys stay the window's."""
    made = QToolButton()
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    if not is_icon:
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    if isinstance(does, QMenu):
        made.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        made.setMenu(does)
        made.setText(does.title().replace("&", ""))
        made.setToolTip(does.toolTip())
        made.setObjectName("menu")
    else:
        made.setDefaultAction(does)
    return made


def row(*items: QWidget | str | None, margins: tuple[int, int] = (0, 0)) -> QBoxLayout:
    """Text becomes a label, and None the space that stretches."""
    layout = QHBoxLayout()
    layout.setContentsMargins(*margins, *margins)
    for item in items:
        if item is None:
            layout.addStretch()
        else:
            layout.addWidget(plain_label(item) if isinstance(item, str) else item)
    return layout


def clock(seconds: float, decimals: int = 1) -> str:
    minutes, rest = divmod(round(seconds, decimals), 60)
    return f"{minutes:.0f}:{rest:0{3 + decimals if decimals else 2}.{decimals}f}"
