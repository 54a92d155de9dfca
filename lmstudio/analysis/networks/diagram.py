"""What the picture of a model shows: the words read, each stage's numbers, and the softmax."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.notation import Notation
from lmstudio.arrays import Floats, largest
from lmstudio.models.base import Context, Model
from lmstudio.models.capabilities import HasFeatures, softmax
from lmstudio.models.trace import LOGITS, HasTrace, Stage, Trace

#: The stage of a model whose features are made by hand.
FEATURES = "features"
_MOST_CANDIDATES = 10


@dataclass(frozen=True, eq=False)
class Band:
    """A stage with its numbers. In a diagram of gradients, they are ∂L/∂ of each."""

    stage: Stage
    #: (rows, units), as in `Trace.values`.
    numbers: Floats
    #: (units, inputs): the weights from the band before it.
    links: Floats | None = None
    #: How many weights lead into it.
    weights: int = 0
    #: Of its units, where they have any.
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class NextWordBar:
    """A word that may come next."""

    word: int
    symbol: str
    name: str
    probability: float
    #: Its probability after a step of learning.
    after: float | None


@dataclass(frozen=True, eq=False)
class Diagram:
    #: The tokens read, and how many more came before them.
    words: tuple[str, ...]
    earlier: int
    bands: tuple[Band, ...]
    #: The logits of `outcomes`, which are the likeliest words and the target.
    output: Band
    outcomes: tuple[NextWordBar, ...]
    target: int
    symbols: int
    backward: bool = False

    @property
    def unrolls(self) -> bool:
        return any(band.stage.each_token for band in self.bands[1:])


def forward_diagram(model: Model, context: Context, word: int, notation: Notation) -> Diagram:
    if isinstance(model, HasTrace):
        return network_diagram(model, model.trace(context), word, notation)
    return feature_diagram(model, context, word, notation)


def network_diagram(
    model: Model, trace: Trace, word: int, notation: Notation, after: Floats | None = None
) -> Diagram:
    """It shows the trace's gradients if it has any, and otherwise its values."""
    outcomes = _outcomes(model, softmax(trace.values[LOGITS][0]), after, word, notation)
    listed = [outcome.word for outcome in outcomes]

    def band(stage: Stage) -> Band:
        numbers = (trace.gradients or trace.values)[stage.point]
        blocks = [(trace.gradients or trace.weights)[b.parameter][b.rows] for b in stage.weights]
        links = blocks[0] if blocks else None
        if stage.point == LOGITS:
            numbers, links = numbers[:, listed], blocks[0][listed]
        return Band(stage, numbers, links, sum(block.size for block in blocks))

    *bands, output = (band(stage) for stage in trace.stages if stage.drawn)
    words = tuple(notation.symbol(model.vocabulary, token) for token in trace.tokens)
    symbols, backward = len(model.vocabulary), bool(trace.gradients)
    return Diagram(words, trace.earlier, tuple(bands), output, outcomes, word, symbols, backward)


def feature_diagram(
    model: Model, context: Context, word: int, notation: Notation, after: Floats | None = None
) -> Diagram:
    assert isinstance(model, HasFeatures)
    logits = model.logits(context)
    outcomes = _outcomes(model, softmax(logits), after, word, notation)
    fired = [model.features(context, outcome.word) for outcome in outcomes]
    features = Band(
        Stage(FEATURES, "features", "f", "f = 1 for each that fires"),
        np.array([[feature.value for feature in fired[0]]]),
        names=tuple(feature.description for feature in fired[0]),
    )
    output = Band(
        Stage(LOGITS, "output", "z", "z = Σ θ f"),
        logits[None, [outcome.word for outcome in outcomes]],
        np.array([[feature.weight or 0.0 for feature in each] for each in fired]),
        model.size,
    )
    return Diagram((), 0, (features,), output, outcomes, word, len(logits))


def _outcomes(
    model: Model, probabilities: Floats, after: Floats | None, word: int, notation: Notation
) -> tuple[NextWordBar, ...]:
    likeliest = largest(probabilities, min(_MOST_CANDIDATES, len(probabilities))).tolist()
    return tuple(
        NextWordBar(
            w,
            model.vocabulary.symbol(w),
            notation.symbol(model.vocabulary, w),
            float(probabilities[w]),
            None if after is None else float(after[w]),
        )
        for w in dict.fromkeys([*likeliest, word])
    )
