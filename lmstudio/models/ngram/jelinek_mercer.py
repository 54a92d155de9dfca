"""Jelinek-Mercer interpolation:

    p(w|h) = λ_n · c(h,w) / c(h)  +  (1 − λ_n) · p(w|h')

Multiplied out, that is the flat form λ_1·p_1 + λ_2·p_2 + … with weights that sum to 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.errors import InputError
from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.ngram.evidence import Evidence
from lmstudio.models.ngram.lookup import TextLookup
from lmstudio.models.ngram.model import LONGEST_KEPT_LOOKUP, NgramSettings
from lmstudio.models.ngram.smoother import Smoother
from lmstudio.models.terms import ZERO, Term
from lmstudio.progress import Progress
from lmstudio.settings import setting
from lmstudio.text.encoded import Sentences

UNFITTED_WEIGHT = 0.5
#: A fitted weight stops short of 1, which would leave nothing for a word that is new in the test.
LARGEST_FITTED_WEIGHT = 1 - 1e-6


@dataclass(frozen=True)
class JelinekMercerSettings(NgramSettings):
    weight: tuple[float, ...] | None = setting(
        None,
        "How far each order is trusted: one weight for all, or one each from the unigram up.",
        low=0,
        high=1,
        automatic="fitted",
    )
    form: str = setting(
        "recursive",
        "Recursive weights split what the longer contexts left. Flat weights sum to 1.",
        choices=("recursive", "flat"),
    )
    base: str = setting(
        "uniform",
        "What the chain ends in. Ending in the unigram gives unseen words zero.",
        choices=("uniform", "unigram"),
    )
    fit_on: str = setting(
        "valid",
        "The text that EM fits the weights on. Training text drives the top weight to 1.",
        choices=("valid", "train"),
    )


def flat_weights(recursive: Sequence[float]) -> list[float]:
    """The weight of each order in the multiplied-out sum, from the unigram up."""
    flat, left = [], 1.0
    for weight in reversed(recursive):
        flat.append(left * weight)
        left *= 1 - weight
    return flat[::-1]


def recursive_weights(flat: Sequence[float], uniform: float) -> list[float]:
    """The inverse of `flat_weights`, given what is left for the uniform."""
    totals = (uniform + np.cumsum(flat)).tolist()
    return [weight / total if total else 1.0 for weight, total in zip(flat, totals, strict=True)]


class JelinekMercer(Smoother[JelinekMercerSettings]):
    def estimate(self, fitting: Fitting) -> None:
        settings = self.settings
        text = self.dataset.train if settings.fit_on == "train" else self.dataset.valid
        self.weights = self._typed_weights() or [UNFITTED_WEIGHT] * self.order
        if settings.base == "unigram":
            self.weights[0] = 1.0
        if not settings.weight and len(text):
            self._fit_by_em(text, fitting.progress)
            self.is_tuned = settings.fit_on == "valid"
        elif not settings.weight:
            self.notes += (
                f"With no validation text to fit on, the weights are {UNFITTED_WEIGHT}.",
            )
        flat = settings.form == "flat"
        self.resolved["weight"] = tuple(flat_weights(self.weights) if flat else self.weights)

    def alpha_gamma(self, seen: Evidence) -> tuple[Term, Term]:
        frequency = seen.count / seen.context_total
        if seen.order == 1 and self.settings.base == "unigram":
            return frequency, ZERO
        weight = Term(self.weights[seen.order - 1], f"λ_{seen.order}", "weight of this order")
        return weight * frequency, 1 - weight

    def tell(self, seen: Evidence, gamma: Term) -> str:
        words = super().tell(seen, gamma)
        if self.settings.form == "flat":
            words += f" Its flat weight is {flat_weights(self.weights)[seen.order - 1]:.3g}."
        return words

    def _typed_weights(self) -> list[float]:
        typed = list(self.settings.weight or ())
        if not typed:
            return []
        if len(typed) not in (1, self.order):
            rule = "the last is repeated" if len(typed) < self.order else "the rest are not used"
            self.notes += (f"There are {len(typed)} weights for {self.order} orders: {rule}.",)
        typed = (typed + typed[-1:] * self.order)[: self.order]
        if self.settings.form == "recursive":
            return typed
        uniform = max(1 - sum(typed), 0) if self.settings.base == "uniform" else 0
        if not sum(typed) + uniform:
            raise InputError("At least one flat weight must be above 0.")
        if abs(sum(typed) + uniform - 1) > 1e-9:
            self.notes += (f"The flat weights add up to {sum(typed):.3g}, so are scaled to 1.",)
        return recursive_weights(typed, uniform if uniform > 1e-12 else 0)

    def _fit_by_em(self, text: Sentences, progress: Progress) -> None:
        """Set each weight to how often its order is responsible for a token that reaches it."""
        if len(text.ids) > LONGEST_KEPT_LOOKUP:
            step = len(text.ids) // (LONGEST_KEPT_LOOKUP // 2)
            text = text.select(np.arange(0, len(text), step))
        lookup = TextLookup.of(self.dataset, text)
        evidence = filter(None, map(lookup.evidence, range(1, self.order + 1)))
        orders = [(seen.matches.rows, (seen.count / seen.context_total).value) for seen in evidence]
        first_free = 1 if self.settings.base == "unigram" else 0
        for _ in range(200):
            progress.check()
            p, responsible = np.full(len(lookup), 1 / len(self.vocabulary)), []
            for weight, (rows, frequency) in zip(self.weights, orders, strict=False):
                own = weight * frequency
                p[rows] = mixed = own + (1 - weight) * p[rows]
                responsible.append(own / np.maximum(mixed, 1e-300))
            reaching, before = (p > 0).astype(float), list(self.weights)
            for n in reversed(range(first_free, len(orders))):
                arrived = reaching[orders[n][0]]
                if (total := arrived.sum()) > 0:
                    used = arrived * responsible[n]
                    self.weights[n] = min(float(used.sum() / total), LARGEST_FITTED_WEIGHT)
                    reaching[orders[n][0]] = arrived - used
            if np.allclose(before, self.weights, rtol=0, atol=1e-4):
                break


KIND = Kind(
    "jm",
    "Interpolation",
    "Jelinek-Mercer: a weighted average of the relative frequencies of every order.",
    JelinekMercerSettings,
    JelinekMercer,
    main_setting="weight",
)
