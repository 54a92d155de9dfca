"""Doing runs. Sweeps, grids and the workers of a cluster all fit and measure models here."""

from __future__ import annotations

import hashlib
import itertools
import logging
import math
import platform
import sys
import threading
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, Literal

import numpy as np

from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.evaluation.evaluate import evaluate
from lmstudio.analysis.evaluation.measurement import measure
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.analysis.experiments.runs import (
    MOST_BYTES_OF_WEIGHTS,
    Figures,
    GridRun,
    Outcome,
    RunKey,
    Weights,
)
from lmstudio.errors import Cancelled, InputError, describe, is_unexpected
from lmstudio.models.base import Model
from lmstudio.models.fitting import FitRequest, fit
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset, build_dataset
from lmstudio.text.encoded import Sentences
from lmstudio.text.vocabulary import Vocabulary

#: What is measured: for a sweep's "curve", training and validation perplexity; for a "grid", all
#: the figures of the validation text; and for a "test", those of the test text too.
Purpose = Literal["curve", "grid", "test"]

#: Training perplexity is measured on about this many tokens of a longer text.
TRAINING_SAMPLE = 100_000
_SAMPLED_PASSAGES = 20
#: A run keeps its loss on this many blocks of sentences.
BLOCKS = 200
_BASES_KEPT = 8


class Runner:
    """Runs on one dataset share it, and with it the counts and the look-ups of held-out text.

    It keeps only the latest dataset, so give it the runs dataset by dataset.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: tuple[object, Dataset] | None = None
        self._bases: dict[tuple[Dataset, RunKey], Model] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Runner, ()

    def outcome(self, run: GridRun, purpose: Purpose, progress: Progress = SILENT) -> Outcome:
        """Whatever goes wrong is the outcome's `error`. A slow run measures all there is."""
        started = time.perf_counter()
        try:
            dataset = self.dataset(run, progress.part(0, 0))
            started = time.perf_counter()
            request = run.request.on(dataset)
            model = fit(self._on_fitted_bases(run, request, progress), progress.part(0, 0.9))
            outcome = _measured(model, run, dataset, purpose, progress.part(0.9, 1))
        except Cancelled:
            raise
        except Exception as error:
            if is_unexpected(error):
                logging.getLogger("lmstudio").exception("A run failed")
            outcome, model = Outcome(0, describe(error)), None
        seconds = time.perf_counter() - started
        return replace(outcome, seconds=seconds, environment=_environment(run, model))

    def dataset(self, run: GridRun, progress: Progress = SILENT) -> Dataset:
        source = run.source
        with self._lock:
            if not self._latest or self._latest[0] != (source, run.data, run.amount):
                self._latest = None
                self._bases.clear()
                is_source = run.data == source.settings
                whole = source if is_source else build_dataset(source.corpus, run.data, progress)
                self._latest = (source, run.data, run.amount), share_of(whole, run.amount)
            return self._latest[1]

    def _on_fitted_bases(self, run: GridRun, request: FitRequest, progress: Progress) -> FitRequest:
        """A network is trained once for the caches and mixtures that follow each other on it."""
        bases = []
        for base in request.bases:
            key = run.source, replace(run, request=base).key
            model = base.fitted or self._bases.get(key) or fit(base, progress.part(0, 0))
            self._bases = dict([*self._bases.items(), (key, model)][-_BASES_KEPT:])
            bases.append(replace(base, fitted=model))
        return replace(request, bases=tuple(bases))


def share_of(dataset: Dataset, share: float) -> Dataset:
    """With this share of the training text. Each share holds all the smaller ones."""
    if share == 1:
        return dataset
    sentences = len(dataset.train.stretches)
    shuffled = np.random.RandomState(dataset.settings.seed).permutation(sentences)
    return dataset.trained_on(np.sort(shuffled[: round(share * len(shuffled))]))


def _measured(
    model: Model, run: GridRun, dataset: Dataset, purpose: Purpose, progress: Progress
) -> Outcome:
    if not model.is_distribution:
        raise InputError("It gives scores that do not sum to 1, so it has no perplexity.")
    outcome = Outcome(0)
    if run.request.needs_dataset and (purpose == "curve" or run.is_slow):
        training = evaluate(model, dataset.derived(_training_sample), progress)
        outcome = replace(outcome, training=training.perplexity)
    if purpose == "curve" and not (run.is_slow and len(dataset.valid)):
        perplexity = evaluate(model, dataset.valid, progress).perplexity
        return replace(outcome, valid=Figures(perplexity) if perplexity else None)
    if not Contender("", model).is_normalised:
        raise InputError("Its probabilities do not sum to 1.")
    outcome = replace(outcome, valid=_figures(model, Passage.of(dataset, "valid"), progress))
    if len(dataset.test) and (purpose == "test" or run.is_slow):
        outcome = replace(outcome, test=_figures(model, Passage.of(dataset, "test"), progress))
    if run.request.spec.kind.keeps_its_fit and run.amount == 1:
        weights = Weights(dict(model.resolved), model.checkpoint().state())
        if weights.size_in_bytes <= MOST_BYTES_OF_WEIGHTS:
            outcome = replace(outcome, weights=weights)
    return outcome


def _figures(model: Model, passage: Passage, progress: Progress) -> Figures:
    measured = measure(model, passage, progress, intervals=False)
    assert measured.evaluation.perplexity is not None and measured.bits_per_char is not None
    count = min(len(passage), BLOCKS)
    rows = measured.nats / math.log(2), measured.lengths, measured.bits, passage.characters
    tokenizer, vocabulary = model.tokenizer, model.vocabulary
    cutting = tokenizer.name, tokenizer.lowercase, tokenizer.running, tokenizer.language
    assert passage.dataset is not None and passage.part is not None
    return Figures(
        measured.evaluation.perplexity,
        None if measured.literal_unknowns else measured.bits_per_char.value,
        # To a model that predicts no ends, the text is another and a shorter one.
        _digest([passage.dataset.derived(_digests)[passage.part], str(vocabulary.end is None)]),
        _digest([str(cutting), _vocabulary_digest(vocabulary)]),
        Contender("", model).overlap(passage),
        tokenizer.discards,
        np.add.reduceat(np.array(rows), np.arange(count) * len(passage) // count, axis=1),
    )


def _digest(strings: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(strings).encode(errors="surrogatepass")).hexdigest()[:16]


def _digests(dataset: Dataset) -> dict[str, str]:
    return {
        "valid": _digest(dataset.valid.stretches.texts),
        "test": _digest(dataset.test.stretches.texts),
    }


@lru_cache(maxsize=2)
def _vocabulary_digest(vocabulary: Vocabulary) -> str:
    """The order of the words is only a numbering."""
    return _digest([str(vocabulary.unknown is None), *sorted(vocabulary.words)])


def _training_sample(dataset: Dataset) -> Sentences:
    """Whole passages, so that a model that reads across sentences still can."""
    train = dataset.train.stretches
    if len(train.ids) <= 1.5 * TRAINING_SAMPLE:
        return dataset.train
    length = max(len(train) * TRAINING_SAMPLE // len(train.ids) // _SAMPLED_PASSAGES, 1)
    starts = np.linspace(0, len(train) - length, _SAMPLED_PASSAGES).astype(int).tolist()
    passages = itertools.chain.from_iterable(range(s, s + length) for s in starts)
    return dataset.train.select_stretches(sorted(set(passages)))


def _environment(run: GridRun, model: Model | None) -> dict[str, str | int]:
    """What can change a figure's last digits, or a network's whole course."""
    environment: dict[str, str | int] = {
        "lmstudio": _own_version(),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "threads": 1,
    }
    if run.is_slow and (torch := sys.modules.get("torch")):
        environment |= {"torch": str(torch.__version__), "threads": torch.get_num_threads()}
    if model and model.history:
        environment["device"] = model.history.device
    return environment


@cache
def _own_version() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("lmstudio-lab")
    except PackageNotFoundError:
        return "source"
