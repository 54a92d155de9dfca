"""Byte-pair encoding: subwords made by merging the most frequent pair of symbols, again and again.

Ties go to the pair that sorts first, so the same text gives the same merges on every machine.
"""

from __future__ import annotations

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from lmstudio.progress import SILENT, Progress
from lmstudio.text.vocabulary import UNKNOWN_SPELLINGS

if TYPE_CHECKING:
    import regex

Pair = tuple[str, str]
Symbols = tuple[str, ...]

#: Stands for the space before a word.
WORD_START = "▁"
#: The token for that same character where the text itself contains it.
LITERAL_MARK = "\\▁"
#: Merges are learned from this many of the most frequent words, which bounds time and memory.
MOST_WORDS = 100_000


@cache
def _pattern() -> regex.Pattern[str]:
    import regex

    return regex.compile(r"(?i:<unk>)|[\p{L}\p{M}\p{N}\u200c\u200d]{1,48}|[^\w<▁]{1,48}|.")


def words_of(run: str) -> list[Symbols]:
    """A run of text between spaces as single symbols, in groups that merges never cross."""
    words: list[Symbols] = []
    for word in _pattern().findall(run, concurrent=False):
        start = () if words else (WORD_START,)
        if word == WORD_START or word in UNKNOWN_SPELLINGS:
            words += filter(None, [start, (LITERAL_MARK if word == WORD_START else word,)])
        else:
            words.append((*start, *word))
    return words


def spelling(token: str) -> str:
    """The text that a token stands for."""
    return WORD_START if token == LITERAL_MARK else token.replace(WORD_START, " ")


def merge(word: Symbols, pair: Pair) -> Symbols:
    """`word` with each occurrence of `pair` made one symbol."""
    merged: list[str] = []
    for symbol in word:
        if symbol == pair[1] and merged and merged[-1] == pair[0]:
            merged[-1] += symbol
        else:
            merged.append(symbol)
    return tuple(merged)


def apply_merges(word: Symbols, ranks: Mapping[Pair, int]) -> Symbols:
    """Repeat on one word the merges that training made, earliest first."""
    while known := [pair for pair in itertools.pairwise(word) if pair in ranks]:
        word = merge(word, min(known, key=ranks.__getitem__))
    return word


def learn(
    sentences: Iterable[str], size: int, progress: Progress = SILENT
) -> tuple[Symbols, tuple[Pair, ...]]:
    """The alphabet, and the merges that bring it to `size` symbols or leave no pair seen twice."""
    alphabet, pairs = first_pairs(sentences, progress)
    symbols, merges = set(alphabet), list[Pair]()
    while len(symbols) < size and (best := pairs.most_frequent()):
        if len(merges) % 20 == 0:
            progress.report(len(symbols) / size, "Learning subwords")
        pairs.merge(best)
        merges.append(best)
        symbols.add("".join(best))
    return tuple(sorted(alphabet)), tuple(merges)


def first_pairs(
    sentences: Iterable[str], progress: Progress = SILENT
) -> tuple[set[str], PairCounts]:
    """The alphabet, and the pairs of neighbours before any merge."""
    runs: Counter[str] = Counter()
    for sentence in sentences:
        runs.update(sentence.split())
    counts: Counter[Symbols] = Counter()
    alphabet: set[str] = set()
    for run, count in runs.items():
        progress.check()
        for word in words_of(run):
            alphabet.update(word)
            counts[word] += count
    alphabet -= UNKNOWN_SPELLINGS
    return alphabet, PairCounts(counts.most_common(MOST_WORDS))


class PairCounts:
    """How often each pair of neighbours occurs, kept up to date as pairs are merged."""

    def __init__(self, counted_words: Sequence[tuple[Symbols, int]]) -> None:
        self._words = [word for word, _ in counted_words]
        self._weights = [count for _, count in counted_words]
        #: How many symbols the words come to, each word as often as it occurs.
        self.tokens = sum(len(word) * count for word, count in counted_words)
        self._counts: defaultdict[Pair, int] = defaultdict(int)
        self._words_with: defaultdict[Pair, list[int]] = defaultdict(list)
        for index, (word, count) in enumerate(counted_words):
            for pair in itertools.pairwise(word):
                self._counts[pair] += count
                self._words_with[pair].append(index)
        self._queue: list[tuple[int, Pair]] = []
        self._enqueue(self._counts)

    def most_frequent(self) -> Pair | None:
        while self._queue:
            negated, pair = heapq.heappop(self._queue)
            if -negated == self._counts[pair]:
                return pair
            self._enqueue([pair])  # Its count has changed since it was queued.
        return None

    def leaders(self, most: int) -> tuple[tuple[Pair, int], ...]:
        """The most frequent pairs with their counts. Unlike `most_frequent`, it takes none out."""
        found: dict[Pair, int] = {}
        while len(found) < most and (pair := self.most_frequent()):
            found[pair] = self._counts[pair]
        self._enqueue(found)
        return tuple(found.items())

    def words_with(self, pair: Pair) -> Iterator[tuple[Symbols, int]]:
        """The words that hold a pair, with their counts, in the order in which they were given."""
        for index in sorted(set(self._words_with[pair])):
            if pair in itertools.pairwise(self._words[index]):
                yield self._words[index], self._weights[index]

    def merge(self, pair: Pair) -> None:
        symbol, new_pairs = "".join(pair), set[Pair]()
        for index in set(self._words_with.pop(pair)):
            word, weight = self._words[index], self._weights[index]
            self._words[index] = merged = merge(word, pair)
            self.tokens -= weight * (len(word) - len(merged))
            for old in itertools.pairwise(word):
                self._counts[old] -= weight
            for new in itertools.pairwise(merged):
                self._counts[new] += weight
                if symbol in new:
                    self._words_with[new].append(index)
                    new_pairs.add(new)
        self._enqueue(new_pairs)

    def _enqueue(self, pairs: Iterable[Pair]) -> None:
        for pair in pairs:
            if self._counts[pair] > 1:
                heapq.heappush(self._queue, (-self._counts[pair], pair))
