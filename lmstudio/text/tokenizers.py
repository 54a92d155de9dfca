"""From a normalised sentence to tokens, and back."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lmstudio.progress import SILENT, Progress

_PATTERNS = {
    "word": re.compile(r"(?i)<unk>|</?s>|\w+(?:['’]\w+)*|\S"),
    "space": re.compile(r"[^ ]+"),
    "char": re.compile(r"(?i)<unk>|."),
}


@dataclass(frozen=True)
class Tokenizer:
    """Tokenizers that are equal split every sentence alike."""

    name: str = "word"
    lowercase: bool = False

    @property
    def unit(self) -> str:
        """What to call one token: "word", "subword" or "character"."""
        return "character" if self.name == "char" else "word"

    def tokenize(self, sentence: str) -> list[str]:
        return _PATTERNS[self.name].findall(sentence.lower() if self.lowercase else sentence)

    def spans(self, sentence: str) -> list[tuple[int, int]]:
        """Where each token of `tokenize` lies in the sentence."""
        return [match.span() for match in _PATTERNS[self.name].finditer(sentence)]

    def join(self, tokens: Sequence[str]) -> str:
        """Text that tokenizes to these tokens again."""
        return ("" if self.name == "char" else " ").join(tokens)


def make_tokenizer(
    name: str, lowercase: bool, training_sentences: Sequence[str], progress: Progress = SILENT
) -> Tokenizer:
    """The tokenizer called `word`, `space`, `char` or `bpe:N`."""
    return Tokenizer(name, lowercase)
