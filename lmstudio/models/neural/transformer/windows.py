"""Which tokens a transformer reads, when a text is longer than its context.

The text begins with `<s>`, at position 0. The window grows until it is full, and then drops its
older half. So what is read depends only on the position, and a token has one probability whether
it is scored, explained or generated.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from lmstudio.arrays import Bools, Ints, ranges
from lmstudio.models.neural.batches import cuts_by_length
from lmstudio.text.encoded import Sentences


def stride(context: int) -> int:
    return max(context // 2, 1)


def last_window(read: tuple[int, ...], context: int) -> tuple[int, ...]:
    """The part of `read` from which the token after it is predicted."""
    strides = -(-max(len(read) - context, 0) // stride(context))
    return read[strides * stride(context) :]


def scoring_windows(text: Sentences, context: int, tokens: int) -> Iterator[tuple[Ints, Bools]]:
    """Batches of about `tokens`: places in `text.ids` as (windows, time), and which are scored.

    Each place is scored once. A short window is padded with repeats of its last place.
    """
    step = stride(context)
    counts = np.where(text.lengths > 0, 1 - (-np.maximum(text.lengths - context, 0) // step), 0)
    skipped = ranges(np.zeros_like(counts), counts) * step
    starts = np.repeat(text.offsets[:-1], counts) + skipped
    lengths = np.minimum(np.repeat(text.lengths, counts) - skipped, context)
    # A later window begins with tokens that the one before it scored.
    lead_ins = np.where(skipped > 0, context - step, 0)
    by_length = np.argsort(lengths, kind="stable")
    for first, end in pairwise(cuts_by_length(lengths[by_length], tokens)):
        rows = by_length[first:end, None]
        times = np.arange(lengths[rows].max())
        scored = (lead_ins[rows] <= times) & (times < lengths[rows])
        yield starts[rows] + np.minimum(times, lengths[rows] - 1), scored
