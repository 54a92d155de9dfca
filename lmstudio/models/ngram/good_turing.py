"""Simple Good-Turing (Gale and Sampson) on the top order, without backoff.

    p(w|h) = r*(h,w) / Σ_v r*(h,v)

An n-gram seen r times has the effective count r* = (r+1) · n_{r+1} / n_r, read from a line fitted
to the n_r once they grow noisy. The unseen n-grams share n_1 equally.
"""

import numpy as np

from lmstudio.arrays import Floats, Ints
from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.ngram.absolute import USUAL_DISCOUNT
from lmstudio.models.ngram.evidence import Evidence
from lmstudio.models.ngram.model import NgramSettings
from lmstudio.models.ngram.single_order import SingleOrderModel
from lmstudio.models.terms import Term


class Unworkable(Exception):
    """Says why these counts give no Good-Turing estimate."""


def simple_good_turing(r: Ints, n_r: Ints) -> Floats:
    """r* for each count r that occurs, scaled so that the seen n-grams keep N − n_1."""
    if r[0] != 1:
        raise Unworkable("no n-gram occurs just once")
    if len(r) == 1:
        raise Unworkable("every n-gram occurs just once")
    previous = np.append(0, r[:-1])
    following = np.append(r[1:], 2 * r[-1] - previous[-1])
    slope = np.polyfit(np.log(r), np.log(2 * n_r / (following - previous)), 1)[0]
    if round(slope, 9) > -1:
        raise Unworkable("rare n-grams are too few beside common ones")
    fitted = (r + 1) * ((r + 1) / r) ** slope

    ratio = np.append(np.where(np.diff(r) == 1, n_r[1:], 0), 0) / n_r
    turing = (r + 1) * ratio
    deviation = (r + 1) * np.sqrt(ratio / n_r * (1 + ratio))
    trusted = np.logical_and.accumulate((ratio > 0) & (abs(turing - fitted) > 1.96 * deviation))
    r_star = np.where(trusted, turing, fitted)
    scaled: Floats = r_star * (r @ n_r - n_r[0]) / (r_star @ n_r)
    return scaled


class GoodTuring(SingleOrderModel[NgramSettings]):
    def estimate(self, fitting: Fitting) -> None:
        tally, contexts = self._padded_ngrams()
        r = np.flatnonzero(tally)
        #: Item r is r*.
        self.effective = np.zeros(len(tally))
        try:
            self.effective[r] = simple_good_turing(r, tally[r])
        except Unworkable as reason:
            self.effective[r] = r - USUAL_DISCOUNT
            self.notes = (
                f"Good-Turing cannot work here: {reason}. "
                f"Every count gives {USUAL_DISCOUNT} to the unseen n-grams instead.",
            )
        if unseen := contexts * len(self.vocabulary) - int(tally.sum()):
            self.effective[0] = (r - self.effective[r]) @ tally[r] / unseen

    def _padded_ngrams(self) -> tuple[Ints, int]:
        """n_r for each r, with sentence starts padded, and the number of contexts."""
        top = self.counts.table(self.order)
        tally, contexts = top.counts_of_counts, top.contexts
        for level in map(self.counts.level, range(2, self.order)):
            nodes = np.flatnonzero(level.opens_sentence)
            padded = np.bincount(level.count[nodes], minlength=len(tally))
            padded[: len(tally)] += tally
            tally = padded
            contexts += int(np.count_nonzero(np.diff(level.parents(nodes), prepend=-1)))
        return tally, contexts

    def probability(self, seen: Evidence) -> Term:
        if not len(seen.follower_counts):
            return 1 / self.V
        r_star = Term(
            self.effective.take(seen.count.value.astype(np.intp), mode="clip"),
            "r*",
            "effective count of an n-gram with this count",
            counted=seen.count.counted,
        )
        counts = seen.follower_counts
        of_seen = seen.sum_over_followers(self.effective.take(counts, mode="clip") * (counts > 0))
        S = Term(of_seen, "S(h)", "effective counts of the words seen after this context")
        r_0 = Term(self.effective[0], "r_0", "effective count of each unseen n-gram")
        return r_star / (S + (self.V - seen.distinct_followers) * r_0)

    def tell(self, seen: Evidence) -> str:
        count = round(float(seen.count))
        return f"Good-Turing turns a count of {count:,} into {self.effective[count]:.3g}."


KIND = Kind(
    "gt",
    "Good-Turing",
    "Re-estimates each count from how many n-grams were seen once more. No backoff.",
    NgramSettings,
    GoodTuring,
    main_setting="order",
)
