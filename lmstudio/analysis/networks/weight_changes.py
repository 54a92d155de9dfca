"""The weights that a step of learning changes: before, the gradient, and after."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from lmstudio.analysis.networks.backward_pass import (
    Factor,
    GradientWorking,
    Naming,
    gradient_of,
    sign,
    update,
)
from lmstudio.analysis.networks.descent import Descent
from lmstudio.analysis.networks.forward_pass import NumberBlock
from lmstudio.analysis.networks.neuron import figure
from lmstudio.analysis.notation import Notation
from lmstudio.analysis.table import Cell, Column, LazyRows, Table
from lmstudio.arrays import Floats, largest
from lmstudio.models.capabilities import HasFeatureCounts
from lmstudio.models.trace import EMBEDDED, HasFeatureWeights, Quantity, Stage

#: Three matrices of at most this size fit side by side.
_MOST_ROWS, _MOST_COLUMNS = 12, 7
_MOST_LISTED = 2000
#: A model is small if it has at most so many weights, and so many of them in one context.
_SMALL, _FEW = 2000, 60
_BEFORE = Column("before", "The weight before the step.", True)
_AFTER = Column("after", "The weight after the step.", True)


def figure_cell(value: float, strong: bool = False) -> Cell:
    return Cell(figure(value), float(value), strong=strong)


@dataclass(frozen=True, eq=False)
class StageWeights:
    #: Those with the largest gradients first. A row's target is its `Quantity`.
    table: Table
    #: Before, gradient and after, where they are small enough to write out.
    matrices: tuple[NumberBlock, ...] = ()
    #: The weight in each row and column of those matrices.
    quantities: tuple[tuple[Quantity, ...], ...] = ()


def stage_weights(naming: Naming, stage: Stage, rate: float) -> StageWeights:
    trace, table = naming.trace, _weight_table(naming, stage, rate)
    first = stage.weights[0]
    rows = range(len(trace.weights[first.parameter]))[first.rows]
    lines = list(rows)
    if stage.point == EMBEDDED and len(lines) > _MOST_ROWS:
        lines = np.flatnonzero(trace.gradients[first.parameter].any(1)).tolist()
    widths = [trace.weights[block.parameter][0].size for block in stage.weights]
    if not 0 < len(lines) <= _MOST_ROWS or sum(widths) > _MOST_COLUMNS:
        return StageWeights(table)
    columns = [
        (block, width, n)
        for block, width in zip(stage.weights, widths, strict=True)
        for n in range(width)
    ]
    grid = tuple(
        tuple(Quantity(block.parameter, line * width + n) for block, width, n in columns)
        for line in lines
    )
    before = np.array([[trace.weights[q.name].flat[q.unit] for q in row] for row in grid], float)
    gradients = np.array([[gradient_of(trace, q) for q in row] for row in grid])
    names = [naming.word(n) if first.per_symbol else str(n - rows.start + 1) for n in lines]
    headings = [b.symbol if width == 1 else f"{b.symbol}{n + 1}" for b, width, n in columns]

    def said(row: int, column: int) -> str:
        name = naming.quantity(grid[row][column])
        return update(name, before[row, column], gradients[row, column], rate)

    def matrix(title: str, formula: str, values: Floats, results: int) -> NumberBlock:
        return NumberBlock(title, formula, values, names, headings, said, results, decimals=3)

    matrices = (
        matrix("before", "w", before, 0),
        matrix("gradient", "∂L/∂w", gradients, len(columns)),
        matrix("after", f"w − {rate:g} × ∂L/∂w", before - rate * gradients, len(columns)),
    )
    return StageWeights(table, matrices, grid)


def _weight_table(naming: Naming, stage: Stage, rate: float) -> Table:
    trace, listed, count = naming.trace, [], 0
    for block in stage.weights:
        whole = trace.gradients[block.parameter]
        sizes, skipped = np.abs(whole[block.rows]).ravel(), block.first_row * whole[0].size
        count += len(sizes)
        if len(sizes):
            kept = largest(sizes, min(_MOST_LISTED, len(sizes))).tolist()
            listed += [(-float(sizes[n]), Quantity(block.parameter, skipped + n)) for n in kept]
    quantities = [quantity for _, quantity in sorted(listed)[:_MOST_LISTED]]

    def cells(index: int) -> list[Cell]:
        q = quantities[index]
        weight, gradient = float(trace.weights[q.name].flat[q.unit]), gradient_of(trace, q)
        figures = weight, gradient, -rate * gradient, weight - rate * gradient
        return [Cell(naming.quantity(q), target=q), *map(figure_cell, figures)]

    some = f"{len(quantities):,} of {count:,}" if count > len(quantities) else "weight"
    columns = (
        Column(some, "The weights with the largest gradients come first."),
        _BEFORE,
        Column("gradient", "∂L/∂w: how fast the loss rises with this weight.", True),
        Column("change", "Minus the learning rate times the gradient.", True),
        _AFTER,
    )
    return Table(columns, LazyRows(len(quantities), cells), f"Weights of the {stage.title}")


@dataclass(frozen=True)
class FeatureWeight:
    #: Its place in θ.
    index: int
    name: str
    weight: float
    observed: int
    expected: float

    def working(self, rate: float) -> GradientWorking:
        gradient = self.expected - self.observed
        factors = (
            Factor(f"∂L/∂θ[{self.name}]", ""),
            sign("="),
            Factor("expected", figure(self.expected)),
            sign("−"),
            Factor("observed", str(self.observed)),
        )
        return GradientWorking(factors, gradient, update("θ", self.weight, gradient, rate))


@dataclass(frozen=True, eq=False)
class FeatureWeights:
    weights: tuple[FeatureWeight, ...]
    table: Table
    #: Whether these are all the weights of the context, in a model small enough to set by hand.
    is_small: bool


def feature_weights(descent: Descent, notation: Notation) -> FeatureWeights:
    """The weights of the features that fire, the target's first."""
    model, word = descent.copy, descent.word
    assert isinstance(model, HasFeatureWeights)
    active = model.active_features(descent.context)
    is_small = model.size <= _SMALL and sum(len(feature.words) for feature in active) <= _FEW
    likeliest = largest(descent.before, min(10, len(descent.before)))
    name, weights = partial(notation.symbol, model.vocabulary), []
    for feature in reversed(active):
        kept = is_small | np.isin(feature.words, [word, *likeliest])
        for w, n in zip(feature.words[kept].tolist(), feature.indices[kept].tolist(), strict=True):
            theta, expected = float(model.theta[n]), float(descent.before[w])
            title = f"{name(w)}, {feature.name}"
            weights.append(FeatureWeight(n, title, theta, int(w == word), expected))
    # Rows with sliders keep their places while one is dragged.
    weights.sort(key=lambda w: (-w.observed, 0 if is_small else -w.expected))
    columns = [
        Column("feature"),
        _BEFORE,
        Column("observed", "1 for the target word, and 0 for any other.", True),
        Column("expected", "The probability that the model gives the feature's word here.", True),
        Column("after", "before + learning rate × (observed − expected)", True),
    ]
    rows = []
    for w in weights:
        after = w.weight + descent.rate * (w.observed - w.expected)
        figures = (
            figure_cell(f, w.observed > 0) for f in (w.weight, w.observed, w.expected, after)
        )
        rows.append([Cell(w.name, strong=w.observed > 0, target=w.index), *figures])
    if is_small and isinstance(model, HasFeatureCounts):
        counts = model.feature_counts(np.array([w.index for w in weights], np.int64))
        for cells, observed, expected in zip(rows, *counts, strict=True):
            cells.insert(1, Cell(""))
            cells.append(Cell(f"{observed:.0f} : {expected:.2f}", float(observed - expected)))
        columns.insert(1, Column("set it by hand"))
        about = "Observed : expected, in the whole training text. Training makes them agree."
        columns.append(Column("whole text", about, True))
    return FeatureWeights(tuple(weights), Table(columns, rows, "Weights"), is_small)
