"""Help › Error log."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QDialog, QWidget

from lmstudio import error_log
from lmstudio.gui import theme
from lmstudio.gui.doctor_dialog import code_box, copy
from lmstudio.gui.widgets.basics import Label, button, column, row
from lmstudio.workspace.workspace import Workspace

_JOB = "error log"
_ABOUT = (
    "Where in the program each unexpected error happened, the newest last. None of your text, "
    "your files' names or your own name is in it, so you can send it with a report of the fault."
)


class LogDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self._jobs = workspace.jobs
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Error log")
        px = theme.current().px
        self.log = code_box("Error log")
        self.copy = button("Copy the log", lambda: copy(self.log.toPlainText(), self.copy))
        self.copy.setEnabled(False)
        close = button("Close", self.reject, "primary")
        close.setDefault(True)
        parts = Label(_ABOUT, wrap=True), self.log, row(self.copy, None, close)
        whole = column(*parts, spacing=px(12), stretch=1)
        whole.setContentsMargins(*[px(16)] * 4)
        self.setLayout(whole)
        self.resize(px(680), min(px(440), parent.height()))
        self._jobs.submit(_JOB, "quick", lambda _: error_log.read(), self._show, workspace.tell)

    def done(self, result: int) -> None:
        self._jobs.cancel(_JOB)
        super().done(result)

    def _show(self, log: str) -> None:
        self.log.setPlaceholderText("No error has been logged.")
        self.log.setPlainText(log.strip())
        self.log.moveCursor(QTextCursor.MoveOperation.End)
        self.copy.setEnabled(bool(log))
