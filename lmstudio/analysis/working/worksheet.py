"""The worksheet: counts, adjusted counts, normalisers and probabilities, as on a blackboard.

In every row, probability = adjusted count / normaliser. The normaliser is the denominator of the
model's own formula, so the adjusted count includes whatever shorter contexts contribute.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lmstudio.analysis.counts.mass import unpadded
from lmstudio.analysis.focus import Prediction, Probe
from lmstudio.analysis.notation import Notation, visible
from lmstudio.analysis.table import Cell, Column, LazyRows, Table
from lmstudio.analysis.working.chain_rule import explain_each, work_out_sentence
from lmstudio.analysis.working.expression import decimal, is_exact, small_fraction
from lmstudio.analysis.working.formula import terms_of
from lmstudio.analysis.working.markup import plain
from lmstudio.models.base import Model
from lmstudio.models.capabilities import HasCounts
from lmstudio.models.explanation import Explanation
from lmstudio.progress import SILENT, Progress

COLUMNS = (
    Column("as written", "The n-gram, in the words of the sentence."),
    Column("as read", "The n-gram as the model reads it, with unknown words replaced."),
    Column("count", "How often the n-gram occurs in the training text.", True),
    Column("adjusted count", "The count after smoothing: probability × normaliser.", True),
    Column("normaliser", "The denominator: the sum of all adjusted counts after a context.", True),
    Column("probability", "The adjusted count over the normaliser.", True),
    Column("decimal", "The same probability, to four digits.", True),
)
#: The `target` of the cells that stand for the whole sentence.
TOTAL = "total"


@dataclass(frozen=True)
class Normaliser:
    value: float
    #: Where it is that of a shorter context than the model's longest, the name of that step.
    step: str = ""


def normaliser_of(explanation: Explanation) -> Normaliser | None:
    """The denominator that the probability stands over, if its formula has one."""
    steps = explanation.steps
    for step in steps:
        for term in terms_of(step, steps):
            if term.operation != "/":
                continue
            denominator = term.children[1]
            if term is steps[0].term or any(inner.counted for inner in denominator.walk()):
                shorter = step is not steps[0] and bool(steps[0].ngram)
                return Normaliser(float(denominator), step.name if shorter else "")
    return None


def as_quotient(p: float, normaliser: float | None) -> str:
    """Such as 2/4 where both parts are exact; else a small fraction; else empty."""
    if normaliser == 0:
        return "0/0"
    if normaliser and is_exact(normaliser, 6) and is_exact(p * normaliser, 6):
        return f"{decimal(p * normaliser, 6)}/{decimal(normaliser, 6)}"
    return str(small_fraction(p) or "")


def sentence_worksheet(
    model: Model,
    sentence: str,
    notation: Notation,
    label: str | None = None,
    progress: Progress = SILENT,
) -> Table:
    """A row for each prediction, whose cells' `target` is its index, and then the product."""
    tokens = [*map(visible, model.tokenizer.tokenize(sentence)), notation.end]
    rows = []
    for index, explanation in enumerate(explain_each(model, sentence, label, progress)):
        context = _context_of(model, explanation)
        ngram = (*context, explanation.word)
        written = ([notation.start] * len(context) + tokens[: index + 1])[-len(ngram) :]
        names = " ".join(written), notation.ngram(model.vocabulary, ngram)
        count = None
        if isinstance(model, HasCounts):
            count = model.counts.count(unpadded(ngram, model.vocabulary.start))
        p, normaliser = explanation.probability, normaliser_of(explanation)
        rows.append(_row(names, count, p, normaliser, index))
    product = work_out_sentence(model, sentence, notation, label, progress).headline.sides
    exact = plain(product[0].row) if len(product) > 1 else ""
    texts = ["product", "", "", "", "", exact, plain(product[-1].row)]
    rows.append([Cell(text, strong=True, target=TOTAL) for text in texts])
    return Table(COLUMNS, rows, "each prediction of the sentence")


def context_worksheet(model: Model, prediction: Prediction, notation: Notation) -> Table:
    """A row for each symbol after the context, likeliest first. Each `target` is a `Probe`."""
    vocabulary, p = model.vocabulary, model.distribution(prediction.context)
    ranked = np.argsort(-p, kind="stable")
    explanation = model.explain(prediction.context, int(ranked[0]))
    context, normaliser = explanation.context, normaliser_of(explanation)
    tokens = [notation.start] * len(context) + list(map(visible, prediction.context_tokens))
    written, read = tokens[len(tokens) - len(context) :], notation.ngram(vocabulary, context)
    counts = None
    if isinstance(model, HasCounts):
        words, frequencies = model.counts.followers(unpadded(context, vocabulary.start))
        counts = np.zeros(len(p), np.int64)
        counts[words] = frequencies
    if math.isnan(explanation.probability):
        p = np.full(len(p), np.nan)

    def row(index: int) -> Sequence[Cell]:
        word = int(ranked[index])
        name = notation.symbol(vocabulary, word)
        names = " ".join([*written, name]), f"{read} {name}".lstrip()
        count = None if counts is None else int(counts[word])
        probe = Probe(vocabulary.symbol(word), prediction.context_tokens)
        cells = _row(names, count, float(p[word]), normaliser, probe)
        return [replace(cell, strong=True) for cell in cells] if word == prediction.word else cells

    title = f"all {len(p):,} symbols" + (f" after “{' '.join(written)}”" if written else "")
    return Table(COLUMNS, LazyRows(len(p), row), title)


def _context_of(model: Model, explanation: Explanation) -> tuple[int, ...]:
    """What the model looked at. The explanation of a new word does not say."""
    if explanation.word != model.vocabulary.outside or model.order is None:
        return explanation.context
    history = (model.vocabulary.start, *explanation.context)
    return history[max(len(history) - model.order + 1, 0) :]


def _row(
    names: tuple[str, str],
    count: int | None,
    p: float,
    normaliser: Normaliser | None,
    target: int | Probe,
) -> list[Cell]:
    def figure(value: float | None, tooltip: str = "") -> Cell:
        if value is None:
            return Cell("–", dim=True, target=target)
        return Cell(decimal(value, 6 if is_exact(value, 6) else 4), value, tooltip, target=target)

    total = normaliser.value if normaliser else None
    adjusted = None if total is None else 0.0 if math.isnan(p) else p * total
    below = figure(total)
    if normaliser and normaliser.step:
        tooltip = f"The longer context never occurred, so this is the {normaliser.step}'s."
        below = replace(below, text=f"{below.text} ({normaliser.step})", tooltip=tooltip)
    quotient = as_quotient(p, total)
    if not quotient and adjusted is not None and total:
        quotient = f"{decimal(adjusted)}/{decimal(total)}"
    reduced = small_fraction(p)
    if reduced and str(reduced) != quotient:
        quotient += f" = {reduced}"
    return [
        Cell(names[0], target=target),
        Cell("same" if names[0] == names[1] else names[1], dim=names[0] == names[1], target=target),
        figure(count),
        figure(adjusted),
        below,
        Cell(quotient or decimal(p), p, target=target),
        Cell(decimal(p), p, repr(p), target=target),
    ]
