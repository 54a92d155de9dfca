"""The application object, which hears of the files that macOS asks it to open."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, QStandardPaths, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

#: The menu entry that the Linux installer adds. Wayland takes a window's icon from it.
_MENU_ENTRY = "lmstudio-lab"


class Application(QApplication):
    """Other systems give a double-clicked file as an argument. macOS sends an event."""

    file_opened = Signal(Path)

    def __init__(self, title: str) -> None:
        # macOS also sends one for each of Python's own arguments, such as main.py.
        self._arguments = {os.path.abspath(argument) for argument in sys.orig_argv}
        super().__init__([title])
        menu = QStandardPaths.StandardLocation.ApplicationsLocation
        if QStandardPaths.locate(menu, f"{_MENU_ENTRY}.desktop"):
            self.setDesktopFileName(_MENU_ENTRY)

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QFileOpenEvent) or not event.file():
            return super().event(event)
        path = os.path.abspath(event.file())
        if path in self._arguments:
            self._arguments.remove(path)
        else:
            self.file_opened.emit(Path(path))
        return True
