"""What a count of r is worth: to each smoother, and in text that was held out.

A smoother's effective count of an n-gram is c* = p(w|h) · c(h), the count that would give its
probability with no smoothing. Both figures are averages over all n-grams with the raw count r;
for r = 0, over the unseen words of seen contexts.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmstudio.arrays import Floats, Ints
from lmstudio.models.capabilities import HasCounts
from lmstudio.models.fitting import FitRequest, fit
from lmstudio.models.ngram.counts import Counts
from lmstudio.models.ngram.evidence import Matches
from lmstudio.models.ngram.lookup import Lookup, TextLookup
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset

#: The raw counts that are compared run from 0 to this.
LARGEST_COUNT = 9
#: With more n-grams than this, the smoothers are asked about an evenly spread part of the contexts.
MOST_NGRAMS = 600_000


class _SeenNgrams(Lookup):
    """The training n-grams of one order, each as a prediction."""

    def __init__(self, counts: Counts, order: int) -> None:
        level = counts.level(order)
        stride = -(-len(level) // MOST_NGRAMS)
        nodes: Ints = np.flatnonzero((level.count > 0) & (level.parents() % max(stride, 1) == 0))
        super().__init__(counts, level.words(nodes))
        self.depth = np.array([order])
        self._nodes = {order: nodes}
        for n in range(order, 1, -1):
            self._nodes[n - 1] = counts.level(n).suffix[self._nodes[n]]

    def matches(self, order: int) -> Matches | None:
        nodes = self._nodes[order]
        return Matches.of_ngrams(self.counts.level(order), nodes) if len(nodes) else None


@dataclass(frozen=True, eq=False)
class CountClasses:
    """A dataset's n-grams of one order, grouped by raw count. Item r of each array is for r."""

    dataset: Dataset
    order: int

    @staticmethod
    def of(dataset: Dataset, order: int) -> CountClasses:
        """Kept for the latest order, so that a dragged slider looks nothing up again."""
        kept = dataset.derived(_kept_classes)
        # Another thread may ask for another order meanwhile, so the list is read only once.
        classes = next((c for c in kept[:] if c.order == order), CountClasses(dataset, order))
        kept[:] = [classes]
        return classes

    @cached_property
    def sizes(self) -> Floats:
        """n_r."""
        level = Counts.of(self.dataset).level(self.order)
        seen = level.count > 0
        contexts = np.count_nonzero(np.diff(level.parents()[seen], prepend=-1))
        return self._sizes(level.count[seen], int(contexts))

    @cached_property
    def held_out(self) -> Floats | None:
        """The average count in the validation text, scaled to the size of the training text."""
        dataset, valid = self.dataset, self.dataset.valid
        lookup = TextLookup.of(dataset, valid) if len(valid.ids) else None
        if lookup is None or (matches := lookup.matches(self.order)) is None:
            return None
        known = valid.ids[matches.rows] != dataset.vocabulary.outside
        r = np.where(matches.ngrams >= 0, matches.level.count[matches.ngrams], 0)[known]
        scale = matches.level.count.sum() / np.count_nonzero(lookup.depth >= self.order)
        return _average(_by_count(r) * scale, self.sizes)

    def effective(self, request: FitRequest, progress: Progress = SILENT) -> Floats:
        """For a model that `has_counts`, refitted at this order if it has another."""
        if (spec := request.spec.replace(order=self.order)) != request.spec:
            request = request.with_spec(spec)
        model = fit(request, progress)
        assert isinstance(model, HasCounts)
        if (seen := self._ngrams.evidence(self.order)) is None:
            return np.full(LARGEST_COUNT + 1, np.nan)
        r = seen.count.value.astype(np.int64)
        effective = model.probabilities(self._ngrams) * seen.context_total.value
        totals = _by_count(r, effective)
        # Each context's effective counts add up to its count: the unseen words have the rest.
        totals[0] = round(float(r.sum() - effective.sum()), 6)
        return _average(totals, self._sizes(r, len(seen.matches.contexts)))

    @cached_property
    def _ngrams(self) -> _SeenNgrams:
        return _SeenNgrams(Counts.of(self.dataset), self.order)

    def _sizes(self, r: Ints, contexts: int) -> Floats:
        sizes = _by_count(r)
        sizes[0] = contexts * len(self.dataset.vocabulary) - len(r)
        return sizes


def _kept_classes(_: Dataset) -> list[CountClasses]:
    return []


def _by_count(r: Ints, weights: Floats | None = None) -> Floats:
    bins = np.bincount(np.minimum(r, LARGEST_COUNT + 1), weights, LARGEST_COUNT + 2)
    return bins[:-1].astype(np.float64)


def _average(totals: Floats, sizes: Floats) -> Floats:
    """NaN where there is no such n-gram."""
    return np.where(sizes > 0, totals / np.maximum(sizes, 1), np.nan)
