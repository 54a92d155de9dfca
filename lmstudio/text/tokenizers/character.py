"""`char`: a token is one Unicode code point."""

from __future__ import annotations

import itertools
import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.progress import SILENT, Progress
from lmstudio.text.encoded import Tokenized
from lmstudio.text.normalising import normalise, normalise_running
from lmstudio.text.packed import pieces_of, sizes_of
from lmstudio.text.tokenizers.base import Span
from lmstudio.text.tokenizers.rules import RuleTokenizer

_CHARACTER = re.compile(r"<[uU][nN][kK]>|\s+|.")


@dataclass(frozen=True)
class CharacterTokenizer(RuleTokenizer):
    """In a sentence, though not in running text, `<unk>` or a run of white space is one token."""

    unit = "character"
    runs_are_tokens = True
    name: str = "char"

    def normalise(self, text: str) -> str:
        return normalise_running(text) if self.running else normalise(text)

    def tokenize(self, text: str, unfinished: bool = False) -> list[str]:
        tokens = super().tokenize(text)
        if unfinished and not self.running and text.endswith(" "):
            tokens.append(" ")
        return tokens

    def runs(self, text: str) -> list[str]:
        if self.running or (text.isprintable() and "<" not in text and "  " not in text):
            return list(text)
        return [" " if token.isspace() else token for token in _CHARACTER.findall(text)]

    def tokenize_all(self, texts: Sequence[str], progress: Progress = SILENT) -> Tokenized:
        """A space is a token here, and characters are few enough for a dictionary to be quick."""
        types = defaultdict[str, int](itertools.count().__next__)
        numbers, lengths = array("i"), array("q")
        normalised = self.normalise_all(texts, progress.part(0, 0.2))
        for piece in pieces_of(sizes_of(normalised)):
            progress.report(0.2 + 0.8 * piece.start / len(texts), "Splitting into tokens")
            for tokens in map(self.runs, map(self.fold, normalised[piece])):
                numbers.fromlist(list(map(types.__getitem__, tokens)))
                lengths.append(len(tokens))
        return Tokenized(
            normalised, list(types), np.frombuffer(numbers, np.int32), np.array(lengths, np.int64)
        )

    def spans_in(self, folded: str) -> list[Span]:
        if self.running:
            return [(place, place + 1) for place in range(len(folded))]
        return [match.span() for match in _CHARACTER.finditer(folded)]

    def join_line(self, tokens: Sequence[str]) -> str:
        return "".join(tokens)
