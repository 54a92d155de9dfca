"""Models that fall back on shorter contexts, all by one recursion:

    p(w|h) = alpha(h,w) + gamma(h) · p(w|h')

where h' is h without its oldest token. It ends in the uniform, 1/V. A smoother supplies alpha
and gamma; an unseen context passes straight to the next lower order.
"""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.models.base import Context
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.ngram.counts import CountsOfLevel
from lmstudio.models.ngram.evidence import Evidence
from lmstudio.models.ngram.lookup import ContextLookup, Lookup
from lmstudio.models.ngram.model import NgramModel, S, tell_count
from lmstudio.models.registry import ngram_name
from lmstudio.models.terms import ZERO, Term


class Smoother(NgramModel[S]):
    #: Whether the orders below the top use Kneser-Ney's adjusted counts.
    uses_adjusted_counts = False
    #: The gamma of an unseen context, where it is not 1.
    unseen_context_weight: Term | None = None

    @abstractmethod
    def alpha_gamma(self, seen: Evidence) -> tuple[Term, Term]:
        """What the word gets from this order, and the weight of the next lower order."""

    def tell(self, seen: Evidence, gamma: Term) -> str:
        """What the formula did with the count, in words."""
        if gamma is ZERO:
            return "No shorter context is asked."
        if seen.order == 1:
            return f"{float(gamma):.3g} of the probability is spread evenly over all words."
        return f"This context leaves {float(gamma):.3g} for the shorter one."

    def table(self, order: int) -> CountsOfLevel:
        """The counts that this model uses at an order."""
        return self.counts.table(order, self.uses_adjusted_counts and order < self.order)

    def note_fallback(self, orders: list[int], words: str) -> None:
        """Say that these orders could not be estimated, and what they use instead."""
        if affected := [ngram_name(n) + "s" for n in orders if len(self.counts.level(n))]:
            self.notes += (f"The {', '.join(affected)} {words}",)

    def probabilities(self, lookup: Lookup) -> Floats:
        p = np.full(len(lookup), 1 / len(self.vocabulary))
        for order in range(1, self.order + 1):
            seen = lookup.evidence(order, self.table(order).adjusted)
            lower = p[seen.matches.rows].copy() if seen else p
            if self.unseen_context_weight:
                p *= np.where(lookup.depth >= order, self.unseen_context_weight.value, 1)
            if seen:
                alpha, gamma = self.alpha_gamma(seen)
                p[seen.matches.rows] = alpha.value + gamma.value * lower
        return p

    def _explain(self, context: Context, word: int) -> Explanation:
        lookup = ContextLookup(self.counts, context.ids, word)
        top = len(lookup.ngram(self.order))
        p = (1 / self.V).named("p_0", "uniform probability")
        steps = [Step("uniform", p, "Every symbol gets the same.", float(p))]
        for order in range(1, top + 1):
            if seen := lookup.evidence(order, self.table(order).adjusted):
                alpha, gamma = self.alpha_gamma(seen)
                p, words = alpha + gamma * p, f"{tell_count(seen)} {self.tell(seen, gamma)}"
            else:
                alpha, gamma = ZERO, self.unseen_context_weight or Term(1.0)
                p, words = gamma * p, "This context never occurred, so the shorter one decides."
            p = p.named(f"p_{order}", f"{ngram_name(order)} estimate")
            lower = [replace(step, share=step.share * float(gamma)) for step in steps]
            step = Step(ngram_name(order), p, words, float(alpha), lookup.ngram(order))
            steps = [step] if gamma is ZERO else [step, *lower]
        return Explanation(lookup.context(top), word, tuple(steps))
