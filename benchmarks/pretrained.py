"""How fast distilgpt2 scores many sentences, and how the window answers while it is loaded.

    python benchmarks/pretrained.py [--rounds 3] [--sentences 600] [--only scoring|window]

The sentences are BLiMP's, from LMSTUDIO_REFERENCE. The peer is a plain loop over the library's
model, a sentence at a time. The model is downloaded if need be. It prints a Markdown table of
medians. Run it on an idle machine, with a display or under xvfb-run.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

NAME = "distilbert/distilgpt2"
TYPED = " and the American people know that we will keep that promise"


def scoring(count: int) -> dict[str, float]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    import lmstudio
    from lmstudio import hub

    lines = Path(os.environ["LMSTUDIO_REFERENCE"], "data", "blimp.jsonl").read_text().splitlines()
    sentences = [json.loads(line)["sentence_good"] for line in lines[:: len(lines) // count or 1]]
    model, folder = lmstudio.train(None, f"pretrained:name={NAME}", device="cpu"), hub.find(NAME)
    network = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(folder)

    def ours(texts: list[str]) -> list[float]:
        return [sum(s["log10"]) for s in lmstudio.score(model, texts)["models"][0]["sentences"]]

    @torch.inference_mode()
    def plain(texts: list[str]) -> list[float]:
        totals = []
        for text in texts:
            ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(text)["input_ids"]]])
            log_probs = network(ids).logits[0, :-1].log_softmax(-1)
            totals.append(float(log_probs.gather(1, ids[0, 1:, None]).sum()) / 2.302585093)
        return totals

    found, totals = {}, []
    for name, score in {"ours": ours, "plain": plain}.items():
        score(sentences[:10])
        started = time.perf_counter()
        totals.append(score(sentences[:count]))
        found[name] = time.perf_counter() - started
    assert max(abs(a - b) for a, b in zip(*totals, strict=True)) < 0.001
    return found


def window(folder: str) -> dict[str, float]:
    from PySide6.QtCore import QEvent, QEventLoop, QSettings, Qt, QTimer
    from PySide6.QtGui import QKeyEvent, QPainter

    import lmstudio.cli  # noqa: F401 (the command loads it first)
    from lmstudio.gui.launch import launch, start_qt

    #: The gaps between the event loop's turns.
    stalls: list[float] = []

    def until(done: Callable[[], object]) -> None:
        loop, timer = QEventLoop(), QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        ticks = [time.perf_counter()]

        def tick() -> None:
            ticks.append(time.perf_counter())
            stalls.append(ticks[-1] - ticks[-2])
            if done():
                loop.quit()

        timer.timeout.connect(tick)
        timer.start()
        loop.exec()
        timer.stop()

    def pause(seconds: float) -> None:
        end = time.perf_counter() + seconds
        until(lambda: time.perf_counter() > end)

    def has_row(model_id: int) -> bool:
        return (field.text(), model_id) in painted

    def draw_and_note(painter: QPainter) -> None:
        draw(painter)
        painted[:] = [(grid.sentences[0].text, row.model_id) for row in grid.model_rows]

    app = start_qt("Qt cannot start.")
    main = launch(None, QSettings(f"{folder}/settings.ini", QSettings.Format.IniFormat))
    workspace, grid, field = main.workspace, main.area.panel("words").grid, main.sentence_bar.field
    until(lambda: len(grid.model_rows) == 4)
    painted: list[tuple[str, int]] = []
    draw, grid.draw = grid.draw, draw_and_note
    workspace.remove_model(workspace.models[-1].id)
    until(lambda: not workspace.jobs.busy)
    stalls.clear()
    started, pretrained = time.perf_counter(), workspace.add_model(f"pretrained:name={NAME}")
    until(lambda: has_row(pretrained))
    found = {"load": time.perf_counter() - started, "loading stall": max(stalls)}
    until(lambda: not workspace.jobs.busy)
    stalls.clear()
    delays: dict[str, list[float]] = {"counts": [], "own": []}
    field.end(False)
    for letter in TYPED:
        before = time.perf_counter()
        app.sendEvent(field, QKeyEvent(QEvent.Type.KeyPress, 0, Qt.NoModifier, letter))
        for name, model_id in {"counts": workspace.models[0].id, "own": pretrained}.items():
            until(lambda model_id=model_id: has_row(model_id))
            delays[name].append(time.perf_counter() - before)
        pause(0.15)
    workspace.evaluate(pretrained)
    pause(5)
    found["stall"] = max(stalls)
    for name, times in delays.items():
        found[name] = statistics.median(times)
        found[f"{name} slow"] = statistics.quantiles(times, n=20)[-1]
    main.shut_down()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sentences", type=int, default=600)
    parser.add_argument("--only", choices=("scoring", "window"))
    parser.add_argument("--child", choices=("scoring", "window"), help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        with tempfile.TemporaryDirectory() as folder:
            is_window = arguments.child == "window"
            print(json.dumps(window(folder) if is_window else scoring(arguments.sentences)))
        return

    def medians(part: str) -> dict[str, float]:
        command = [
            sys.executable,
            __file__,
            f"--child={part}",
            f"--sentences={arguments.sentences}",
        ]
        runs = [
            json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            for _ in range(arguments.rounds)
        ]
        return {name: statistics.median(run[name] for run in runs) for name in runs[0]}

    def milliseconds(*names: str) -> str:
        return "; ".join(f"{found[name] * 1000:.0f} ms" for name in names)

    from lmstudio import hub

    hub.download(NAME)
    rows = []
    if arguments.only != "window":
        found = medians("scoring")
        speed = (
            f"{found['ours']:.1f} s, {found['plain'] / found['ours']:.1f}x the plain loop's speed"
        )
        rows.append((f"score {arguments.sentences} sentences", speed, "3x"))
    if arguments.only != "scoring":
        found = medians("window")
        rows += [
            ("from Add to its first row", f"{found['load']:.1f} s", ""),
            (
                "key to the count models' rows; 1 in 20",
                milliseconds("counts", "counts slow"),
                "50 ms",
            ),
            ("key to its own row; 1 in 20", milliseconds("own", "own slow"), "250 ms"),
            ("longest stall while it loads", milliseconds("loading stall"), ""),
            ("longest stall while typing and measuring", milliseconds("stall"), ""),
        ]
    print("| with distilgpt2 | measured | target |\n|---|---|---|")
    for row in rows:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
