"""Contexts by words: the table of counts, or of a model's probabilities."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.focus import Probe
from lmstudio.analysis.notation import Notation, probability
from lmstudio.analysis.working.worksheet import as_quotient, normaliser_of
from lmstudio.arrays import Floats, Ints, largest
from lmstudio.models.base import Context, Model
from lmstudio.models.ngram.counts import Counts
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.vocabulary import Vocabulary

#: A corpus with more contexts or words than this is shown by its most frequent ones.
MOST_SHOWN = 60
#: A longer fraction, or one over a larger total, is hard to compare with its neighbours.
LONGEST_FRACTION, LARGEST_TOTAL = 7, 999

Ids = tuple[int, ...]


@dataclass(frozen=True)
class Axes:
    """Which contexts and words a table has. A context that opens a sentence has one `<s>`."""

    contexts: tuple[Ids, ...]
    words: Ids
    #: Whether some were left out for being rare.
    is_cut: bool = False


@dataclass(frozen=True, eq=False)
class CountGrid:
    vocabulary: Vocabulary
    axes: Axes
    row_names: tuple[str, ...]
    column_names: tuple[str, ...]
    #: A row for each context. NaN where a probability is undefined.
    values: Floats
    #: Each row's total count, or else the denominator of its probabilities where there is one.
    totals: tuple[float | None, ...]
    holds_counts: bool
    #: Whether every probability is a short fraction. One table never mixes them with decimals.
    in_fractions: bool = False

    def text(self, row: int, column: int) -> str:
        value = float(self.values[row, column])
        if self.holds_counts:
            return f"{value:,.0f}"
        if self.in_fractions and value > 0:
            return _short_fraction(value, self.totals[row])
        return probability(value)

    def probe(self, row: int, column: int) -> Probe:
        context = _without_start(self.axes.contexts[row], self.vocabulary)
        word = self.vocabulary.symbol(self.axes.words[column])
        return Probe(word, tuple(self.vocabulary.spell(context)))


def context_seen(ids: Ids, order: int | None, start: int) -> Ids:
    """What a model of this order sees after the first `ids` of a sentence."""
    history = (start, *ids)
    return history if order is None else history[max(len(history) - order + 1, 0) :]


def sentence_axes(ids: Ids, order: int | None, vocabulary: Vocabulary, before: Ids = ()) -> Axes:
    """The contexts and words of one sentence, in its order. Running text has ids `before` it."""
    contexts = (context_seen(before + ids[:n], order, vocabulary.start) for n in range(len(ids)))
    words = (word for word in ids if word != vocabulary.outside)
    return Axes(tuple(dict.fromkeys(contexts)), tuple(dict.fromkeys(words)))


def corpus_axes(dataset: Dataset, order: int | None, progress: Progress = SILENT) -> Axes:
    """Every context and word of the training text. With no order, the sentences' openings."""
    counts, vocabulary = Counts.of(dataset), dataset.vocabulary
    length = 3 if order is None else order - 1
    found: dict[Ids, int] = {(vocabulary.start,) if length else (): len(dataset.train.ids)}
    for n in range(1, length + 1):
        level = counts.level(n, progress)
        usable = level.opens_sentence | (n == length and order is not None)
        frequency = level.count * (usable & (level.words() != vocabulary.end))
        nodes: Ints = largest(frequency, MOST_SHOWN + 1)
        nodes = nodes[frequency[nodes] > 0]
        ngrams = map(tuple, counts.ngrams(n, nodes).tolist())
        found.update(zip(ngrams, frequency[nodes].tolist(), strict=True))
    frequent = sorted(found, key=lambda context: -found[context])[:MOST_SHOWN]
    contexts = sorted(frequent, key=lambda h: [-1 if w == vocabulary.start else w for w in h])
    words = np.sort(largest(counts.level(1).count[: len(vocabulary)], MOST_SHOWN))
    is_cut = len(found) > MOST_SHOWN or len(vocabulary) > MOST_SHOWN
    return Axes(tuple(contexts), tuple(words.tolist()), is_cut)


def count_grid(dataset: Dataset, axes: Axes, notation: Notation) -> CountGrid:
    values, totals = np.zeros((len(axes.contexts), len(axes.words))), []
    for row, context in enumerate(axes.contexts):
        words, frequencies = Counts.of(dataset).followers(context)
        every = np.zeros(len(dataset.vocabulary))
        every[words] = frequencies
        values[row] = every[list(axes.words)]
        totals.append(float(frequencies.sum()))
    names = _names(dataset.vocabulary, axes, notation)
    return CountGrid(dataset.vocabulary, axes, *names, values, tuple(totals), True)


def probability_grid(
    model: Model,
    axes: Axes,
    notation: Notation,
    label: str | None = None,
    progress: Progress = SILENT,
) -> CountGrid:
    """`axes` must be for the model's own order."""
    values, totals = np.zeros((len(axes.contexts), len(axes.words))), []
    for row, ids in enumerate(axes.contexts):
        progress.check()
        context = Context(_without_start(ids, model.vocabulary), label)
        p = model.distribution(context)
        values[row] = p[list(axes.words)] if p.any() else np.nan
        normaliser = normaliser_of(model.explain(context, int(p.argmax())))
        totals.append(normaliser.value if normaliser else None)
    names = _names(model.vocabulary, axes, notation)
    in_fractions = all(
        _short_fraction(value, total)
        for row_values, total in zip(values.tolist(), totals, strict=True)
        for value in row_values
        if value > 0
    )
    return CountGrid(model.vocabulary, axes, *names, values, tuple(totals), False, in_fractions)


def _short_fraction(value: float, total: float | None) -> str:
    """Empty where there is none."""
    quotient = as_quotient(value, total) if (total or 0) <= LARGEST_TOTAL else ""
    return quotient if len(quotient) <= LONGEST_FRACTION else ""


def _without_start(context: Ids, vocabulary: Vocabulary) -> Ids:
    return context[context.count(vocabulary.start) :]


def _names(
    vocabulary: Vocabulary, axes: Axes, notation: Notation
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    rows = (notation.ngram(vocabulary, context) or "any context" for context in axes.contexts)
    return tuple(rows), tuple(notation.symbol(vocabulary, word) for word in axes.words)
