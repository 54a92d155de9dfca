"""The features that training saw, as flat arrays.

A row is one key of one template, such as the bigram template after "the". Its features, one for
each word that followed, lie side by side.
"""

from __future__ import annotations

import numpy as np

from lmstudio.arrays import Ints, offsets_of, ranges
from lmstudio.models.neural.templates import NO_KEY, Keys
from lmstudio.models.ngram.counts import group
from lmstudio.progress import Progress
from lmstudio.text.encoded import Sentences


class FeatureTable:
    def __init__(self, keys: Keys, train: Sentences, symbols: int, progress: Progress) -> None:
        self.keys, self.symbols = keys, symbols
        self._known: list[Ints] = []
        rows, words, fired = [], [], []
        for found in keys.of(train):
            progress.report(0, "Finding features")
            usable = found != NO_KEY
            known, row = np.unique(found[usable], return_inverse=True)
            features, feature, _ = group(row * symbols + train.ids[usable])
            fired.append(np.full(len(found), -1, np.int32))
            fired[-1][usable] = feature + sum(map(len, words))
            rows.append((features // symbols + sum(map(len, self._known))).astype(np.int32))
            words.append((features % symbols).astype(np.int32))
            self._known.append(known)
        self._first_rows = offsets_of(np.array([len(known) for known in self._known]))
        #: Each feature's word.
        self.words: Ints = np.concatenate(words)
        #: Each feature's row. Row -1 is empty: it stands for every key that training never saw.
        self.rows: Ints = np.concatenate([*rows, np.array([-1], np.int32)])
        self._sizes = np.bincount(self.rows[:-1], minlength=self._first_rows[-1] + 1)
        self._starts = offsets_of(self._sizes)[:-1]
        #: Templates by training tokens: the feature that fired, or -1.
        self.fired: Ints = np.stack(fired)
        #: How often each feature fired in training.
        self.observed: Ints = np.concatenate(
            [np.bincount(f[f >= 0] - f[f >= 0].min()) for f in fired]
        ).astype(np.int32)

    def __len__(self) -> int:
        return len(self.words)

    def look_up(self, sentences: Sentences) -> Ints:
        """Templates by tokens: the row that each context falls in."""
        rows = []
        for known, first, found in zip(
            self._known, self._first_rows, self.keys.of(sentences), strict=False
        ):
            place = np.minimum(np.searchsorted(known, found), len(known) - 1)
            rows.append(np.where(known[place] == found, place + first, -1).astype(np.int32))
        return np.stack(rows)

    def features_of(self, rows: Ints) -> tuple[Ints, Ints]:
        """The features of these rows, end to end, and how many each row has."""
        sizes = self._sizes[rows]
        return ranges(self._starts[rows], sizes), sizes

    def span(self, row: int) -> slice:
        return slice(self._starts[row], self._starts[row] + self._sizes[row])

    def template_of(self, row: int) -> int:
        return int(np.searchsorted(self._first_rows, row, side="right")) - 1
