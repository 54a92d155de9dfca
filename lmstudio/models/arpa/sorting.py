"""From n-grams in the order of the file's lines to the sorted listings.

N-grams that begin with different words do not depend on each other. So they are sorted in batches,
each for a range of first words, which fit in the processor's cache and go two at a time.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lmstudio.arrays import Ints
from lmstudio.models.arpa.listing import Listing, NgramLines
from lmstudio.models.ngram.counts import group
from lmstudio.parallel import in_parallel
from lmstudio.progress import Progress
from lmstudio.text.vocabulary import Vocabulary

_NGRAMS_PER_BATCH = 100_000
#: Every batch takes a slice of every piece, so their number is bounded.
_MOST_BATCHES = 100
#: The batches are made about equal by looking at one n-gram in this many.
_SAMPLE_STEP = 50


def sorted_listings(
    sections: Sequence[Sequence[NgramLines]], vocabulary: Vocabulary, progress: Progress
) -> list[Listing]:
    """`sections` has the pieces of each order, and each piece is `by_first_word`."""
    width, bounds = vocabulary.outside + 1, _bounds(sections, vocabulary.start + 1)
    cuts_of_sections = [[one.words[0].searchsorted(bounds) for one in lines] for lines in sections]

    def sort_batch(batch: int) -> list[Listing]:
        lines = []
        for pieces, cuts in zip(sections, cuts_of_sections, strict=True):
            parts = (one[at[batch] : at[batch + 1]] for one, at in zip(pieces, cuts, strict=True))
            lines.append(NgramLines.joined(list(parts)))
        return _listings(lines, np.arange(bounds[batch], bounds[batch + 1]), width)

    wholes = [_Growing(sum(map(len, pieces))) for pieces in sections]
    for done, listings in enumerate(in_parallel(sort_batch, range(len(bounds) - 1)), 1):
        earlier_contexts = [0, *(whole.length for whole in wholes[:-1])]
        for whole, listing, earlier in zip(wholes, listings, earlier_contexts, strict=True):
            whole.add(listing, earlier)
        progress.report(done / len(bounds), "Sorting the n-grams")
    return [whole.finished(order, width) for order, whole in enumerate(wholes, 1)]


def _bounds(sections: Sequence[Sequence[NgramLines]], symbols: int) -> Ints:
    """The first id of each batch, and the number of symbols."""
    firsts = [piece.words[0, ::_SAMPLE_STEP] for pieces in sections for piece in pieces]
    sample = np.sort(np.concatenate(firsts))
    step = max(_NGRAMS_PER_BATCH // _SAMPLE_STEP, len(sample) // _MOST_BATCHES)
    return np.array(sorted({0, *sample[step::step].tolist(), symbols}), np.int32)


def _listings(sections: Sequence[NgramLines], first_words: Ints, width: int) -> list[Listing]:
    """Each order holds its own n-grams and the beginnings of longer ones, which pruning drops."""
    keys: Ints = first_words.astype(np.int64)
    listings = []
    # For each n-gram of this order or above, the node of as much of it as has been placed.
    nodes: Ints = np.concatenate([lines.words[0] for lines in sections]) - first_words[0]
    for order, lines in enumerate(sections, 1):
        if order > 1:
            words = np.concatenate([longer.words[order - 1] for longer in sections[order - 1 :]])
            keys, nodes, _ = group(nodes.astype(np.int64) * width + words)
        own, nodes = nodes[: len(lines)].astype(np.intp), nodes[len(lines) :]
        probability, backoff = np.full(len(keys), np.nan), np.zeros(len(keys))
        probability[own], backoff[own] = lines.probability, lines.backoff
        listings.append(Listing(order, width, keys, probability, backoff))
    return listings


class _Growing:
    """The listing of one order, as the batches are added to it."""

    def __init__(self, lines: int) -> None:
        """There is a node for each line, but for repeats and for what pruning has dropped."""
        self.keys: Ints = np.empty(lines, np.int64)
        self.probability, self.backoff = np.empty(lines), np.empty(lines)
        self.length = 0

    def add(self, batch: Listing, earlier_contexts: int) -> None:
        """A batch numbers its contexts from 0. Here they follow those of the earlier batches."""
        nodes = slice(self.length, self.length + len(batch))
        if nodes.stop > len(self.keys):
            self._resize(nodes.stop + nodes.stop // 8)
        self.keys[nodes] = batch.keys + earlier_contexts * batch.width
        self.probability[nodes], self.backoff[nodes] = batch.probability, batch.backoff
        self.length = nodes.stop

    def finished(self, order: int, width: int) -> Listing:
        self._resize(self.length)
        return Listing(order, width, self.keys, self.probability, self.backoff)

    def _resize(self, length: int) -> None:
        for array in (self.keys, self.probability, self.backoff):
            array.resize(length, refcheck=False)
