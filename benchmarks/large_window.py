"""The window at work on one large text. `large.py` runs this in a process of its own.

    python benchmarks/large_window.py TEXT

It prints JSON: for each job its seconds, and the longest gap between the event loop's turns.
"""

from __future__ import annotations

import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer

from lmstudio.gui.launch import launch, start_qt
from lmstudio.gui.window import MainWindow
from lmstudio.workspace import starter
from lmstudio.workspace.layouts import LAYOUTS

COUNT_LAYOUTS = "Corpus", "Smoothing", "Evaluate", "Generate"


def watched(
    window: MainWindow, start: Callable[[], object], least: float = 0
) -> tuple[float, float]:
    """The seconds until the window is up to date again, and its longest stall on the way."""
    loop, timer = QEventLoop(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    ticks = [time.perf_counter()]

    def tick() -> None:
        ticks.append(time.perf_counter())
        if ticks[-1] > ticks[0] + least and window.up_to_date and not window.workspace.jobs.busy:
            loop.quit()

    start()
    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    return ticks[-1] - ticks[0], max(after - before for before, after in pairwise(ticks))


def perplexities(window: MainWindow) -> list[float]:
    entries = window.workspace.models
    if errors := [entry.error for entry in entries if entry.error]:
        sys.exit(errors[0])
    return [entry.evaluation.perplexity for entry in entries]


def main(text: Path, folder: Path) -> dict[str, tuple[float, float]]:
    # A network would train on, and the window would never be at rest.
    starter.MODELS = tuple(spec for spec in starter.MODELS if spec != "ffnn")
    small, saved = folder / "small.txt", folder / "work.lmstudio"
    small.write_text(starter.TOY_TEXT)
    window = launch(small, QSettings(str(folder / "settings.ini"), QSettings.Format.IniFormat))
    workspace, document = window.workspace, window.saved.document
    panels = dict.fromkeys(name for layout in COUNT_LAYOUTS for name in LAYOUTS[layout].panels)

    def show(name: str) -> None:
        workspace.selection.set(layout=next(n for n in COUNT_LAYOUTS if name in LAYOUTS[n].panels))
        window.area.reveal(name)

    def show_every_panel() -> tuple[float, float]:
        seconds, stalls = zip(*(watched(window, partial(show, n)) for n in panels), strict=True)
        watched(window, partial(workspace.selection.set, layout="Overview"))
        return sum(seconds), max(stalls)

    # What a panel costs the first time that it is built has nothing to do with the text.
    watched(window, lambda: None)
    show_every_panel()
    watched(window, document.new)
    found = {"it reads and counts": watched(window, lambda: window.files.open_paths([text], False))}
    before = perplexities(window)
    found[f"it shows {len(panels)} panels"] = show_every_panel()
    found["it saves"] = watched(window, partial(document.save, saved, lambda: None))
    # The memory is given back a moment later.
    found["it closes the work"] = watched(window, document.new, least=1)
    found["it reopens"] = watched(window, partial(document.open, saved, lambda: None))
    if not before or perplexities(window) != before:
        sys.exit(f"The reopened work differs. {workspace.notice}")
    window.shut_down()
    return found


if __name__ == "__main__":
    app = start_qt("Qt cannot start.")
    with tempfile.TemporaryDirectory() as temporary:
        print(json.dumps(main(Path(sys.argv[1]), Path(temporary))))
