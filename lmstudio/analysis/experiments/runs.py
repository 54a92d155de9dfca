"""A run is one model, fitted and measured once. This is the plain data that goes in and out."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from lmstudio.arrays import Floats
from lmstudio.models.base import State
from lmstudio.models.fitting import FitRequest
from lmstudio.text.dataset import Dataset, DatasetSettings

#: How much of the trained networks on one corpus is kept. The others are trained again when opened.
MOST_BYTES_OF_WEIGHTS = 100_000_000


@dataclass(frozen=True)
class RunKey:
    """On one corpus, runs with the same key come to the same result."""

    #: See `identify_model`.
    model: str
    data: DatasetSettings
    amount: float = 1.0


@dataclass(frozen=True, eq=False)
class GridRun:
    #: The model, on the dataset that the experiment starts from.
    request: FitRequest
    #: The settings of the dataset that it is to be fitted on.
    data: DatasetSettings
    #: The share of the training text that it gets.
    amount: float = 1.0
    #: None where nothing is left to chance.
    seed: int | None = None

    @property
    def source(self) -> Dataset:
        assert self.request.dataset is not None
        return self.request.dataset

    @cached_property
    def key(self) -> RunKey:
        return RunKey(identify_model(self.request), self.data, self.amount)

    @property
    def is_slow(self) -> bool:
        """Whether it is more than counting. On another text, the bases are trained again too."""
        is_on_source = (self.data, self.amount) == (self.source.settings, 1)
        return (self.request if is_on_source else self.request.afresh()).is_slow


@dataclass(frozen=True, eq=False)
class Figures:
    """A run's figures on its validation text or its test text."""

    perplexity: float
    #: None where the text itself contains `<unk>`, which has no spelling to pay for.
    bits_per_char: float | None = None
    #: Digests of the text, and of the tokens and vocabulary. Equal ones make a comparison fair.
    text: str = ""
    tokens: str = ""
    #: The share of the text that the model was trained on. None where that is not known.
    overlap: float | None = 0.0
    #: What its tokens leave out, such as "letter case".
    discards: tuple[str, ...] = ()
    #: For the bootstrap, a column for each block of neighbouring sentences. The rows are the bits
    #: of its tokens, the number of those, the bits with spelling, and the number of characters.
    blocks: Floats | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Weights:
    """A trained network, as `Kind.restore` takes it."""

    #: What a preset chose for the automatic settings.
    resolved: Mapping[str, Any]
    arrays: State = field(repr=False)

    @property
    def size_in_bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())


@dataclass(frozen=True, eq=False)
class Outcome:
    seconds: float
    #: Why it has no figures. Empty if it has.
    error: str = ""
    #: None where there is no validation text.
    valid: Figures | None = None
    #: A slow run measures it at once, so that it need not be trained again. It is shown only on
    #: request.
    test: Figures | None = None
    #: The perplexity of the training text, where a sweep may need it.
    training: float | None = None
    #: The versions, the device and the number of threads that it ran with.
    environment: Mapping[str, str | int] = field(default_factory=dict)
    weights: Weights | None = None


Outcomes = Mapping[RunKey, Outcome]


def describe_model(request: FitRequest) -> str:
    """Its spec, with those of the models that it builds on."""
    bases = ", ".join(map(describe_model, request.bases))
    return f"{request.spec} on ({bases})" if bases else str(request.spec)


def identify_model(request: FitRequest) -> str:
    """With the digest of each plug-in's code: after an edit, the same spec is another model."""
    plugins = (one.spec.kind.plugin for one in with_its_bases(request))
    return " @".join([describe_model(request), *(plugin.digest for plugin in plugins if plugin)])


def with_its_bases(request: FitRequest) -> Iterator[FitRequest]:
    yield request
    for base in request.bases:
        yield from with_its_bases(base)


def with_outcome(outcomes: Outcomes, run: GridRun, outcome: Outcome) -> Outcomes:
    """A copy with one more. Past the limit on weights, the worst networks keep only figures."""
    merged = {**outcomes, run.key: outcome}
    if outcome.weights:
        networks = [(key, one, one.weights) for key, one in merged.items() if one.weights]
        networks.sort(key=lambda network: _rough_loss(network[1]))
        room = MOST_BYTES_OF_WEIGHTS
        for key, one, weights in networks:
            room -= weights.size_in_bytes
            if room < 0:
                merged[key] = replace(one, weights=None)
    return merged


def _rough_loss(outcome: Outcome) -> float:
    return (outcome.valid.bits_per_char or outcome.valid.perplexity) if outcome.valid else math.inf
