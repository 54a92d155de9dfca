"""Whether the gap between two models is real: a paired bootstrap over sentences."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lmstudio.analysis.evaluation.bootstrap import (
    FEWEST_SENTENCES,
    RESAMPLES,
    Estimate,
    ratio,
    resampled,
)
from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.evaluation.fairness import (
    ENDS_LEFT_OUT,
    Measure,
    rule,
    why_gap_is_in_doubt,
)
from lmstudio.analysis.evaluation.measurement import Measurement, counts_ends, measure_alike
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.analysis.notation import number
from lmstudio.arrays import Floats, Ints
from lmstudio.progress import SILENT, Progress


@dataclass(frozen=True)
class PairedTest:
    #: The answer in a few words, and then its grounds.
    verdict: str
    grounds: str
    #: 0 or 1, where one of the two is really better.
    winner: int | None = None
    #: The bits per `unit` that the first model saves. Negative where it costs more.
    saving: Estimate | None = None
    unit: str = ""
    #: Two-sided.
    p_value: float | None = None
    #: `saving` in each resampled text.
    resampled: Floats | None = field(default=None, compare=False)


def paired_test(
    pair: Sequence[Contender], passage: Passage, progress: Progress = SILENT
) -> PairedTest:
    """On whichever measure is fair to these two."""
    ruling, models = rule(pair, [passage, passage]), [contender.model for contender in pair]
    objections = [f"{c.name}: {why}" for c, why in zip(pair, ruling.exclusions, strict=True) if why]
    if objections or not ruling.measure:
        return PairedTest("These two cannot be compared.", " ".join(objections) or ruling.reason)
    first, second = measure_alike(models, [passage, passage], progress, intervals=False)
    if first.evaluation.zeros or second.evaluation.zeros:
        return _with_zeros(pair, [first.evaluation.zeros, second.evaluation.zeros], passage)
    bits, units = _bits_and_units(first, ruling.measure)
    other_bits, _ = _bits_and_units(second, ruling.measure)
    if np.allclose(bits, other_bits, rtol=1e-12, atol=0):
        return PairedTest("There is no gap.", "They give the same probabilities throughout.")
    unit = first.model.tokenizer.unit if ruling.measure == "perplexity" else "character"
    saving = ratio(other_bits - bits, units, blocks=passage.blocks)
    leader, sign = (0, 1) if saving.value > 0 else (1, -1)
    savings = sign * (other_bits - bits)
    gap = f"{pair[leader].name} needs {number(sign * saving.value)} bits less per {unit}"
    wins = f"It wins {np.count_nonzero(savings > 0):,} of {len(bits):,} {passage.pieces}"
    if not saving.interval:
        grounds = f"{gap}. {wins}, but a test needs at least {FEWEST_SENTENCES}."
        return PairedTest("Too little text to tell.", grounds, None, saving, unit)
    low, high = sorted(sign * end for end in saving.interval)
    gaps = resampled(savings, units, blocks=passage.blocks)
    losses = int(np.count_nonzero(gaps <= 0))
    p_value = min(2 * (losses + 1) / (RESAMPLES + 1), 1)
    grounds = (
        f"{gap} (95% interval {number(low)} to {number(high)}). {wins}, and "
        f"{RESAMPLES - losses:,} of {RESAMPLES:,} resampled texts "
        f"(p {'=' if losses else '<'} {number(p_value, 2)})."
    )
    if not counts_ends(models):
        grounds += f" {ENDS_LEFT_OUT}"
    if seeded := [contender.name for contender in pair if contender.depends_on_seed]:
        grounds += f" It is one run of {' and of '.join(seeded)}: the test leaves out the seed."
    winner, doubt = None, why_gap_is_in_doubt(pair[leader], pair[1 - leader], passage)
    if low <= 0:
        verdict = "The gap could be chance."
        if doubt:
            verdict += f" {pair[leader].name} is just ahead, and {doubt}."
    elif doubt:
        verdict = f"{pair[leader].name} is ahead, {_joining(pair[leader], passage)} {doubt}."
    elif len(seeded) == 2:
        verdict = f"{pair[leader].name} is ahead in these runs, but other seeds may reverse that."
    else:
        verdict, winner = f"The gap is real: {pair[leader].name} is better.", leader
    return PairedTest(verdict, grounds, winner, saving, unit, p_value, sign * gaps)


def _joining(leader: Contender, passage: Passage) -> str:
    """A head start takes away from a lead only if it is the leader's own."""
    return "but" if why_gap_is_in_doubt(leader, leader, passage) else "even though"


def _bits_and_units(measurement: Measurement, measure: Measure) -> tuple[Floats, Ints]:
    if measure == "perplexity":
        return measurement.nats / math.log(2), measurement.lengths
    return measurement.bits, measurement.passage.characters


def _with_zeros(pair: Sequence[Contender], zeros: list[int], passage: Passage) -> PairedTest:
    grounds = " ".join(
        f"{contender.name} gives probability 0 to {count:,} of the tokens."
        for contender, count in zip(pair, zeros, strict=True)
        if count
    )
    if all(zeros):
        return PairedTest("Both call this text impossible.", grounds)
    leader = zeros.index(0)
    if doubt := why_gap_is_in_doubt(pair[leader], pair[1 - leader], passage):
        lead = f"{pair[leader].name} is infinitely far ahead"
        return PairedTest(f"{lead}, {_joining(pair[leader], passage)} {doubt}.", grounds)
    return PairedTest(f"{pair[leader].name} is better: the gap is infinite.", grounds, leader)
