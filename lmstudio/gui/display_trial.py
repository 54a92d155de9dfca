"""The process in which the doctor tries Qt. See `health/trial.py`."""

from __future__ import annotations

import json
import os
import sys


def main() -> None:
    from PySide6 import QtCore, QtGui, QtWidgets

    print(json.dumps({"qt": QtCore.qVersion()}), flush=True)
    complaints: list[str] = []

    def note(kind: QtCore.QtMsgType, context: QtCore.QMessageLogContext, message: str) -> None:
        complaints.append(message)
        if kind == QtCore.QtMsgType.QtFatalMsg:
            # Qt would abort. Its first complaint has the cause, and the last only the effect.
            print(complaints[0].partition("\n")[0], file=sys.stderr, flush=True)
            os._exit(1)

    QtCore.qInstallMessageHandler(note)
    app = QtWidgets.QApplication([])
    size = app.primaryScreen().size()
    screen = f"{size.width()} × {size.height()}, through {app.platformName()}"
    print(json.dumps({"screen": screen, "fonts": len(QtGui.QFontDatabase.families())}), flush=True)


if __name__ == "__main__":
    main()
