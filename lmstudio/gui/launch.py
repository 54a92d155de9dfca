"""Setting the process up for a window that stays responsive."""

from __future__ import annotations

import gc
import logging
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QMessageLogContext, QSettings, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from lmstudio.gui.application import Application
from lmstudio.gui.interpreter import tune_interpreter
from lmstudio.models.training.libraries import tune_process

if TYPE_CHECKING:
    from lmstudio.gui.window import MainWindow


def start_qt(advice: str) -> QApplication:
    """Where Qt would abort for want of a display or a library, print the advice and exit."""

    def report(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
        if kind == QtMsgType.QtFatalMsg:
            logging.getLogger("lmstudio").error("Qt could not start", exc_info=RuntimeError())
            print(advice, file=sys.stderr, flush=True)
            os._exit(2)

    tune_interpreter()
    # Imports are quicker from here on.
    from lmstudio.gui.top_bar import TITLE

    qInstallMessageHandler(report)
    app = Application(TITLE)
    qInstallMessageHandler(None)
    app.setApplicationName(TITLE)
    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return app


def launch(
    path: Path | None, preferences: QSettings | None = None, autosave: Path | None = None
) -> MainWindow:
    # Imports are quicker after `start_qt`, and with no garbage collected until the window does it.
    gc.disable()
    from lmstudio.gui.window import MainWindow
    from lmstudio.workspace import starter
    from lmstudio.workspace.workspace import Workspace

    workspace = Workspace()
    window = MainWindow(workspace, preferences or QSettings("lmstudio-lab", "lmstudio"), autosave)

    def start() -> None:
        if path is None:
            starter.open_demo(workspace)
        else:
            window.files.open_paths([path], preview=False)

    if window.saved.autosave:
        window.saved.autosave.resume(path, otherwise=start)
    else:
        start()
    if isinstance(app := QApplication.instance(), Application):
        app.file_opened.connect(lambda opened: window.files.open_paths([opened]))
    window.guide.offer_tour()
    window.follow()
    window.show()
    gc.freeze()
    return window
