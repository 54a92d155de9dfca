"""Sentences as flat arrays of ids."""

from __future__ import annotations

import itertools
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lmstudio.arrays import Ints, offsets_of, ranges
from lmstudio.progress import SILENT, Progress
from lmstudio.text.tokenizers import Tokenizer
from lmstudio.text.vocabulary import Vocabulary

# One C call holds the interpreter lock throughout, so long texts go through in pieces.
_SENTENCES_PER_PIECE = 500


@dataclass(frozen=True, eq=False)
class Sentences:
    """A batch of sentences. `ids` holds what is predicted: each one's tokens, then its `</s>`."""

    ids: Ints
    #: Sentence i is `ids[offsets[i]:offsets[i + 1]]`.
    offsets: Ints
    #: The normalised text of each sentence. The tokenizer gives each token's span in it.
    texts: Sequence[str] = field(repr=False)
    #: Empty, or one for each sentence.
    labels: Sequence[str | None] = field(default=(), repr=False)
    #: Ids of the text before the first sentence, for models whose context crosses sentences.
    earlier: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def positions(self) -> Ints:
        """For each id, how many tokens stand before it in its sentence."""
        starts = np.repeat(self.offsets[:-1].astype(np.int32), self.lengths)
        return np.arange(len(self.ids), dtype=np.int32) - starts

    @cached_property
    def characters(self) -> int:
        """The length of the text, counting runs of white space as one and each end as one."""
        return sum(
            len(text if text.isascii() else " ".join(text.split())) + 1 for text in self.texts
        )

    def sentence(self, index: int) -> Ints:
        return self.ids[self.offsets[index] : self.offsets[index + 1]]

    def label(self, index: int) -> str | None:
        return self.labels[index] if self.labels else None

    def sentence_at(self, places: Ints) -> Ints:
        """The sentence that each of these places in `ids` belongs to."""
        return np.searchsorted(self.offsets, places, side="right") - 1

    def select(self, indices: Sequence[int] | Ints) -> Sentences:
        chosen = np.asarray(indices, np.int64)
        lengths, listed = self.lengths[chosen], chosen.tolist()
        return Sentences(
            self.ids[ranges(self.offsets[chosen], lengths)],
            offsets_of(lengths),
            [self.texts[i] for i in listed],
            [self.labels[i] for i in listed] if self.labels else (),
        )


@dataclass(frozen=True)
class Tokenized:
    """Sentences before a vocabulary is chosen: `types[i]` spells the token numbered i."""

    texts: Sequence[str]
    types: list[str]
    numbers: Ints
    lengths: Ints

    def encode(self, vocabulary: Vocabulary, labels: Sequence[str | None] = ()) -> Sentences:
        ids, lengths = np.array(vocabulary.ids(self.types), np.int32)[self.numbers], self.lengths
        if vocabulary.end is not None:
            ids, lengths = np.insert(ids, np.cumsum(lengths), vocabulary.end), lengths + 1
        return Sentences(ids, offsets_of(lengths), self.texts, labels)


class _Numbering(dict[str, bytes]):
    """The token numbers of each run of text, packed. Runs recur, so each is split only once."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.types: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        self._split = tokenizer.split

    def __missing__(self, run: str) -> bytes:
        packed = array("i", map(self.types.__getitem__, self._split(run))).tobytes()
        # A long run, such as a Chinese sentence, will not come again.
        if len(run) <= 24:
            self[run] = packed
        return packed


def tokenize_all(
    texts: Sequence[str], tokenizer: Tokenizer, progress: Progress = SILENT
) -> Tokenized:
    numbering, numbers, ends = _Numbering(tokenizer), array("i"), [0]
    runs_are_tokens = tokenizer.name in ("space", "char")
    for first in range(0, len(texts), _SENTENCES_PER_PIECE):
        progress.report(first / len(texts), "Splitting into tokens")
        for runs in map(tokenizer.runs, texts[first : first + _SENTENCES_PER_PIECE]):
            if runs_are_tokens:
                numbers.fromlist(list(map(numbering.types.__getitem__, runs)))
            else:
                numbers.frombytes(b"".join(map(numbering.__getitem__, runs)))
            ends.append(len(numbers))
    return Tokenized(texts, list(numbering.types), np.frombuffer(numbers, np.int32), np.diff(ends))


def encode(
    texts: Sequence[str],
    tokenizer: Tokenizer,
    vocabulary: Vocabulary,
    labels: Sequence[str | None] = (),
    progress: Progress = SILENT,
) -> Sentences:
    """Normalised sentences as ids."""
    return tokenize_all(texts, tokenizer, progress).encode(vocabulary, labels)
