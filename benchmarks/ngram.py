"""The count-based models against KenLM and nltk, in the same run and on the same text.

    LMSTUDIO_REFERENCE=FOLDER KENLM_BIN=FOLDER python benchmarks/ngram.py [ptb] [nltk]

KENLM_BIN holds `lmplz` and `query`; without it they are looked for on PATH. It prints a Markdown
table of medians, and exits with 1 if a target is missed. On a busy machine, `--clock cpu` means
more than the wall clock. It needs Linux or macOS.
"""

from __future__ import annotations

import argparse
import compileall
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import lmstudio
from lmstudio.analysis.evaluation.evaluate import evaluate
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec

ROOT = Path(__file__).resolve().parent.parent
KINDS = ("mle", "addk", "jm", "wb", "absolute", "backoff", "gt", "katz", "kn", "mkn", "stupid")


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    output: str


class Bench:
    def __init__(self, clock: str, folder: Path) -> None:
        self.by_cpu = clock == "cpu"
        self.now = time.process_time if self.by_cpu else time.perf_counter
        self.folder = folder
        self.missed = False

    def run(self, *command: str | Path, stdin: Path | str = os.devnull) -> Run:
        """Time a whole process. What it prints is left in the file `output`."""
        output, log = self.folder / "output", self.folder / "log"
        with open(stdin) as source, output.open("w") as sink, log.open("w") as errors:
            started = time.perf_counter()
            process = subprocess.Popen(command, stdin=source, stdout=sink, stderr=errors)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - started
        if process.returncode:
            sys.exit(f"{command[0]} failed:\n{log.read_text()}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        with output.open() as printed:
            seconds = usage.ru_utime + usage.ru_stime if self.by_cpu else wall
            return Run(seconds, peak, printed.read(100_000))

    def kenlm(self, train: Path, test: Path, memory: str = "1G") -> tuple[float, float, float]:
        """The seconds of `lmplz`, of `lmplz` and `query` together, and the perplexity."""
        lmplz = self.run(peer("lmplz"), "-o", "5", "-S", memory, "-T", self.folder, stdin=train)
        model = (self.folder / "output").replace(self.folder / "model.arpa")
        query = self.run(peer("query"), "-v", "summary", model, stdin=test)
        perplexity = float(re.findall(r"including OOVs:\s*(\S+)", query.output)[0])
        return lmplz.seconds, lmplz.seconds + query.seconds, perplexity

    def ours(self, train: Path, held_out: Path, *specs: str, part: str = "--test") -> Run:
        files = ["--train", str(train), part, str(held_out)]
        command = ["compare", *files, "--tokens", "space", "--json"]
        models = [f"--model={spec}" for spec in specs]
        return self.run(sys.executable, ROOT / "main.py", *command, *models)

    def timed(self, work: Callable[..., object], *arguments: object) -> float:
        started = self.now()
        work(*arguments)
        return self.now() - started

    def row(
        self, job: str, ours: float, other: float, target: float | None, unit: str = "s"
    ) -> None:
        verdict = ""
        if target is not None:
            verdict = f"at most {shown(target)}: {'met' if ours <= target * other else 'MISSED'}"
            self.missed |= ours > target * other
        figures = f"{amount(ours, unit)} | {amount(other, unit)} | {shown(ours / other)}"
        print(f"| {job} | {figures} | {verdict} |", flush=True)


def shown(ratio: float) -> str:
    return f"1/{1 / ratio:,.0f}" if ratio < 0.05 else f"{ratio:.2f}x"


def amount(value: float, unit: str) -> str:
    if unit == "bytes":
        return f"{value / 1e6:,.0f} MB"
    scale, name = (1, "s") if value >= 0.5 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
    return f"{value * scale:.3g} {name}"


def peer(name: str) -> str:
    found = shutil.which(name, path=os.environ.get("KENLM_BIN"))
    return found or sys.exit(f"KenLM's {name} was not found. Set KENLM_BIN to its folder.")


def ptb_file(part: str) -> Path:
    folder = os.environ.get("LMSTUDIO_REFERENCE") or sys.exit("Set LMSTUDIO_REFERENCE.")
    return Path(folder, "data", "ptb", f"{part}.txt")


def check_same_answer(run: Run, theirs: float) -> None:
    ours = json.loads(run.output)["models"][0]["perplexity"]
    if not math.isclose(ours, theirs, rel_tol=1e-3):
        sys.exit(f"The perplexities differ: ours is {ours}, and KenLM's {theirs}.")


def ptb(bench: Bench) -> None:
    train, valid, test = map(ptb_file, ("train", "valid", "test"))
    renamed = [bench.folder / file.name for file in (train, test)]
    for file, copy in zip((train, test), renamed, strict=True):
        # lmplz refuses <unk> in its input.
        copy.write_text(file.read_text().replace("<unk>", "UNKNOWN"))
    every = [f"{kind}:order={order}" for kind in KINDS for order in range(1, 6)]
    rounds = []
    for _ in range(5):
        lmplz, both, perplexity = bench.kenlm(*renamed)
        one = bench.ours(train, test, "mkn:order=5")
        check_same_answer(one, perplexity)
        # Given validation text, jm also fits its weights by EM.
        many = bench.ours(train, valid, *every, part="--valid")
        rounds.append((lmplz, both, one.seconds, many.seconds))
    lmplz, both, ours, all_kinds = map(statistics.median, zip(*rounds, strict=True))
    bench.row("PTB, files to test perplexity of `mkn:order=5`; `lmplz` + `query`", ours, both, 0.25)
    bench.row("the same; `lmplz` alone", ours, lmplz, None)
    job = f"PTB, {len(KINDS)} kinds at orders 1 to 5, files to perplexity; KenLM for one"
    bench.row(job, all_kinds, both, 1)

    dataset = lmstudio.dataset(train=train, valid=valid, tokens="space")

    def refit(spec: str) -> None:
        evaluate(Spec.parse(spec).fit(Fitting(dataset)), dataset.valid)

    for kind, name in (("mkn", "d1"), ("kn", "discount")):
        specs = [f"{kind}:order=5,{name}={discount}" for discount in np.linspace(0.3, 0.9, 41)]
        changed = statistics.median(bench.timed(refit, spec) for spec in specs)
        job = f"PTB, a changed discount of `{kind}:order=5` to validation perplexity; KenLM"
        bench.row(job, changed, both, 1 / 200)


def nltk(bench: Bench) -> None:
    from nltk.lm import KneserNeyInterpolated
    from nltk.lm.preprocessing import padded_everygram_pipeline
    from nltk.util import trigrams

    lines = ptb_file("train").read_text().splitlines()[:5000]
    asked = ptb_file("test").read_text().splitlines()
    theirs, ours = KneserNeyInterpolated(3), []

    def train_theirs() -> None:
        theirs.fit(*padded_everygram_pipeline(3, [line.split() for line in lines]))

    def train_ours() -> None:
        ours.append(lmstudio.train(lmstudio.dataset(toy="\n".join(lines), tokens="space"), "kn"))

    job = "5,000 PTB sentences, training a Kneser-Ney trigram; `nltk.lm`"
    bench.row(job, bench.timed(train_ours), bench.timed(train_theirs), None)
    sample = [gram for line in asked[:10] for gram in trigrams(["<s>", "<s>", *line.split()])]
    slow = bench.timed(theirs.entropy, sample) / len(sample)
    tokens = sum(len(line.split()) + 1 for line in asked)
    quick = bench.timed(lmstudio.compare, ours, asked) / tokens
    bench.row("the same, scoring one token in a batch; `nltk.lm`", quick, slow, None)


def main() -> int:
    runs = {"ptb": ptb, "nltk": nltk}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", help=f"any of {', '.join(runs)}; all by default")
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall")
    arguments = parser.parse_args()
    if unknown := set(arguments.runs) - set(runs):
        parser.error(f"there is no run {unknown.pop()!r}")
    # An installed package is compiled once, not at every start.
    compileall.compile_dir(ROOT / "lmstudio", quiet=1)
    print("| job; compared with | ours | other | ratio | target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.clock, Path(folder))
        for name in arguments.runs or runs:
            runs[name](bench)
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
