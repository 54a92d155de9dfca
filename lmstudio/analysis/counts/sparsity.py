"""How little of what could be said the training text contains, order by order."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.arrays import Ints
from lmstudio.models.ngram.counts import Counts
from lmstudio.models.ngram.lookup import TextLookup
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset


@dataclass(frozen=True)
class Sparsity:
    """The n-grams of one order, as the models count them: with one `<s>`, `</s>` and `<unk>`."""

    order: int
    #: V to the power of the order.
    possible: int
    seen: int
    seen_once: int
    #: Running n-grams of the test text, and how many of those are not in the training text.
    in_test: int
    unseen_in_test: int

    @property
    def unseen_share(self) -> float | None:
        return self.unseen_in_test / self.in_test if self.in_test else None


def sparsity(dataset: Dataset, highest: int = 5, progress: Progress = SILENT) -> list[Sparsity]:
    counts, test, rows = Counts.of(dataset), dataset.test, []
    for order in range(1, highest + 1):
        progress.report((order - 1) / highest, f"Counting {order}-grams")
        count = counts.level(order).count
        in_test = seen_in_test = 0
        if len(test):
            nodes = TextLookup.of(dataset, test).nodes(order)
            in_test = int(np.count_nonzero(test.positions + 2 >= order))
            seen_in_test = int(np.count_nonzero(count[nodes[nodes >= 0]]))
        rows.append(
            Sparsity(
                order,
                possible=len(dataset.vocabulary) ** order,
                seen=int(np.count_nonzero(count)),
                seen_once=int(np.count_nonzero(count == 1)),
                in_test=in_test,
                unseen_in_test=in_test - seen_in_test,
            )
        )
    return rows


def counts_of_counts(
    dataset: Dataset, order: int, progress: Progress = SILENT
) -> tuple[Ints, Ints]:
    """Each count r that occurs, and n_r: the number of n-grams that were seen r times."""
    Counts.of(dataset).level(order, progress)
    tally = Counts.of(dataset).table(order).counts_of_counts
    counts = np.flatnonzero(tally)
    return counts, tally[counts]
