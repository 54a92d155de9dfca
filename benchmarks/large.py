"""A hundred million words: against KenLM, against a tenth of the text, and in the window.

    python benchmarks/large.py [growth] [kenlm] [window] [--words N] [--texts FOLDER]

The text is generated, and `--texts` keeps it for the next run. KenLM is found as in ngram.py. It
prints a Markdown table, and exits with 1 if a target is missed. At full size it needs an idle
machine with 16 GB of memory, and KenLM needs 25 GB of room in the temporary folder.
"""

from __future__ import annotations

import argparse
import compileall
import json
import math
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from ngram import ROOT, Bench, Run, amount, check_same_answer

_TYPES, _WORDS_AT_ONCE, _HELD_OUT_WORDS = 2_000_000, 100_000, 100_000
_WORDS_IN_A_SENTENCE = 21


def write_zipfian(path: Path, words: int, seed: int) -> None:
    """Independent words by Zipf's law, so nearly every 5-gram is new: the hardest case."""
    random, ranks = np.random.default_rng(seed), np.arange(1, _TYPES + 1)
    # The tail falls faster than the head, as in real text, which leaves many words seen once.
    running = np.cumsum(1 / (ranks * (1 + ranks / 10_000)))
    spellings = np.fromiter((b"w%x" % number for number in range(_TYPES)), "S8", _TYPES)
    with path.open("wb") as file:
        for _ in range(words // _WORDS_AT_ONCE):
            drawn = np.searchsorted(running, random.random(_WORDS_AT_ONCE) * running[-1])
            is_last = random.random(_WORDS_AT_ONCE) < 1 / _WORDS_IN_A_SENTENCE
            is_last[-1] = True
            letters = spellings[drawn].view(np.uint8).reshape(_WORDS_AT_ONCE, -1)
            letters[:, -1] = np.where(is_last, ord("\n"), ord(" "))
            file.write(letters[letters != 0].tobytes())


def generated(folder: Path, words: int, seed: int) -> Path:
    path = folder / f"zipf-{words}-{seed}.txt"
    if not path.exists():
        write_zipfian(path.with_suffix(".part"), words, seed)
        path.with_suffix(".part").replace(path)
    return path


def growth(bench: Bench, words: int, whole: Run, tenth: Run) -> None:
    n_log_n = 10 * math.log(words) / math.log(words / 10)
    bench.row("peak memory; the limit", whole.peak_bytes, 8e9, 1, "bytes")
    bench.row("time; ours for a tenth", whole.seconds, tenth.seconds, n_log_n)
    bench.row("peak memory; ours for a tenth", whole.peak_bytes, tenth.peak_bytes, n_log_n, "bytes")


def kenlm(bench: Bench, train: Path, test: Path, whole: Run) -> None:
    """KenLM may sort in as much memory as we took."""
    _, seconds, perplexity = bench.kenlm(train, test, f"{max(whole.peak_bytes >> 20, 1024)}M")
    check_same_answer(whole, perplexity)
    job = "files to test perplexity of `mkn:order=5`; `lmplz` + `query`"
    bench.row(job, whole.seconds, seconds, 0.4)


def window(bench: Bench, train: Path) -> None:
    run = bench.run(sys.executable, Path(__file__).with_name("large_window.py"), train)
    for job, (seconds, stall) in json.loads(run.output).items():
        job = f"the window's longest stall while {job}, which takes {amount(seconds, 's')}; 0.1 s"
        bench.row(job, stall, 0.1, 1)
    print(f"| the window's peak memory | {amount(run.peak_bytes, 'bytes')} | | | |")


def main() -> int:
    names = ["growth", "kenlm", "window"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--words", type=int, default=100_000_000)
    parser.add_argument("--texts", type=Path, help="a folder that keeps the generated texts")
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall")
    arguments = parser.parse_args()
    runs, words = set(arguments.runs or names), arguments.words
    if unknown := runs - set(names):
        parser.error(f"there is no run {unknown.pop()!r}")
    if words <= 0 or words % (10 * _WORDS_AT_ONCE):
        parser.error("--words must be a whole number of millions")
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    # An installed package is compiled once, not at every start.
    compileall.compile_dir(ROOT / "lmstudio", quiet=1)
    print(f"| {words:,} words; compared with | ours | other | ratio | target |\n{'|---' * 5}|")
    with tempfile.TemporaryDirectory() as folder:
        bench, texts = Bench(arguments.clock, Path(folder)), arguments.texts or Path(folder)
        texts.mkdir(parents=True, exist_ok=True)
        train, test = generated(texts, words, 0), generated(texts, _HELD_OUT_WORDS, 1)
        if runs - {"window"}:
            whole = bench.ours(train, test, "mkn:order=5")
        if "growth" in runs:
            tenth = generated(texts, words // 10, 0)
            tenths = [bench.ours(tenth, test, "mkn:order=5") for _ in range(3)]
            growth(bench, words, whole, sorted(tenths, key=lambda run: run.seconds)[1])
        if "kenlm" in runs:
            kenlm(bench, train, test, whole)
        if "window" in runs:
            window(bench, train)
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
