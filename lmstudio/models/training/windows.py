"""Windows on a text: the last few tokens before each prediction, and samples of stretches."""

from __future__ import annotations

import numpy as np

from lmstudio.arrays import Ints, ranges
from lmstudio.memory import require_room_for
from lmstudio.text.encoded import Sentences

#: A token's id, and the three arrays that working out its place takes.
_BYTES_PER_TOKEN = 28
_TOO_LONG = "Use a part of the text, or larger tokens."


def padded(sentences: Sentences, length: int, start: int) -> tuple[Ints, Ints]:
    """The ids with `length` start symbols before each sentence, and where each id now lies."""
    require_room_for(_BYTES_PER_TOKEN * len(sentences.ids) + 5 * len(sentences) * length, _TOO_LONG)
    stream, origins = padded_sentences(sentences, length, start)
    return stream, ranges(origins, sentences.lengths)


def padded_sentences(sentences: Sentences, length: int, start: int) -> tuple[Ints, Ints]:
    """As `padded`, but with where each sentence now begins. That takes a fraction of the memory."""
    count = len(sentences)
    run_lengths = np.column_stack([np.full(count, length), sentences.lengths]).ravel()
    is_token = np.repeat(np.tile([False, True], count), run_lengths)
    stream = np.full(len(is_token), start, np.int32)
    stream[is_token] = sentences.ids
    return stream, sentences.offsets[:-1] + length * np.arange(1, count + 1)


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
