"""News and errors, in a strip that never blocks the window."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame

from kinpose.app.gui.widgets import action, button, plain_label, row

_STYLE = """
Banner {{ background: {}; }}
QLabel {{ color: #1c1f24; }}
QToolButton {{ background: white; color: #1c1f24; border-color: #9aa4b2; }}
"""
_WARNING, _SUCCESS = "#fff3cd", "#d7f0dc"


class Banner(QFrame):
    def __init__(self, *after_a_take: QAction) -> None:
        super().__init__()
        self.label, self._offers = plain_label(wraps=True), list(map(button, after_a_take))
        self.dismiss = action(self, "Dismiss", "Hide this message", self.hide)
        self.setLayout(
            layout := row(self.label, *self._offers, button(self.dismiss), margins=(10, 4))
        )
        layout.setStretch(0, 1)
        self._is_success: bool | None = None
        self.hide()

    @property
    def text(self) -> str:
        return self.label.text() if self.isVisible() else ""

    def tell(self, text: str, is_success: bool = False) -> None:
        """A success is that of a take, and comes with what can be done with it."""
        if is_success != self._is_success:
            self.setStyleSheet(_STYLE.format(_SUCCESS if is_success else _WARNING))
        self._is_success = is_success
        self.label.setText(text)
        for offer in self._offers:
            offer.setVisible(is_success)
        self.show()
