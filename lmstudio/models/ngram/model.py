"""What all count-based models share."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.models.base import Context, Model
from lmstudio.models.kind import Fitting
from lmstudio.models.ngram.counts import Counts
from lmstudio.models.ngram.evidence import Evidence
from lmstudio.models.ngram.lookup import ContextLookup, Lookup, TextLookup
from lmstudio.models.terms import Term
from lmstudio.progress import Progress
from lmstudio.settings import Settings, setting
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

#: A text of more tokens is looked up piece by piece and not kept, to bound the memory it takes.
LONGEST_KEPT_LOOKUP = 600_000
#: Each piece goes over the words after every frequent context, so a longer text has longer pieces.
_MOST_PIECES, _LONGEST_PIECE = 10, 2_000_000


@dataclass(frozen=True)
class NgramSettings(Settings):
    order: int = setting(
        3,
        "The n of the n-gram: the model looks at the last n − 1 tokens.",
        low=1,
        high=20,
        slider=(1, 10),
    )


S = TypeVar("S", bound=NgramSettings)


class NgramModel(Model, Generic[S]):
    size_unit = "n-grams"
    order: int
    dataset: Dataset

    def __init__(self, settings: S, fitting: Fitting) -> None:
        dataset = fitting.dataset
        super().__init__(dataset.tokenizer, dataset)
        self.settings = settings
        self.order = settings.order
        self.counts = Counts.of(dataset)
        self.counts.level(self.order, fitting.progress)
        self.V = Term(float(len(self.vocabulary)), "V", "size of the vocabulary")
        self.estimate(fitting)

    def estimate(self, fitting: Fitting) -> None:
        """Work out whatever the formula needs beyond counts and settings, such as discounts."""

    @property
    def size(self) -> int:
        levels = map(self.counts.level, range(1, self.order + 1))
        return sum(int(np.count_nonzero(level.count)) for level in levels)

    @abstractmethod
    def probabilities(self, lookup: Lookup) -> Floats: ...

    def distribution(self, context: Context) -> Floats:
        return self.probabilities(ContextLookup(self.counts, context.ids, unigrams=self._unigrams))

    @cached_property
    def _unigrams(self) -> Lookup:
        return ContextLookup(self.counts, ())

    def _log_probs(self, sentences: Sentences, progress: Progress) -> Floats:
        if len(sentences.ids) <= LONGEST_KEPT_LOOKUP:
            probabilities = self.probabilities(TextLookup.of(self.dataset, sentences))
        else:
            length = max(LONGEST_KEPT_LOOKUP // 2, len(sentences.ids) // _MOST_PIECES)
            marks = np.arange(0, len(sentences.ids), min(length, _LONGEST_PIECE))
            cuts = [*np.unique(sentences.sentence_at(marks[1:])).tolist(), len(sentences)]
            pieces = []
            for first, last in pairwise([0, *filter(None, cuts)]):
                progress.report(first / len(sentences), "Scoring")
                piece = sentences.select(np.arange(first, last))
                pieces.append(self.probabilities(TextLookup(self.counts, piece)))
            probabilities = np.concatenate(pieces)
        with np.errstate(divide="ignore"):
            return np.log(probabilities)


def times(count: Term) -> str:
    number = round(float(count))
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def tell_count(seen: Evidence) -> str:
    """What the counts say about one prediction, in words."""
    count = round(float(seen.count))
    if seen.counts_continuations and count:
        return f"Seen after {count:,} different {'token' if count == 1 else 'tokens'}."
    if seen.order == 1:
        if not count:
            return "Never seen in training."
        return f"Seen {times(seen.count)} in {round(float(seen.context_total)):,} tokens."
    if seen.counts_continuations:
        return "Never seen after this context."
    happened = f"Seen {times(seen.count)}" if count else "Never seen"
    return f"{happened} after this context, which occurs {times(seen.context_total)}."
