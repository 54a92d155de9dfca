"""The HTML report.

The window's own panels draw its figures, in a process of their own. So the window stays alive
meanwhile, and a script or a server needs neither a display nor Qt in its own process.

That process reads the work from a private, temporary folder. However the caller ends, neither the
process nor the folder outlives it.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from lmstudio.atomic import replacing, require_writable
from lmstudio.errors import InputError
from lmstudio.progress import Progress
from lmstudio.workspace.plugins import hand_over
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage.work import Work

#: The panels that every report has, where they have something to show.
USUAL_PANELS = ("summary", "leaderboard", "words", "why", "next_word", "loss", "generated", "zipf")


def write_report(work: Work, more: Sequence[str], path: Path, progress: Progress) -> None:
    """`more` names panels to add to the usual ones. Where the work has picks, neither is drawn."""
    require_writable(path)
    panels = list(dict.fromkeys([*USUAL_PANELS, *more]))
    with _sigterm_as_exit(), tempfile.TemporaryDirectory(prefix="lmstudio-") as name:
        folder = Path(name)
        hand_over(work.scene, folder / "plugins.json")
        with _drawing_process(folder, panels) as process:
            storage.write(work, folder / "work.lmstudio", progress.part(0, 0.1), with_weights=False)
            _wait_for(process, folder, progress.part(0.1, 1))
        with replacing(path) as file:
            file.write((folder / "report.html").read_bytes())


@contextlib.contextmanager
def _sigterm_as_exit() -> Iterator[None]:
    """By default SIGTERM ends Python on the spot, with no `finally` run."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextlib.contextmanager
def _drawing_process(folder: Path, panels: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-P", "-m", "lmstudio.gui.export.report_main", str(folder), *panels]
    # Windows and macOS always have a display, and their offscreen platform has no fonts.
    headless = {"QT_QPA_PLATFORM": "offscreen"} if sys.platform == "linux" else {}
    with (
        (folder / "log.txt").open("wb") as output,
        subprocess.Popen(
            command,
            # Nothing is sent. The pipe closes when this process ends, which tells the other to.
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=os.environ | headless | {"PYTHONUTF8": "1"},
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def _wait_for(process: subprocess.Popen[bytes], folder: Path, progress: Progress) -> None:
    done = 0.0
    while process.poll() is None:
        with contextlib.suppress(OSError, ValueError):
            done = float((folder / "progress.txt").read_bytes())
        progress.report(done, "Drawing the report")
        progress.cancelled.wait(0.05)
    if process.returncode:
        lines = (folder / "log.txt").read_text(encoding="utf-8", errors="replace").splitlines()
        cause = lines[-1] if lines else "The drawing was stopped, perhaps for want of memory."
        raise InputError(f"Cannot draw the report. {cause}")
