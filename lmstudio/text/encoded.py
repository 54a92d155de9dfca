"""Sentences as flat arrays of ids."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from lmstudio.arrays import Ints, offsets_of, ranges, slices
from lmstudio.text import long_text
from lmstudio.text.packed import picked
from lmstudio.text.vocabulary import Vocabulary

_UNKNOWN_DOCUMENTS: Ints = np.zeros(0, np.int32)
_TEXTS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Sentences:
    """What a model reads one by one: sentences or, in running text, whole documents.

    `ids` holds what is predicted: each one's tokens, then its `</s>`.
    """

    ids: Ints
    #: Sentence i is `ids[offsets[i]:offsets[i + 1]]`.
    offsets: Ints
    #: The normalised text of each sentence. The tokenizer gives each token's span in it.
    texts: Sequence[str] = field(repr=False)
    #: Empty, or one for each sentence.
    labels: Sequence[str | None] = field(default=(), repr=False)
    #: Ids of the text before the first sentence, for models whose context crosses sentences.
    earlier: tuple[int, ...] = ()
    #: The number of each sentence's document. Empty where that is not known.
    documents: Ints = field(default_factory=lambda: _UNKNOWN_DOCUMENTS, repr=False)
    #: In running text, the stretches that these documents were joined from.
    joined_from: Sentences | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def stretches(self) -> Sentences:
        """The same ids in pieces short enough to show or to resample. A sentence is one already.

        Give a model the whole, never these, or it would read each from a fresh start.
        """
        return self if self.joined_from is None else self.joined_from

    def joined(self) -> Sentences:
        """These stretches as running text: neighbours from one document become one."""
        firsts = np.flatnonzero(np.diff(self.documents, prepend=-1))
        edges = [*firsts.tolist(), len(self)]
        return Sentences(
            self.ids,
            self.offsets[edges],
            [self._text_of(first, last) for first, last in pairwise(edges)],
            [self.labels[first] for first in edges[:-1]] if self.labels else (),
            documents=self.documents[firsts],
            joined_from=self,
        )

    def _text_of(self, first: int, last: int) -> str:
        starts = range(first, last, _TEXTS_AT_ONCE)
        pieces = (self.texts[start : min(start + _TEXTS_AT_ONCE, last)] for start in starts)
        return long_text.joined(map("".join, pieces))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def positions(self) -> Ints:
        """For each id, how many tokens stand before it in its sentence."""
        starts = np.repeat(self.offsets[:-1].astype(np.int32), self.lengths)
        return np.arange(len(self.ids), dtype=np.int32) - starts

    def sentence(self, index: int) -> Ints:
        return self.ids[self.offsets[index] : self.offsets[index + 1]]

    def label(self, index: int) -> str | None:
        return self.labels[index] if self.labels else None

    def sentence_at(self, places: Ints) -> Ints:
        """The sentence that each of these places in `ids` belongs to."""
        return np.searchsorted(self.offsets, places, side="right") - 1

    def select(self, indices: Sequence[int] | Ints) -> Sentences:
        chosen = np.asarray(indices, np.int64)
        if self.joined_from is not None:
            edges = np.r_[0, np.flatnonzero(np.diff(self.joined_from.documents)) + 1]
            sizes = np.diff(edges, append=len(self.joined_from))
            return self.select_stretches(ranges(edges[chosen], sizes[chosen]))
        lengths = self.lengths[chosen]
        return Sentences(
            self.ids[ranges(self.offsets[chosen], lengths)],
            offsets_of(lengths),
            picked(self.texts, chosen),
            [self.labels[i] for i in chosen.tolist()] if self.labels else (),
            documents=self.documents[chosen] if len(self.documents) else self.documents,
        )

    def select_stretches(self, indices: Sequence[int] | Ints) -> Sentences:
        chosen = self.stretches.select(indices)
        return chosen if self.joined_from is None else chosen.joined()


@dataclass(frozen=True)
class Tokenized:
    """Sentences before a vocabulary is chosen: `types[i]` spells the token numbered i."""

    texts: Sequence[str]
    types: list[str]
    numbers: Ints
    lengths: Ints

    def encode(
        self,
        vocabulary: Vocabulary,
        labels: Sequence[str | None] = (),
        documents: Ints | None = None,
        running: bool = False,
        ends: bool = True,
    ) -> Sentences:
        """Each sentence gets an end symbol or, in `running` text, each document."""
        id_of, lengths = np.array(vocabulary.ids(self.types), np.int32), self.lengths
        documents = _UNKNOWN_DOCUMENTS if documents is None else documents.astype(np.int32)
        has_end = np.full(len(lengths), ends and vocabulary.end is not None)
        if running and has_end.any():
            has_end = np.diff(documents, append=-1) != 0
        offsets = offsets_of(lengths + has_end)
        is_token = np.ones(offsets[-1], bool)
        is_token[offsets[1:][has_end] - 1] = False
        ids, done = np.full(offsets[-1], vocabulary.end or 0, np.int32), 0
        for piece in slices(len(ids)):
            count = int(np.count_nonzero(is_token[piece]))
            ids[piece][is_token[piece]] = id_of.take(self.numbers[done : done + count])
            done += count
        sentences = Sentences(ids, offsets, self.texts, labels, documents=documents)
        return sentences.joined() if running else sentences
