"""Perplexity against one setting, or against the amount of training text."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.evaluation.evaluate import evaluate
from lmstudio.errors import InputError
from lmstudio.models.fitting import FitRequest, fit
from lmstudio.models.registry import Spec
from lmstudio.progress import SILENT, Progress
from lmstudio.settings import Setting
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

#: What is swept when it is not a setting. Its values are shares of the training sentences or, in
#: running text, of the stretches.
AMOUNT = "amount"
POINTS, POINTS_OF_A_NETWORK = 17, 5
#: Training perplexity is measured on about this many tokens of a longer text.
TRAINING_SAMPLE = 100_000
_SAMPLED_PASSAGES = 20


@dataclass(frozen=True)
class SweepPoint:
    #: The setting's value, or the number of training tokens.
    value: float
    training: float
    #: None where there is no validation text.
    validation: float | None


def numeric_settings(spec: Spec) -> dict[str, Setting]:
    described = spec.settings.described()
    return {n: s for n, s in described.items() if s.type in (int, float) and n != "seed"}


def with_value(spec: Spec, name: str, value: float) -> Spec:
    """A list of sizes keeps its length; any other list takes the one value for all."""
    setting, old = spec.settings.setting(name), getattr(spec.settings, name)
    typed = setting.type(value)
    keeps_length = setting.is_list and setting.type is int and old
    return spec.replace(**{name: (typed,) * len(old) if keeps_length else typed})


def can_sweep(request: FitRequest, axis: str) -> bool:
    if request.dataset is None or not request.spec.kind.needs_dataset:
        return False
    return axis == AMOUNT or axis in numeric_settings(request.spec)


def apart_from(request: FitRequest, axis: str) -> FitRequest:
    """Equal for models that differ only in what is swept, and so have the same curve."""
    if axis == AMOUNT:
        return request
    return request.with_spec(with_value(request.spec, axis, values_to_try(request, axis)[0]))


def is_slow(request: FitRequest, axis: str) -> bool:
    """Whether each point is a training run. On less text, the bases are trained again too."""
    return (request.afresh() if axis == AMOUNT else request.with_spec(request.spec)).is_slow


def values_to_try(request: FitRequest, axis: str) -> list[float]:
    dataset = request.dataset
    assert dataset is not None
    count = POINTS_OF_A_NETWORK if is_slow(request, axis) else POINTS
    if axis == AMOUNT:
        sentences = len(dataset.train.stretches)
        sizes = np.geomspace(max(sentences / 256, 1), sentences, min(count, 9)).round()
        return [size / sentences for size in sorted(set(sizes.tolist()))]
    setting = request.spec.settings.setting(axis)
    low, high = setting.span or (max(setting.low or 1, 16), min(setting.high or 512, 512))
    if axis == "order":
        high = min(high, 10 if dataset.tokenizer.unit == "character" else 6)
    spread = np.geomspace if is_logarithmic(setting) else np.linspace
    values = spread(low, high, count).tolist()
    rounded = (round(v) if setting.type is int else float(f"{v:.2g}") for v in values)
    return sorted({min(max(value, low), high) for value in rounded})


def is_logarithmic(setting: Setting) -> bool:
    return setting.logarithmic or setting.span is None


def sweep(
    request: FitRequest, axis: str, progress: Progress = SILENT, skip: int = 0
) -> Iterator[SweepPoint]:
    """Each point as it is measured, from the smallest value up, less the first `skip`."""
    values, whole = values_to_try(request, axis), request.dataset
    assert whole is not None
    for done, value in list(enumerate(values))[skip:]:
        stage = progress.part(done / len(values), (done + 1) / len(values))
        stage.report(0, f"Point {done + 1} of {len(values)}")
        if axis == AMOUNT:
            dataset = _share_of(whole, value)
            varied, value = request.on(dataset), len(dataset.train.ids)
        else:
            dataset, varied = whole, request.with_spec(with_value(request.spec, axis, value))
        try:
            model = fit(varied, stage)
        except InputError:
            # A value that does not work, such as a learning rate that diverges, leaves a gap.
            yield SweepPoint(value, math.nan, math.nan if len(dataset.valid) else None)
            continue
        training = evaluate(model, dataset.derived(_training_sample), stage).perplexity
        validation = evaluate(model, dataset.valid, stage).perplexity
        yield SweepPoint(value, training or math.nan, validation)


def best(points: Sequence[SweepPoint]) -> SweepPoint | None:
    """The lowest validation perplexity. Training text would always choose the least smoothing."""
    finite = [p for p in points if p.validation is not None and math.isfinite(p.validation)]
    return min(finite, key=lambda point: point.validation or 0, default=None)


def _share_of(dataset: Dataset, share: float) -> Dataset:
    """Each share holds all the smaller ones."""
    if share == 1:
        return dataset
    sentences = len(dataset.train.stretches)
    shuffled = np.random.RandomState(dataset.settings.seed).permutation(sentences)
    return dataset.trained_on(np.sort(shuffled[: round(share * len(shuffled))]))


def _training_sample(dataset: Dataset) -> Sentences:
    """Whole passages, so that a model that reads across sentences still can."""
    train = dataset.train.stretches
    if len(train.ids) <= 1.5 * TRAINING_SAMPLE:
        return dataset.train
    length = max(len(train) * TRAINING_SAMPLE // len(train.ids) // _SAMPLED_PASSAGES, 1)
    starts = np.linspace(0, len(train) - length, _SAMPLED_PASSAGES).astype(int).tolist()
    passages = itertools.chain.from_iterable(range(s, s + length) for s in starts)
    return dataset.train.select_stretches(sorted(set(passages)))
