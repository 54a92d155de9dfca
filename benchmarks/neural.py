"""The trained models against their targets.

    LMSTUDIO_REFERENCE=FOLDER python benchmarks/neural.py [RUN ...] [--keep FOLDER] [--float32]

With no RUN it does `quick`, which takes about four minutes on two cores, as `ffnn` and `lstm`
each do. Every time is given by the wall clock and by the CPU's, summed over threads: on a
busy machine only the second means much.
"""

from __future__ import annotations

import argparse
import bisect
import math
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import torch
from neural_baseline import Baseline
from safetensors.numpy import load_file, save_file

from lmstudio.models.base import Model
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.models.training.device import CPU, device_named
from lmstudio.models.training.learner import Learner
from lmstudio.models.training.libraries import load_torch, tune_process
from lmstudio.text import library
from lmstudio.text.corpus import PARTS
from lmstudio.text.dataset import Dataset, DatasetSettings, build_dataset
from lmstudio.text.encoded import Sentences
from lmstudio.text.reading import read_corpus, read_parts


class Time(NamedTuple):
    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.0f} s wall, {self.cpu:.0f} s CPU"


def stopwatch() -> Callable[[], Time]:
    wall, cpu = time.perf_counter(), time.process_time()
    return lambda: Time(time.perf_counter() - wall, time.process_time() - cpu)


def data() -> Path:
    return Path(os.environ["LMSTUDIO_REFERENCE"], "data")


def ptb() -> Dataset:
    corpus = read_parts({part: data() / "ptb" / f"{part}.txt" for part in PARTS})
    return build_dataset(corpus, DatasetSettings(tokens="space"))


def loss(model: Model, sentences: Sentences) -> float:
    return -float(model.remembered_log_probs(sentences).mean())


def check(name: str, value: float, target: float) -> None:
    verdict = "met" if value <= target else "MISSED"
    print(f"  {name}: {value:.4g} (target at most {target:.4g}: {verdict})")


def describe(spec: str, model: Model, dataset: Dataset, took: Time | str) -> None:
    valid, test = (math.exp(loss(model, part)) for part in (dataset.valid, dataset.test))
    print(f"{spec}: validation {valid:.1f}, test {test:.1f}; size {model.size:,}; {took}")


def trained(spec: str, dataset: Dataset, kept: Path | None = None, *bases: Model) -> Model:
    """`kept` is a file for the weights: they are read from it if it exists."""
    parsed, elapsed = Spec.parse(spec), stopwatch()
    if kept and kept.exists() and parsed.kind.restore:
        model = parsed.kind.restore(parsed.settings, dataset, load_file(kept))
        describe(spec, model, dataset, f"read from {kept.name}")
        return model
    model = parsed.fit(Fitting(dataset, bases))
    describe(spec, model, dataset, elapsed())
    if kept:
        save_file(dict(model.state()), kept)
    return model


def race(dataset: Dataset) -> tuple[Model, Time, Time | None]:
    """The quick network, watched as the window does: its time, and when it passed Kneser-Ney."""
    line = loss(trained("mkn:order=5", dataset), dataset.valid)
    near: list[tuple[Time, Model]] = []
    elapsed = stopwatch()

    def watch(snapshot: Model) -> None:
        if snapshot.history and abs(snapshot.history.validation[-1].loss - line) < 0.06:
            near.append((elapsed(), snapshot))

    model = Spec.parse("ffnn:preset=quick").fit(Fitting(dataset, publish=watch))
    took = elapsed()
    describe("ffnn:preset=quick", model, dataset, took)
    # The live curve is from a sample, so the moment is settled on the whole validation text.
    near.append((took, model))
    first = bisect.bisect(near, False, key=lambda pair: loss(pair[1], dataset.valid) < line)
    passed = near[first][0] if first < len(near) else None
    print(f"  passed mkn:order=5 on validation text: {passed or 'never'}")
    return model, took, passed


def quick(keep: Path | None) -> None:
    dataset = ptb()
    baseline = Baseline(dataset)
    elapsed = stopwatch()
    baseline.train_one_epoch()
    epoch = elapsed()
    valid = math.exp(baseline.cross_entropy(dataset.valid))
    print(f"plain baseline, one epoch: validation {valid:.1f}; {epoch}")
    model, took, passed = race(dataset)
    for clock, name in enumerate(("wall", "CPU")):
        to_pass = passed[clock] if passed else math.inf
        check(f"time to pass, in baseline epochs ({name})", to_pass / epoch[clock], 0.7)
        check(f"time to finish, in baseline epochs ({name})", took[clock] / epoch[clock], 2)
    check("test perplexity", math.exp(loss(model, dataset.test)), 120)


def speeches(keep: Path | None) -> None:
    race(build_dataset(library.load("sotu-1900s"), DatasetSettings(min_count=3)))


def best(kind: str, target: float, mixed_target: float | None, keep: Path | None) -> None:
    dataset = ptb()
    model = trained(f"{kind}:preset=best", dataset, keep and keep / f"{kind}.safetensors")
    check("test perplexity", math.exp(loss(model, dataset.test)), target)
    mixed = trained("mix", dataset, None, model, trained("mkn:order=5", dataset))
    if mixed_target:
        check("test perplexity, mixed", math.exp(loss(mixed, dataset.test)), mixed_target)


def names(keep: Path | None) -> None:
    settings = DatasetSettings(tokens="char", sentences="lines")
    dataset = build_dataset(read_corpus([data() / "names.txt"]), settings)
    for preset in ("quick", "best"):
        kept = keep and keep / f"names-{preset}.safetensors"
        model = trained(f"ffnn:preset={preset}", dataset, kept)
        check("test nats per character", loss(model, dataset.test), 2.03)


RUNS: dict[str, Callable[[Path | None], None]] = {
    "quick": quick,
    "speeches": speeches,
    "ffnn": lambda keep: best("ffnn", 114, 105, keep),
    "lstm": lambda keep: best("lstm", 110, None, keep),
    "maxent": lambda keep: best("maxent", 150, None, keep),
    "names": names,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"{', '.join(RUNS)} or all")
    parser.add_argument(
        "--keep", type=Path, help="a folder to save weights in, and reuse them from"
    )
    parser.add_argument("--float32", action="store_true", help="train on the CPU without bfloat16")
    arguments = parser.parse_args()
    chosen = list(RUNS) if arguments.runs == ["all"] else arguments.runs or ["quick"]
    if not set(chosen) <= set(RUNS):
        parser.error(f"the runs are {', '.join(RUNS)}")
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    tune_process()
    load_torch()
    device = CPU if arguments.float32 else device_named("auto")
    print(
        f"torch {torch.__version__} on {device.name}, {torch.get_num_threads()} thread(s), "
        f"{'bfloat16' if device.bfloat16 else 'float32'}"
    )
    with mock.patch.object(Learner, "device", return_value=device):
        for name in chosen:
            print(f"\n{name}", flush=True)
            RUNS[name](arguments.keep)


if __name__ == "__main__":
    main()
