"""`word`: a token is a word or a sign. `text/words.py` says what a word is."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lmstudio.text.tokenizers.rules import RuleTokenizer, between_spaces
from lmstudio.text.words import join_words, split_words

#: Between letters, that is. Between Chinese characters it closes a quotation.
_APOSTROPHE = re.compile(r"’(?<=[^\W\u3000-\U0003ffff]’)(?=[^\W\u3000-\U0003ffff])")


@dataclass(frozen=True)
class WordTokenizer(RuleTokenizer):
    name: str = "word"

    @property
    def discards(self) -> tuple[str, ...]:
        return ("spacing", *super().discards)

    def fold(self, text: str) -> str:
        if "’" in text:
            # Books print isn’t and keyboards type isn't.
            text = _APOSTROPHE.sub("'", text)
        return super().fold(text) if self.lowercase else text

    def runs(self, text: str) -> list[str]:
        return between_spaces(text)

    def split(self, run: str) -> list[str]:
        return split_words(run)

    def join_line(self, tokens: Sequence[str]) -> str:
        return join_words(tokens)
