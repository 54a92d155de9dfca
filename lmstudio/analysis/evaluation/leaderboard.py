"""Models in order of merit on one text, and whether the gap between two of them is real."""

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
from lmstudio.analysis.evaluation.fairness import Ruling, rule
from lmstudio.analysis.evaluation.measurement import Measurement, measure
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.analysis.notation import number
from lmstudio.arrays import Floats, Ints
from lmstudio.models.base import Model
from lmstudio.progress import SILENT, Progress


@dataclass(frozen=True)
class Standing:
    #: The model's place among those given.
    index: int
    name: str
    measurement: Measurement
    #: From 1; equal figures share a rank. None for a model that is not ranked.
    rank: int | None
    exclusion: str


@dataclass(frozen=True)
class Leaderboard:
    passage: Passage
    ruling: Ruling
    #: Best first, then those that are not ranked.
    standings: tuple[Standing, ...]


def leaderboard(
    names: Sequence[str], models: Sequence[Model], passage: Passage, progress: Progress = SILENT
) -> Leaderboard:
    measurements = [
        measure(model, passage, progress.part(i / len(models), (i + 1) / len(models)))
        for i, model in enumerate(models)
    ]
    ruling = rule(names, measurements)
    costs = {
        i: float(_bits_and_units(m, ruling)[0].sum())
        for i, m in enumerate(measurements)
        if ruling.measure and not ruling.exclusions[i]
    }
    ranks = {i: 1 + sum(other < costs[i] * (1 - 1e-12) for other in costs.values()) for i in costs}
    standings = [
        Standing(i, names[i], m, ranks.get(i), ruling.exclusions[i])
        for i, m in enumerate(measurements)
    ]
    return Leaderboard(passage, ruling, tuple(sorted(standings, key=lambda s: s.rank or math.inf)))


@dataclass(frozen=True)
class PairedTest:
    #: The answer in a few words, and then its grounds.
    verdict: str
    grounds: str
    warnings: tuple[str, ...] = ()
    #: 0 or 1, where one of the two is really better.
    winner: int | None = None
    #: The bits per `unit` that the first model saves. Negative where it costs more.
    saving: Estimate | None = None
    unit: str = ""
    #: Two-sided.
    p_value: float | None = None
    #: `saving` in each resampled text.
    resampled: Floats | None = field(default=None, compare=False)


def paired_test(names: Sequence[str], first: Measurement, second: Measurement) -> PairedTest:
    """A paired bootstrap over sentences, on whichever measure is fair to these two."""
    ruling = rule(names, [first, second])
    objections = [f"{n}: {why}" for n, why in zip(names, ruling.exclusions, strict=True) if why]
    if objections or not ruling.measure:
        return PairedTest("These two cannot be compared.", " ".join(objections) or ruling.reason)
    if first.evaluation.zeros or second.evaluation.zeros:
        return _with_zeros(names, [first.evaluation.zeros, second.evaluation.zeros])
    (bits, units), (other_bits, _) = (_bits_and_units(m, ruling) for m in (first, second))
    if np.allclose(bits, other_bits, rtol=1e-12, atol=0):
        return PairedTest("There is no gap.", "They give every sentence the same probability.")
    unit = first.model.tokenizer.unit if ruling.measure == "perplexity" else "character"
    saving = ratio(other_bits - bits, units)
    leader, sign = (0, 1) if saving.value > 0 else (1, -1)
    savings = sign * (other_bits - bits)
    gap = f"{names[leader]} needs {number(sign * saving.value)} bits less per {unit}"
    wins = f"It wins {np.count_nonzero(savings > 0):,} of {len(bits):,} sentences"
    if not saving.interval:
        grounds = f"{gap}. {wins}, but a test needs at least {FEWEST_SENTENCES}."
        return PairedTest("Too little text to tell.", grounds, ruling.warnings, None, saving, unit)
    low, high = sorted(sign * end for end in saving.interval)
    gaps = resampled(savings, units)
    losses = int(np.count_nonzero(gaps <= 0))
    p_value = min(2 * (losses + 1) / (RESAMPLES + 1), 1)
    return PairedTest(
        f"The gap is real: {names[leader]} is better." if low > 0 else "The gap could be chance.",
        f"{gap} (95% interval {number(low)} to {number(high)}). {wins}, and "
        f"{RESAMPLES - losses:,} of {RESAMPLES:,} resampled texts "
        f"(p {'=' if losses else '<'} {number(p_value, 2)}).",
        ruling.warnings,
        leader if low > 0 else None,
        saving,
        unit,
        p_value,
        sign * gaps,
    )


def _bits_and_units(measurement: Measurement, ruling: Ruling) -> tuple[Floats, Ints]:
    if ruling.measure == "perplexity":
        return measurement.nats / math.log(2), measurement.lengths
    return measurement.bits, measurement.passage.characters


def _with_zeros(names: Sequence[str], zeros: list[int]) -> PairedTest:
    grounds = " ".join(
        f"{name} gives probability 0 to {count:,} of the tokens."
        for name, count in zip(names, zeros, strict=True)
        if count
    )
    if all(zeros):
        return PairedTest("Both call this text impossible.", grounds)
    winner = zeros.index(0)
    return PairedTest(f"{names[winner]} is better: the gap is infinite.", grounds, winner=winner)
