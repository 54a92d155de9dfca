"""Training while another program takes one of two cores, against training alone.

    python benchmarks/contention.py [SPEC ...] [--seconds S] [--rounds N]

Both programs are held to the same two cores, where the system allows that. Each round trains a
network alone, and then beside a loop that never rests. A run lasts a fixed number of steps, so
both must end with the very same weights.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

import numpy as np

from lmstudio.models.base import Model
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.models.training.libraries import load_torch, tune_process
from lmstudio.text import library
from lmstudio.text.dataset import Dataset, DatasetSettings, build_dataset

TARGET = 2.2


@contextmanager
def busy_neighbour() -> Iterator[None]:
    loop = "print(flush=True)\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", loop], stdout=subprocess.PIPE) as neighbour:
        try:
            assert neighbour.stdout and neighbour.stdout.readline()
            yield
        finally:
            neighbour.kill()


def trained(spec: Spec, dataset: Dataset) -> tuple[Model, float]:
    """The model, and the seconds that its steps and the points of its curve took."""
    model = spec.fit(Fitting(dataset, device="cpu"))
    assert model.history
    return model, model.history.training[-1].seconds


def same_weights(first: Model, second: Model) -> bool:
    one, other = first.state(), second.state()
    return all(np.array_equal(one[n], other[n]) for n in one if n.startswith("weights."))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("specs", nargs="*", metavar="SPEC", default=["ffnn", "lstm"])
    parser.add_argument("--seconds", type=float, default=8, help="about how long a run is alone")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    tune_process()
    load_torch()
    import torch

    torch.set_num_threads(2)
    dataset = build_dataset(
        library.load(library.DEFAULT_CORPUS), DatasetSettings(valid_share=0, test_share=0)
    )
    for name in arguments.specs:
        trial = Spec.parse(name).replace(epochs=0.02)
        trained(trial, dataset)
        spec = trial.replace(epochs=0.02 * arguments.seconds / trained(trial, dataset)[1])
        ratios = []
        for _ in range(arguments.rounds):
            model, alone = trained(spec, dataset)
            time.sleep(0.1)
            with busy_neighbour():
                other, beside = trained(spec, dataset)
            ratios.append(beside / alone)
            weights = "the same weights" if same_weights(model, other) else "OTHER WEIGHTS"
            print(f"{name}: {alone:.2f} s alone, {beside:.2f} s beside the loop; {weights}")
        verdict = "met" if median(ratios) <= TARGET else "MISSED"
        print(f"{name}: {median(ratios):.2f} times as long (target at most {TARGET}: {verdict})")


if __name__ == "__main__":
    main()
