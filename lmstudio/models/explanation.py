"""Why one probability is what it is."""

from __future__ import annotations

from dataclasses import dataclass

from lmstudio.models.terms import Term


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
