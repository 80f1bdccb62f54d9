"""The menu bar and the toolbar. Each action belongs to the widget that it drives."""

import html
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices
from PySide6.QtWidgets import QMenu, QMessageBox, QSizePolicy, QToolBar, QWidget

from kinpose.app.errors import log_path
from kinpose.app.gui.theme import Theme
from kinpose.app.gui.widgets import action, button

if TYPE_CHECKING:
    from kinpose.app.gui.window import Window

Entry = QAction | QMenu | None  # None for a separator


def add_menus(window: Window) -> None:
    views, modes, take, people = window.views, window.modes, window.take_bar, window.views.people
    play, review = window.transport, window.review_bar
    docks = [dock.toggleViewAction() for title, dock in views.docks.items() if title != "Inspector"]
    start = action(window, "Start page", "Ways to go on without a Kinect", window.start_page.check)
    leave = action(window, "Quit", "A running take is saved", window.close, "Ctrl+Q")
    menus: dict[str, list[Entry]] = {
        "&File": [
            *window.sources.actions(),
            start,
            None,
            window.replay,
            window.export,
            None,
            leave,
        ],
        "&Edit": [people.undo, people.redo, None, people.rename, people.swap, people.merge],
        "&View": [
            *docks,
            modes.inspect,
            views.reset,
            None,
            views.mirror,
            views.cloud,
            None,
            *views.viewpoints,
            None,
            _themes(window),
        ],
        "&Poses": [
            modes.recorded,
            *modes.modes.values(),
            None,
            modes.compare,
            modes.whole_body,
            None,
            window.setup_menu,
        ],
        "&Record": [
            take.record,
            take.mark,
            take.retake,
            None,
            take.next,
            take.previous,
            None,
            *take.options.actions(),
        ],
        "P&layback": [
            play.play,
            play.back,
            play.forward,
            play.loop,
            None,
            review.start,
            review.end,
            review.whole,
        ],
    }
    for title, entries in menus.items():
        _fill(window.menuBar().addMenu(title), entries)
    window.menuBar().addMenu(window.stream_menu)
    _fill(window.menuBar().addMenu("&Help"), _help(window))


def add_toolbar(window: Window) -> QToolBar:
    bar, modes, space = QToolBar(window, movable=False), window.modes, QWidget()
    bar.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
    space.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    bar.addWidget(button(window.sources))
    for group in (
        [modes.recorded, *modes.modes.values()],
        [modes.whole_body, modes.compare, modes.inspect, window.views.mirror],
    ):
        bar.addSeparator()
        bar.addActions(group)
    bar.addWidget(space)
    bar.addWidget(window.transport)
    bar.addSeparator()
    bar.addActions([window.replay, window.export])
    window.addToolBar(bar)
    return bar


def _fill(menu: QMenu, entries: list[Entry]) -> None:
    menu.setToolTipsVisible(True)
    for entry in entries:
        if entry is None:
            menu.addSeparator()
        else:
            menu.addAction(entry.menuAction() if isinstance(entry, QMenu) else entry)


def _themes(window: Window) -> QMenu:
    def choose(theme: Theme) -> None:
        window.preferences.theme = theme
        theme.apply()

    menu, group = QMenu("Theme", window), QActionGroup(window)
    for theme in Theme:
        choice = action(
            window,
            theme.title(),
            "Of the window",
            partial(choose, theme),
            checkable=True,
        )
        choice.setChecked(theme is window.preferences.theme)
        menu.addAction(group.addAction(choice))
    return menu


def _help(window: Window) -> list[Entry]:
    def say(title: str, text: str) -> None:
        box = QMessageBox(QMessageBox.Icon.NoIcon, title, text, parent=window)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()

    about = (
        f"<b>kinpose {version('kinpose')}</b><p>Live 2D and 3D poses of several people, from a "
        "Kinect v2.<p>Apache License 2.0"
    )
    log = QUrl.fromLocalFile(log_path().parent)
    return [
        action(window, "Keys", "List the shortcuts", lambda: say("Keys", _keys(window)), "F1"),
        action(
            window, "Show the log", "Details of any errors", lambda: QDesktopServices.openUrl(log)
        ),
        action(window, "About", "Version and licence", lambda: say("About", about)),
    ]


def _keys(window: Window) -> str:
    """In two columns, so that it fits a small screen."""
    menus = window.menuBar().findChildren(QMenu)
    keyed = [each for menu in menus for each in menu.actions() if not each.shortcut().isEmpty()]
    cells = [
        f"<td><b>{html.escape(each.shortcut().toString())}</b><td>{each.iconText()}<td width=20>"
        for each in dict.fromkeys(keyed)
    ]
    half = (len(cells) + 1) // 2
    rows = (f"<tr>{''.join(cells[first::half])}" for first in range(half))
    return f"<table cellspacing=5 style='white-space: nowrap'>{''.join(rows)}</table>"
