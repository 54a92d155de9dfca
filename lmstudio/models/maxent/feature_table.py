"""The features that training saw, as flat arrays.

A row is one key of one template, such as the bigram template after "the". Its features, one for
each word that followed, lie side by side.
"""

from __future__ import annotations

import numpy as np

from lmstudio.arrays import Bools, Ints, offsets_of
from lmstudio.models.maxent.templates import NO_KEY, SKIP_GRAM_WORK, Keys
from lmstudio.models.ngram.counts import group
from lmstudio.progress import Progress
from lmstudio.text.encoded import Sentences


class FeatureTable:
    def __init__(self, keys: Keys, train: Sentences, symbols: int, progress: Progress) -> None:
        self.keys, self.symbols = keys, symbols
        #: Whether some skip-grams were seen, but are left without a weight.
        self.pruned = False
        self._known: list[Ints] = []
        sizes, words, observed = [], [], []
        for template, found in zip(keys.templates, keys.of(train), strict=True):
            progress.report(0, "Finding features")
            usable = found != NO_KEY
            known, row = np.unique(found[usable], return_inverse=True)
            features, feature, _ = group(row * symbols + train.ids[usable])
            (rows, followers), counts = np.divmod(features, symbols), np.bincount(feature)
            if template.skips:
                kept = _affordable(rows, followers, counts)
                rows, followers, counts = rows[kept], followers[kept], counts[kept]
                self.pruned |= not kept.all()
            self._known.append(known)
            sizes.append(np.bincount(rows, minlength=len(known)).astype(np.int32))
            words.append(followers.astype(np.int32))
            observed.append(counts.astype(np.float32))
        self._first_rows = offsets_of(np.array([len(known) for known in self._known]))[:-1]
        #: Each feature's word, and how often the feature fired in training.
        self.words, self.observed = np.concatenate(words), np.concatenate(observed)
        #: Each row's features. Row -1 has none: it stands for every key that training never saw.
        self.sizes = np.concatenate([*sizes, np.zeros(1, np.int32)])
        self.starts = offsets_of(self.sizes)[:-1]

    def __len__(self) -> int:
        return len(self.words)

    def look_up(self, sentences: Sentences) -> list[Ints]:
        """For each template, the row that each token's context falls in."""
        rows: list[Ints] = []
        each = zip(self._known, self._first_rows, self.keys.of(sentences), strict=True)
        for known, first, found in each:
            # Binary search stays in the cache when it is asked in order.
            wanted, back = np.unique(found, return_inverse=True)
            place = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
            rows.append(np.where(known[place] == wanted, place + first, -1).astype(np.int32)[back])
        return rows

    def span(self, row: int) -> slice:
        return slice(self.starts[row], self.starts[row] + self.sizes[row])


def _affordable(rows: Ints, words: Ints, counts: Ints) -> Bools:
    """Which skip-grams to keep. Each costs a term in Z at every occurrence of its context.

    If they cost too much, those seen twice or more that say most about their word are kept.
    """
    costs = np.bincount(rows, counts)[rows]
    if costs.sum() <= SKIP_GRAM_WORK:
        return np.ones(len(rows), bool)
    share, usual = counts / costs, np.bincount(words, counts)[words] / counts.sum()
    repeated = np.flatnonzero(counts > 1)
    ranked = repeated[np.argsort(-(share * np.log(share / usual))[repeated], kind="stable")]
    kept = np.zeros(len(rows), bool)
    kept[ranked[np.cumsum(costs[ranked]) <= SKIP_GRAM_WORK]] = True
    return kept
