"""The HTML report.

The window's own panels draw its figures, in a process of their own. So the window stays alive
meanwhile, and a script or a server needs neither a display nor Qt in its own process.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from lmstudio.atomic import replacing
from lmstudio.errors import InputError
from lmstudio.progress import Progress
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage.work import Work

#: The panels that every report has, where they have something to show.
USUAL_PANELS = ("summary", "leaderboard", "words", "why", "next_word", "loss", "generated", "zipf")


def write_report(work: Work, more: Sequence[str], path: Path, progress: Progress) -> None:
    """`more` names panels to add to the usual ones."""
    panels = list(dict.fromkeys([*USUAL_PANELS, *more]))
    with replacing(path) as file, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        storage.write(work, folder / "work.lmstudio", progress.part(0, 0.1))
        _draw(folder, panels, progress.part(0.1, 1))
        file.write((folder / "report.html").read_bytes())


def _draw(folder: Path, panels: Sequence[str], progress: Progress) -> None:
    command = [sys.executable, "-P", "-m", "lmstudio.gui.export.report_main", str(folder), *panels]
    # Windows and macOS always have a display, and their offscreen platform has no fonts.
    headless = {"QT_QPA_PLATFORM": "offscreen"} if sys.platform == "linux" else {}
    log = folder / "log.txt"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | headless | {"PYTHONUTF8": "1"},
        ) as process,
    ):
        try:
            while process.poll() is None:
                done = len(list(folder.glob("*.drawn")))
                progress.report(done / (len(panels) + 1), "Drawing the report")
                progress.cancelled.wait(0.05)
        finally:
            process.kill()
    if process.returncode:
        lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
        cause = lines[-1] if lines else "The drawing was stopped, perhaps for want of memory."
        raise InputError(f"Cannot draw the report. {cause}")
