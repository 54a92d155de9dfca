"""A model's way from one context to one probability, as blocks of numbers that can be drawn."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.networks.diagram import FEATURES
from lmstudio.analysis.networks.neuron import activated, figure, weighted_sum
from lmstudio.analysis.notation import Notation
from lmstudio.arrays import Floats, largest
from lmstudio.models.base import Context, Model
from lmstudio.models.capabilities import ForwardPass, HasFeatures, HasForwardPass, Layer
from lmstudio.models.trace import EMBEDDED, LOGITS

#: Up to this many numbers side by side are written out. More become a heat strip.
READABLE = 16
#: A vocabulary of up to this many symbols is listed whole.
WHOLE_VOCABULARY = 20
_LIKELIEST = 6
_TERMS_WRITTEN = 4
#: exp overflows a little above 700.
_LARGEST_LOGIT = 300


@dataclass(frozen=True, eq=False)
class NumberBlock:
    title: str
    formula: str
    #: NaN where there is no number.
    values: Floats
    rows: Sequence[str]
    #: Empty in a block whose rows are too long to read, and are drawn as heat strips.
    columns: Sequence[str]
    #: Where the number in this row and column comes from.
    working: Callable[[int, int], str]
    #: How many of the last columns are worked out from the others.
    results: int = 0
    decimals: int = 2


@dataclass(frozen=True, eq=False)
class Softmax:
    logits: Floats
    #: Taken off every logit before exp, where exp would overflow.
    shift: float
    exps: Floats
    word: int
    #: The symbols worth a row: the likeliest, and `word`.
    listed: tuple[int, ...]

    @property
    def total(self) -> float:
        return float(self.exps.sum())

    @property
    def log_prob(self) -> float:
        return float(self.logits[self.word] - self.shift - np.log(self.total))


def softmax_steps(logits: Floats, word: int) -> Softmax:
    logits = logits.astype(np.float64)
    shift = float(logits.max()) if abs(logits.max()) > _LARGEST_LOGIT else 0.0
    count = len(logits) if len(logits) <= WHOLE_VOCABULARY else _LIKELIEST
    listed = dict.fromkeys([*largest(logits, count).tolist(), word])
    return Softmax(logits, shift, np.exp(logits - shift), word, tuple(listed))


def walk_through(
    model: Model, context: Context, word: int, notation: Notation
) -> tuple[dict[str, list[NumberBlock]], Softmax]:
    """The blocks by the point of their stage, for a model that `HasFeatures`."""
    assert isinstance(model, HasFeatures)

    def name(symbol: int) -> str:
        return notation.symbol(model.vocabulary, symbol)

    if not isinstance(model, HasForwardPass):
        softmax = softmax_steps(model.logits(context), word)
        return {FEATURES: [_hand_made(model, context, softmax, name)]}, softmax
    passed = model.forward_pass(context)
    softmax = softmax_steps(passed.logits, word)
    parts = {EMBEDDED: list(_inputs(passed, name))} if passed.tokens else {}
    parts |= {layer.point: [_layer(layer)] for layer in passed.layers}
    return parts | {LOGITS: list(_output(passed, softmax, name))}, softmax


def _numbered(letter: str, count: int) -> list[str]:
    return [f"{letter}{n + 1}" for n in range(count)] if count <= READABLE else []


def _vector(
    title: str, formula: str, values: Floats, working: Callable[[int], str] | None = None
) -> NumberBlock:
    def said(_: int, unit: int) -> str:
        how = working(unit) if working else figure(values[unit])
        return f"{title}, unit {unit + 1} of {len(values)}: {how}"

    return NumberBlock(title, formula, values[None], [""], _numbered("", len(values)), said)


def _inputs(passed: ForwardPass, name: Callable[[int], str]) -> Iterator[NumberBlock]:
    tokens, size = passed.tokens, len(passed.logits) + 1
    if not tokens:
        return
    read, symbols = [name(token) for token in tokens], np.arange(size)
    one_hot = (np.array(tokens)[:, None] == symbols).astype(np.float32)
    yield NumberBlock(
        "one-hot",
        f"1 for the token read, 0 for the other {size - 1:,}",
        one_hot,
        read,
        [name(symbol) for symbol in range(size)] if size <= READABLE else [],
        lambda r, c: f"“{read[r]}” has {one_hot[r, c]:.0f} at place {c + 1:,}, that of “{name(c)}”",
    )
    embedded = passed.embeddings
    formula = "the row that the 1 picks"
    if passed.remembered:
        formula += f" is x; the state s holds the {passed.remembered} before it"
    yield NumberBlock(
        "embedding",
        formula,
        embedded,
        read,
        _numbered("", embedded.shape[1]),
        lambda r, c: f"Number {c + 1} of the embedding of “{read[r]}”: {figure(embedded[r, c])}",
    )
    if len(tokens) > 1:
        yield _vector("concatenation", "x = the rows end to end", embedded.ravel())


def _layer(layer: Layer) -> NumberBlock:
    inputs, weights, sums = layer.inputs, layer.weights, layer.sums
    if inputs is None or weights is None or sums is None:
        return _vector(layer.name, layer.formula, layer.outputs)
    bias = np.zeros_like(sums) if layer.bias is None else layer.bias

    def unit(n: int) -> str:
        working = _sum(weights[n], inputs, bias[n], sums[n])
        if layer.activation == "linear":
            return working
        return f"{working}, and {activated(layer.activation, sums[n], layer.outputs[n])}"

    if max(weights.shape) > READABLE:
        return _vector(layer.name, layer.formula, layer.outputs, unit)
    given = {} if layer.bias is None else {"bias": bias}
    results = {"sum": sums} | (
        {} if layer.activation == "linear" else {layer.activation: layer.outputs}
    )
    return _matrix(
        layer.name,
        layer.formula,
        _numbered("unit ", len(sums)),
        weights,
        inputs,
        given,
        results,
        unit,
    )


def _matrix(
    title: str,
    formula: str,
    rows: Sequence[str],
    weights: Floats,
    inputs: Floats,
    given: dict[str, Floats],
    results: dict[str, Floats],
    working: Callable[[int], str],
) -> NumberBlock:
    """Each column of weights is headed by the input that it multiplies."""
    values = np.column_stack([weights, *given.values(), *results.values()])
    columns = [*(f"×{short(x)}" for x in inputs.tolist()), *given, *results]

    def said(row: int, column: int) -> str:
        if column >= len(columns) - len(results):
            return f"{rows[row]}: {working(row)}"
        what = f"weight {column + 1}" if column < len(inputs) else columns[column]
        return f"{rows[row]}, {what}: {figure(values[row, column])}"

    return NumberBlock(title, formula, values, rows, columns, said, len(results))


def _output(
    passed: ForwardPass, softmax: Softmax, name: Callable[[int], str]
) -> Iterator[NumberBlock]:
    f, theta, bias = passed.features, passed.output_weights, passed.output_bias
    listed, word = list(softmax.listed), softmax.word
    if len(f) <= READABLE:
        yield _matrix(
            "output",
            "logit = θ_w · f(context) + b_w",
            [name(w) for w in listed],
            theta[listed],
            f,
            {"bias": bias[listed]},
            {"logit": passed.logits[listed]},
            lambda n: _sum(theta[listed[n]], f, bias[listed[n]], passed.logits[listed[n]]),
        )
        return
    products = theta[word] * f
    yield NumberBlock(
        "output",
        f"logit of “{name(word)}” = θ_w · f(context) + b_w = {figure(products.sum())} + "
        f"({figure(bias[word])}) = {figure(passed.logits[word])}",
        np.stack([f, theta[word], products]),
        ["f", "θ_w", "θ_w × f"],
        [],
        lambda _, n: (
            f"Unit {n + 1} of {len(f)}: θ_w × f = {figure(theta[word, n])} × ({figure(f[n])}) = "
            f"{figure(products[n])}"
        ),
    )


def _hand_made(
    model: HasFeatures, context: Context, softmax: Softmax, name: Callable[[int], str]
) -> NumberBlock:
    words = list(dict.fromkeys([softmax.word, *softmax.listed]))[: _LIKELIEST - 1]
    fired = [model.features(context, word) for word in words]
    rows = [f"{feature.template}: {feature.description}" for feature in fired[0]]
    weights = np.array([[feature.weight for feature in each] for each in fired], float).T
    f = [*(feature.value for feature in fired[0]), np.nan]
    values = np.column_stack([f, np.vstack([weights, softmax.logits[words]])])

    def said(row: int, column: int) -> str:
        if not column:
            return "A feature that fires is 1 in f(context), and all the others are 0."
        word, own = name(words[column - 1]), weights[:, column - 1]
        if row == len(rows):
            terms = " + ".join(f"({figure(weight)})" for weight in own[~np.isnan(own)]) or "0"
            return f"The logit of “{word}”: {terms} = {figure(values[row, column])}"
        if np.isnan(own[row]):
            return f"{rows[row]} has no weight for “{word}”, and adds nothing."
        return f"The weight of “{word}” for {rows[row]}: {figure(own[row])}"

    formula = "f(context) is made by hand; logit = θ_w · f(context)"
    return NumberBlock(
        "features", formula, values, [*rows, "logit"], ["f", *map(name, words)], said
    )


def _sum(weights: Floats, inputs: Floats, bias: float, total: float) -> str:
    """A long sum keeps its largest terms."""
    if len(inputs) <= READABLE:
        return weighted_sum(weights.tolist(), inputs.tolist(), bias, total)
    kept = largest(np.abs(weights * inputs), _TERMS_WRITTEN)
    rest = f"{len(inputs) - len(kept):,} smaller terms"
    return weighted_sum(weights[kept].tolist(), inputs[kept].tolist(), bias, total, rest)


def short(value: float, decimals: int = 2) -> str:
    """A number in a cell."""
    if np.isnan(value):
        return "–"
    is_whole = abs(value) >= 100 or value == round(value)
    text = f"{value:z.{0 if is_whole else decimals}f}"
    return text.replace("-", "−")
