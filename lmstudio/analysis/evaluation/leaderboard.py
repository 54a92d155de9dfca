"""Models in order of merit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.evaluation.fairness import Ruling, rule
from lmstudio.analysis.evaluation.measurement import Measurement, measure_alike
from lmstudio.analysis.evaluation.passage import Passage, affordable
from lmstudio.progress import SILENT, Progress


@dataclass(frozen=True)
class Standing:
    #: The model's place among those given.
    index: int
    contender: Contender
    measurement: Measurement
    #: The share of the text that the model was trained on. None where that is not known.
    overlap: float | None
    #: From 1; equal figures share a rank. None for a model that is not ranked.
    rank: int | None
    exclusion: str

    @property
    def name(self) -> str:
        return self.contender.name


@dataclass(frozen=True)
class Leaderboard:
    ruling: Ruling
    #: Best first, then those that are not ranked.
    standings: tuple[Standing, ...]

    @property
    def passage(self) -> Passage:
        """The text that the models were measured on, where they share one."""
        return self.standings[0].measurement.passage

    @property
    def as_given(self) -> list[Standing]:
        return sorted(self.standings, key=lambda standing: standing.index)


def leaderboard(
    contenders: Sequence[Contender],
    text: Passage | Sequence[Passage],
    progress: Progress = SILENT,
    intervals: bool = True,
    exact: bool = False,
) -> Leaderboard:
    """On one passage for all, or on one for each. Only the `intervals` need the bootstrap.

    Unless it must be `exact`, a sample stands for a text that is too long for a network.
    """
    models = [contender.model for contender in contenders]
    passages = [text] * len(models) if isinstance(text, Passage) else text
    if not exact:
        passages = affordable(models, passages, progress.part(0, 0))
    measurements = measure_alike(models, passages, progress, intervals)
    ruling = rule(contenders, passages)
    costs = {
        i: float((measured.nats if ruling.measure == "perplexity" else measured.bits).sum())
        for i, measured in enumerate(measurements)
        if ruling.measure and not ruling.exclusions[i]
    }
    ranks = {i: 1 + sum(other < costs[i] * (1 - 1e-12) for other in costs.values()) for i in costs}
    standings = [
        Standing(i, c, measurements[i], c.overlap(passages[i]), ranks.get(i), ruling.exclusions[i])
        for i, c in enumerate(contenders)
    ]
    return Leaderboard(ruling, tuple(sorted(standings, key=lambda s: s.rank or math.inf)))
