"""How soon the window appears and answers on first launch, with a million words and a network.

    python benchmarks/window.py [--rounds 3]

Each round is a fresh process. The peer is an empty pyqtgraph window, started in the same way. It
prints a Markdown table of the rounds' medians, and of their longest stalls. Run it on an idle
machine, with a display or under xvfb-run.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise

TYPED = " and the American people know that we will keep that promise"
EXPORTED = "words", "why", "loss", "zipf", "count_table", "ngram_list"
#: Each smoother is a 5-gram, and this is the setting whose slider is dragged.
SLIDERS = {
    "mle": "order",
    "addk": "k",
    "jm": "weight",
    "wb": "order",
    "absolute": "discount",
    "backoff": "discount",
    "gt": "order",
    "katz": "threshold",
    "kn": "discount",
    "mkn": "d1",
    "stupid": "factor",
}
#: The places that a slider goes through. Those of the order are 2 to 5, which are counted already.
DRAGS = {"order": [3, 2, 1, 2, 3, 4] * 4, "threshold": [*range(18), *range(16, 10, -1)]}
USUAL_DRAG = range(20, 92, 3)


def peer(started: float) -> dict[str, float]:
    import pyqtgraph

    app, plot = pyqtgraph.mkQApp(), pyqtgraph.PlotWidget()
    plot.resize(1280, 720)
    plot.show()
    while not plot.windowHandle().isExposed():
        app.processEvents()
    plot.repaint()
    return {"paint": time.time() - started}


def ours(started: float, folder: str) -> dict[str, float]:
    from PySide6.QtCore import QEvent, QEventLoop, QSettings, Qt, QTimer
    from PySide6.QtGui import QKeyEvent, QPainter
    from PySide6.QtWidgets import QSlider

    import lmstudio.cli  # noqa: F401 (the command loads it first)
    from lmstudio.gui.launch import launch, start_qt
    from lmstudio.models.registry import Spec

    #: The length of each gap between the event loop's turns, and whether torch was loading.
    stalls: list[tuple[float, bool]] = []

    def torch_is_loading() -> bool:
        history = window.workspace.models and window.workspace.models[-1].history
        return "torch" in sys.modules and not history

    def until(done: Callable[[], object]) -> float:
        loop, timer = QEventLoop(), QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        ticks = [time.perf_counter()]

        def tick() -> None:
            ticks.append(time.perf_counter())
            stalls.append((ticks[-1] - ticks[-2], torch_is_loading()))
            if done():
                loop.quit()

        timer.timeout.connect(tick)
        timer.start()
        loop.exec()
        timer.stop()
        return ticks[-1] - ticks[0]

    def pause(seconds: float) -> None:
        end = time.perf_counter() + seconds
        until(lambda: time.perf_counter() > end)

    def keystrokes() -> list[float]:
        delays = []
        field.end(False)
        for letter in TYPED:
            before = time.perf_counter()
            app.sendEvent(field, QKeyEvent(QEvent.Type.KeyPress, 0, Qt.NoModifier, letter))
            until(lambda: painted["text"] == field.text())
            delays.append(time.perf_counter() - before)
            pause(0.15)
        window.workspace.selection.select_sentence(field.text().removesuffix(TYPED))
        pause(0.5)
        return delays

    def spaces() -> list[float]:
        """From a space to every model's next words, painted. A key comes every 0.1 s."""
        delays, suggestions = [], window.sentence_bar.suggester.list

        def answered() -> bool:
            return all(column.is_answered for column in suggestions.columns)

        field.end(False)
        for letter in 2 * TYPED:
            before = time.perf_counter()
            app.sendEvent(field, QKeyEvent(QEvent.Type.KeyPress, 0, Qt.NoModifier, letter))
            if letter == " ":
                assert len(suggestions.columns) == len(window.workspace.models)
                if not answered():
                    until(answered)
                suggestions.repaint()
                delays.append(time.perf_counter() - before)
            pause(0.1)
        window.workspace.selection.select_sentence(field.text().removesuffix(2 * TYPED))
        pause(0.5)
        return delays

    def slider_moves(kind: str, setting: str) -> list[float]:
        """The smoother takes the third model's place, and is selected, so Why? follows it too."""
        delays, workspace = [], window.workspace
        model = workspace.models[2].id
        workspace.change_kinds({model: Spec.parse(f"{kind}:order=5")}, "Change the smoother")
        workspace.selection.set(model_id=model)
        until(lambda: window.up_to_date and workspace.entry(model).status == "ready")
        card = window.sidebar.model_cards[model]
        if setting not in card.form.editors:
            card.fold.click()
        pause(0.2)
        slider = card.form.editors[setting].findChildren(QSlider)[-1]
        for position in DRAGS.get(setting, USUAL_DRAG):
            if position == slider.value():
                continue
            before, old = time.perf_counter(), grid.model_rows[2].model
            slider.setValue(position)
            until(lambda old=old: painted["model"] is not old)
            delays.append(time.perf_counter() - before)
            pause(0.05)
        return delays

    def longest_export_step() -> float:
        """In the CPU time of the window's thread, over some panels and every kind of file."""
        longest, ticks = 0.0, [0.0]

        def drawn() -> bool:
            ticks.append(time.thread_time())
            return not drawing.busy

        for name in EXPORTED:
            panel = window.area.reveal(name)
            until(lambda: window.up_to_date)
            pause(0.2)
            ticks[:] = [time.thread_time()]
            drawing = Drawing(panel, FigureStyle())
            for kind in KINDS:
                drawing.file(kind, lambda encode: None)
            drawing.finish()
            until(drawn)
            longest = max(longest, *(after - before for before, after in pairwise(ticks)))
        return longest

    app = start_qt("Qt cannot start.")
    window = launch(None, QSettings(f"{folder}/settings.ini", QSettings.Format.IniFormat))
    while not window.windowHandle().isExposed():
        app.processEvents()
    window.repaint()
    found = {"paint": time.time() - started}
    grid, field = window.area.panel("words").grid, window.sentence_bar.field
    until(lambda: len(grid.model_rows) >= 3)
    found["scored"] = time.time() - started
    until(lambda: len(grid.model_rows) == 4)
    found["curve"] = time.time() - started
    draw, painted = grid.draw, {"text": field.text(), "model": None}

    def draw_and_note(painter: QPainter) -> None:
        draw(painter)
        painted.update(text=grid.sentences[0].text, model=grid.model_rows[2].model)

    grid.draw = draw_and_note
    pause(10)
    found["stall"] = max(gap for gap, loading in stalls if not loading)
    found["torch stall"] = max(gap for gap, loading in stalls if loading)
    training, suggesting = keystrokes(), spaces()
    assert window.workspace.models[-1].status == "working", "the network has finished too soon"
    window.workspace.controls(window.workspace.models[-1].id).pause()
    pause(2)
    for name, delays in {
        "training": training,
        "suggesting": suggesting,
        "idle": keystrokes(),
        **{kind: slider_moves(kind, setting) for kind, setting in SLIDERS.items()},
    }.items():
        found[name] = statistics.median(delays)
        found[f"{name} slow"] = statistics.quantiles(delays, n=20)[-1]
    from lmstudio.gui.export.drawing import KINDS, Drawing
    from lmstudio.gui.export.figure_style import FigureStyle

    found["export"] = longest_export_step()
    window.shut_down()
    return found


def in_new_process(side: str) -> dict[str, float]:
    command = [sys.executable, __file__, f"--{side}", repr(time.time())]
    return dict(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    for side in ("--ours", "--peer"):
        parser.add_argument(side, type=float, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.ours or arguments.peer:
        with tempfile.TemporaryDirectory() as folder:
            print(
                json.dumps(ours(arguments.ours, folder) if arguments.ours else peer(arguments.peer))
            )
        return
    runs = [(in_new_process("ours"), in_new_process("peer")) for _ in range(arguments.rounds)]
    our, their = (
        {name: statistics.median(run[name] for run in side) for name in side[0]}
        for side in zip(*runs, strict=True)
    )

    def milliseconds(*names: str) -> str:
        return "; ".join(f"{our[name] * 1000:.0f} ms" for name in names)

    def every_round(name: str) -> str:
        return "; ".join(f"{run[name] * 1000:.0f} ms" for run, _ in runs)

    ratio = our["paint"] / their["paint"]
    rows = [
        ("first painted window", f"{our['paint']:.2f} s, {ratio:.1f}x the empty one's", "1.5 s"),
        ("sentence scored by three n-gram models", f"{our['scored']:.1f} s", ""),
        ("network's curve begins", f"{our['curve']:.1f} s", ""),
        ("longest stall while loading and training, in each round", every_round("stall"), "100 ms"),
        ("the same while torch is imported", every_round("torch stall"), "100 ms"),
        (
            "key to recoloured rows: median; 95th percentile",
            milliseconds("idle", "idle slow"),
            "50 ms",
        ),
        ("the same while a network trains", milliseconds("training", "training slow"), "50 ms"),
        (
            "space to every model's suggestions, while a network trains",
            milliseconds("suggesting", "suggesting slow"),
            "50 ms",
        ),
        *(
            (
                f"`{kind}`: {setting} slider to recoloured rows",
                milliseconds(kind, f"{kind} slow"),
                "20 ms",
            )
            for kind, setting in SLIDERS.items()
        ),
        ("longest step of exporting a figure, in CPU time", milliseconds("export"), "100 ms"),
    ]
    print("| | measured | aim |\n|---|---|---|")
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")


if __name__ == "__main__":
    main()
