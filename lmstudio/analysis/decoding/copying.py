"""Which stretches of a sample stand word for word in the training text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmstudio.arrays import Ints, ranges
from lmstudio.memory import require_room_for
from lmstudio.text.dataset import Dataset

#: Shorter runs, such as "of the United States", recur in any text without being copied.
SHORTEST_SPAN = {"word": 5, "subword": 7, "character": 24}
#: A stock phrase is followed up in this many of its occurrences. Past that, one long span may be
#: reported as several that overlap and cover the same tokens.
MOST_OCCURRENCES = 1000
_PIECE = 1 << 18
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class CopiedSpan:
    """`ids[start:end]` of a sample occurs inside one training sentence."""

    start: int
    end: int
    #: The index of the first such sentence in `dataset.train.stretches`.
    sentence: int
    #: The token of that sentence at which the span begins.
    position: int = 0


def copied_spans(dataset: Dataset, ids: Sequence[int] | Ints) -> list[CopiedSpan]:
    """The spans that lie inside no longer one, in order. They may overlap.

    `ids` has no end symbol. A sample too short for a span counts if it is a whole training
    sentence. The first call on a dataset builds an index, so it belongs on a worker.
    """
    sample, width = np.asarray(ids, np.int64), SHORTEST_SPAN[dataset.tokenizer.unit]
    if len(sample) < width:
        return [] if dataset.running else _whole_sentence(dataset, sample)
    starts, places = dataset.derived(_WindowIndex).matches(sample)
    if not len(starts):
        return []
    # Windows that follow each other in both the sample and the training text make one span.
    order = np.lexsort((starts, places - starts))
    starts, places = starts[order], places[order]
    opens = np.flatnonzero(np.r_[True, (np.diff(starts) != 1) | (np.diff(places) != 1)])
    ends = starts[opens] + np.diff(opens, append=len(starts)) + width - 1
    order = np.lexsort((places[opens], -ends, starts[opens]))
    opens, ends = opens[order], ends[order]
    maximal = np.diff(np.maximum.accumulate(ends), prepend=0) > 0
    starts, ends, places = starts[opens[maximal]], ends[maximal], places[opens[maximal]]
    train = dataset.train.stretches
    sentences = train.sentence_at(places)
    spans = np.stack([starts, ends, sentences, places - train.offsets[sentences]], axis=1)
    return [CopiedSpan(*span) for span in spans.tolist()]


def _whole_sentence(dataset: Dataset, sample: Ints) -> list[CopiedSpan]:
    train = dataset.train
    same = np.flatnonzero(train.lengths == len(sample) + (dataset.vocabulary.end is not None))
    for position, word in enumerate(sample):
        same = same[train.ids[train.offsets[same] + position] == word]
    return [CopiedSpan(0, len(sample), int(same[0]))] if len(same) and len(sample) else []


class _WindowIndex:
    """Every run of `width` training tokens, as a sorted array of its hash and then its place."""

    def __init__(self, dataset: Dataset) -> None:
        self.train = dataset.train
        self.width = SHORTEST_SPAN[dataset.tokenizer.unit]
        ids = self.train.ids
        require_room_for(8 * len(ids), "Finding what is copied needs a shorter training text.")
        self.place_mask = np.uint64((1 << len(ids).bit_length()) - 1)
        self.keys = np.empty(max(len(ids) - self.width + 1, 0), np.uint64)
        for first in range(0, len(self.keys), _PIECE):
            hashes = self._hashes(ids[first : first + _PIECE + self.width - 1])
            places = np.arange(first, first + len(hashes), dtype=np.uint64)
            self.keys[first : first + _PIECE] = hashes | places
        self.keys.sort()

    def matches(self, sample: Ints) -> tuple[Ints, Ints]:
        """Pairs of a start in the sample and a place in the training ids with equal windows."""
        hashes = self._hashes(sample)
        first = np.searchsorted(self.keys, hashes)
        found = np.searchsorted(self.keys, hashes | self.place_mask, side="right") - first
        found = np.minimum(found, MOST_OCCURRENCES)
        starts = np.repeat(np.arange(len(hashes)), found)
        places = (self.keys[ranges(first, found)] & self.place_mask).astype(np.int64)
        sentence_at = self.train.sentence_at
        real = sentence_at(places) == sentence_at(places + self.width - 1)
        for step in range(self.width):  # Different windows can share a hash.
            real &= self.train.ids[places + step] == sample[starts + step]
        return starts[real], places[real]

    def _hashes(self, ids: Ints) -> Ints:
        windows = sliding_window_view(ids.astype(np.uint64), self.width)
        hashes = np.zeros(len(windows), np.uint64)
        for column in windows.T:
            hashes += column
            hashes *= _MULTIPLIER
        return hashes & ~self.place_mask
