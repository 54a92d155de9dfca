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

import numpy as np

from lmstudio.arrays import Bools, Ints, slices, tally_of
from lmstudio.models.ngram.counting import count_bigrams, count_longer, firsts, sort
from lmstudio.models.ngram.room import require_room_to_count
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset


def group(keys: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct keys in order, the place of each key among them, and where each one occurs."""
    ordered, order = sort(keys)
    first = firsts(ordered)
    starts = np.flatnonzero(first)
    distinct = ordered.take(starts)
    del ordered
    places = np.empty(len(keys), np.int32)
    places[order] = np.cumsum(first, dtype=np.int32) - 1
    return distinct, places, order.take(starts)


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
        keys = self.keys[nodes]
        # numpy divides several times faster than it takes a remainder.
        return keys - keys // self.width * self.width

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
    #: `<s>` has the highest id, so the n-grams that begin with it are those from this node on.
    first_opening: int

    @property
    def opens_sentence(self) -> Bools:
        opens = np.zeros(len(self), bool)
        opens[self.first_opening :] = True
        return opens


@dataclass(frozen=True, eq=False)
class CountsOfLevel:
    """One count for each n-gram of a level: the raw one, or Kneser-Ney's adjusted one."""

    level: Level
    count: Ints
    adjusted: bool

    @cached_property
    def counts_of_counts(self) -> Ints:
        """Item r is n_r, the number of n-grams with count r. Item 0 is 0."""
        tally = np.zeros(self.count.max(initial=1) + 1, np.int64)
        for piece in slices(len(self.count)):
            found = np.bincount(self.count[piece])
            tally[: len(found)] += found
        tally[0] = 0
        return tally

    @cached_property
    def contexts(self) -> int:
        """How many different contexts the level's n-grams have."""
        return int(np.count_nonzero(np.diff(self.level.parents(), prepend=-1)))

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
            count=tally_of(self.train.ids, len(symbols)),
            suffix=np.zeros(len(symbols), np.int32),
            first_opening=self.vocabulary.start,
        )
        self._levels = [unigrams]
        self._tables: dict[tuple[int, bool], CountsOfLevel] = {}
        #: The places in the training ids at which the highest order's n-grams end, node by node.
        self._ends: Ints = np.zeros(0, np.int32)
        self._lock = threading.Lock()

    @staticmethod
    def of(dataset: Dataset) -> Counts:
        return dataset.derived(Counts)

    def level(self, order: int, progress: Progress = SILENT) -> Level:
        if len(self._levels) < order:
            # An order that another thread has half counted would be reckoned twice.
            with self._lock:
                require_room_to_count(self.train, len(self._levels), order, progress)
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
                count = tally_of(self.level(order + 1).suffix, len(level))
                count[level.first_opening :] = level.count[level.first_opening :]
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
        if below.order == 1:
            longer = count_bigrams(self.train, below.width, self.vocabulary.start)
        else:
            longer = count_longer(self.train, below.width, self._ends, below.count)
        keys, count, suffix, self._ends = longer
        first_opening = int(keys.searchsorted(below.first_opening * below.width))
        self._levels.append(Level(below.order + 1, below.width, keys, count, suffix, first_opening))
