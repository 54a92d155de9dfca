"""Telling the user of an unexpected error, on whichever thread it happened."""

from __future__ import annotations

import logging
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QMessageBox

from lmstudio import error_log
from lmstudio.errors import describe, is_unexpected
from lmstudio.gui.top_bar import TITLE
from lmstudio.workspace.workspace import Workspace

NOTICE = (
    "Something went wrong inside the program. Your work is still here, and it is wise to save it. "
    "Help › Error log has the details to report, with none of your text."
)
_logger = logging.getLogger("lmstudio")


class _Inbox(logging.Handler):
    """Holds no Qt object, since any thread may log."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.message = ""

    def emit(self, record: logging.LogRecord) -> None:
        if error := record.exc_info and record.exc_info[1]:
            self.message = NOTICE if is_unexpected(error) else describe(error)


def _stop_listening(inbox: _Inbox, *_: object) -> None:
    _logger.removeHandler(inbox)


class ErrorNotice(QTimer):
    """It uses the window's notice line. A dialog would come back with each error in drawing."""

    def __init__(self, workspace: Workspace, window: QObject) -> None:
        super().__init__(window, interval=300)
        self._workspace, self._inbox = workspace, _Inbox()
        _logger.addHandler(self._inbox)
        self.destroyed.connect(partial(_stop_listening, self._inbox))
        self.timeout.connect(self._tell)
        self.start()

    def _tell(self) -> None:
        message, self._inbox.message = self._inbox.message, ""
        if message and message != self._workspace.notice:
            self._workspace.tell(message)


def show_failed_start(error: Exception) -> None:
    """There is no window yet, and there may be no console."""
    _logger.error("The window could not start", exc_info=error)
    box = QMessageBox(QMessageBox.Icon.Critical, TITLE, "")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText("Something went wrong inside the program, and the window could not open.")
    box.setInformativeText(f"The details, with none of your text, are in {error_log.path()}")
    box.setDetailedText(error_log.read().strip().rpartition("\n\n")[2])
    box.exec()
