"""Discounted backoff. A seen word never consults the shorter context:

    p(w|h) = (c(h,w) − D) / c(h)    if w was seen after h
           = β(h) · p(w|h')         otherwise
    β(h)   = γ(h) / (1 − Σ_seen p(v|h')),  where γ(h) = D · T(h) / c(h) is what D freed

Unigrams are interpolated with the uniform. A context after which every word was seen has nothing
to discount for, and uses c(h,w) / c(h).
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from lmstudio.models.kind import Kind
from lmstudio.models.ngram.absolute import DISCOUNT_HELP, USUAL_DISCOUNT, subtract_discount
from lmstudio.models.ngram.evidence import Evidence
from lmstudio.models.ngram.model import NgramSettings, S
from lmstudio.models.ngram.smoother import Smoother
from lmstudio.models.terms import ZERO, Term, where
from lmstudio.settings import setting


class Backoff(Smoother[S]):
    @abstractmethod
    def discounted(self, seen: Evidence) -> tuple[Term, Term]:
        """What the word keeps, and what discounting frees in its context."""

    def alpha_gamma(self, seen: Evidence) -> tuple[Term, Term]:
        kept, freed = self.discounted(seen)
        if seen.order == 1:
            return kept, freed
        below = seen.followers_below
        taken = Term(
            seen.sum_over_followers(self._if_seen(below, *self.discounted(below)).value),
            "S(h)",
            "what the shorter context gives to the words already seen here",
        )
        with np.errstate(divide="ignore"):
            beta = (freed / (1 - taken)).named("β(h)", "backoff weight")
        was_seen = seen.count.value > 0
        return where(was_seen, self._if_seen(seen, kept, freed), ZERO), where(was_seen, ZERO, beta)

    def _if_seen(self, seen: Evidence, kept: Term, freed: Term) -> Term:
        """p(w|h) for a word that was seen after h."""
        if seen.order == 1:
            return kept + freed / self.V
        every_word_seen = seen.distinct_followers.value == self.V.value
        return where(every_word_seen, seen.count / seen.context_total, kept)

    def tell(self, seen: Evidence, gamma: Term) -> str:
        if seen.order == 1 or gamma is ZERO:
            return super().tell(seen, gamma)
        return f"It backs off to the shorter context, with a weight of {float(gamma):.3g}."


@dataclass(frozen=True)
class BackoffSettings(NgramSettings):
    discount: float = setting(
        USUAL_DISCOUNT, DISCOUNT_HELP, low=1e-6, high=1 - 1e-6, slider=(0.01, 0.99)
    )


class DiscountedBackoff(Backoff[BackoffSettings]):
    def discounted(self, seen: Evidence) -> tuple[Term, Term]:
        return subtract_discount(seen, self.settings.discount)


KIND = Kind(
    "backoff",
    "Backoff",
    "Discounts seen words, and asks the shorter context only about unseen ones.",
    BackoffSettings,
    DiscountedBackoff,
    main_setting="discount",
)
