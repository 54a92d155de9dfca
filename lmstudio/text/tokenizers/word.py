"""`word`: a token is a word or a sign. `text/words.py` says what a word is."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

from lmstudio.text.spacing import Spacing
from lmstudio.text.tokenizers.rules import RuleTokenizer, between_spaces
from lmstudio.text.words import EDITION, split_words

#: Between letters, that is. Between Chinese characters it closes a quotation.
#: Its ranges are slow to compile, so that waits until a text needs it.
_APOSTROPHE = r"’(?<=[^\W\u3000-\U0003ffff]’)(?=[^\W\u3000-\U0003ffff])"

#: Spacing is learned from about this much of the training text, which takes a few milliseconds.
_EXAMPLES, _CHARACTERS_OF_EXAMPLES = 300, 30_000


@dataclass(frozen=True)
class WordTokenizer(RuleTokenizer):
    name: str = "word"
    edition: int = field(default=EDITION, compare=False, repr=False)
    #: Training sentences, which show how the words are spaced.
    examples: Sequence[str] = field(default=(), compare=False, repr=False)

    @property
    def discards(self) -> tuple[str, ...]:
        return ("spacing", *super().discards)

    def fold(self, text: str) -> str:
        if "’" in text:
            # Books print isn’t and keyboards type isn't.
            text = re.sub(_APOSTROPHE, "'", text)
        return super().fold(text) if self.lowercase else text

    def runs(self, text: str) -> list[str]:
        return between_spaces(text)

    def split(self, run: str) -> list[str]:
        return split_words(run, self.edition)

    def writing_like(self, texts: Sequence[str]) -> Self:
        spread = texts[:: len(texts) // _EXAMPLES + 1]
        longest = _CHARACTERS_OF_EXAMPLES // max(len(spread), 1)
        return replace(self, examples=tuple(text[: 2 * longest] for text in spread))

    def join_line(self, tokens: Sequence[str]) -> str:
        """Spaced as the training text is, and wherever two tokens would otherwise fuse."""
        runs = [[token] for token in tokens[:1]]
        for token, is_spaced in zip(tokens[1:], self._spacing.spaces(tokens), strict=True):
            # Only the last few tokens can fuse with a new one.
            tail = [*runs[-1][-6:], token]
            if is_spaced or self.split("".join(tail)) != tail:
                runs.append([])
            runs[-1].append(token)
        return " ".join("".join(run) for run in runs)

    @cached_property
    def _spacing(self) -> Spacing:
        lines = (self.fold(line) for text in self.examples for line in text.splitlines())
        return Spacing(
            (
                self.cut(line),
                [end < start for (_, end), (start, _) in pairwise(self.spans_in(line))],
            )
            for line in lines
        )
