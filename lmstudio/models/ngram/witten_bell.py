"""Witten-Bell: p(w|h) = (c(h,w) + T(h) · p(w|h')) / (c(h) + T(h))."""

from lmstudio.models.kind import Kind
from lmstudio.models.ngram.evidence import Evidence
from lmstudio.models.ngram.model import NgramSettings
from lmstudio.models.ngram.smoother import Smoother
from lmstudio.models.terms import Term


class WittenBell(Smoother[NgramSettings]):
    def alpha_gamma(self, seen: Evidence) -> tuple[Term, Term]:
        events = seen.context_total + seen.distinct_followers
        gamma = seen.distinct_followers / events
        return seen.count / events, gamma.named("γ(h)", "chance of a new word after this context")


KIND = Kind(
    "wb",
    "Witten-Bell",
    "Trusts the shorter context more where many different words have followed.",
    NgramSettings,
    WittenBell,
    main_setting="order",
)
