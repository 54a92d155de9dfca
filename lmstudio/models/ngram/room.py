"""Whether a text's n-grams will fit in memory, found out before they are counted."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lmstudio.arrays import slices
from lmstudio.memory import has_room_for, require_room_for
from lmstudio.progress import SILENT, Progress
from lmstudio.text.encoded import Sentences

#: An n-gram has a key, a count and a suffix. A token has its place and its node while it is
#: counted, and a new place besides the old one.
_BYTES_PER_NGRAM, _BYTES_PER_TOKEN = 16, 12
#: Below the top order, it may also have Kneser-Ney's adjusted count.
_BYTES_PER_ADJUSTED_COUNT = 4
#: One n-gram in this many is sampled. A million distinct ones are then estimated within 2%.
_ONE_IN = 256
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def require_room_to_count(text: Sentences, counted: int, order: int, progress: Progress) -> None:
    """Refuse to count the orders above `counted`, up to `order`, if they cannot be held."""
    tokens = len(text.ids)

    def needed(ngrams: Sequence[int]) -> int:
        adjusted = _BYTES_PER_ADJUSTED_COUNT * sum(ngrams[:-1])
        # Counting's own memory is given back before any count is adjusted, but for the places.
        passing = max(_BYTES_PER_TOKEN * tokens, 4 * tokens + adjusted)
        return _BYTES_PER_NGRAM * sum(ngrams) + passing - (4 * tokens if counted > 1 else 0)

    if counted >= order or has_room_for(needed([tokens] * (order - counted))):
        return
    ngrams = estimate_distinct(text, order, progress)[counted:]
    fitting = [n for n in range(1, len(ngrams)) if has_room_for(needed(ngrams[:n]))]
    advice = (
        f"The text has about {sum(ngrams):,} more n-grams up to order {order}. Choose an order "
        f"of {counted + max(fitting, default=0)} or less, a smaller vocabulary, or less text."
    )
    require_room_for(needed(ngrams), advice)


def estimate_distinct(text: Sentences, order: int, progress: Progress = SILENT) -> list[int]:
    """About how many distinct n-grams there are of each order from 1.

    The sample is the n-grams whose hash is small, so a frequent one is no likelier to be in it.
    """
    samples = [set[int]() for _ in range(order)]
    for piece in slices(len(text.ids)):
        progress.report(0, "Checking that the counts will fit in memory")
        words = text.ids[piece].astype(np.uint64) + 2
        first, last = text.offsets.searchsorted([piece.start, piece.start + len(words)])
        openings = text.offsets[first:last] - piece.start
        hashes, exists = words * _MULTIPLIER, np.ones(len(words), bool)
        for n, sample in enumerate(samples, 1):
            sample.update(hashes[exists & (hashes < 2**64 // _ONE_IN)].tolist())
            hashes, exists = np.roll(hashes, 1), np.roll(exists, 1)
            # Only `<s>` stands before a sentence, and it is the context of a bigram.
            hashes[openings], exists[openings] = _MULTIPLIER, n == 1
            hashes = ((hashes ^ (hashes >> 32)) + words) * _MULTIPLIER
    return [_ONE_IN * len(sample) for sample in samples]
