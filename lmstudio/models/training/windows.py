"""The last few tokens before each prediction."""

from __future__ import annotations

import numpy as np

from lmstudio.arrays import Ints
from lmstudio.text.encoded import Sentences


def padded(sentences: Sentences, length: int, start: int) -> tuple[Ints, Ints]:
    """The ids with `length` start symbols before each sentence, and where each id now lies."""
    sentence = np.repeat(np.arange(1, len(sentences) + 1), sentences.lengths)
    places = np.arange(len(sentences.ids)) + sentence * length
    stream = np.full(len(sentences.ids) + len(sentences) * length, start, np.int32)
    stream[places] = sentences.ids
    return stream, places


def last(ids: tuple[int, ...], length: int, start: int) -> tuple[int, ...]:
    """The context of the next word of a sentence."""
    return ((start,) * length + ids)[len(ids) :]
