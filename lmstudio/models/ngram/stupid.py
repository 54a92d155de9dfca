"""Stupid backoff (Brants et al.). Its scores do not sum to 1:

s(w|h) = c(h,w) / c(h)        if w was seen after h
       = factor · s(w|h')     otherwise, down to c(w) / N
"""

from dataclasses import dataclass

from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.ngram.evidence import Evidence
from lmstudio.models.ngram.model import NgramSettings
from lmstudio.models.ngram.smoother import Smoother
from lmstudio.models.terms import ZERO, Term, where
from lmstudio.settings import setting


@dataclass(frozen=True)
class StupidSettings(NgramSettings):
    factor: float = setting(
        0.4, "The penalty for each step to a shorter context.", low=1e-6, high=1, slider=(0.01, 1)
    )


class StupidBackoff(Smoother[StupidSettings]):
    is_distribution = False
    notes = ("These are scores, not probabilities: they do not sum to 1, so have no perplexity.",)

    def estimate(self, fitting: Fitting) -> None:
        self.factor = Term(self.settings.factor, "α", "penalty for backing off")
        self.unseen_context_weight = self.factor

    def alpha_gamma(self, seen: Evidence) -> tuple[Term, Term]:
        frequency = seen.count / seen.context_total
        if seen.order == 1:
            return frequency, ZERO
        was_seen = seen.count.value > 0
        return where(was_seen, frequency, ZERO), where(was_seen, ZERO, self.factor)

    def tell(self, seen: Evidence, gamma: Term) -> str:
        if gamma is ZERO:
            return "The score is the relative frequency."
        return f"It takes the shorter context's score, times {self.settings.factor:g}."


KIND = Kind(
    "stupid",
    "Stupid backoff",
    "Backs off with a fixed penalty. Fast, but its scores are not probabilities.",
    StupidSettings,
    StupidBackoff,
    main_setting="factor",
)
