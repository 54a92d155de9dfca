"""Looking predictions up in the counts: the slow part of scoring, done once for all smoothers."""

from __future__ import annotations

import threading
import weakref
from abc import ABC, abstractmethod

import numpy as np

from lmstudio.arrays import Ints
from lmstudio.models.ngram.counts import Counts, group
from lmstudio.models.ngram.evidence import EVERY, Evidence, Matches
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences


class Lookup(ABC):
    """Some predictions, each a word after a context."""

    #: For each prediction, the highest order that its context can fill, `<s>` included.
    depth: Ints

    def __init__(self, counts: Counts, words: Ints) -> None:
        self.counts = counts
        self.words = words
        self._evidence: dict[tuple[int, bool], Evidence | None] = {}

    def __len__(self) -> int:
        return len(self.words)

    @abstractmethod
    def matches(self, order: int) -> Matches | None:
        """The predictions whose context was seen at this order, if any was."""

    def evidence(self, order: int, adjusted: bool = False) -> Evidence | None:
        if (order, adjusted) not in self._evidence:
            matches = self.matches(order)
            self._evidence[order, adjusted] = self._weigh(matches, adjusted) if matches else None
        return self._evidence[order, adjusted]

    def ngram(self, order: int) -> tuple[int, ...]:
        """The ids of the prediction, where there is only one."""
        return ()

    def _weigh(self, matches: Matches, adjusted: bool) -> Evidence:
        order = matches.level.order
        below = self.counts.table(order - 1) if order > 1 else None
        return Evidence(matches, self.counts.table(order, adjusted), below, self.ngram(order))


class TextLookup(Lookup):
    """Every token of some sentences."""

    def __init__(self, counts: Counts, sentences: Sentences) -> None:
        super().__init__(counts, sentences.ids)
        self.depth = sentences.positions + 2
        unigrams = np.where(self.words == counts.vocabulary.outside, -1, self.words)
        self._matches: list[Matches | None] = [
            Matches(counts.level(1), EVERY, np.zeros(1, np.int32), EVERY, unigrams)
        ]
        self._lock = threading.Lock()

    @staticmethod
    def of(dataset: Dataset, sentences: Sentences) -> TextLookup:
        """The lookup of these sentences, kept for as long as they are."""
        kept = dataset.derived(_kept_lookups)
        return kept.get(sentences) or kept.setdefault(
            sentences, TextLookup(Counts.of(dataset), sentences)
        )

    def matches(self, order: int) -> Matches | None:
        with self._lock:
            while len(self._matches) < order:
                self._matches.append(self._match_next_order())
        return self._matches[order - 1]

    def nodes(self, order: int) -> Ints:
        """The node of the n-gram of this order that ends at each token, or -1."""
        return self._nodes(self.matches(order))

    def _nodes(self, matches: Matches | None) -> Ints:
        nodes = np.full(len(self), -1, np.int32)
        if matches:
            nodes[matches.rows] = matches.ngrams
        return nodes

    def _match_next_order(self) -> Matches | None:
        level = self.counts.level(len(self._matches) + 1)
        parents = np.roll(self._nodes(self._matches[-1]), 1)
        parents[self.depth == 2] = self.counts.vocabulary.start if level.order == 2 else -1
        rows = np.flatnonzero(parents >= 0)
        contexts, context_of, _ = group(parents[rows])
        first, lengths = level.children(contexts)
        # An n-gram is a seen context only if something followed it.
        followed = lengths > 0
        kept = followed[context_of]
        rows, context_of = rows[kept], (np.cumsum(followed) - 1)[context_of[kept]]
        if not len(rows):
            return None
        ngrams = level.find(parents[rows], self.words[rows])
        children = first[followed], lengths[followed]
        return Matches(level, rows, contexts[followed], context_of, ngrams, children=children)


def _kept_lookups(_: Dataset) -> weakref.WeakKeyDictionary[Sentences, TextLookup]:
    return weakref.WeakKeyDictionary()


class ContextLookup(Lookup):
    """One word after one context, or else the whole vocabulary."""

    def __init__(
        self,
        counts: Counts,
        context: tuple[int, ...],
        word: int | None = None,
        unigrams: Lookup | None = None,
    ) -> None:
        """`unigrams` is an earlier lookup of the same words. At order 1 no context matters."""
        self._word, self._unigrams = word, unigrams
        words = np.arange(len(counts.vocabulary)) if word is None else np.array([word])
        super().__init__(counts, words)
        self._history = (counts.vocabulary.start, *context)
        self.depth = np.array([len(context) + 2])

    def evidence(self, order: int, adjusted: bool = False) -> Evidence | None:
        if order == 1 and self._unigrams:
            return self._unigrams.evidence(order, adjusted)
        return super().evidence(order, adjusted)

    def context(self, order: int) -> tuple[int, ...]:
        """What a model of this order sees. It stops at `<s>`."""
        return self._history[max(len(self._history) - order + 1, 0) :]

    def ngram(self, order: int) -> tuple[int, ...]:
        return () if self._word is None else (*self.context(order), self._word)

    def matches(self, order: int) -> Matches | None:
        if order > self.depth[0]:
            return None
        level = self.counts.level(order)
        contexts = np.array([self.counts.node(self.context(order))])
        (first,), (length,) = level.children(contexts)
        if not length:
            return None
        nodes = np.arange(first, first + length, dtype=np.int32)
        node_of_word = np.full(level.width, -1, np.int32)
        node_of_word[level.words(nodes)] = nodes
        return Matches(level, EVERY, contexts, EVERY, node_of_word[self.words])
