"""Modified Kneser-Ney (Chen and Goodman): a discount each for counts of 1, 2, and 3 or more.

    p(w|h) = (a(h,w) − D) / a(h)  +  γ(h) · p(w|h')
    γ(h)   = (D_1·N_1(h) + D_2·N_2(h) + D_3·N_3+(h)) / a(h)

Per order, over adjusted counts: Y = n_1 / (n_1 + 2·n_2) and D_k = k − (k+1) · Y · n_{k+1} / n_k.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.ngram.counts import CountsOfLevel
from lmstudio.models.ngram.evidence import Evidence
from lmstudio.models.ngram.model import NgramSettings
from lmstudio.models.ngram.smoother import Smoother
from lmstudio.models.terms import Term
from lmstudio.settings import setting

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)
_COUNTS = {1: "1", 2: "2", 3: "3 or more"}


def _discount(k: int) -> Any:
    return setting(
        None,
        f"The discount taken from counts of {_COUNTS[k]}.",
        label=f"discount {k}",
        low=1e-6,
        high=k,
        slider=(0.01, k),
        automatic="estimated",
    )


@dataclass(frozen=True)
class ModifiedKneserNeySettings(NgramSettings):
    d1: float | None = _discount(1)
    d2: float | None = _discount(2)
    d3: float | None = _discount(3)


def estimate_discounts(table: CountsOfLevel) -> tuple[float, ...] | None:
    n = table.n
    if not (n(1) and n(2) and n(3)):
        return None
    Y = n(1) / (n(1) + 2 * n(2))
    discounts = tuple(k - (k + 1) * Y * n(k + 1) / n(k) for k in (1, 2, 3))
    return discounts if all(0 < D <= k for k, D in enumerate(discounts, 1)) else None


class ModifiedKneserNey(Smoother[ModifiedKneserNeySettings]):
    uses_adjusted_counts = True

    def estimate(self, fitting: Fitting) -> None:
        given = (self.settings.d1, self.settings.d2, self.settings.d3)
        found = {n: estimate_discounts(self.table(n)) for n in range(1, self.order + 1)}
        self.discounts = {
            n: [own or D for own, D in zip(given, estimated or FALLBACK_DISCOUNTS, strict=True)]
            for n, estimated in found.items()
        }
        self.resolved.update(zip(("d1", "d2", "d3"), self.discounts[self.order], strict=True))
        if None in given:
            self.note_fallback(
                [n for n, estimated in found.items() if estimated is None],
                "have too few small counts to estimate discounts, and use 0.5, 1 and 1.5.",
            )

    def alpha_gamma(self, seen: Evidence) -> tuple[Term, Term]:
        discounts = self.discounts[seen.order]
        D_1, D_2, D_3 = (
            Term(D, f"D_{k}", f"discount for counts of {_COUNTS[k]}")
            for k, D in enumerate(discounts, 1)
        )
        N_1, N_2, N_3 = seen.followers_by_count
        own = np.array([0, *discounts]).take(seen.count.value.astype(np.intp), mode="clip")
        alpha = (seen.count - Term(own, "D", "discount for this count")) / seen.context_total
        gamma = (D_1 * N_1 + D_2 * N_2 + D_3 * N_3) / seen.context_total
        return alpha, gamma.named("γ(h)", "probability freed by the discounts")


KIND = Kind(
    "mkn",
    "Modified Kneser-Ney",
    "Kneser-Ney with three discounts per order: the best n-gram model, as in KenLM.",
    ModifiedKneserNeySettings,
    ModifiedKneserNey,
    main_setting="order",
    short_title="Modified KN",
)
