"""What the built-in tokenizers share: they normalise a text, cut it by rule, and look tokens up."""

from __future__ import annotations

import itertools
from abc import abstractmethod
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lmstudio.arrays import offsets_of, ranges, slices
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
from lmstudio.text.packed import PackedTexts, packed, pieces_of, sizes_of
from lmstudio.text.tokenizers.base import Span, Tokenizer
from lmstudio.text.tokenizers.numbering import RunNumbering
from lmstudio.text.vocabulary import LINE_END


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
        runs = self.runs(folded)
        return runs if self.runs_are_tokens else [t for run in runs for t in self.split(run)]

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
        normalised = self.normalise_all(texts, progress.part(0, 0.2))
        sizes = sizes_of(normalised)
        numbering, numbers = RunNumbering(int(sizes.sum())), array("i")
        lengths = np.zeros(len(texts), np.int64)
        for piece in pieces_of(sizes):
            progress.report(0.2 + 0.7 * piece.start / len(texts), "Splitting into tokens")
            found, lengths[piece] = numbering.number(list(map(self.fold, normalised[piece])))
            numbers.frombytes(found.tobytes())
        runs = Tokenized(normalised, numbering.runs, np.frombuffer(numbers, np.int32), lengths)
        if self.runs_are_tokens and not self.running and "" not in runs.types:
            return runs
        return self._cut_runs(runs, progress.part(0.9, 1))

    def normalise_all(self, texts: Sequence[str], progress: Progress = SILENT) -> Sequence[str]:
        """Packed texts that need no change are not copied."""
        pieces = list(pieces_of(sizes_of(texts)))
        plain = [not self.running and are_normal(texts[piece]) for piece in pieces]
        if all(plain) and isinstance(texts, PackedTexts):
            return texts

        def normalised(piece: slice, is_plain: bool) -> Sequence[str]:
            progress.report(piece.start / len(texts), "Splitting into tokens")
            return texts[piece] if is_plain else list(map(self.normalise, texts[piece]))

        return packed(itertools.chain.from_iterable(map(normalised, pieces, plain)))

    def _cut_runs(self, runs: Tokenized, progress: Progress) -> Tokenized:
        """From what stands between spaces to its tokens."""
        types = defaultdict[str, int](itertools.count().__next__)
        tokens, counts = array("i"), array("q")
        for piece in slices(len(runs.types), 2000):
            progress.report(piece.start / len(runs.types), "Splitting into tokens")
            # All white space but the space itself is unprintable, so most runs are single ones.
            cut = [
                self.split(run) if run.isprintable() and run else self.cut(run)
                for run in runs.types[piece]
            ]
            tokens.fromlist(list(map(types.__getitem__, itertools.chain.from_iterable(cut))))
            counts.fromlist(list(map(len, cut)))
        tokens_of_runs, sizes_of_runs = np.frombuffer(tokens, np.int32), np.array(counts, np.int64)
        offsets, first_runs = offsets_of(sizes_of_runs), offsets_of(runs.lengths)
        numbers, lengths = array("i"), np.zeros_like(runs.lengths)
        for piece in pieces_of(runs.lengths):
            progress.check()
            some = runs.numbers[first_runs[piece.start] : first_runs[piece.stop]]
            sizes = sizes_of_runs.take(some)
            numbers.frombytes(tokens_of_runs.take(ranges(offsets.take(some), sizes)).tobytes())
            lengths[piece] = np.add.reduceat(sizes, first_runs[piece] - first_runs[piece.start])
        return Tokenized(runs.texts, list(types), np.frombuffer(numbers, np.int32), lengths)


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
