"""The trained models against their targets.

    LMSTUDIO_REFERENCE=FOLDER python benchmarks/neural.py [RUN ...] [--keep FOLDER] [--float32]

With no RUN it does `quick`, which takes about four minutes on two cores, as `ffnn` does. `lstm`
takes about 40 minutes on one, and `characters` 20. Every time is given by the wall clock and by the
CPU's, summed over threads: on a busy machine only the second means much.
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

import psutil
import torch
from neural_baseline import Baseline
from safetensors.numpy import load_file, save_file

from lmstudio.analysis.decoding.generate import Sampling, generate
from lmstudio.models.base import Model
from lmstudio.models.history import Controls
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.models.training.device import CPU, device_named
from lmstudio.models.training.learner import Learner
from lmstudio.models.training.libraries import load_torch, tune_process
from lmstudio.models.training.softmax_model import SoftmaxModel
from lmstudio.text import library
from lmstudio.text.corpus import PARTS
from lmstudio.text.dataset import Dataset, DatasetSettings, build_dataset
from lmstudio.text.encoded import Sentences
from lmstudio.text.reading import read_corpus, read_parts
from lmstudio.workspace.checkpoints import MOST_CHECKPOINTS, step_of, with_checkpoint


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


def ptb(running: bool = False) -> Dataset:
    """`running` is how Zaremba et al. (2014) read it: one text, with a token at each line's end."""
    corpus = read_parts({part: data() / "ptb" / f"{part}.txt" for part in PARTS})
    settings = DatasetSettings(tokens="space")
    if running:
        settings = settings.replace(sentences="none", end_symbol=False)
    return build_dataset(corpus, settings)


def small_ptb(end_symbol: bool = True) -> Dataset:
    corpus = read_parts({"train": data() / "ptb" / "valid.txt"})
    return build_dataset(corpus, DatasetSettings(tokens="space", end_symbol=end_symbol))


def loss(model: Model, sentences: Sentences) -> float:
    return -float(model.remembered_log_probs(sentences).mean())


def check(name: str, value: float, target: float) -> None:
    verdict = "met" if value <= target else "MISSED"
    print(f"  {name}: {value:.4g} (target at most {target:.4g}: {verdict})")


def describe(spec: str, model: Model, dataset: Dataset, took: Time | str) -> None:
    valid, test = (math.exp(loss(model, part)) for part in (dataset.valid, dataset.test))
    print(f"{spec}: validation {valid:.4g}, test {test:.4g}; size {model.size:,}; {took}")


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
    assert isinstance(model, SoftmaxModel)
    target = 0.2 if model.learner.device("auto").bfloat16 else 0.35
    for clock, name in enumerate(("wall", "CPU")):
        to_pass = passed[clock] if passed else math.inf
        check(f"time to pass, in baseline epochs ({name})", to_pass / epoch[clock], target)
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


def lstm(keep: Path | None) -> None:
    dataset, elapsed = ptb(running=True), stopwatch()
    model = trained("lstm:preset=best", dataset, keep and keep / "lstm.safetensors")
    check("minutes", elapsed().wall / 60, 40)
    check("test perplexity", math.exp(loss(model, dataset.test)), 78.4)


def characters(keep: Path | None) -> None:
    """Shakespeare, measured on sentences from all over the text, and then on its end."""
    corpus = read_corpus([data() / "texts" / "shakespeare.txt"])
    for split in ("random", "contiguous"):
        dataset = build_dataset(corpus, DatasetSettings(tokens="char", split=split))
        line = loss(trained("mkn:order=7", dataset), dataset.valid)
        model = trained("ffnn", dataset, keep and keep / f"characters-{split}.safetensors")
        check(f"validation nats, {split} split", loss(model, dataset.valid), line)


def names(keep: Path | None) -> None:
    settings = DatasetSettings(tokens="char", sentences="lines")
    dataset = build_dataset(read_corpus([data() / "names.txt"]), settings)
    for preset in ("quick", "best"):
        kept = keep and keep / f"names-{preset}.safetensors"
        model = trained(f"ffnn:preset={preset}", dataset, kept)
        check("test nats per character", loss(model, dataset.test), 2.03)


def generation(keep: Path | None) -> None:
    """The CPU time of a token in a long sample, as a ratio to that in a short one."""
    dataset = small_ptb(end_symbol=False)
    specs = ("mkn:order=5", "maxent:epochs=2", "ffnn:epochs=0.1", "lstm:epochs=0.1")
    models = {spec: Spec.parse(spec).fit(Fitting(dataset)) for spec in specs}
    counting, _, _, recurrent = models.values()
    models["cache"] = Spec.parse("cache").fit(Fitting(dataset, (counting,)))
    models["mix"] = Spec.parse("mix").fit(Fitting(dataset, (counting, recurrent)))
    for spec, model in models.items():
        per_token = []
        for length in (500, 5000):
            elapsed = stopwatch()
            generate(model, sampling=Sampling(max_tokens=length))
            per_token.append(1e6 * elapsed().cpu / length)
        short, long = per_token
        print(f"  {spec}: {short:.0f} µs a token in 500, {long:.0f} in 5,000: {long / short:.2f}×")


def snapshots(keep: Path | None) -> None:
    """The memory of the snapshots that the window keeps of a network of ten million parameters."""
    dataset, controls, process = small_ptb(), Controls(), psutil.Process()
    kept: tuple[Model, ...] = ()
    resident = []

    def watch(snapshot: Model) -> None:
        nonlocal kept
        kept = with_checkpoint(kept, snapshot)
        resident.append(process.memory_info().rss)
        if step_of(snapshot) < 2 * MOST_CHECKPOINTS:
            controls.step()
        else:
            controls.stop()

    controls.pause()
    spec = Spec.parse("ffnn:order=6,embedding=512,hidden=1920/1024,batch_size=64")
    spec.fit(Fitting(dataset, controls=controls, publish=watch))
    size, grown = kept[-1].size, max(resident) - resident[0]
    arrays = sum(array.nbytes for snapshot in kept for array in snapshot.state().values())
    print(f"  {len(kept)} snapshots of {size:,} parameters: {arrays / 1e6:,.0f} MB of arrays")
    print(f"  {arrays / (4 * size):.1f}× the weights; the process grew by {grown / 1e6:,.0f} MB")


RUNS: dict[str, Callable[[Path | None], None]] = {
    "quick": quick,
    "speeches": speeches,
    "ffnn": lambda keep: best("ffnn", 114, 105, keep),
    "lstm": lstm,
    "maxent": lambda keep: best("maxent", 150, None, keep),
    "characters": characters,
    "names": names,
    "generation": generation,
    "snapshots": snapshots,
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
