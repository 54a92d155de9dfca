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

from lmstudio.progress import SILENT, Progress
from lmstudio.text.encoded import Tokenized
from lmstudio.text.languages import lower_case
from lmstudio.text.normalising import normalise, normalise_running, origins, without_invisibles
from lmstudio.text.tokenizers.base import Span, Tokenizer
from lmstudio.text.vocabulary import LINE_END

# One C call holds the interpreter lock throughout, so long texts go through in pieces.
_TEXTS_PER_PIECE = 500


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
        numbering, numbers, ends = _Numbering(self), array("i"), [0]
        normalised: list[str] = []
        for first in range(0, len(texts), _TEXTS_PER_PIECE):
            progress.report(first / len(texts), "Splitting into tokens")
            normalised += map(self.normalise, texts[first : first + _TEXTS_PER_PIECE])
            for runs in map(self.runs, map(self.fold, normalised[first:])):
                if self.runs_are_tokens:
                    numbers.fromlist(list(map(numbering.types.__getitem__, runs)))
                else:
                    numbers.frombytes(b"".join(map(numbering.__getitem__, runs)))
                ends.append(len(numbers))
        types = list(numbering.types)
        return Tokenized(normalised, types, np.frombuffer(numbers, np.int32), np.diff(ends))


class _Numbering(dict[str, bytes]):
    """The token numbers of each run of text, packed. Runs recur, so each is split only once."""

    def __init__(self, tokenizer: RuleTokenizer) -> None:
        self.types: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        self._split = tokenizer.split

    def __missing__(self, run: str) -> bytes:
        packed = array("i", map(self.types.__getitem__, self._split(run))).tobytes()
        # A long run, such as a Chinese sentence, will not come again.
        if len(run) <= 24:
            self[run] = packed
        return packed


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
