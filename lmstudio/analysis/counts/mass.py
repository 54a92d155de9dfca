"""Where smoothing moves probability: what seen words lose in a context, and unseen words gain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.notation import Notation
from lmstudio.arrays import Ints, largest
from lmstudio.models.base import Context, Model
from lmstudio.models.capabilities import HasCounts


@dataclass(frozen=True)
class Share:
    """The probability of one word or a group of words, before and after smoothing."""

    name: str
    count: int
    #: The relative frequency.
    counted: float
    smoothed: float
    #: The symbol, where this is one word.
    word: str | None = None
    is_selected: bool = False

    @property
    def change(self) -> float:
        return self.smoothed - self.counted


@dataclass(frozen=True)
class Mass:
    #: The longest context that the model consults and training saw, else the longest it consults.
    context: str
    #: Whether the model has a longer context, which training never saw.
    is_shortened: bool
    #: The most frequent words here, then the rest as one.
    seen: tuple[Share, ...]
    #: The unseen words that gain most, then the rest as one.
    unseen: tuple[Share, ...]
    all_seen: Share
    all_unseen: Share


def has_counts(model: Model) -> bool:
    """Whether the model is a distribution made from the counts of its training text."""
    return isinstance(model, HasCounts) and model.is_distribution


def unpadded(ids: tuple[int, ...], start: int) -> tuple[int, ...]:
    """With at most one start symbol, as the counts have it."""
    return ids[max(ids.count(start) - 1, 0) :]


def where_mass_goes(
    model: Model, context: Context, word: int, notation: Notation, top: int = 4
) -> Mass:
    """For a model that `has_counts`. `word` is always listed, beside `top` seen words."""
    assert isinstance(model, HasCounts)
    vocabulary, counts = model.vocabulary, model.counts
    # Any symbol's explanation goes down the chain as far as the first context that was seen.
    steps = model.explain(context, 0).steps
    consulted = [unpadded(step.ngram[:-1], vocabulary.start) for step in steps if step.ngram]
    h = next((h for h in consulted if len(counts.followers(h)[0])), consulted[0])
    words, frequencies = counts.followers(h)
    count = np.zeros(len(vocabulary), np.int64)
    count[words] = frequencies
    p, total = model.distribution(context), max(int(count.sum()), 1)

    def share(name: str, ids: Ints, symbol: str | None = None) -> Share:
        times, chosen = int(count[ids].sum()), symbol is not None and ids[0] == word
        return Share(name, times, times / total, float(p[ids].sum()), symbol, bool(chosen))

    def shares(ids: Ints, rank: np.ndarray, how_many: int, kind: str) -> tuple[Share, ...]:
        how_many += len(ids) == how_many + 1
        listed = ids[largest(rank[ids], how_many)].tolist()
        if word in ids and word not in listed:
            listed[-1] = word
        rows = [
            share(notation.symbol(vocabulary, w), np.array([w]), vocabulary.symbol(w))
            for w in listed
        ]
        if len(rest := ids[~np.isin(ids, listed)]):
            rows.append(share(f"{len(rest):,} more {kind}", rest))
        return tuple(rows)

    unseen = np.flatnonzero(count == 0)
    return Mass(
        notation.ngram(vocabulary, h),
        h != consulted[0],
        shares(words, count, top, "seen"),
        shares(unseen, p, max(top // 2, 1), "unseen"),
        share(f"{len(words):,} seen", words),
        share(f"{len(unseen):,} unseen", unseen),
    )
