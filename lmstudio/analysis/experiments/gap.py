"""Whether the gap between two variants is real, over other texts and other seeds at once.

    gap = (mean loss of the second over its seeds) − (mean loss of the first over its seeds)

Each draw resamples the text's blocks, the same for both, as the paired bootstrap does. It then
moves each mean by t · s/√n, where s is the standard deviation of the n seeds' losses and t is drawn
from Student's distribution with n − 1 degrees of freedom. Resampling three seeds instead would make
the interval far too narrow.
"""

from __future__ import annotations

import math

import numpy as np

from lmstudio.analysis.evaluation.bootstrap import FEWEST_SENTENCES, Estimate, resampled
from lmstudio.analysis.evaluation.fairness import UNFAIR_OVERLAP
from lmstudio.analysis.evaluation.paired_test import PairedTest
from lmstudio.analysis.experiments.summary import HeldOut, Summary, fair_measure
from lmstudio.analysis.notation import number
from lmstudio.arrays import Floats

_DRAWS_OF_SEEDS = 50


def gap_over_seeds(first: Summary, second: Summary, part: HeldOut) -> PairedTest:
    pair = first, second
    for one in pair:
        if len(one.on(part)) < len(one.variant.runs):
            grounds = f"Not every run of {one.variant.title} has a figure on this text."
            return PairedTest("These two cannot be compared.", grounds)
    measure, reason = fair_measure(pair, part)
    if measure is None:
        return PairedTest("These two cannot be compared.", reason)
    row, unit = (0, "token") if measure == "perplexity" else (2, "character")
    blocks = [np.array([figures.blocks for figures in one.on(part)]) for one in pair]
    # For each of the two, a row for each seed and a column for each block.
    bits, units = [own[:, row] for own in blocks], blocks[0][0, row + 1]
    if impossible := [
        o.variant.title for o, b in zip(pair, bits, strict=True) if np.isinf(b).any()
    ]:
        grounds = f"Some token has probability 0 under {' and under '.join(impossible)}."
        return PairedTest("An infinite perplexity leaves no gap to test.", grounds)
    savings = bits[1].mean(axis=0) - bits[0].mean(axis=0)
    if np.allclose(savings, 0, atol=1e-9):
        return PairedTest("There is no gap.", "They give the same probabilities throughout.")
    saving = float(savings.sum() / units.sum())
    leader, sign = (0, 1) if saving > 0 else (1, -1)
    name = pair[leader].variant.title
    gap = (
        f"It needs {number(abs(saving))} bits less per {unit} than {pair[1 - leader].variant.title}"
    )
    if len(units) < FEWEST_SENTENCES:
        return PairedTest("Too little text to tell.", f"{name} is ahead. {gap}.")
    random = np.random.default_rng(0)
    gaps = np.tile(resampled(savings, units), _DRAWS_OF_SEEDS)
    for own in bits:
        gaps += _error_of_mean(own.sum(axis=1) / units.sum(), len(gaps), random)
    ends = np.percentile(gaps, [2.5, 97.5]).tolist()
    low, high = sorted(sign * end for end in ends)
    seeds = max(len(own) for own in bits)
    covered = f"other texts and other seeds, from {seeds} seeds" if seeds > 1 else "other texts"
    grounds = f"{gap} (95% interval {number(low)} to {number(high)}, over {covered})."
    winner = None
    if low <= 0:
        verdict = f"The gap could be chance, though {name} is ahead."
    elif doubt := _doubt(first, second, part):
        verdict = f"{name} is ahead, but {doubt}."
    else:
        verdict, winner = f"The gap is real: {name} is better.", leader
    p_value = min(2 * float(np.mean(sign * gaps <= 0)), 1)
    return PairedTest(verdict, grounds, winner, Estimate(saving, (ends[0], ends[1])), unit, p_value)


def _error_of_mean(losses: Floats, draws: int, random: np.random.Generator) -> Floats:
    if len(losses) < 2:
        return np.zeros(draws)
    standard_error = float(losses.std(ddof=1)) / math.sqrt(len(losses))
    return standard_error * random.standard_t(len(losses) - 1, draws)


def _doubt(first: Summary, second: Summary, part: HeldOut) -> str:
    """A clause on why even a steady lead cannot be called real."""
    overlaps = [figures.overlap for one in (first, second) for figures in one.on(part)]
    if part == "valid":
        return "the settings are chosen on this text, so only the test text can confirm that"
    if None in overlaps:
        return "a model may have been trained on this text: the overlap is unknown"
    if max(filter(None, overlaps), default=0) > UNFAIR_OVERLAP:
        return "much of this text is also in the training text"
    if any(
        len(o.variant.runs) == 1 and o.variant.runs[0].seed is not None for o in (first, second)
    ):
        return "it is one seed, and others may reverse that"
    return ""
