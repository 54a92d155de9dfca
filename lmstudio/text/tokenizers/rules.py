"""What the built-in tokenizers share: they normalise a text, cut it by rule, and look tokens up."""

from __future__ import annotations

import itertools
from abc import abstractmethod
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lmstudio.arrays import Ints, offsets_of, ranges, slices
from lmstudio.progress import SILENT, Progress
from lmstudio.text.encoded import Tokenized
from lmstudio.text.languages import lower_case
from lmstudio.text.normalising import (
    are_normal,
    normalise,
    normalise_running,
    origins,
    without_invisibles,
)
from lmstudio.text.tokenizers.base import Span, Tokenizer
from lmstudio.text.tokenizers.numbering import RunNumbering
from lmstudio.text.vocabulary import LINE_END

#: In characters. One C call holds the interpreter lock throughout, so long texts go in pieces.
_SHORTEST_PIECE, _LONGEST_PIECE = 8_000, 200_000


@dataclass(frozen=True)
class RuleTokenizer(Tokenizer):
    """Cuts in two steps: into runs that no token crosses, and then each run into tokens."""

    #: Whether `split` leaves every run whole.
    runs_are_tokens: ClassVar[bool] = False

    @abstractmethod
    def runs(self, text: str) -> list[str]:
        """A normalised and folded text in pieces that `split` alike wherever they stand."""

    def split(self, run: str) -> list[str]:
        return [run]

    @abstractmethod
    def join_line(self, tokens: Sequence[str]) -> str:
        """The text of tokens among which there is no line end."""

    @property
    def inventory(self) -> tuple[str, ...]:
        """Tokens that belong in the vocabulary even if the training text never needs them."""
        return ()

    def normalise(self, text: str) -> str:
        if not self.running:
            return normalise(text)
        return normalise_running(text if text.isascii() else without_invisibles(text))

    def fold(self, text: str) -> str:
        return lower_case(text, self.language) if self.lowercase else text

    def tokenize(self, text: str, unfinished: bool = False) -> list[str]:
        return self.cut(self.fold(self.normalise(text)))

    def cut(self, folded: str) -> list[str]:
        return [token for run in self.runs(folded) for token in self.split(run)]

    def ids(self, text: str, unfinished: bool = False) -> list[int]:
        return self.vocabulary.ids(self.tokenize(text, unfinished))

    def spans(self, text: str) -> list[Span]:
        normalised = self.normalise(text)
        spans = self.spans_in(self.fold(normalised))
        if text.startswith(normalised):
            return spans
        typed = [*origins(normalised, text), (len(text), len(text))]
        return [(typed[a][0], typed[b - 1][1] if a < b else typed[a][0]) for a, b in spans]

    def spans_in(self, folded: str) -> list[Span]:
        """Where each token lies in a text that is already normalised and folded."""
        return list(find_in_turn(self.cut(folded), folded))

    def decode(self, ids: Sequence[int]) -> str:
        return self.join(self.vocabulary.spell(ids))

    def join(self, tokens: Sequence[str]) -> str:
        """Text that tokenizes to these tokens again, if they were the tokens of any text."""
        groups = itertools.groupby(tokens, key=lambda token: token == LINE_END)
        return "".join(
            "".join(group) if are_line_ends else self.join_line(list(group))
            for are_line_ends, group in groups
        )

    def tokenize_all(self, texts: Sequence[str], progress: Progress = SILENT) -> Tokenized:
        """No token crosses a space. What stands between two spaces recurs, and is cut only once."""
        sizes = np.fromiter(map(len, texts), np.int64, len(texts))
        numbering, normalised, numbered = RunNumbering(int(sizes.sum())), list[str](), []
        for piece in pieces_of(sizes):
            progress.report(0.9 * piece.start / len(texts), "Splitting into tokens")
            normalised += self._normalise_all(texts[piece])
            numbered.append(numbering.number(list(map(self.fold, normalised[piece]))))
        types = numbering.runs
        if not self.runs_are_tokens or self.running or "" in types:
            types = self._cut_runs(types, numbered, progress.part(0.9, 1))
        numbers = np.concatenate([np.zeros(0, np.int32), *(numbers for numbers, _ in numbered)])
        lengths = np.concatenate([np.zeros(0, np.int64), *(lengths for _, lengths in numbered)])
        return Tokenized(normalised, types, numbers, lengths)

    def _normalise_all(self, texts: Sequence[str]) -> Iterable[str]:
        return texts if not self.running and are_normal(texts) else map(self.normalise, texts)

    def _cut_runs(
        self, runs: list[str], numbered: list[tuple[Ints, Ints]], progress: Progress
    ) -> list[str]:
        """Change each piece of `numbered` from runs to tokens, and return the distinct tokens."""
        types = defaultdict[str, int](itertools.count().__next__)
        tokens, ends = array("i"), array("q", [0])
        for piece in slices(len(runs), 2000):
            progress.report(piece.start / len(runs), "Splitting into tokens")
            for run in runs[piece]:
                tokens.extend(map(types.__getitem__, self.cut(run)))
                ends.append(len(tokens))
        tokens_of_runs, offsets = np.frombuffer(tokens, np.int32), np.frombuffer(ends, np.int64)
        sizes_of_runs = np.diff(offsets)
        for index, (numbers, lengths) in enumerate(numbered):
            progress.check()
            sizes = sizes_of_runs.take(numbers)
            places = ranges(offsets.take(numbers), sizes)
            lengths = np.add.reduceat(sizes, offsets_of(lengths)[:-1])
            numbered[index] = tokens_of_runs.take(places), lengths
        return list(types)


def pieces_of(sizes: Ints) -> Iterator[slice]:
    """Texts of these sizes in pieces. The first are short, since nearly all their runs are new."""
    ends, first, done = np.cumsum(sizes + 1), 0, 0
    while first < len(sizes):
        size = min(_SHORTEST_PIECE + done // 2, _LONGEST_PIECE)
        last = min(int(ends.searchsorted(done + size)) + 1, len(sizes))
        yield slice(first, last)
        first, done = last, int(ends[last - 1])


def between_spaces(text: str) -> list[str]:
    """The runs between white space of any kind, and each line end."""
    if LINE_END not in text:
        return text.split()
    return [run for line in text.split(LINE_END) for run in (*line.split(), LINE_END)][:-1]


def find_in_turn(tokens: Sequence[str], text: str) -> Iterator[Span]:
    end = 0
    for token in tokens:
        start = text.index(token, end)
        end = start + len(token)
        yield start, end
