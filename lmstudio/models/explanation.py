"""Why one probability is what it is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.models.terms import Term, exp

#: exp overflows a little above 700.
_LARGEST_LOGIT = 300


@dataclass(frozen=True)
class Step:
    """One link of the chain: an order of a smoother, a part of a mixture, a softmax."""

    #: Such as "trigram".
    name: str
    #: A named term. Named terms inside it get a line of their own, unless they are another step.
    term: Term
    #: What happened here, in a line of plain words.
    words: str
    #: How much of the final probability this step supplied. The shares add up to it.
    share: float = 0.0
    #: The ids of the n-gram that this step looked at, oldest first.
    ngram: tuple[int, ...] = ()


@dataclass(frozen=True)
class Explanation:
    """The first step's term is the probability; later steps define what earlier ones use."""

    #: The ids that the model looked at, oldest first, with any start symbols.
    context: tuple[int, ...]
    word: int
    steps: tuple[Step, ...]

    @property
    def probability(self) -> float:
        """NaN where the model leaves it undefined."""
        return float(self.steps[0].term)


def explain_softmax(logits: Floats, logit: Step, seen: tuple[int, ...], word: int) -> Explanation:
    """p(w|h) = exp(z_w) / Z. `logit` is the step that gives z_w, and `seen` the ids read."""
    logits = logits.astype(np.float64)
    # The logit as its own step adds it up, so that the rounding is the same above and below.
    logits[word] = float(logit.term)
    top, exponent = float(logits.max()), logit.term
    if abs(top) > _LARGEST_LOGIT:
        logits -= top
        exponent = exponent - Term(top, "m", "the largest logit, taken off every logit")
    total = Term(
        np.exp(logits).sum(), "Z", f"the sum of exp(logit) over all {len(logits):,} symbols"
    )
    probability = (exp(exponent) / total).named("p(w|h)", "the probability of the word")
    rank = int((logits > logits[word]).sum()) + 1
    words = (
        "The softmax makes every logit positive with exp, and divides by their sum. "
        f"This word's logit ranks {rank:,} of {len(logits):,}."
    )
    step = Step("softmax", probability, words, float(probability), (*seen, word))
    return Explanation(seen, word, (step, logit))
