"""How much a figure would vary on another text of the same kind.

The bootstrap draws as many sentences as the text has, with replacement, and measures again. Every
model gets the same draws, so a difference between two models is a paired comparison.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lmstudio.arrays import Floats, Ints

RESAMPLES = 1000
#: A longer text is drawn in this many blocks of neighbouring sentences, to keep it quick.
MOST_BLOCKS = 1000
#: With fewer sentences the draws say too little about other texts.
FEWEST_SENTENCES = 10


@dataclass(frozen=True)
class Estimate:
    value: float
    #: The middle 95% of the resampled values. None for an infinite value, or too few sentences.
    interval: tuple[float, float] | None = None
    #: Whether it was measured on only a sample of the text.
    sampled: bool = False


def ratio(
    totals: Floats | Ints, sizes: Floats | Ints, seed: int = 0, blocks: int | None = None
) -> Estimate:
    """Σ totals / Σ sizes, where each has one item for each sentence.

    `blocks` is given for a sample: the number of runs of neighbours that it is made of.
    """
    value = float(totals.sum() / max(sizes.sum(), 1))
    if not np.isfinite(value) or len(totals) < FEWEST_SENTENCES:
        return Estimate(value, sampled=bool(blocks))
    low, high = np.percentile(resampled(totals, sizes, seed, blocks), [2.5, 97.5])
    return Estimate(value, (float(low), float(high)), bool(blocks))


def resampled(
    totals: Floats | Ints, sizes: Floats | Ints, seed: int = 0, blocks: int | None = None
) -> Floats:
    """Σ totals / Σ sizes in each of the resampled texts."""
    blocks = min(blocks or len(totals), MOST_BLOCKS)
    starts, times = np.arange(blocks) * len(totals) // blocks, _times_drawn(blocks, seed)
    drawn_sizes = times @ np.add.reduceat(sizes, starts)
    ratios: Floats = times @ np.add.reduceat(totals, starts) / np.maximum(drawn_sizes, 1)
    return ratios


@lru_cache(maxsize=2)
def _times_drawn(blocks: int, seed: int) -> Floats:
    """How often each block is drawn, in a row for each resampled text."""
    random = np.random.default_rng(seed)
    draws = (random.integers(blocks, size=blocks) for _ in range(RESAMPLES))
    return np.array([np.bincount(drawn, minlength=blocks) for drawn in draws], np.float64)
