"""Katz backoff: backoff in which a count r up to the threshold k keeps d_r · r.

    d_r = (r*/r − A) / (1 − A),   r* = (r+1) · n_{r+1} / n_r,   A = (k+1) · n_{k+1} / n_1

A context that this leaves with no spare mass adds 1 to its denominator.
"""

from dataclasses import dataclass

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.ngram.absolute import USUAL_DISCOUNT, subtract_discount
from lmstudio.models.ngram.backoff import Backoff
from lmstudio.models.ngram.counts import CountsOfLevel
from lmstudio.models.ngram.evidence import Evidence
from lmstudio.models.ngram.model import NgramSettings
from lmstudio.models.terms import Term, where
from lmstudio.settings import setting


@dataclass(frozen=True)
class KatzSettings(NgramSettings):
    threshold: int = setting(
        7, "Counts above this are trusted as they are.", low=1, high=1000, slider=(2, 20)
    )


def discount_ratios(table: CountsOfLevel, k: int) -> Floats | None:
    """Item r is d_r. The last item, 1, serves every count above the threshold."""
    n = table.n
    while k >= 2 and not n(k + 1):
        k -= 1
    if k < 2 or not n(1) or (A := (k + 1) * n(k + 1) / n(1)) >= 1:
        return None
    ratios = np.ones(k + 2)
    for r in filter(n, range(1, k + 1)):
        d_r = ((r + 1) * n(r + 1) / n(r) / r - A) / (1 - A)
        ratios[r] = d_r if 0 < d_r <= 1 else 1
    return ratios


class Katz(Backoff[KatzSettings]):
    def estimate(self, fitting: Fitting) -> None:
        orders = range(1, self.order + 1)
        self.ratios = {n: discount_ratios(self.table(n), self.settings.threshold) for n in orders}
        self.note_fallback(
            [n for n in orders if self.ratios[n] is None],
            f"have no usable Good-Turing discounts, and subtract {USUAL_DISCOUNT} instead.",
        )

    def discounted(self, seen: Evidence) -> tuple[Term, Term]:
        ratios = self.ratios[seen.order]
        if ratios is None:
            return subtract_discount(seen, USUAL_DISCOUNT)
        count, total, r = seen.count, seen.context_total, seen.follower_counts
        own = ratios.take(count.value.astype(np.intp), mode="clip")
        d_r = Term(own, "d_r", "share of this count that Good-Turing lets it keep")
        removed = seen.sum_over_followers((1 - ratios.take(r, mode="clip")) * r)
        R = Term(removed, "R(h)", "counts removed from all the words after this context")
        kept = where(removed > 0, d_r * count / total, count / (total + 1))
        freed = where(removed > 0, R / total, 1 / (total + 1))
        return kept, freed.named("γ(h)", "probability freed by the discounts")


KIND = Kind(
    "katz",
    "Katz",
    "Backoff, with Good-Turing's discounts for small counts.",
    KatzSettings,
    Katz,
    main_setting="order",
)
