"""Help › Check this computer: the doctor's findings, with commands to copy."""

from __future__ import annotations

from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QDialog, QFrame, QPlainTextEdit, QPushButton, QWidget

from lmstudio import installation
from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import Label, button, column, frame, holder, row, scrolling
from lmstudio.health.checkup import as_text, check_up, heading
from lmstudio.workspace.jobs import JobProgress
from lmstudio.workspace.workspace import Workspace

_JOB = "doctor"


def _check(progress: JobProgress) -> dict[str, Any]:
    # It waits for other processes, which no view should wait for.
    progress.leave_lane()
    return check_up(progress)


def copy(text: str, pressed: QPushButton) -> None:
    QApplication.clipboard().setText(text)
    pressed.setText("Copied")


def code_box(name: str, text: str = "") -> QPlainTextEdit:
    """Text to select and copy. Unlike a label, it can break a long path."""
    box = QPlainTextEdit(text, readOnly=True, tabChangesFocus=True)
    box.setAccessibleName(name)
    family = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
    box.setStyleSheet(f"font-family: '{family}'; font-size: {theme.current().px(11)}px")
    return box


class DoctorDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self._jobs = workspace.jobs
        self._text = ""
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Check this computer")
        px = theme.current().px
        self.verdict, self.about = Label(role="title", wrap=True), Label(role="muted", wrap=True)
        self._area = scrolling(QWidget())
        #: For each problem that has commands, the button that copies them.
        self.copy_buttons: dict[str, QPushButton] = {}
        self.again = button("Check again", self._start)
        self.copy_all = button("", lambda: copy(self._text, self.copy_all))
        close = button("Close", self.reject, "primary")
        close.setDefault(True)
        buttons = row(self.again, self.copy_all, None, close)
        titles = column(self.verdict, self.about, spacing=px(2))
        whole = column(titles, self._area, buttons, spacing=px(12), stretch=1)
        whole.setContentsMargins(*[px(16)] * 4)
        self.setLayout(whole)
        self.resize(px(680), min(px(480), parent.height()))
        close.setFocus()
        self._start()

    def done(self, result: int) -> None:
        self._jobs.cancel(_JOB)
        super().done(result)

    def _start(self) -> None:
        self.verdict.setText("Checking…")
        self.about.setText("Trying the display, PyTorch and the GPU takes a few seconds.")
        self.copy_all.setText("Copy all")
        for waiting in (self.again, self.copy_all, self._area):
            waiting.setEnabled(False)
        self._jobs.submit(_JOB, "quick", _check, self._show, self._failed)

    def _failed(self, message: str) -> None:
        self.verdict.setText("The check could not finish")
        self.about.setText(message)
        self.again.setEnabled(True)

    def _show(self, result: dict[str, Any]) -> None:
        self._text, self.copy_buttons = "\n".join(as_text(result)), {}
        problems = sum(not check["passed"] for check in result["checks"])
        counted = {0: "All is well", 1: "One problem"}
        self.verdict.setText(counted.get(problems, f"{problems} problems"))
        self.about.setText(heading(result))
        problems_first = sorted(result["checks"], key=lambda check: check["passed"])
        cards = holder(column(*map(self._card, problems_first), None))
        cards.setObjectName("scrolled")
        self._area.setWidget(cards)
        cards.setAutoFillBackground(False)
        for waiting in (self.again, self.copy_all, self._area):
            waiting.setEnabled(True)

    def _card(self, check: dict[str, Any]) -> QFrame:
        px = theme.current().px
        name = Label(f"{'✓' if check['passed'] else '✗'}  {check['name']}", "strong")
        name.setFixedWidth(px(92))
        name.setAlignment(Qt.AlignmentFlag.AlignTop)
        said = column(_paragraph(check["detail"]))
        if commands := "\n".join(check["commands"]):
            said.addWidget(_paragraph(f"{check['advice']} In {installation.terminal()}:"))
            box = code_box(f"Commands for {check['name']}", commands)
            box.setFixedHeight(px(20 + 28 * len(check["commands"])))
            copier = self.copy_buttons[check["name"]] = button("Copy")
            copier.clicked.connect(partial(_copy_commands, commands, copier))
            said.addLayout(row(box, column(copier, None), stretch=0))
        elif check["advice"]:
            said.addWidget(_paragraph(check["advice"]))
        card, line = frame("card" if check["passed"] else "notice"), row(name, said, stretch=1)
        line.setContentsMargins(px(10), px(8), px(10), px(8))
        card.setLayout(line)
        return card


def _copy_commands(commands: str, pressed: QPushButton, _: bool = False) -> None:
    copy(commands, pressed)


def _paragraph(text: str) -> Label:
    # A label breaks no word, so a long path is given places to break.
    label = Label(text.replace("/", "/\u200b").replace("\\", "\\\u200b"), wrap=True)
    label.setMinimumWidth(1)
    return label
