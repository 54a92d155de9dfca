"""From arrays to the lines of an ARPA file, with no Python object per n-gram."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from lmstudio.arrays import Floats, Ints
from lmstudio.models.arpa import columns
from lmstudio.models.arpa.listing import Listing
from lmstudio.models.arpa.spelling import LOG_ZERO, escape
from lmstudio.models.ngram.counts import ids_of
from lmstudio.parallel import in_parallel
from lmstudio.progress import Progress
from lmstudio.text.vocabulary import START, Vocabulary

_LINES_PER_PIECE = 20_000
_DIGITS = 7
#: Each place at which a number needs one decimal fewer for its seven digits.
_DECADES = np.array([1e-4, 1e-3, 1e-2, 1e-1, 1, 10])
_SCALES = np.array([float(10 ** (_DIGITS + 4 - n)) for n in range(len(_DECADES) + 1)])


def pieces_of_text(
    listings: Sequence[Listing], vocabulary: Vocabulary, progress: Progress
) -> Iterator[bytes]:
    """The file from `\\data\\` to `\\end\\`."""
    marks = vocabulary.symbols[len(vocabulary.words) :]
    spellings = [*map(escape, vocabulary.words), *marks, START]
    # The words as they begin an n-gram, and then as they go on with one.
    spelled = columns.strings([blank + word for blank in "\t " for word in spellings])
    sizes = [listing.size for listing in listings]
    # KenLM refuses a file of unigrams alone, so that gets an empty section of 2-grams.
    promised = enumerate(sizes if len(sizes) > 1 else [*sizes, 0], 1)
    yield b"\\data\\\n" + b"".join(b"ngram %d=%d\n" % count for count in promised)
    for order, listing in enumerate(listings, 1):
        yield b"\n\\%d-grams:\n" % order
        listed = np.flatnonzero(~np.isnan(listing.probability))
        firsts = range(0, len(listed), _LINES_PER_PIECE)
        pieces = (listed[first : first + _LINES_PER_PIECE] for first in firsts)
        texts = in_parallel(partial(_lines, listings, order, spelled), pieces)
        for first, text in zip(firsts, texts, strict=True):
            done = sum(sizes[: order - 1]) + first
            progress.report(done / sum(sizes), f"Writing the {order}-grams")
            yield text
    if len(listings) == 1:
        yield b"\n\\2-grams:\n"
    yield b"\n\\end\\\n"


def _lines(listings: Sequence[Listing], order: int, spelled: columns.Column, nodes: Ints) -> bytes:
    listing, ids = listings[order - 1], ids_of(listings[:order], nodes).astype(np.int64, copy=False)
    ids[:, 1:] += len(spelled) // 2
    nothing, tab, line_end = columns.strings(["", "\t", "\n"])
    parts = [
        _numbers(np.clip(listing.probability[nodes], LOG_ZERO, 0)),
        columns.joined_in_rows(columns.take(spelled, ids.ravel()), order),
    ]
    if order < len(listings):
        # Most contexts share a few weights, and each of those is spelled once.
        weights, places = np.unique(
            np.maximum(listing.backoff[nodes], LOG_ZERO), return_inverse=True
        )
        ends = columns.compute(
            "binary_join_element_wise", tab, _numbers(weights), line_end, nothing
        )
        parts.append(columns.take(ends, places))
    else:
        parts.append(line_end)
    return columns.end_to_end(columns.compute("binary_join_element_wise", *parts, nothing))


def _numbers(values: Floats) -> columns.Column:
    """What `%.7g` writes, for values between -100 and 100."""
    sizes = np.abs(values)
    scales = _SCALES[np.searchsorted(_DECADES, sizes, "right")]
    digits = np.rint(values * scales)
    # Arrow writes as few digits as give the number back, which after rounding is seven at most.
    texts = columns.cast(columns.from_numpy(digits / scales), "large_string")
    # Python writes the few that need an exponent, or are too near a half to be rounded here.
    odd = ((sizes > 0) & (sizes < _DECADES[0])) | (np.abs(values * scales - digits) > 0.499999)
    if not odd.any():
        return texts
    exact = columns.strings([f"{value:.{_DIGITS}g}" for value in values[odd].tolist()])
    return columns.compute("replace_with_mask", texts, columns.from_numpy(odd), exact)
