"""Starting the window, or saying what it needs in order to start."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import platformdirs

from lmstudio.errors import InputError

LIBRARIES = (
    "On Debian or Ubuntu: sudo apt install libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 "
    "libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0. "
    "On Fedora: sudo dnf install libglvnd-egl libglvnd-glx libxkbcommon-x11 xcb-util-cursor "
    "xcb-util-wm xcb-util-keysyms."
)
_NO_DISPLAY = (
    "There is no display to open the window on. Run this in a desktop session or through ssh -X, "
    "or install xvfb and use xvfb-run. The commands in lmstudio --help need no display."
)


def run(path: Path | None = None) -> int:
    """Open the window on a workspace, a text or an ARPA model, or else on the built-in corpus."""
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, displays)):
        raise InputError(_NO_DISPLAY)
    try:
        from lmstudio.gui.launch import launch, start_qt
    except ImportError as error:
        raise InputError(f"Qt cannot be loaded ({error}). {LIBRARIES}") from error
    app = start_qt(
        "Qt cannot open a window: the display cannot be reached, or a system library is missing. "
        + LIBRARIES
    )
    data = platformdirs.user_data_path("lmstudio-lab", appauthor=False)
    window = launch(path, autosave=data / "autosave")
    try:
        return app.exec()
    finally:
        window.workspace.close()
