"""A grid of 200 count models against KenLM's three, and a cluster of two workers against one.

    LMSTUDIO_REFERENCE=FOLDER KENLM_BIN=FOLDER python benchmarks/experiments.py [grid] [workers]

It prints a Markdown table, and exits with 1 if a target is missed. `workers` needs the `cluster`
extra and two idle cores, and always goes by the wall clock. See ngram.py for the rest.
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ngram import ROOT, Bench, peer, ptb_file

import lmstudio

GRID = [
    *(f"--model={kind}" for kind in ("addk", "absolute", "backoff", "kn")),
    "--vary=order=1..5",
    "--vary=k=0.0001,0.0003,0.001,0.003,0.01,0.03,0.1,0.3,1,3",
    "--vary=discount=0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,0.95",
]
NETWORK = "ffnn:order=3,embedding=32,epochs=1"
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def grid(bench: Bench) -> None:
    """Whole processes, from the files to validation perplexities."""
    train, valid = ptb_file("train"), ptb_file("valid")
    # lmplz refuses <unk> in its input.
    renamed = {file: bench.folder / file.name for file in (train, valid)}
    for file, copy in renamed.items():
        copy.write_text(file.read_text().replace("<unk>", "<rare>"))

    def kenlm(order: int) -> float:
        options = "-o", str(order), "-S", "1G", "-T", bench.folder
        lmplz = bench.run(peer("lmplz"), *options, stdin=renamed[train])
        model = (bench.folder / "output").replace(bench.folder / "model.arpa")
        query = bench.run(peer("query"), "-v", "summary", model, stdin=renamed[valid])
        return lmplz.seconds + query.seconds

    def ours() -> float:
        data = "--train", train, "--valid", valid, "--tokens", "space"
        run = bench.run(sys.executable, ROOT / "main.py", "experiment", *data, *GRID, "--json")
        runs = json.loads((bench.folder / "output").read_text())["runs"]
        if sum(row["valid_perplexity"] is not None for row in runs) != 200:
            sys.exit("The grid did not give 200 perplexities.")
        return run.seconds

    pairs = [(ours(), sum(map(kenlm, (3, 4, 5)))) for _ in range(3)]
    own, theirs = map(statistics.median, zip(*pairs, strict=True))
    bench.row("200 count models of orders 1 to 5; KenLM, orders 3, 4 and 5", own, theirs, 1)


def workers(bench: Bench) -> None:
    """Eight small networks. Each worker has one thread, and has loaded torch beforehand."""
    from distributed import Client

    data = lmstudio.dataset(train=ptb_file("valid"), valid=ptb_file("test"), tokens="space")
    environment = os.environ | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
    file, processes = bench.folder / "scheduler.json", []

    def start(*arguments: str | Path) -> None:
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", file, *LOOPBACK]
        processes.append(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))

    seconds, figures = [], []
    try:
        start("scheduler", "--port", "0")
        with Client(scheduler_file=file, set_as_default=False) as client:
            address = client.scheduler.address
            for count in (1, 2):
                start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", bench.folder)
                client.wait_for_workers(count, timeout=60)
                client.run(lambda: __import__("lmstudio.models.neural.learners") and None)
                started = time.perf_counter()
                result = lmstudio.experiment(
                    data, NETWORK, {"hidden": [32, 64]}, 4, cluster=address
                )
                seconds.append(time.perf_counter() - started)
                figures.append([row["valid_perplexity"] for row in result["runs"]])
    finally:
        for process in processes:
            process.kill()
            process.wait()
    if figures[0] != figures[1] or None in figures[0]:
        sys.exit(f"One worker and two disagree: {figures}")
    job = f"8 networks on two workers, a speed-up of {seconds[0] / seconds[1]:.2f}; on one"
    bench.row(job, seconds[1], seconds[0], None)


def main() -> int:
    runs = {"grid": grid, "workers": workers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", help=f"any of {', '.join(runs)}; all by default")
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall")
    arguments = parser.parse_args()
    if unknown := set(arguments.runs) - set(runs):
        parser.error(f"there is no run {unknown.pop()!r}")
    compileall.compile_dir(ROOT / "lmstudio", quiet=1)
    print("| job; compared with | ours | other | ratio | target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.clock, Path(folder))
        for name in arguments.runs or runs:
            runs[name](bench)
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
