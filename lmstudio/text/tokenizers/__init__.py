"""From text to tokens and ids, and back. `base.py` says what every tokenizer does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lmstudio import hub
from lmstudio.errors import InputError
from lmstudio.progress import SILENT, Progress
from lmstudio.text import bpe
from lmstudio.text.tokenizers.base import Span, Tokenizer
from lmstudio.text.tokenizers.character import CharacterTokenizer
from lmstudio.text.tokenizers.pretrained import PREFIX, PretrainedTokenizer, read_tokenizer
from lmstudio.text.tokenizers.rules import RuleTokenizer
from lmstudio.text.tokenizers.space import SpaceTokenizer
from lmstudio.text.tokenizers.subword import SubwordTokenizer
from lmstudio.text.tokenizers.word import WordTokenizer

__all__ = [
    "CharacterTokenizer",
    "PretrainedTokenizer",
    "RuleTokenizer",
    "SpaceTokenizer",
    "Span",
    "SubwordTokenizer",
    "Tokenizer",
    "WordTokenizer",
    "checked_name",
    "make_tokenizer",
    "pretrained_name",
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
    if kind == "hf" and size:
        return PREFIX + name.partition(":")[2].strip()
    if kind != "bpe":
        raise InputError(f"tokens must be word, space, char, bpe:N or hf:NAME, not {name!r}.")
    if not (size.isdecimal() and len(size) < 10 and FEWEST_SUBWORDS <= int(size) <= MOST_SUBWORDS):
        raise InputError(
            f"tokens must be bpe:N with N from {FEWEST_SUBWORDS} to {MOST_SUBWORDS}, "
            f"such as bpe:2000, not {name!r}."
        )
    return f"bpe:{int(size)}"


def pretrained_name(tokens: str) -> str:
    """The NAME of `hf:NAME`. Empty for any other tokens."""
    return tokens.removeprefix(PREFIX) if tokens.startswith(PREFIX) else ""


def make_tokenizer(
    name: str,
    lowercase: bool = False,
    training_texts: Sequence[str] = (),
    progress: Progress = SILENT,
    *,
    running: bool = False,
    language: str = "",
) -> Tokenizer:
    """Only `hf:NAME` comes with its vocabulary. For the others, see `with_vocabulary`."""
    name = checked_name(name)
    if model := pretrained_name(name):
        own = read_tokenizer(hub.find(model, weights=False), model)
        return replace(own, lowercase=lowercase, running=running, language=language)
    if name in _FIXED:
        return _FIXED[name](lowercase=lowercase, running=running, language=language)
    unlearned = SubwordTokenizer(name, lowercase, running, language)
    folded = (unlearned.fold(unlearned.normalise(text)) for text in training_texts)
    alphabet, merges = bpe.learn(folded, int(name.removeprefix("bpe:")), progress)
    return replace(unlearned, merges=merges, alphabet=alphabet)
