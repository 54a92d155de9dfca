"""Add-k, or add-one when k = 1: p(w|h) = (c(h,w) + k) / (c(h) + k·V)."""

from dataclasses import dataclass

from lmstudio.models.kind import Kind
from lmstudio.models.ngram.evidence import Evidence
from lmstudio.models.ngram.model import NgramSettings
from lmstudio.models.ngram.single_order import SingleOrderModel
from lmstudio.models.terms import Term
from lmstudio.settings import setting


@dataclass(frozen=True)
class AddKSettings(NgramSettings):
    k: float = setting(
        1.0,
        "The imaginary count added to every word after every context.",
        low=1e-12,
        high=1e6,
        slider=(1e-5, 10),
        logarithmic=True,
    )


class AddK(SingleOrderModel[AddKSettings]):
    def probability(self, seen: Evidence) -> Term:
        k = Term(self.settings.k, "k", "count added to every word")
        return (seen.count + k) / (seen.context_total + k * self.V)

    def tell(self, seen: Evidence) -> str:
        return f"Each of the {len(self.vocabulary):,} symbols gets {self.settings.k:g} more."


KIND = Kind(
    "addk",
    "Add-k",
    "Adds k to every count, so nothing is zero. With k = 1 it is Laplace's add-one.",
    AddKSettings,
    AddK,
    main_setting="k",
)
