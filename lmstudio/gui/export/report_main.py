"""The process that draws a report. `workspace/export/report.py` starts it.

Its arguments are a folder, in which work.lmstudio will appear, and names of panels. It keeps the
share that is done in progress.txt there, and leaves report.html. If it fails, the last line that it
prints says why.
"""

from __future__ import annotations

import os
import shutil
import signal
import sys
import threading
import time
from pathlib import Path

from lmstudio import error_log
from lmstudio.errors import InputError, describe
from lmstudio.gui.app import LIBRARIES
from lmstudio.progress import Progress


def main(folder: Path, panels: list[str]) -> None:
    _end_with_the_caller(folder)
    try:
        from lmstudio.gui.launch import start_qt
    except ImportError as error:
        raise InputError(f"Qt cannot be loaded ({error}). {LIBRARIES}") from error
    from lmstudio.gui.export.report_figures import draw_report

    def note(fraction: float, message: str) -> None:
        (folder / "progress.txt").write_text(str(fraction))

    start_qt(f"Qt cannot start. {LIBRARIES}")
    while not (folder / "work.lmstudio").exists():
        time.sleep(0.01)
    page = draw_report(folder / "work.lmstudio", panels, Progress(note))
    (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")


def _end_with_the_caller(folder: Path) -> None:
    """A caller that is killed cannot stop this process, or remove the copy of the user's text."""

    def end(*_: object) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    def watch() -> None:
        os.read(from_caller, 1)
        end()

    # On Windows, libraries hang as they load while a thread waits on standard input itself.
    from_caller = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=watch, daemon=True).start()
    # A signal to the whole group must leave this process alive for long enough to tidy up.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)


if __name__ == "__main__":
    error_log.start()
    try:
        main(Path(sys.argv[1]), sys.argv[2:])
    except (InputError, MemoryError) as error:
        sys.exit(describe(error))
