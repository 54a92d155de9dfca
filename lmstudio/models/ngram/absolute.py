"""Interpolated absolute discounting:

p(w|h) = max(c(h,w) − D, 0) / c(h)  +  D · T(h) / c(h) · p(w|h')
"""

from dataclasses import dataclass

from lmstudio.models.kind import Kind
from lmstudio.models.ngram.evidence import Evidence
from lmstudio.models.ngram.model import NgramSettings
from lmstudio.models.ngram.smoother import Smoother
from lmstudio.models.terms import Term, maximum
from lmstudio.settings import setting

USUAL_DISCOUNT = 0.75
DISCOUNT_HELP = "Taken from every count, and handed to the shorter context."


@dataclass(frozen=True)
class AbsoluteSettings(NgramSettings):
    discount: float = setting(USUAL_DISCOUNT, DISCOUNT_HELP, low=1e-6, high=1, slider=(0.01, 1))


def subtract_discount(seen: Evidence, discount: float) -> tuple[Term, Term]:
    """What the word keeps, and what the discount frees in its context."""
    D = Term(discount, "D", "discount taken from every count")
    kept = maximum(seen.count - D, 0) / seen.context_total
    freed = D * seen.distinct_followers / seen.context_total
    return kept, freed.named("γ(h)", "probability freed by the discount")


class AbsoluteDiscounting(Smoother[AbsoluteSettings]):
    def alpha_gamma(self, seen: Evidence) -> tuple[Term, Term]:
        return subtract_discount(seen, self.settings.discount)


KIND = Kind(
    "absolute",
    "Absolute discounting",
    "Takes a fixed amount from every count, and shares it out by the shorter context.",
    AbsoluteSettings,
    AbsoluteDiscounting,
    main_setting="discount",
)
