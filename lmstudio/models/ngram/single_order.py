"""Models that look at the longest context alone, and never at a shorter one."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np

from lmstudio.arrays import Bools, Floats
from lmstudio.models.base import Context
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.ngram.evidence import EVERY, Evidence, Matches
from lmstudio.models.ngram.lookup import ContextLookup, Lookup, TextLookup
from lmstudio.models.ngram.model import NgramModel, S, tell_count
from lmstudio.models.registry import ngram_name
from lmstudio.models.terms import Term
from lmstudio.text.encoded import Sentences


class SingleOrderModel(NgramModel[S]):
    """Near the start of a sentence the context stops at `<s>`, which equals padding with it."""

    #: What to say of a context that never occurred.
    unseen_context = "This context never occurred, so every word is equally likely."

    @abstractmethod
    def probability(self, seen: Evidence) -> Term: ...

    def tell(self, seen: Evidence) -> str:
        """What the formula did with the count, in words."""
        return ""

    @property
    def size(self) -> int:
        shorter = map(self.counts.level, range(2, self.order))
        padded = sum(int(np.count_nonzero(level.opens_sentence)) for level in shorter)
        return padded + int(np.count_nonzero(self.counts.level(self.order).count))

    def probabilities(self, lookup: Lookup) -> Floats:
        return np.nan_to_num(self._probabilities(lookup), copy=False)

    def defined(self, sentences: Sentences) -> Bools:
        return ~np.isnan(self._probabilities(TextLookup.of(self.dataset, sentences)))

    def _probabilities(self, lookup: Lookup) -> Floats:
        """NaN where the formula is 0/0."""
        p = np.full(len(lookup), float(self._after_unseen_context()))
        longest = np.broadcast_to(np.minimum(lookup.depth, self.order), len(lookup))
        for order in range(int(longest.min()), int(longest.max()) + 1):
            if seen := lookup.evidence(order):
                rows = seen.matches.rows
                # Rows that have a longer context are thrown away, whatever they come to here.
                with np.errstate(divide="ignore", invalid="ignore"):
                    here = self.probability(seen).value
                p[rows] = np.where(longest[rows] == order, here, p[rows])
        return p

    def _after_unseen_context(self, ngram: tuple[int, ...] = ()) -> Term:
        table, nothing = self.counts.table(self.order), np.array([-1])
        matches = Matches(table.level, EVERY, nothing, EVERY, nothing)
        with np.errstate(invalid="ignore"):
            return self.probability(Evidence(matches, table, None, ngram))

    def _explain(self, context: Context, word: int) -> Explanation:
        lookup = ContextLookup(self.counts, context.ids, word)
        ngram = lookup.ngram(self.order)
        if seen := lookup.evidence(len(ngram)):
            term, words = self.probability(seen), f"{tell_count(seen)} {self.tell(seen)}".strip()
        else:
            term, words = self._after_unseen_context(ngram), self.unseen_context
        padded = (self.vocabulary.start,) * (self.order - len(ngram)) + ngram
        term = term.named("p(w|h)", "probability of the word after this context")
        step = Step(ngram_name(self.order), term, words, float(np.nan_to_num(float(term))), padded)
        return Explanation(padded[:-1], word, (step,))
