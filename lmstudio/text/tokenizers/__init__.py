"""From text to tokens and ids, and back. `base.py` says what every tokenizer does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lmstudio.errors import InputError
from lmstudio.progress import SILENT, Progress
from lmstudio.text import bpe
from lmstudio.text.tokenizers.base import Span, Tokenizer
from lmstudio.text.tokenizers.character import CharacterTokenizer
from lmstudio.text.tokenizers.rules import RuleTokenizer
from lmstudio.text.tokenizers.space import SpaceTokenizer
from lmstudio.text.tokenizers.subword import SubwordTokenizer
from lmstudio.text.tokenizers.word import WordTokenizer

__all__ = [
    "CharacterTokenizer",
    "RuleTokenizer",
    "SpaceTokenizer",
    "Span",
    "SubwordTokenizer",
    "Tokenizer",
    "WordTokenizer",
    "checked_name",
    "make_tokenizer",
]

FEWEST_SUBWORDS, MOST_SUBWORDS = 1, 100_000
_FIXED: dict[str, type[RuleTokenizer]] = {
    "word": WordTokenizer,
    "space": SpaceTokenizer,
    "char": CharacterTokenizer,
}


def checked_name(name: str) -> str:
    """A tokenizer's name in its usual spelling, or an error that lists the names."""
    kind, colon, size = (part.strip() for part in name.lower().partition(":"))
    if kind in _FIXED and not colon:
        return kind
    if kind != "bpe":
        raise InputError(f"tokens must be word, space, char or bpe:N, not {name!r}.")
    if not (size.isdecimal() and len(size) < 10 and FEWEST_SUBWORDS <= int(size) <= MOST_SUBWORDS):
        raise InputError(
            f"tokens must be bpe:N with N from {FEWEST_SUBWORDS} to {MOST_SUBWORDS}, "
            f"such as bpe:2000, not {name!r}."
        )
    return f"bpe:{int(size)}"


def make_tokenizer(
    name: str,
    lowercase: bool = False,
    training_texts: Sequence[str] = (),
    progress: Progress = SILENT,
    *,
    running: bool = False,
    language: str = "",
) -> RuleTokenizer:
    """`word`, `space`, `char` or `bpe:N`, with no vocabulary yet: see `with_vocabulary`."""
    name = checked_name(name)
    if name in _FIXED:
        return _FIXED[name](lowercase=lowercase, running=running, language=language)
    unlearned = SubwordTokenizer(name, lowercase, running, language)
    folded = (unlearned.fold(unlearned.normalise(text)) for text in training_texts)
    alphabet, merges = bpe.learn(folded, int(name.removeprefix("bpe:")), progress)
    return replace(unlearned, merges=merges, alphabet=alphabet)
