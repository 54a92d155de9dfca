"""Maximum likelihood: p(w|h) = c(h,w) / c(h)."""

from lmstudio.models.kind import Kind
from lmstudio.models.ngram.evidence import Evidence
from lmstudio.models.ngram.model import NgramSettings
from lmstudio.models.ngram.single_order import SingleOrderModel
from lmstudio.models.terms import Term


class MaximumLikelihood(SingleOrderModel[NgramSettings]):
    unseen_context = "This context never occurred, so 0/0 is undefined. It counts as a zero."

    def probability(self, seen: Evidence) -> Term:
        return seen.count / seen.context_total


KIND = Kind(
    "mle",
    "Unsmoothed",
    "Relative frequencies. Anything unseen gets zero.",
    NgramSettings,
    MaximumLikelihood,
    main_setting="order",
)
