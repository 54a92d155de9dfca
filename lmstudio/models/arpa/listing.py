"""The arrays in which an ARPA model keeps its n-grams."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.arrays import Floats, Ints
from lmstudio.models.arpa.spelling import LOG_ZERO
from lmstudio.models.ngram.counting import sort
from lmstudio.models.ngram.counts import Ngrams
from lmstudio.text.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Listing(Ngrams):
    """The n-grams of one order, with their figures in log10."""

    #: NaN for an n-gram that is not listed, and is here only as the context of a longer one.
    probability: Floats
    backoff: Floats

    @property
    def size(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.probability)))


@dataclass(frozen=True, eq=False)
class NgramLines:
    """Some lines of one order, as they are read and before they become a `Listing`."""

    #: A row of ids for each place in the n-gram, so that a line is a column.
    words: Ints
    probability: Floats
    backoff: Floats

    def __len__(self) -> int:
        return len(self.probability)

    def __getitem__(self, lines: slice) -> NgramLines:
        return NgramLines(self.words[:, lines], self.probability[lines], self.backoff[lines])

    def by_first_word(self) -> NgramLines:
        """Lines with the same first word keep their order."""
        lines = sort(self.words[0])[1].astype(np.intp)
        words = self.words.take(lines, axis=1)
        return NgramLines(words, self.probability.take(lines), self.backoff.take(lines))

    @staticmethod
    def none(order: int) -> NgramLines:
        return NgramLines(np.zeros((order, 0), np.int32), np.zeros(0), np.zeros(0))

    @staticmethod
    def joined(pieces: Sequence[NgramLines]) -> NgramLines:
        return NgramLines(
            np.concatenate([piece.words for piece in pieces], axis=1),
            np.concatenate([piece.probability for piece in pieces]),
            np.concatenate([piece.backoff for piece in pieces]),
        )


def are_sound(listings: Sequence[Listing], vocabulary: Vocabulary) -> bool:
    """Whether reading an ARPA file could have made these arrays."""
    contexts = 1
    for listing in listings:
        if not _has_sound_numbers(listing, contexts):
            return False
        contexts = len(listing)
    for listing, longer in zip(listings, (*listings[1:], None), strict=True):
        # NaN marks what the file did not list: a boundary, or the beginning of a longer n-gram.
        unlisted = np.isnan(listing.probability)
        if listing.order == 1:
            unlisted &= (listing.keys != vocabulary.start) & (listing.keys != vocabulary.end)
        elif longer is not None:
            unlisted[longer.parents()] = False
        if unlisted.any():
            return False
    return True


def _has_sound_numbers(listing: Listing, contexts: int) -> bool:
    """A log of -inf is a probability of 0, and a backoff weight may be above 1."""
    keys, probability, backoff = listing.keys, listing.probability, listing.backoff
    kinds = keys.dtype.kind, probability.dtype.kind, backoff.dtype.kind
    return bool(
        kinds == ("i", "f", "f")
        and keys.shape == probability.shape == backoff.shape == (len(keys),)
        and (keys[1:] > keys[:-1]).all()
        and ((keys >= 0) & (keys < contexts * listing.width)).all()
        and not (probability > 0).any()
        and (backoff < -LOG_ZERO).all()
    )
