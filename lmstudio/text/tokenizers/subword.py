"""`bpe:N`: a token is a piece of a word. `text/bpe.py` learns the pieces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lmstudio.text import bpe
from lmstudio.text.tokenizers.base import Span
from lmstudio.text.tokenizers.rules import RuleTokenizer, between_spaces, find_in_turn
from lmstudio.text.vocabulary import LINE_END


@dataclass(frozen=True)
class SubwordTokenizer(RuleTokenizer):
    """A token that begins a word begins with ▁."""

    unit = "subword"
    name: str = field(default="bpe", compare=False)
    merges: tuple[bpe.Pair, ...] = field(default=(), repr=False, hash=False)
    alphabet: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @property
    def discards(self) -> tuple[str, ...]:
        return ("spacing", *super().discards) if self.running else super().discards

    @property
    def inventory(self) -> tuple[str, ...]:
        # With all of these kept, only a new character is ever unknown.
        return self.alphabet + tuple(map("".join, self.merges))

    def runs(self, text: str) -> list[str]:
        return between_spaces(text)

    def split(self, run: str) -> list[str]:
        if run == LINE_END:
            return [run]
        words = bpe.words_of(run)
        return [token for word in words for token in bpe.apply_merges(word, self._ranks)]

    def spans_in(self, folded: str) -> list[Span]:
        """A ▁ on its own has an empty span, at the start of its word."""
        spellings = [bpe.spelling(token).lstrip(" ") for token in self.cut(folded)]
        spans = list(find_in_turn(spellings, folded))
        return [
            (start, end) if start < end else (spans[index + 1][0],) * 2
            for index, (start, end) in enumerate(spans)
        ]

    def join_line(self, tokens: Sequence[str]) -> str:
        return "".join(map(bpe.spelling, tokens)).removeprefix(" ")

    @cached_property
    def _ranks(self) -> dict[bpe.Pair, int]:
        return {pair: rank for rank, pair in enumerate(self.merges)}
