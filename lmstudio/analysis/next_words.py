"""What models expect after the selected context, and what the training text had there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.focus import Focus
from lmstudio.arrays import Ints, largest
from lmstudio.models.base import Model
from lmstudio.models.capabilities import HasCounts
from lmstudio.models.ngram.counts import Counts
from lmstudio.text.dataset import Dataset


@dataclass(frozen=True)
class Candidate:
    word: int
    p: float
    rank: int


@dataclass(frozen=True)
class Expected:
    #: Empty where the model has no distribution.
    likeliest: tuple[Candidate, ...]
    selected: Candidate
    context: tuple[str, ...]
    #: The same, as text.
    written: str
    #: Whether a word stands at this place, or is asked about. If not, `selected` is only the end.
    has_selected: bool


def expected(model: Model, focus: Focus, top: int) -> Expected:
    chosen = focus.prediction(model)
    p = model.distribution(chosen.context)
    listed = p
    is_after_typing = focus.looks_ahead and not (focus.probe and focus.probe.context is not None)
    if is_after_typing and (allowed := model.tokenizer.may_follow(focus.sentence)) is not None:
        listed = np.where(allowed, p, 0.0)

    def candidate(word: int) -> Candidate:
        own = float(p[word]) if word < len(p) else 0.0
        return Candidate(word, own, int((p > own).sum()) + 1)

    likeliest = tuple(candidate(word) for word in largest(listed, top).tolist() if listed[word])
    tokens, has_selected = chosen.context_tokens, bool(focus.probe) or not focus.looks_ahead
    written = model.tokenizer.join(tokens)
    return Expected(likeliest, candidate(chosen.word), tokens, written, has_selected)


@dataclass(frozen=True)
class WordShare:
    """One word, or with no `word` a group of words."""

    word: int | None
    words: int
    count: int
    #: One for each model.
    p: tuple[float, ...]


@dataclass(frozen=True)
class AgainstCounts:
    #: The tokens that the counts are conditioned on, `<s>` among them if it is that near.
    context: tuple[int, ...]
    total: int
    #: The most frequent words here, and the selected one.
    listed: tuple[WordShare, ...]
    selected: int
    unseen: WordShare


def against_counts(
    dataset: Dataset, models: Sequence[Model], focus: Focus, top: int
) -> AgainstCounts:
    """For models on this dataset's vocabulary.

    The counts are those after the shortest context that one of the count models uses, so that a
    word unseen there is unseen to them all. If training never had it, it is shortened until it did.
    """
    chosen = [focus.prediction(model) for model in models]
    orders = [model.order for model in models if isinstance(model, HasCounts) and model.order]
    order = min((n for n in orders if n > 1), default=min(orders, default=2))
    whole = (dataset.vocabulary.start, *chosen[0].context.ids)
    context, counts = whole[max(len(whole) - order + 1, 0) :], Counts.of(dataset)
    while context and not len(counts.followers(context)[0]):
        context = context[1:]
    words, frequencies = counts.followers(context)
    count = np.zeros(len(dataset.vocabulary), np.int64)
    count[words] = frequencies
    p = np.stack([m.distribution(c.context) for m, c in zip(models, chosen, strict=True)])

    def outcome(ids: Ints, word: int | None = None) -> WordShare:
        return WordShare(word, len(ids), int(count[ids].sum()), tuple(p[:, ids].sum(1).tolist()))

    listed, selected = words[largest(frequencies, top)].tolist(), chosen[0].word
    if selected not in listed and selected < len(count):
        listed.append(selected)
    return AgainstCounts(
        context,
        int(count.sum()),
        tuple(outcome(np.array([word]), word) for word in listed),
        selected,
        outcome(np.flatnonzero(count == 0)),
    )
