"""Windows on a text: the last few tokens before each prediction, and samples of stretches."""

from __future__ import annotations

import numpy as np

from lmstudio.arrays import Ints, ranges, tally_of
from lmstudio.memory import require_room_for
from lmstudio.text.encoded import Sentences

#: A token's id and its place, and its turn once they are shuffled.
_BYTES_PER_TOKEN = 24
_TOO_LONG = "Use a part of the text, or larger tokens."


def padded(sentences: Sentences, length: int, start: int) -> tuple[Ints, Ints]:
    """The ids with `length` start symbols before each sentence, and where each id now lies."""
    tokens = len(sentences.ids)
    require_room_for(_BYTES_PER_TOKEN * tokens + 4 * len(sentences) * length, _TOO_LONG)
    # Each id lies one after the id before it, and past the padding of any sentence that opens.
    steps = tally_of(sentences.offsets[:-1], tokens + 1)[:tokens] * length + 1
    places = np.cumsum(steps, dtype=np.int64)
    places -= 1
    stream = np.full(len(sentences.ids) + len(sentences) * length, start, np.int32)
    stream[places] = sentences.ids
    return stream, places


def last(ids: tuple[int, ...], length: int, start: int) -> tuple[int, ...]:
    """The context of the next word of a sentence."""
    recent = ids[max(len(ids) - length, 0) :]
    return (start,) * (length - len(recent)) + recent


def spread(text: Sentences, count: int, length: int) -> Sentences:
    """`count` stretches of `length` ids, evenly spread over a text that has room for them.

    Each is a sentence of the result, or several where it spans the end of one of the text's.
    """
    gap = len(text.ids) / count
    starts = (np.arange(count) * gap + (gap - length) / 2).astype(np.int64)
    places = ranges(starts, np.full(count, length))
    sentences = text.sentence_at(places)
    begins = np.diff(sentences, prepend=-1) > 0
    begins[::length] = True
    firsts = np.flatnonzero(begins)
    labels = [text.label(sentence) for sentence in sentences[firsts].tolist()]
    return Sentences(text.ids[places], np.append(firsts, len(places)), [""] * len(firsts), labels)
