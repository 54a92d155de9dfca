"""What the counts say about some predictions at one order, under the names that formulas use."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lmstudio.arrays import Floats, Ints, offsets_of, ranges
from lmstudio.models.ngram.counts import CountsOfLevel, Level, group
from lmstudio.models.terms import Counted, Term

EVERY = slice(None)


@dataclass(frozen=True, eq=False)
class Matches:
    """Where some predictions stand in one level of the counts."""

    level: Level
    #: Which of a lookup's predictions these are.
    rows: Ints | slice
    #: The nodes of their distinct contexts.
    contexts: Ints
    #: The place of each prediction's context in `contexts`. `EVERY` where they all share one.
    context_of: Ints | slice
    #: The node of each prediction's n-gram, or -1.
    ngrams: Ints
    #: `level.children(contexts)`, where that is known already.
    children: tuple[Ints, Ints] | None = field(default=None, kw_only=True)

    @classmethod
    def of_ngrams(cls, level: Level, nodes: Ints) -> Matches:
        """Predictions of n-grams that are known to be in the level."""
        contexts, context_of, _ = group(level.parents(nodes))
        return cls(level, EVERY, contexts, context_of, nodes)

    @cached_property
    def followers(self) -> tuple[Ints, Ints]:
        """The nodes that extend the contexts, and where each context's run of them starts."""
        first, lengths = self.children or self.level.children(self.contexts)
        return ranges(first, lengths), offsets_of(lengths)[:-1]


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each term holds a number for each prediction of a word `w` after a context `h`."""

    matches: Matches
    table: CountsOfLevel
    #: The raw counts one order down.
    table_below: CountsOfLevel | None = None
    #: The ids of `h` and `w`, where there is one prediction and it is being explained.
    ngram: tuple[int, ...] = ()

    @property
    def order(self) -> int:
        return self.table.level.order

    @property
    def counts_continuations(self) -> bool:
        """Whether the one prediction's count is of distinct tokens before it."""
        context = self.matches.contexts[0]
        opens = self.table_below and context >= self.table_below.level.first_opening
        return self.table.adjusted and not opens

    @cached_property
    def count(self) -> Term:
        nodes = self.matches.ngrams
        count, seen = np.zeros(len(nodes)), nodes >= 0
        count[seen] = self.table.count[nodes[seen]]
        if self.ngram and self.counts_continuations:
            meaning = "continuation count: distinct tokens seen before the n-gram"
            return Term(count, "a(h,w)", meaning, counted=Counted(self.ngram, "before"))
        return self._term(count, "c(h,w)", "times the word followed this context", "ngram")

    @cached_property
    def context_total(self) -> Term:
        total = self.sum_over_followers(self.follower_counts)
        if self.ngram and self.counts_continuations:
            return self._term(total, "a(h)", "continuation counts of all words here", "context")
        return self._term(total, "c(h)", "times this context was seen", "context")

    @cached_property
    def distinct_followers(self) -> Term:
        distinct = self.sum_over_followers(self.follower_counts > 0)
        return self._term(distinct, "T(h)", "distinct words seen after this context", "after")

    @cached_property
    def followers_by_count(self) -> tuple[Term, Term, Term]:
        """How many words after the context have a count of 1, of 2, and of 3 or more."""
        once = self.sum_over_followers(self.follower_counts == 1)
        twice = self.sum_over_followers(self.follower_counts == 2)
        more = self.distinct_followers.value - once - twice
        return (
            self._term(once, "N_1(h)", "words here with a count of 1", "after", 1),
            self._term(twice, "N_2(h)", "words here with a count of 2", "after", 2),
            self._term(more, "N_3+(h)", "words here with a count of 3 or more", "after", 3),
        )

    @cached_property
    def follower_counts(self) -> Ints:
        """The count of every word seen after the contexts, for `sum_over_followers`."""
        return self.table.count[self.matches.followers[0]]

    @cached_property
    def followers_below(self) -> Evidence:
        """The same words as `follower_counts`, each after its context less the oldest token."""
        assert self.table_below is not None
        suffixes = self.table.level.suffix[self.matches.followers[0]]
        return Evidence(Matches.of_ngrams(self.table_below.level, suffixes), self.table_below)

    def sum_over_followers(self, values: np.ndarray) -> Floats:
        """For each prediction, the sum of `values` over the words seen after its context."""
        if not len(values):
            return np.zeros(1)
        sums: Floats = np.add.reduceat(values, self.matches.followers[1], dtype=np.float64)
        return sums[self.matches.context_of]

    def _term(self, value: Floats, symbol: str, meaning: str, what: str, r: int = 0) -> Term:
        if not self.ngram:
            return Term(value, symbol, meaning)
        ngram = self.ngram if what == "ngram" else self.ngram[:-1]
        counted = Counted(ngram, what, self.counts_continuations, r)
        return Term(value, symbol, meaning, counted=counted)
