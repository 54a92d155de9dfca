"""From arrays to the lines of an ARPA file, with no Python object per n-gram.

All that a line can be made of is in one list of strings: the parts of numbers, and the words. A
line is then a row of places in that list, and Arrow copies the strings at those places end to end.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from lmstudio.arrays import Floats, Ints
from lmstudio.models.arpa import columns, decimals
from lmstudio.models.arpa.listing import Listing
from lmstudio.models.arpa.spelling import LOG_ZERO, escape
from lmstudio.models.ngram.counts import ids_of
from lmstudio.parallel import in_parallel
from lmstudio.progress import Progress
from lmstudio.text.vocabulary import START, Vocabulary

_LINES_PER_PIECE = 20_000


def pieces_of_text(
    listings: Sequence[Listing], vocabulary: Vocabulary, progress: Progress
) -> Iterator[bytes]:
    """The file from `\\data\\` to `\\end\\`. Each line brings the line end that goes before it."""
    marks = vocabulary.symbols[len(vocabulary.words) :]
    spellings = [*map(escape, vocabulary.words), *marks, START]
    # The words as they begin an n-gram, and then as they go on with one.
    words = columns.strings([blank + word for blank in "\t " for word in spellings])
    # Each piece copies the list of words, so a long list gets longer pieces.
    step = max(_LINES_PER_PIECE, len(spellings) // 4)
    sizes = [listing.size for listing in listings]
    # KenLM refuses a file of unigrams alone, so that gets an empty section of 2-grams.
    promised = enumerate(sizes if len(sizes) > 1 else [*sizes, 0], 1)
    yield b"\\data\\" + b"".join(b"\nngram %d=%d" % count for count in promised)
    for order, listing in enumerate(listings, 1):
        yield b"\n\n\\%d-grams:" % order
        listed = np.flatnonzero(~np.isnan(listing.probability))
        firsts = range(0, len(listed), step)
        pieces = (listed[first : first + step] for first in firsts)
        texts = in_parallel(partial(_lines, listings, order, words), pieces)
        for first, text in zip(firsts, texts, strict=True):
            done = sum(sizes[: order - 1]) + first
            progress.report(done / sum(sizes), f"Writing the {order}-grams")
            yield text
    if len(listings) == 1:
        yield b"\n\n\\2-grams:"
    yield b"\n\n\\end\\\n"


def _lines(listings: Sequence[Listing], order: int, words: columns.Column, nodes: Ints) -> bytes:
    listing, strings = listings[order - 1], [decimals.tails_and_heads(), words]

    def number(values: Floats, blank: str) -> list[Ints]:
        heads, tails, more_heads = decimals.spell(values, blank, sum(map(len, strings)))
        strings.append(columns.strings(more_heads))
        return [heads, tails]

    first_word, *later_words = ids_of(listings[:order], nodes).T + len(strings[0])
    fields = number(np.clip(listing.probability.take(nodes), LOG_ZERO, 0), "\n")
    fields += [first_word, *(word + len(words) // 2 for word in later_words)]
    if order < len(listings):
        fields += number(np.maximum(listing.backoff.take(nodes), LOG_ZERO), "\t")
    return columns.end_to_end(strings, np.stack(fields, axis=1).ravel())
