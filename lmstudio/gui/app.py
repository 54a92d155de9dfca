"""Starting the window, or saying what it needs in order to start."""

from __future__ import annotations

import ctypes
import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from lmstudio.errors import InputError
from lmstudio.health.display import NO_DISPLAY, has_display

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

LIBRARIES = (
    "On Debian or Ubuntu: sudo apt install libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 "
    "libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0. "
    "On Fedora: sudo dnf install libglvnd-egl libglvnd-glx libxkbcommon-x11 xcb-util-cursor "
    "xcb-util-wm xcb-util-keysyms. lmstudio doctor names those that are missing here."
)


def run(path: Path | None = None) -> int:
    """Open the window on a workspace, a text or an ARPA model, or else on the built-in corpus."""
    # With no console these are None, and some libraries write to them all the same.
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    try:
        app = _start_qt()
    except InputError as error:
        _tell_without_qt(str(error))
        raise
    from lmstudio.gui.help.error_notice import ErrorNotice, show_failed_start
    from lmstudio.gui.launch import launch

    data = platformdirs.user_data_path("lmstudio-lab", appauthor=False)
    try:
        window = launch(path, autosave=data / "autosave")
    except Exception as error:
        show_failed_start(error)
        return 1
    ErrorNotice(window.workspace, window)
    try:
        return app.exec()
    finally:
        window.workspace.close()


def _start_qt() -> QApplication:
    if not has_display():
        raise InputError(NO_DISPLAY)
    try:
        from lmstudio.gui.launch import start_qt
    except ImportError as error:
        raise InputError(f"Qt cannot be loaded ({error}). {LIBRARIES}") from error
    return start_qt(
        "Qt cannot open a window: the display cannot be reached, or a system library is missing. "
        + LIBRARIES
    )


def _tell_without_qt(message: str) -> None:
    """A program that was started from a menu has no console to print on."""
    logging.getLogger("lmstudio").exception("The window could not start")
    if sys.platform == "win32" and not ctypes.windll.kernel32.GetConsoleWindow():
        ctypes.windll.user32.MessageBoxW(None, message, "Language Model Studio", 0)
