"""The transformer against a plain GPT, on Shakespeare's running characters.

    LMSTUDIO_REFERENCE=FOLDER python benchmarks/transformer.py [RUN ...] [--seed N] [--float32]

baseline    the plain GPT alone
quick       the plain GPT, and then preset=quick against it; the default
best        preset=best
generation  the time for a token with the key-value cache, against reading the window afresh

Every time is given by the wall clock and by the CPU's, summed over threads: on a busy machine only
the second means much. The targets are judged by the wall clock.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import cache
from statistics import median
from unittest import mock

import torch
from neural import Time, check, data, loss, stopwatch
from transformer_baseline import PlainGpt

from lmstudio.models.base import Context, Model
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.models.training.device import CPU, device_named
from lmstudio.models.training.learner import Learner
from lmstudio.models.training.libraries import load_torch, tune_process
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import Dataset, DatasetSettings, build_dataset

#: nanoGPT's published loss for a network of ten million parameters, trained on an A100.
PUBLISHED = 1.47


@cache
def shakespeare() -> Dataset:
    text = (data() / "texts" / "shakespeare.txt").read_text(encoding="utf-8")
    cut = int(0.9 * len(text))
    parts = Document("train", text[:cut], part="train"), Document("valid", text[cut:], part="valid")
    settings = DatasetSettings(tokens="char", sentences="none")
    return build_dataset(Corpus("Shakespeare", parts), settings)


@cache
def baseline() -> tuple[float, Time]:
    """Its final loss, and the time of its steps alone."""
    network, elapsed = PlainGpt(shakespeare()), stopwatch()
    network.fit()
    took, final = elapsed(), network.cross_entropy(shakespeare().valid)
    print(f"plain GPT: {final:.4f} nats; {took}", flush=True)
    return final, took


def trained(preset: str, seed: int, watch: Callable[[Model], None]) -> tuple[float, Time]:
    """Without early stopping, so that the text that is measured has no say in the weights."""
    spec = Spec.parse(f"transformer:preset={preset},seed={seed},early_stopping=false")
    dataset, elapsed = shakespeare(), stopwatch()
    model = spec.fit(Fitting(dataset, publish=watch))
    took, final = elapsed(), loss(model, dataset.valid)
    print(f"preset={preset}: {final:.4f} nats; {model.size:,} parameters; {took}", flush=True)
    return final, took


def quick(seed: int) -> None:
    dataset, (line, plain) = shakespeare(), baseline()
    kneser_ney = loss(Spec.parse("mkn:order=7").fit(Fitting(dataset)), dataset.valid)
    print(f"mkn:order=7: {kneser_ney:.4f} nats")
    early: list[tuple[Time, Model]] = []
    elapsed = stopwatch()

    def watch(snapshot: Model) -> None:
        if elapsed().wall < 0.3 * plain.wall:
            early.append((elapsed(), snapshot.checkpoint()))

    final, took = trained("quick", seed, watch)
    # The curve is of a sample. So the snapshots are scored on the whole text, after the run.
    passed = None
    for when, snapshot in early:
        is_near = snapshot.history and snapshot.history.validation[-1].loss < line + 0.25
        if is_near and loss(snapshot, dataset.valid) <= line:
            passed = when
            break
    if passed:
        print(f"  reaches the plain GPT's loss after {passed}")
        check("that, in the plain GPT's time", passed.wall / plain.wall, 0.1)
    else:
        print("  had not reached the plain GPT's loss in 0.3 of its time: MISSED")
    check("final loss", final, kneser_ney)
    check("whole run, in the plain GPT's time", took.wall / plain.wall, 2.5)


def best(seed: int) -> None:
    final, took = trained("best", seed, lambda snapshot: None)
    check("final loss", final, PUBLISHED)
    check("minutes", took.wall / 60, 30)


def generation(seed: int) -> None:
    dataset = shakespeare()
    spec = Spec.parse(f"transformer:preset=best,seed={seed},epochs=0.001")
    model, ids = spec.fit(Fitting(dataset)), tuple(dataset.valid.ids[:500].tolist())
    cached, afresh = [], []
    for _ in range(3):
        cursor, elapsed = model.cursor(Context()), stopwatch()
        for word in ids:
            cursor = cursor.then(word)
            cursor.distribution()
        cached.append(elapsed().wall / len(ids))
        elapsed = stopwatch()
        for length in range(len(ids)):
            model.distribution(Context(ids[:length]))
        afresh.append(elapsed().wall / len(ids))
    print(f"  a token: {median(cached) * 1e3:.2f} ms cached, {median(afresh) * 1e3:.2f} ms afresh")


RUNS: dict[str, Callable[[int], object]] = {
    "baseline": lambda seed: baseline(),
    "quick": quick,
    "best": best,
    "generation": generation,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"{', '.join(RUNS)} or all")
    parser.add_argument("--seed", type=int, default=0, help="the transformer's seed")
    parser.add_argument("--float32", action="store_true", help="train on the CPU without bfloat16")
    arguments = parser.parse_args()
    chosen = list(RUNS) if arguments.runs == ["all"] else arguments.runs or ["quick"]
    if not set(chosen) <= set(RUNS):
        parser.error(f"the runs are {', '.join(RUNS)}")
    tune_process()
    load_torch()
    # The plain GPT runs on the CPU, so ours does too.
    device = CPU if arguments.float32 else device_named("cpu")
    precision = "bfloat16" if device.bfloat16 else "float32"
    print(f"torch {torch.__version__} on the CPU, {torch.get_num_threads()} thread(s), {precision}")
    with mock.patch.object(Learner, "device", return_value=device):
        for name in chosen:
            print(f"\n{name}", flush=True)
            RUNS[name](arguments.seed)


if __name__ == "__main__":
    main()
