"""From a normalised sentence to tokens, and back."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lmstudio.errors import InputError
from lmstudio.progress import SILENT, Progress
from lmstudio.text import bpe
from lmstudio.text.words import join_words, split_words

FEWEST_SUBWORDS, MOST_SUBWORDS = 1, 100_000

#: Between letters, that is. Between Chinese characters it closes a quotation.
_APOSTROPHE = re.compile(r"’(?<=[^\W\u3000-\U0003ffff]’)(?=[^\W\u3000-\U0003ffff])")
_CHARACTER = re.compile(r"<[uU][nN][kK]>|\s+|.")


def checked_name(name: str) -> str:
    """A tokenizer's name in its usual spelling, or an error that lists the names."""
    kind, colon, size = (part.strip() for part in name.lower().partition(":"))
    if kind in ("word", "space", "char") and not colon:
        return kind
    if kind != "bpe":
        raise InputError(f"tokens must be word, space, char or bpe:N, not {name!r}.")
    if not (size.isdecimal() and len(size) < 10 and FEWEST_SUBWORDS <= int(size) <= MOST_SUBWORDS):
        raise InputError(
            f"tokens must be bpe:N with N from {FEWEST_SUBWORDS} to {MOST_SUBWORDS}, "
            f"such as bpe:2000, not {name!r}."
        )
    return f"bpe:{int(size)}"


@dataclass(frozen=True)
class Tokenizer:
    """`word`, `space` or `char`. Tokenizers that are equal split every sentence alike."""

    name: str = "word"
    lowercase: bool = False

    @property
    def unit(self) -> str:
        """What to call one token: "word", "subword" or "character"."""
        return "character" if self.name == "char" else "word"

    @property
    def discards(self) -> tuple[str, ...]:
        """What the tokens do not record, so that no model pays for predicting it."""
        return ("spacing",) * (self.name == "word") + ("letter case",) * self.lowercase

    @property
    def inventory(self) -> tuple[str, ...]:
        """Tokens that belong in the vocabulary even if the training text never needs them."""
        return ()

    def tokenize(self, sentence: str) -> list[str]:
        return [token for run in self.runs(sentence) for token in self.split(run)]

    def runs(self, sentence: str) -> list[str]:
        """The sentence in stretches that no token crosses, and that `split` alike anywhere."""
        sentence = self.fold(sentence)
        if self.name == "space":
            # Normalising has left one plain space wherever there was ASCII white space.
            sentence = sentence.strip(" ")
            return sentence.split(" ") if sentence else []
        if self.name != "char":
            return sentence.split()
        if sentence.isprintable() and "<" not in sentence and "  " not in sentence:
            return list(sentence)
        return [" " if token.isspace() else token for token in _CHARACTER.findall(sentence)]

    def split(self, run: str) -> list[str]:
        return split_words(run) if self.name == "word" else [run]

    def spans(self, sentence: str) -> list[tuple[int, int]]:
        """Where each token of `tokenize` lies in the sentence."""
        if self.name == "char":
            return [match.span() for match in _CHARACTER.finditer(sentence)]
        return list(_find_in_turn(self.tokenize(sentence), self.fold(sentence)))

    def join(self, tokens: Sequence[str]) -> str:
        """Text that tokenizes to these tokens again."""
        if self.name == "word":
            return join_words(tokens)
        return ("" if self.name == "char" else " ").join(tokens)

    def fold(self, sentence: str) -> str:
        """The sentence spelled as its tokens are, with every character in its place."""
        if self.name == "word" and "’" in sentence:
            # Books print isn’t and keyboards type isn't.
            sentence = _APOSTROPHE.sub("'", sentence)
        # İ is the one letter that would grow to two characters.
        return sentence.replace("İ", "i").lower() if self.lowercase else sentence


@dataclass(frozen=True)
class SubwordTokenizer(Tokenizer):
    """`bpe:N`. A token that begins a word begins with ▁."""

    name: str = field(default="bpe", compare=False)
    merges: tuple[bpe.Pair, ...] = field(default=(), repr=False, hash=False)
    alphabet: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @property
    def unit(self) -> str:
        return "subword"

    @property
    def inventory(self) -> tuple[str, ...]:
        # With all of these kept, only a new character is ever unknown.
        return self.alphabet + tuple(map("".join, self.merges))

    def split(self, run: str) -> list[str]:
        words = bpe.words_of(run)
        return [token for word in words for token in bpe.apply_merges(word, self._ranks)]

    def spans(self, sentence: str) -> list[tuple[int, int]]:
        """A ▁ on its own has an empty span, at the start of its word."""
        spellings = [bpe.spelling(token).lstrip(" ") for token in self.tokenize(sentence)]
        spans = list(_find_in_turn(spellings, self.fold(sentence)))
        return [
            (start, end) if start < end else (spans[index + 1][0],) * 2
            for index, (start, end) in enumerate(spans)
        ]

    def join(self, tokens: Sequence[str]) -> str:
        """The text. It tokenizes to these tokens again if they were the tokens of any text."""
        return "".join(map(bpe.spelling, tokens)).removeprefix(" ")

    @cached_property
    def _ranks(self) -> dict[bpe.Pair, int]:
        return {pair: rank for rank, pair in enumerate(self.merges)}


def _find_in_turn(tokens: Sequence[str], sentence: str) -> Iterator[tuple[int, int]]:
    end = 0
    for token in tokens:
        start = sentence.index(token, end)
        end = start + len(token)
        yield start, end


def make_tokenizer(
    name: str, lowercase: bool, training_sentences: Sequence[str], progress: Progress = SILENT
) -> Tokenizer:
    """The tokenizer called `word`, `space`, `char` or `bpe:N`."""
    tokenizer = Tokenizer(checked_name(name), lowercase)
    _, _, size = tokenizer.name.partition(":")
    if not size:
        return tokenizer
    alphabet, merges = bpe.learn(map(tokenizer.fold, training_sentences), int(size), progress)
    return SubwordTokenizer(tokenizer.name, lowercase, merges, alphabet)
