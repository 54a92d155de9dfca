"""Writing and reading an ARPA file against KenLM, in the same run and on the same text.

    LMSTUDIO_REFERENCE=FOLDER KENLM_BIN=FOLDER python benchmarks/arpa.py

The model is the Penn Treebank's `mkn:order=5`, and each figure is a whole process. It prints a
Markdown table of medians, and exits with 1 if a target is missed, or if either program gets
another perplexity from the other's file. `--clock cpu` adds up the time of both our threads.
"""

from __future__ import annotations

import argparse
import compileall
import re
import statistics
import sys
import tempfile
from pathlib import Path

from ngram import ROOT, Bench, Run, check_same_answer, peer, ptb_file


def ours(bench: Bench, *arguments: str | Path) -> Run:
    return bench.run(sys.executable, ROOT / "main.py", *arguments)


def query(bench: Bench, model: Path, test: Path) -> tuple[float, float]:
    """KenLM's seconds and perplexity."""
    run = bench.run(peer("query"), "-v", "summary", model, stdin=test)
    return run.seconds, float(re.findall(r"including OOVs:\s*(\S+)", run.output)[0])


def measure(bench: Bench, repeats: int) -> None:
    train, test = bench.folder / "train.txt", bench.folder / "test.txt"
    for copy in (train, test):
        # lmplz refuses <unk> in its input.
        copy.write_text(ptb_file(copy.stem).read_text().replace("<unk>", "UNKNOWN"))
    our_file, their_file = bench.folder / "ours.arpa", bench.folder / "kenlm.arpa"
    export = ["export", "--train", train, "--tokens", "space", "--model", "mkn:order=5"]

    rounds = []
    for _ in range(repeats):
        # Neither program is charged for deleting the file of the round before.
        our_file.unlink(missing_ok=True)
        lmplz = bench.run(peer("lmplz"), "-o", "5", "-S", "1G", "-T", bench.folder, stdin=train)
        (bench.folder / "output").replace(their_file)
        written = ours(bench, *export, "--arpa", our_file)
        seconds = [written.seconds, lmplz.seconds]
        for file in (our_file, their_file):
            read = ours(bench, "compare", "--open", file, "--test", test, "--json")
            theirs, perplexity = query(bench, file, test)
            check_same_answer(read, perplexity)
            seconds += [read.seconds, theirs]
        rounds.append(seconds)
    check_same_answer(read, query(bench, our_file, test)[1])

    medians = list(map(statistics.median, zip(*rounds, strict=True)))
    bench.row("PTB, text to `mkn:order=5` as an ARPA file; `lmplz`", *medians[0:2], 0.9)
    bench.row("PTB, that file to test perplexity; `query`", *medians[2:4], 1.2)
    bench.row("the same, from the file that `lmplz` wrote; `query`", *medians[4:6], None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    # An installed package is compiled once, not at every start.
    compileall.compile_dir(ROOT / "lmstudio", quiet=1)
    print("| job; compared with | ours | other | ratio | target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.clock, Path(folder))
        measure(bench, arguments.rounds)
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
