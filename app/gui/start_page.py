"""What shows beside the demo when there is no sensor: ways to go on, and the doctor's findings."""

import html

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QPushButton, QTextBrowser, QVBoxLayout, QWidget

from kinpose.app.engine.task import Task
from kinpose.app.gui.source_menu import SourceMenu
from kinpose.app.gui.theme import RED
from kinpose.app.gui.widgets import action, button, plain_label, row, tipped
from kinpose.device.kinect.health import Finding


class StartPage(QWidget):
    def __init__(self, sources: SourceMenu) -> None:
        super().__init__()
        self.setFixedWidth(300)
        self._check: Task[list[Finding]] | None = None
        self.again = action(self, "Check again", "Look for the Kinect and its driver", self.check)
        self.findings = QTextBrowser()
        heading = plain_label("No Kinect is running")
        heading.setStyleSheet("font-size: 18px; font-weight: bold")
        layout = QVBoxLayout(self)
        layout.addWidget(heading)
        layout.addWidget(
            plain_label("Everything also works on the demo, a file or a webcam.", wraps=True)
        )
        self.buttons = {
            text: self._offer(layout, text, opens)
            for text, opens in (
                ("Watch the simulated demo", sources.demo),
                ("Open a recording or a video…", sources.file),
                ("Use a webcam", sources.webcam),
                ("Try the Kinect", sources.kinect),
            )
        }
        layout.addSpacing(8)
        layout.addLayout(row("The doctor finds:", None, button(self.again)))
        layout.addWidget(self.findings)
        self.hide()

    def _offer(self, layout: QVBoxLayout, text: str, opens: QAction) -> QPushButton:
        offer = tipped(QPushButton(text), opens.toolTip())
        offer.setMinimumHeight(32)
        offer.clicked.connect(opens.trigger)
        layout.addWidget(offer)
        return offer

    def check(self) -> None:
        self.show()
        if self._check is None:
            self._check = Task(_findings)
            self.findings.setPlainText("Checking…")
            self.again.setEnabled(False)

    def refresh(self) -> None:
        if (task := self._check) and task.is_done:
            self._check = None
            self.again.setEnabled(True)
            findings = task.value or [Finding("Doctor", "It could not finish.", task.error)]
            self.findings.setHtml("".join(map(_as_html, findings)))

    def wait(self) -> None:
        if self._check:
            self._check.wait()


def _findings() -> list[Finding]:
    from kinpose.app.doctor.sensor import check_sensor

    return sorted(check_sensor(), key=lambda finding: not finding.is_fault)


def _as_html(finding: Finding) -> str:
    text, remedy = (
        html.escape(f"{finding.topic}: {finding.text}"),
        html.escape(finding.remedy or ""),
    )
    style = f"color: {RED.lighter(125).name()}" if finding.is_fault else ""
    return f"<p><b style='{style}'>{text}</b><br>{remedy}</p>" if remedy else f"<p>{text}</p>"
