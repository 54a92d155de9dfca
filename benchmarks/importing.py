"""Importing 5 MB and 50 MB of prose: through the real window, and then in each format.

    python benchmarks/importing.py [--only window|formats] [--rounds 3] [MEGABYTES ...]

The window.
Each round is a fresh process. It opens the import dialog on the file, confirms once the preview
shows, waits for the dataset, and then for the corpus views and a trigram model. Last it starts the
import again and cancels it. The peer reads the same file with Punkt, `wordpunct_tokenize` and
`nltk.lm.Vocabulary`, and has no window. It prints a Markdown table of medians, and exits with 1 if
the import stalls the window for too long.

The formats.
The same prose is saved in each, and a fresh process reads it once into a corpus. The
peer only gets the text out with the usual library: it detects nothing and checks nothing. Time and
memory leave out the loading of libraries. Growth is the cost of a megabyte at the largest size over
that at the smallest, so 1.0 is linear.

It needs Linux or macOS, and an idle machine.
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

from peer_readers import PEERS
from savers import SAVERS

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


def save_as(path: Path) -> dict[str, float]:
    """Save prose.txt beside it in the format that the name asks for, and a few lines of it too."""
    suffix = path.name.partition(".")[2]
    paragraphs = [
        line for line in path.with_name("prose.txt").read_text("utf-8").split("\n") if line
    ]
    if suffix == "conllu":
        paragraphs = paragraphs[: len(paragraphs) // 6]  # Its columns make up the size.
    path.write_bytes(SAVERS[suffix](paragraphs))
    path.with_name(f"small.{suffix}").write_bytes(SAVERS[suffix](paragraphs[:5]))
    return {}


def cost_of(read: Callable[[Path], object], path: Path) -> dict[str, float]:
    read(path.with_name(f"small.{path.name.partition('.')[2]}"))
    idle, started = peak_bytes(), time.perf_counter()
    read(path)
    return {"seconds": time.perf_counter() - started, "peak": max(peak_bytes() - idle, 10**6)}


def our_reader(path: Path) -> dict[str, float]:
    from lmstudio.text.reading import read_corpus

    return cost_of(lambda each: read_corpus([each]), path)


def peer_reader(path: Path) -> dict[str, float]:
    return cost_of(PEERS[path.name.partition(".")[2]][1], path)


def prose(path: Path) -> dict[str, float]:
    write_prose(path, round(float(path.parent.name) * 10**6))
    return {}


#: Each runs in a process of its own, since a process inherits its parent's peak memory.
STEPS = {step.__name__: step for step in (prose, ours, peer, save_as, our_reader, peer_reader)}


def in_new_process(step: str, path: Path) -> dict[str, float]:
    command = [sys.executable, __file__, "--step", step, str(path)]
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


def show_window(texts: list[Path], rounds: int) -> bool:
    """Prints the table, and says whether the window stayed alive."""
    columns = [measure(path, rounds) for path in texts]
    print("| |", " | ".join(f"{path.parent.name} MB" for path in texts), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(column[name] for column in columns), "|")
    return not any("MISSED" in cell for column in columns for cell in column.values())


def show_formats(texts: list[Path]) -> None:
    sizes = [float(path.parent.name) for path in texts]
    titles = [f"{size:g} MB: {what}" for size in sizes for what in ("time", "memory")]
    print("\nEach cell: ours; the peer's; their ratio.\n")
    print("| format | peer |", " | ".join(titles), "| growth: time; memory |")
    print("|---" * (len(titles) + 3) + "|")
    for suffix, (peer_name, _) in PEERS.items():
        cells, costs = [], []
        for text in texts:
            path = text.with_name(f"saved.{suffix}")
            _, our, their = (
                in_new_process(s, path) for s in ("save_as", "our_reader", "peer_reader")
            )
            path.unlink()
            costs.append(our)
            for name, unit, write in ("seconds", 1, "{:.2f} s"), ("peak", 1e6, "{:,.0f} MB"):
                pair = "; ".join(write.format(side[name] / unit) for side in (our, their))
                cells.append(f"{pair}; {our[name] / their[name]:.1f}x")
        growth = (costs[-1][name] / costs[0][name] * sizes[0] / sizes[-1] for name in costs[0])
        cells.append("; ".join(f"{each:.1f}" for each in growth))
        print(f"| {suffix} | {peer_name} |", " | ".join(cells), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", nargs="*", type=float, default=[5, 50])
    parser.add_argument("--only", choices=("window", "formats"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.step:
        print(json.dumps(STEPS[arguments.step[0]](Path(arguments.step[1]))))
        return 0
    with tempfile.TemporaryDirectory() as folder:
        texts = [Path(folder, f"{size:g}", "prose.txt") for size in arguments.megabytes]
        for path in texts:
            path.parent.mkdir()
            in_new_process("prose", path)
        is_alive = arguments.only == "formats" or show_window(texts, arguments.rounds)
        if arguments.only != "window":
            show_formats(texts)
    return int(not is_alive)


if __name__ == "__main__":
    sys.exit(main())
