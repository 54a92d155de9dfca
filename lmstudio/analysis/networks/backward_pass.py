"""Any gradient of a traced prediction, worked out by the chain rule."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmstudio.analysis.networks.descent import Descent
from lmstudio.analysis.networks.neuron import figure
from lmstudio.analysis.notation import Notation
from lmstudio.arrays import largest
from lmstudio.models.trace import LOGITS, HasTrace, Quantity, Stage, Trace, WeightBlock
from lmstudio.text.vocabulary import Vocabulary

_TERMS_WRITTEN = 3


class Factor(NamedTuple):
    """A piece of an equation, in symbols and in figures."""

    symbol: str
    figure: str
    #: Where the piece is a gradient itself: what it is the gradient of.
    opens: Quantity | None = None


@dataclass(frozen=True)
class GradientWorking:
    factors: tuple[Factor, ...]
    total: float
    note: str


def sign(symbol: str) -> Factor:
    return Factor(symbol, symbol)


def operand(value: float) -> str:
    return f"({figure(value)})" if value < 0 else figure(value)


def update(name: str, weight: float, gradient: float, rate: float) -> str:
    new = figure(weight - rate * gradient)
    return f"The step: {name} becomes {figure(weight)} − {rate:g} × {operand(gradient)} = {new}"


class Naming:
    """How the numbers of a trace are written: h[3], z[tea], W[2,5]."""

    def __init__(self, trace: Trace, vocabulary: Vocabulary, notation: Notation) -> None:
        self.trace, self._vocabulary, self._notation = trace, vocabulary, notation
        self.stages = {stage.point: stage for stage in trace.stages}
        blocks = {(b.symbol, b.parameter, b.first_row) for s in trace.stages for b in s.weights}
        self._uses = Counter(symbol for symbol, *_ in blocks)

    def word(self, symbol: int) -> str:
        return self._notation.symbol(self._vocabulary, symbol)

    def block(self, stage: Stage, block: WeightBlock) -> str:
        """A letter that several stages use is followed by this one's."""
        return block.symbol if self._uses[block.symbol] == 1 else f"{block.symbol}_{stage.symbol}"

    def quantity(self, quantity: Quantity) -> str:
        name, unit, row = quantity
        if name == LOGITS:
            return f"z[{self.word(unit)}]"
        if name in self.stages:
            written = f"{self.stages[name].symbol}[{unit + 1}]"
            if len(self.trace.values[name]) > 1:
                return f"{written}@{self.word(self.trace.tokens[row])}"
            return written
        first, *rest = map(int, np.unravel_index(unit, self.trace.weights[name].shape))
        stage, block = next(
            (stage, block)
            for stage in self.trace.stages
            for block in stage.weights
            if block.parameter == name and block.first_row <= first < (block.end_row or first + 1)
        )
        line = self.word(first) if block.per_symbol else str(first - block.first_row + 1)
        return f"{self.block(stage, block)}[{','.join([line, *(str(n + 1) for n in rest)])}]"

    def has(self, quantity: Quantity) -> bool:
        name, unit, row = quantity
        if name in self.trace.values:
            rows, units = self.trace.values[name].shape
            return -rows <= row < rows and 0 <= unit < units
        return name in self.trace.weights and 0 <= unit < self.trace.weights[name].size


def gradient_of(trace: Trace, quantity: Quantity) -> float:
    name, unit, row = quantity
    gradients = trace.gradients[name]
    return float(gradients[row, unit] if name in trace.values else gradients.flat[unit])


def gradient_working(descent: Descent, naming: Naming, quantity: Quantity) -> GradientWorking:
    """∂L/∂q = Σ ∂L/∂u × ∂u/∂q, over every number u that is worked out directly from q."""
    trace, name = naming.trace, naming.quantity(quantity)
    left = Factor(f"∂L/∂{name}", ""), sign("=")
    if quantity.name == LOGITS:
        p, wanted = float(descent.before[quantity.unit]), int(quantity.unit == descent.word)
        predicted = Factor(f"P({naming.word(quantity.unit)})", figure(p))
        return GradientWorking(
            (*left, predicted, sign("−"), Factor("target", str(wanted))),
            p - wanted,
            "Each number is a gradient, flowing back from here. Green units should rise, and "
            "purple fall.",
        )
    assert isinstance(descent.copy, HasTrace)
    terms: list[tuple[Quantity, float, float]] = []
    total, count = 0.0, 0
    for found in descent.copy.dependences(descent.context, quantity):
        upstream = trace.gradients[found.point][found.row, found.units].astype(float)
        products = upstream * found.slopes
        total, count = total + products.sum(), count + len(products)
        for n in largest(np.abs(products), min(_TERMS_WRITTEN + 1, len(products))).tolist():
            later = Quantity(found.point, int(found.units[n]), found.row)
            terms.append((later, float(upstream[n]), float(found.slopes[n])))
    terms.sort(key=lambda term: -abs(term[1] * term[2]))
    written = terms if count <= _TERMS_WRITTEN else terms[: _TERMS_WRITTEN - 1]
    factors: list[Factor] = []
    for later, gradient, slope in written:
        u = naming.quantity(later)
        factors += [sign("+"), Factor(f"∂L/∂{u}", operand(gradient), later), sign("×")]
        factors.append(Factor(f"∂{u}/∂{name}", operand(slope)))
    if count > len(written):
        rest = total - sum(gradient * slope for _, gradient, slope in written)
        factors += [sign("+"), Factor(f"{count - len(written):,} smaller terms", operand(rest))]
    right = factors[1:] or [Factor("no term: it has no effect on this prediction", "0")]
    return GradientWorking((*left, *right), total, _note(descent, naming, quantity))


def _note(descent: Descent, naming: Naming, quantity: Quantity) -> str:
    trace = naming.trace
    if quantity.name in trace.weights:
        weight = float(trace.weights[quantity.name].flat[quantity.unit])
        return update(naming.quantity(quantity), weight, gradient_of(trace, quantity), descent.rate)
    value = figure(trace.values[quantity.name][quantity.row, quantity.unit])
    if quantity.name.endswith(".sums"):
        activation = naming.stages[quantity.name.removesuffix(".sums")].activation
        return f"The second factor is the slope of {activation} at the sum, {value}."
    return f"Its value is {value}. Each number that is worked out from it sends back one term."
