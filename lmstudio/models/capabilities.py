"""What some models can show beyond probabilities. Ask with `isinstance(model, HasEmbeddings)`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from lmstudio.arrays import Bools, Floats, Ints
from lmstudio.models.base import Context
from lmstudio.models.ngram.counts import Counts
from lmstudio.models.ngram.lookup import Lookup
from lmstudio.progress import SILENT, Progress
from lmstudio.text.encoded import Sentences


def softmax(logits: Floats) -> Floats:
    """exp(logit) / Σ exp(logit). Taking the largest logit off each first avoids overflow."""
    exps = np.exp(logits.astype(np.float64) - logits.max())
    probabilities: Floats = exps / exps.sum()
    return probabilities


@dataclass(frozen=True, eq=False)
class Layer:
    """`outputs = activation(sums)`, where `sums = weights @ inputs + bias`."""

    #: Its point in the forward pass, such as `layers.0`.
    point: str
    name: str
    #: Such as `h = tanh(W x + b)`.
    formula: str
    outputs: Floats
    activation: str = "linear"
    #: These four are None in a layer that only combines earlier ones, unit by unit.
    inputs: Floats | None = None
    weights: Floats | None = None
    bias: Floats | None = None
    sums: Floats | None = None


@dataclass(frozen=True, eq=False)
class ForwardPass:
    """Every number on a network's way from one context to its logits."""

    #: The ids that the network reads at this step, oldest first, with any start symbols.
    tokens: tuple[int, ...]
    #: The embedding of each of `tokens`.
    embeddings: Floats
    layers: tuple[Layer, ...]
    #: f(context): what the softmax is given.
    features: Floats
    #: θ: a row for each symbol. `logits = output_weights @ features + output_bias`.
    output_weights: Floats
    output_bias: Floats
    logits: Floats
    #: How many tokens before `tokens` reach this step through a recurrent state.
    remembered: int = 0


@dataclass(frozen=True)
class Feature:
    """One term of a word's logit, which is the sum of `value * weight` over its features."""

    #: Such as "bigram" or "hidden unit".
    template: str
    #: What it says of the context, such as `after "the"`.
    description: str
    #: Its entry in f(context).
    value: float
    #: Its entry in θ_w. None where training never saw it with this word, so that it has no weight.
    weight: float | None
    #: Its number, for `HasFeatureCounts`. None where it cannot be counted.
    index: int | None = None


@runtime_checkable
class HasCounts(Protocol):
    """A model made from the n-gram counts of its training text, and so quick to ask."""

    counts: Counts

    def probabilities(self, lookup: Lookup) -> Floats:
        """Of many n-grams at once."""


@runtime_checkable
class HasEmbeddings(Protocol):
    def embeddings(self) -> Floats:
        """A row for each of the V symbols."""


@runtime_checkable
class HasForwardPass(Protocol):
    def forward_pass(self, context: Context) -> ForwardPass: ...


@runtime_checkable
class HasFeatures(Protocol):
    """A model of the form softmax(θ_w · f(context))."""

    #: Whether f is learned, or made by hand.
    learns_features: bool

    def logits(self, context: Context) -> Floats:
        """θ_w · f(context) for each of the V symbols."""

    def features(self, context: Context, word: int) -> tuple[Feature, ...]: ...


@runtime_checkable
class HasFeatureCounts(Protocol):
    def feature_counts(self, indices: Ints, progress: Progress = SILENT) -> tuple[Floats, Floats]:
        """How often these features fire in the training text, and how often the model expects."""


@runtime_checkable
class HasGroupProbabilities(Protocol):
    """A model that is too slow to ask for a whole distribution at every token."""

    def log_probs_of_group(
        self, sentences: Sentences, members: Bools, progress: Progress = SILENT
    ) -> Floats:
        """The log of these symbols' total probability: before each token, and after the last."""
