"""The n-gram counts of a dataset, shared by every count-based model on it.

Each order is a sorted array of `parent * width + word` keys, where `parent` is the place of the
n-gram's context in the order below. The place of an n-gram in its order is called its node, and
-1 stands for an n-gram that was never seen.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from lmstudio.arrays import Bools, Ints
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset


def _sort(keys: Ints, nearly_sorted: bool = False) -> tuple[Ints, Ints]:
    """The keys in order, and the place that each came from."""
    bits = len(keys).bit_length()
    # The stable sort is a merge sort, which has little to do for keys that are nearly in order.
    kind: Literal["stable", "quicksort"] = "stable" if nearly_sorted else "quicksort"
    if int(keys.max(initial=0)).bit_length() + bits >= 64:
        order = np.argsort(keys, kind=kind).astype(np.int32)
        return keys[order], order
    # Sorting values is several times faster than sorting indices, so each key carries its own.
    ordered: Ints = keys.astype(np.int64)
    ordered <<= bits
    ordered |= np.arange(len(keys), dtype=np.int32)
    ordered.sort(kind=kind)
    order = ordered.astype(np.int32)
    order &= (1 << bits) - 1
    ordered >>= bits
    return ordered, order


def _firsts(ordered: Ints) -> Bools:
    """Where each run of equal keys begins."""
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first


def group(keys: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct keys in order, the place of each key among them, and where each one occurs."""
    ordered, order = _sort(keys)
    first = _firsts(ordered)
    distinct = ordered[first]
    del ordered
    places = np.empty(len(keys), np.int32)
    places[order] = np.cumsum(first, dtype=np.int32) - 1
    return distinct, places, order[first]


@dataclass(frozen=True, eq=False)
class Ngrams:
    """The n-grams of one order. Order 1 lists every symbol and `<s>`, seen or not."""

    order: int
    width: int
    keys: Ints

    def __len__(self) -> int:
        return len(self.keys)

    def parents(self, nodes: Ints | slice = slice(None)) -> Ints:
        return self.keys[nodes] // self.width

    def words(self, nodes: Ints | slice = slice(None)) -> Ints:
        return self.keys[nodes] % self.width

    def find(self, parents: Ints, words: Ints) -> Ints:
        """The node of each word after its context."""
        if not len(self):
            return np.full(len(words), -1, np.int32)
        # Binary search stays in the cache when it is asked in order.
        wanted, back, _ = group(parents.astype(np.int64) * self.width + words)
        nodes = np.minimum(np.searchsorted(self.keys, wanted), len(self) - 1)
        return np.where(self.keys[nodes] == wanted, nodes, -1).astype(np.int32)[back]

    def children(self, parents: Ints) -> tuple[Ints, Ints]:
        """For each context, the first node that extends it and how many do."""
        lowest = parents.astype(np.int64) * self.width
        first = np.searchsorted(self.keys, lowest)
        return first, np.searchsorted(self.keys, lowest + self.width) - first


def node_of(levels: Iterable[Ngrams], ngram: Sequence[int]) -> int:
    """The node of one n-gram. The empty one, which is the unigrams' context, is node 0."""
    node = 0
    for word, level in zip(ngram, levels, strict=False):
        key = node * level.width + word
        node = int(level.keys.searchsorted(key))
        if node == len(level) or level.keys[node] != key:
            return -1
    return node


def ids_of(levels: Sequence[Ngrams], nodes: Ints) -> Ints:
    """The ids of these n-grams of the last level, a row each."""
    columns = []
    for level in reversed(levels):
        columns.append(level.words(nodes))
        nodes = level.parents(nodes)
    return np.stack(columns[::-1], axis=1)


@dataclass(frozen=True, eq=False)
class Level(Ngrams):
    """The n-grams of one order, as they were counted."""

    count: Ints
    #: The node, one order down, of the n-gram without its oldest token.
    suffix: Ints
    opens_sentence: Bools


@dataclass(frozen=True, eq=False)
class CountsOfLevel:
    """One count for each n-gram of a level: the raw one, or Kneser-Ney's adjusted one."""

    level: Level
    count: Ints
    adjusted: bool

    @cached_property
    def counts_of_counts(self) -> Ints:
        """Item r is n_r, the number of n-grams with count r. Item 0 is 0."""
        tally = np.bincount(self.count, minlength=2)
        tally[0] = 0
        return tally

    def n(self, count: int) -> int:
        """n_r."""
        return int(self.counts_of_counts[count]) if count < len(self.counts_of_counts) else 0


class Counts:
    """Orders are counted when first asked for, each from the one below."""

    def __init__(self, dataset: Dataset) -> None:
        self.vocabulary = dataset.vocabulary
        self.train = dataset.train
        symbols = np.arange(self.vocabulary.start + 1)
        unigrams = Level(
            order=1,
            width=self.vocabulary.outside + 1,
            keys=symbols,
            count=np.bincount(self.train.ids, minlength=len(symbols)).astype(np.int32),
            suffix=np.zeros(len(symbols), np.int32),
            opens_sentence=symbols == self.vocabulary.start,
        )
        self._levels = [unigrams]
        self._tables: dict[tuple[int, bool], CountsOfLevel] = {}
        #: For the highest counted order: the places in the training ids at which its n-grams end,
        #: in the order of their nodes, and the node that ends at each of those places.
        self._ends: Ints = np.zeros(0, np.int32)
        self._nodes: Ints = self.train.ids
        self._lock = threading.Lock()

    @staticmethod
    def of(dataset: Dataset) -> Counts:
        return dataset.derived(Counts)

    def level(self, order: int, progress: Progress = SILENT) -> Level:
        while len(self._levels) < order:
            progress.report(len(self._levels) / order, f"Counting {len(self._levels) + 1}-grams")
            with self._lock:
                if len(self._levels) < order:
                    self._count_next_order()
        return self._levels[order - 1]

    def table(self, order: int, adjusted: bool = False) -> CountsOfLevel:
        if (order, adjusted) not in self._tables:
            level = self.level(order)
            count = level.count
            if adjusted:
                before = np.bincount(self.level(order + 1).suffix, minlength=len(level))
                count = np.where(level.opens_sentence, count, before.astype(np.int32))
            self._tables[order, adjusted] = CountsOfLevel(level, count, adjusted)
        return self._tables[order, adjusted]

    def node(self, ngram: Sequence[int]) -> int:
        return node_of(map(self.level, range(1, len(ngram) + 1)), ngram)

    def count(self, ngram: Sequence[int]) -> int:
        node = self.node(ngram)
        return int(self.level(len(ngram)).count[node]) if node >= 0 else 0

    def followers(self, context: Sequence[int]) -> tuple[Ints, Ints]:
        """The words seen after a context, and how often each was."""
        level = self.level(len(context) + 1)
        (first,), (length,) = level.children(np.array([self.node(context)]))
        nodes = first + np.flatnonzero(level.count[first : first + length])
        return level.words(nodes), level.count[nodes]

    def ngrams(self, order: int, nodes: Ints) -> Ints:
        """The ids of these n-grams, a row each."""
        return ids_of([self.level(n) for n in range(1, order + 1)], nodes)

    def occurrences(self, ngram: Sequence[int]) -> Ints:
        """The places in the training ids at which this n-gram ends, in reading order."""
        ids, offsets = self.train.ids, self.train.offsets
        opens = ngram[0] == self.vocabulary.start
        words = [word for word in ngram if word != self.vocabulary.start]
        places: Ints = np.flatnonzero(ids == words[-1])
        before = places - offsets[self.train.sentence_at(places)]
        places = places[before == len(words) - 1 if opens else before >= len(words) - 1]
        for back, word in enumerate(reversed(words[:-1]), 1):
            places = places[ids[places - back] == word]
        return places

    def _count_next_order(self) -> None:
        below = self._levels[-1]
        keys, ends = self._extended(below)
        keys, order = _sort(keys, nearly_sorted=below.order > 1)
        ends = ends.take(order)
        del order
        starts = np.flatnonzero(_firsts(keys))
        keys, count = keys.take(starts), np.diff(starts, append=len(ends)).astype(np.int32)
        level = Level(
            order=below.order + 1,
            width=below.width,
            keys=keys,
            count=count,
            suffix=self._nodes.take(ends.take(starts)),
            opens_sentence=below.opens_sentence.take(keys // below.width),
        )
        del starts
        nodes = np.empty(len(self._nodes), np.int32)
        nodes[ends] = _nodes_in_order(level)
        self._nodes, self._ends = nodes, ends
        self._levels.append(level)

    def _extended(self, below: Level) -> tuple[Ints, Ints]:
        """The key of every occurrence of an n-gram one order up, and the place where it ends.

        From the trigrams on they come in the order of their contexts, so are nearly sorted.
        """
        ids, offsets = self.train.ids, self.train.offsets
        ends: Ints
        if below.order == 1:
            contexts, words, ends = np.roll(ids, 1), ids, np.arange(len(ids), dtype=np.int32)
            contexts[offsets[:-1]] = self.vocabulary.start
        else:
            following = np.roll(ids, -1)
            following[offsets[1:] - 1] = -1
            words = following.take(self._ends)
            goes_on = words >= 0
            contexts, words = _nodes_in_order(below)[goes_on], words[goes_on]
            ends = self._ends[goes_on] + 1
        keys: Ints = contexts.astype(np.int64)
        keys *= below.width
        keys += words
        return keys, ends


def _nodes_in_order(level: Level) -> Ints:
    """Each node, as often as its n-gram occurs."""
    return np.repeat(np.arange(len(level), dtype=np.int32), level.count)
