"""A GPU against the CPU: whether each kind gives the same numbers on it, and how much sooner.

    python benchmarks/gpu.py [KIND ...] [--device cuda|mps|cpu] [--size N] [--pretrained NAME]

Each kind trains briefly on the built-in speeches, on the device and on the CPU, from one seed.

loss    The two runs round differently, and drift apart. So their validation losses are only
        required to be near: within a tenth of what the CPU's run learned, or 0.02 nats.
scores  One set of weights scores the validation text in both places, in float32. No token may
        differ by more than 0.002 nats.

It prints a Markdown table, and exits with 1 if numbers disagree or a run left the device.
`--device cpu` sets the CPU against itself, which checks this script. The pretrained model is
downloaded if need be.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from lmstudio import hub
from lmstudio.arrays import Floats
from lmstudio.errors import InputError
from lmstudio.models.kind import DEVICES, Fitting
from lmstudio.models.registry import Spec
from lmstudio.models.training.libraries import load_torch, tune_process
from lmstudio.progress import SILENT
from lmstudio.text import library
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import Dataset, DatasetSettings, build_dataset

if TYPE_CHECKING:
    from lmstudio.models.training.softmax_model import SoftmaxModel

T = TypeVar("T")

TOKEN_TOLERANCE, LOSS_TOLERANCE, SHARE_OF_LEARNING = 0.002, 0.02, 0.1
#: At `--size 1`: the characters of text, and the steps of the plain GPT.
CHARACTERS, GPT_STEPS = 1_500_000, 400
#: For each kind, its settings beyond the preset's. The transformer reads running characters.
TRAINED = {
    "ffnn": "epochs=1",
    "rnn": "epochs=1",
    "gru": "epochs=1",
    "lstm": "epochs=1",
    "maxent": "epochs=20",
    # About as many characters as the plain GPT reads.
    "transformer": "epochs=0.25",
}
KINDS = (*TRAINED, "plain-gpt", "pretrained")


@dataclass(frozen=True)
class Row:
    """Each pair has the device's figure, and then the CPU's."""

    losses: tuple[float, float]
    allowed_gap: float
    training_seconds: tuple[float, float] | None
    scoring_seconds: tuple[float, float]
    #: The largest difference in one token's log probability.
    token_gap: float | None
    #: What the model said, if it did not stay on the device.
    fallback: str = ""

    @property
    def fault(self) -> str:
        if self.fallback:
            return f"LEFT THE DEVICE: {self.fallback}"
        # Written so that NaN disagrees.
        if not abs(self.losses[0] - self.losses[1]) <= self.allowed_gap:
            return "LOSSES DISAGREE"
        if self.token_gap is not None and not self.token_gap <= TOKEN_TOLERANCE:
            return "SCORES DISAGREE"
        return ""

    def cells(self) -> list[str]:
        return [
            f"{self.losses[0]:.4f}, {self.losses[1]:.4f}",
            "" if self.token_gap is None else f"{self.token_gap:.1e}",
            speed_up(*self.training_seconds) if self.training_seconds else "",
            speed_up(*self.scoring_seconds),
            self.fault or "agrees",
        ]


def speed_up(there: float, here: float) -> str:
    return f"{here / there:.1f}x ({there:.2f} s)"


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """A GPU works on after a call returns, so `work` must end by fetching its result."""
    began = time.perf_counter()
    return work(), time.perf_counter() - began


@cache
def speeches(size: float, characters: bool = False) -> Dataset:
    text = "\n".join(one.text for one in library.load(library.DEFAULT_CORPUS).documents)
    corpus = Corpus("Speeches", (Document("", text[: int(size * CHARACTERS)]),))
    settings = DatasetSettings(tokens="char", sentences="none") if characters else DatasetSettings()
    return build_dataset(corpus, settings.replace(valid_share=0.05, test_share=0))


def allowed_gap(first_loss: float, last_loss: float) -> float:
    return max(SHARE_OF_LEARNING * (first_loss - last_loss), LOSS_TOLERANCE)


def scored_on(device: str, model: SoftmaxModel) -> tuple[Floats, float]:
    """Past `Model.log_probs`, which would hide a failure of the GPU by using the CPU."""
    from lmstudio.models.training.device import working_on
    from lmstudio.models.training.run import copied

    where, valid = model.learner.device(device).where, model.learner.dataset.valid
    with working_on(where):
        score = partial(model.learner.log_probs, copied(model.weights, where), valid, SILENT)
        # The first scoring compiles kernels, and builds what `maxent` keeps for a text.
        score()
        return timed(score)


def trained(kind: str, device: str, size: float) -> Row:
    from lmstudio.models.training.softmax_model import SoftmaxModel

    dataset = speeches(size, characters=kind == "transformer")
    spec = Spec.parse(f"{kind}:{TRAINED[kind]},early_stopping=false")

    def run_on(name: str) -> SoftmaxModel:
        spec.replace(epochs=2 if kind == "maxent" else 0.01).fit(Fitting(dataset, device=name))
        model = spec.fit(Fitting(dataset, device=name))
        assert isinstance(model, SoftmaxModel)
        return model

    there, here = run_on(device), run_on("cpu")
    scores, seconds = scored_on(device, here)
    expected, cpu_seconds = scored_on("cpu", here)
    curve, stayed = here.run.validation, there.run.device == device.upper()
    return Row(
        (there.run.validation[-1].loss, curve[-1].loss),
        allowed_gap(curve[0].loss, curve[-1].loss),
        (there.run.seconds, here.run.seconds),
        (seconds, cpu_seconds),
        float(np.abs(scores - expected).max()),
        "" if stayed else " ".join(there.notes) or f"It ran on {there.run.device}.",
    )


def plain_gpt(device: str, size: float) -> Row:
    """It shows what speed-up a network of this size can expect."""
    from transformer_baseline import PlainGpt

    dataset = speeches(size, characters=True)

    def run_on(name: str) -> tuple[float, float, float]:
        PlainGpt(dataset, name).fit(2)
        network = PlainGpt(dataset, name)

        def fit() -> None:
            network.fit(max(int(size * GPT_STEPS), 1))
            network.tokens.weight.sum().item()

        training = timed(fit)[1]
        return training, *timed(lambda: network.cross_entropy(dataset.valid))

    training, losses, scoring = zip(run_on(device), run_on("cpu"), strict=True)
    untrained = float(np.log(len(dataset.vocabulary)))
    return Row(losses, allowed_gap(untrained, losses[1]), training, scoring, None)


def pretrained(name: str, device: str, size: float) -> Row:
    hub.download(name)
    texts = list(speeches(size).valid.texts[:200])

    def run_on(where: str) -> tuple[Floats, float, str]:
        model = Spec.parse(f"pretrained:name={name}").fit(Fitting(None, device=where))
        model.log_probs(model.encode(texts[:5]))
        fallback = " ".join(note for note in model.notes if note.startswith("Running on the CPU"))
        return *timed(partial(model.log_probs, model.encode(texts))), fallback

    (scores, seconds, fallback), (expected, cpu_seconds, _) = run_on(device), run_on("cpu")
    losses, gap = (-float(scores.mean()), -float(expected.mean())), np.abs(scores - expected).max()
    return Row(losses, LOSS_TOLERANCE, None, (seconds, cpu_seconds), float(gap), fallback)


def chosen_device(name: str) -> str:
    import torch

    from lmstudio.models.training.device import device_named

    device = device_named(name)
    if name == "auto" and not device.is_gpu:
        raise InputError(" ".join(["No GPU works here.", *device.notes, "Try --device cpu."]))
    title = torch.cuda.get_device_name() if device.name == "CUDA" else device.name
    precision = "bfloat16" if device.bfloat16 else "float32"
    threads = torch.get_num_threads()
    print(f"torch {torch.__version__}: {title} in {precision}, against {threads} CPU thread(s)\n")
    return device.where.type


def main(command: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--device", choices=DEVICES, default="auto", help="the one under test")
    parser.add_argument("--size", type=float, default=1, help="scales the text and the steps")
    parser.add_argument("--pretrained", default="distilbert/distilgpt2", metavar="NAME")
    arguments = parser.parse_args(command)
    if not set(arguments.kinds) <= set(KINDS):
        parser.error(f"the kinds are {', '.join(KINDS)}")
    if not 0.01 <= arguments.size <= 100:
        parser.error("the size is from 0.01 to 100")
    load_torch()
    try:
        device = chosen_device(arguments.device)
    except InputError as error:
        parser.error(str(error))

    runs: dict[str, Callable[[str, float], Row]] = {k: partial(trained, k) for k in TRAINED}
    runs |= {"plain-gpt": plain_gpt, "pretrained": partial(pretrained, arguments.pretrained)}
    print("| kind | loss: device, CPU | largest gap in a score | training | scoring | verdict |")
    print("|---|---|---|---|---|---|")
    failed = False
    for kind in arguments.kinds or KINDS:
        if (kind, device) == ("maxent", "mps"):
            print("| maxent | | | | | skipped: an Apple GPU has no float64 |")
            continue
        try:
            row = runs[kind](device, arguments.size)
            cells, failed = row.cells(), failed or bool(row.fault)
        except (RuntimeError, InputError) as error:
            cause = str(error).strip().partition("\n")[0]
            cells, failed = ["", "", "", "", f"FAILED: {cause}"], True
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)
    return int(failed)


if __name__ == "__main__":
    tune_process()
    sys.exit(main())
