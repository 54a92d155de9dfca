"""Kneser-Ney: absolute discounting on adjusted counts.

    p(w|h) = max(a(h,w) − D, 0) / a(h)  +  D · T(h) / a(h) · p(w|h')

a(h,w) is the raw count at the top order and after `<s>`. Elsewhere it is the continuation count:
the number of distinct tokens seen before the n-gram. Per order, D = n_1 / (n_1 + 2·n_2).
"""

from dataclasses import dataclass

from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.ngram.absolute import DISCOUNT_HELP, USUAL_DISCOUNT, subtract_discount
from lmstudio.models.ngram.counts import CountsOfLevel
from lmstudio.models.ngram.evidence import Evidence
from lmstudio.models.ngram.model import NgramSettings
from lmstudio.models.ngram.smoother import Smoother
from lmstudio.models.terms import Term
from lmstudio.settings import setting


@dataclass(frozen=True)
class KneserNeySettings(NgramSettings):
    discount: float | None = setting(
        None, DISCOUNT_HELP, low=1e-6, high=1, slider=(0.01, 1), automatic="estimated"
    )


def estimate_discount(table: CountsOfLevel) -> float | None:
    n_1, n_2 = table.n(1), table.n(2)
    return n_1 / (n_1 + 2 * n_2) if n_1 and n_2 else None


class KneserNey(Smoother[KneserNeySettings]):
    uses_adjusted_counts = True

    def estimate(self, fitting: Fitting) -> None:
        orders = range(1, self.order + 1)
        found = {n: self.settings.discount or estimate_discount(self.table(n)) for n in orders}
        self.discounts = {n: discount or USUAL_DISCOUNT for n, discount in found.items()}
        self.resolved["discount"] = self.discounts[self.order]
        self.note_fallback(
            [n for n in orders if found[n] is None],
            f"have too few counts of 1 and 2 to estimate a discount, and use {USUAL_DISCOUNT}.",
        )

    def alpha_gamma(self, seen: Evidence) -> tuple[Term, Term]:
        return subtract_discount(seen, self.discounts[seen.order])


KIND = Kind(
    "kn",
    "Kneser-Ney",
    "Absolute discounting, where shorter contexts count how many different words came before.",
    KneserNeySettings,
    KneserNey,
    main_setting="discount",
)
