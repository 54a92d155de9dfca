"""Importing 5 MB and 50 MB of prose through the real window, against nltk in the same run.

    python benchmarks/importing.py [--rounds 3] [MEGABYTES ...]

Each round is a fresh process. It opens the import dialog on the file, confirms once the preview
shows, waits for the dataset, and then for the corpus views and a trigram model. Last it starts the
import again and cancels it. The peer reads the same file with Punkt, `wordpunct_tokenize` and
`nltk.lm.Vocabulary`, and has no window. It prints a Markdown table of medians, and exits with 1 if
the import stalls the window for too long. It needs Linux or macOS, and an idle machine.
"""

from __future__ import annotations

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

#: In seconds.
LONGEST_STALL = 0.1


def write_prose(path: Path, size: int) -> None:
    """The built-in speeches, over again with other vowels each time, so that new words come."""
    from lmstudio.text import library

    speeches, vowels = library.load("sotu").documents, "aeiouy"
    with path.open("wb") as file:
        while True:
            swap = str.maketrans("aeiouy", vowels)
            for speech in speeches:
                file.write(f"{speech.text.translate(swap)}\n\n".encode())
                if file.tell() >= size:
                    return
            vowels = vowels[1:] + vowels[0]


def peak_bytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024)


def peer(path: Path) -> dict[str, float]:
    from nltk.lm import Vocabulary
    from nltk.tokenize import PunktSentenceTokenizer, wordpunct_tokenize

    started = time.perf_counter()
    split = PunktSentenceTokenizer().tokenize
    with path.open(encoding="utf-8") as paragraphs:
        sentences = [wordpunct_tokenize(text) for each in paragraphs for text in split(each)]
    Vocabulary(token for sentence in sentences for token in sentence)
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "peak": peak_bytes(), "tokens": sum(map(len, sentences))}


def ours(path: Path) -> dict[str, float]:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer

    from lmstudio.gui.importing.dialog import ImportDialog
    from lmstudio.gui.launch import launch, start_qt
    from lmstudio.text.corpus import PARTS, Corpus
    from lmstudio.text.dataset import build_dataset
    from lmstudio.workspace.scene import Scene
    from lmstudio.workspace.workspace import LOADING

    def run(action: Callable[[], object], done: Callable[[], object]) -> tuple[float, float]:
        """The seconds from the action until it is done, and the event loop's longest stall."""
        loop, timer = QEventLoop(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        ticks = [time.perf_counter()]

        def tick() -> None:
            ticks.append(time.perf_counter())
            if done():
                loop.quit()

        timer.timeout.connect(tick)
        timer.start()
        action()
        loop.exec()
        timer.stop()
        return ticks[-1] - ticks[0], max(map(float.__sub__, ticks[1:], ticks))

    def dialog() -> ImportDialog | None:
        return next((d for d in window.findChildren(ImportDialog) if d.isVisible()), None)

    def open_preview() -> tuple[float, float]:
        def previewed() -> object:
            return (shown := dialog()) and shown.preview.tokens.rows

        return run(lambda: window.files.open_paths([path]), previewed)

    def confirm() -> None:
        shown = dialog()
        assert shown is not None
        shown.confirm.click()

    def settled() -> bool:
        return window.up_to_date and not workspace.jobs.busy

    def half_loaded() -> bool:
        progress = workspace.jobs.progress(LOADING)
        assert progress is not None, "the import ended before it could be cancelled"
        return progress.fraction > 0.5 and window.sidebar.loading.isVisible()

    start_qt("Qt cannot start.")
    window = launch(None, QSettings(str(path.with_suffix(".ini")), QSettings.Format.IniFormat))
    workspace = window.workspace
    workspace.adopt(Scene())
    workspace.put_dataset(build_dataset(Corpus.toy("a text to replace")))
    workspace.add_model("mkn:order=3")
    workspace.selection.set(layout="Corpus")
    run(lambda: window.resize(1280, 720), settled)
    toy, idle = workspace.dataset, peak_bytes()

    preview, preview_stall = open_preview()
    rest, stall = run(confirm, lambda: workspace.dataset is not toy)
    peak, dataset = peak_bytes(), workspace.dataset
    views, views_stall = run(lambda: None, settled)
    peak_with_views = peak_bytes()

    open_preview()
    run(confirm, half_loaded)
    cancel, _ = run(window.sidebar.loading.cancel.click, settled)
    assert dataset is not None and workspace.dataset is dataset and not workspace.notice
    window.shut_down()
    return {
        "tokens": sum(len(part.ids) - len(part) for part in map(dataset.part, PARTS)),
        "preview": preview,
        "seconds": preview + rest,
        "stall": max(preview_stall, stall),
        "cancel": cancel,
        "idle": idle,
        "peak": peak,
        "views": views,
        "views stall": views_stall,
        "views peak": peak_with_views,
    }


def in_new_process(side: str, path: Path) -> dict[str, float]:
    command = [sys.executable, __file__, f"--{side}", str(path)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(result.stderr)
    return dict(json.loads(result.stdout))


def measure(path: Path, rounds: int) -> dict[str, str]:
    runs = [(in_new_process("ours", path), in_new_process("peer", path)) for _ in range(rounds)]
    our, their = (
        {name: statistics.median(run[name] for run in side) for name in side[0]}
        for side in zip(*runs, strict=True)
    )

    def both(name: str, write: Callable[[float], str]) -> str:
        return f"{write(our[name])}; {write(their[name])}; {our[name] / their[name]:.2f}x"

    def megabytes(size: float) -> str:
        return f"{size / 1e6:,.0f} MB"

    seconds = "{:.2f} s".format
    verdict = "met" if our["stall"] <= LONGEST_STALL else "MISSED"
    return {
        "tokens: ours; nltk; ratio": both("tokens", "{:,.0f}".format),
        "file to first preview": seconds(our["preview"]),
        "file to dataset: ours; nltk; ratio": both("seconds", seconds),
        "peak memory: ours; nltk; ratio": both("peak", megabytes),
        "of that, the window before the import": megabytes(our["idle"]),
        f"longest stall, at most {LONGEST_STALL * 1e3:g} ms": (
            f"{our['stall'] * 1e3:.0f} ms: {verdict}"
        ),
        "Cancel to idle": f"{our['cancel'] * 1e3:.0f} ms",
        "then the corpus views and `mkn:order=3`: time; longest stall; peak memory": (
            f"{seconds(our['views'])}; {our['views stall'] * 1e3:.0f} ms; "
            + megabytes(our["views peak"])
        ),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", nargs="*", type=int, default=[5, 50])
    parser.add_argument("--rounds", type=int, default=3)
    for side in ("--ours", "--peer"):
        parser.add_argument(side, type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.ours or arguments.peer:
        print(json.dumps(ours(arguments.ours) if arguments.ours else peer(arguments.peer)))
        return 0
    columns = []
    with tempfile.TemporaryDirectory() as folder:
        for size in arguments.megabytes:
            path = Path(folder, "prose.txt")
            write_prose(path, size * 10**6)
            columns.append(measure(path, arguments.rounds))
    print("| |", " | ".join(f"{size} MB" for size in arguments.megabytes), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(column[name] for column in columns), "|")
    return int(any("MISSED" in cell for column in columns for cell in column.values()))


if __name__ == "__main__":
    sys.exit(main())
