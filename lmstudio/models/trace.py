"""One prediction of a network, point by point, with the gradient of its loss.

A network lists its `Stage`s. The diagram, the step of learning and the plots of the layers are
made from that list alone, so they serve any architecture that gives one.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self, runtime_checkable

from lmstudio.arrays import Floats, Ints
from lmstudio.models.base import Context

#: The points that every network begins and ends with.
EMBEDDED, LOGITS = "embedded", "logits"


@dataclass(frozen=True)
class WeightBlock:
    """A parameter, or the rows of it that belong to one gate."""

    parameter: str
    #: As the formula writes it, such as `W`.
    symbol: str
    first_row: int = 0
    end_row: int | None = None
    #: Whether it has a row for each symbol of the vocabulary.
    per_symbol: bool = False

    @property
    def rows(self) -> slice:
        return slice(self.first_row, self.end_row)


@dataclass(frozen=True)
class Stage:
    """A named point of the forward pass, and how to write it."""

    point: str
    title: str
    symbol: str
    formula: str = ""
    #: The weights that lead into it. The first multiplies the stage before.
    weights: tuple[WeightBlock, ...] = ()
    activation: str = "linear"
    #: The module that works it out, such as `layers.0`.
    layer: str = ""
    #: False for a step of the chain rule that is no part of the picture, such as a layer's sums.
    drawn: bool = True
    #: Whether it is worked out anew for each token read, and whether the next token then uses it.
    each_token: bool = False
    carried: bool = False


class Quantity(NamedTuple):
    """One number that the loss depends on."""

    #: A point, or a parameter.
    name: str
    #: Its place among the point's units, or in the flattened parameter.
    unit: int
    #: Which row of the point: that of the last token read, unless another is given.
    row: int = -1


@dataclass(frozen=True, eq=False)
class Trace:
    #: The ids that were read, oldest first, and how many more came before them.
    tokens: tuple[int, ...]
    earlier: int
    stages: tuple[Stage, ...]
    #: By point: a row for each token where there is one for each, and otherwise one row.
    values: Mapping[str, Floats]
    weights: Mapping[str, Floats]
    #: ∂L/∂ of each of `values` and `weights`, where L = −ln P(word). Empty if no word was given.
    gradients: Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class Dependence:
    """How one row of a later point depends directly on a quantity q."""

    point: str
    row: int
    #: The units that depend on it, and ∂unit/∂q for each.
    units: Ints
    slopes: Floats


@runtime_checkable
class HasTrace(Protocol):
    def trace(self, context: Context, word: int | None = None) -> Trace: ...

    def dependences(self, context: Context, quantity: Quantity) -> list[Dependence]:
        """The terms of the chain rule: ∂L/∂q = Σ ∂L/∂unit · ∂unit/∂q."""

    def moved(self, changes: Mapping[str, Floats]) -> Self:
        """A copy, with these amounts added to its parameters."""


@dataclass(frozen=True, eq=False)
class ActiveFeature:
    """A hand-made feature of a context, with its weights."""

    name: str
    #: The words that it has a weight for, and where each weight is in θ.
    words: Ints
    indices: Ints


@runtime_checkable
class HasFeatureWeights(Protocol):
    """A model whose logits are sums of weights, one for each feature that fires."""

    theta: Floats

    def active_features(self, context: Context) -> list[ActiveFeature]: ...

    def with_theta(self, theta: Floats) -> Self:
        """A copy with other weights."""
