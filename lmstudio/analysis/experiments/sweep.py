"""The simplest experiment: perplexity against one setting, or the amount of training text."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.experiments.runner import share_of
from lmstudio.analysis.experiments.runs import GridRun, Outcome
from lmstudio.analysis.experiments.schedule import do_runs
from lmstudio.models.fitting import FitRequest
from lmstudio.models.registry import Spec
from lmstudio.progress import SILENT, Progress
from lmstudio.settings import Setting

#: What is swept when it is not a setting. Its values are shares of the training sentences or, in
#: running text, of the stretches.
AMOUNT = "amount"
POINTS, POINTS_OF_A_NETWORK = 17, 5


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


def runs_along(request: FitRequest, axis: str) -> list[GridRun]:
    """From the smallest value up."""
    assert request.dataset is not None
    data, values = request.dataset.settings, values_to_try(request, axis)
    if axis == AMOUNT:
        return [GridRun(request, data, share) for share in values]
    return [GridRun(request.with_spec(with_value(request.spec, axis, v)), data) for v in values]


def point_of(run: GridRun, axis: str, value: float, outcome: Outcome) -> SweepPoint:
    """A value that does not work, such as a learning rate that diverges, leaves a gap."""
    if axis == AMOUNT:
        value = len(share_of(run.source, run.amount).train.ids)
    validation = outcome.valid.perplexity if outcome.valid else math.nan
    has_validation = len(run.source.valid) > 0
    return SweepPoint(value, outcome.training or math.nan, validation if has_validation else None)


def sweep(request: FitRequest, axis: str, progress: Progress = SILENT) -> Iterator[SweepPoint]:
    """Each point as it is measured."""
    done = do_runs(runs_along(request, axis), "curve", progress=progress)
    for value, (run, outcome) in zip(values_to_try(request, axis), done, strict=True):
        yield point_of(run, axis, value, outcome)


def best(points: Sequence[SweepPoint]) -> SweepPoint | None:
    """The lowest validation perplexity. Training text would always choose the least smoothing."""
    finite = [p for p in points if p.validation is not None and math.isfinite(p.validation)]
    return min(finite, key=lambda point: point.validation or 0, default=None)
