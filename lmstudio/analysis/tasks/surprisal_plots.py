"""Surprisal by a table's conditions, or against one of its columns of numbers."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lmstudio.analysis.evaluation.bootstrap import Estimate, ratio
from lmstudio.analysis.tasks.conditions import members_by_value
from lmstudio.analysis.tasks.surprisal import Items, Surprisals
from lmstudio.arrays import Bools, Floats, Ints
from lmstudio.progress import SILENT, Progress

#: What one figure is of: a word, all the words of a row, or a row's last word.
Extent = Literal["word", "row", "last"]
MOST_CONDITIONS = 30
_LIKELY_CONDITION = re.compile(r"(?i)cond")
_LIKELY_MEASURE = re.compile(r"RT|(?i:\brt\b|_rt|rt_|time|duration|gaze|cloze|rating|n400)")


@dataclass(frozen=True)
class PlotColumn:
    """What surprisal can be plotted by."""

    #: A place in the table, or None for the word's number.
    column: int | None
    heading: str
    #: Whether its cells are taken as numbers, or else as the names of conditions.
    is_measure: bool


@dataclass(frozen=True, eq=False)
class ByCondition:
    conditions: list[str]
    #: For each condition: its first word, how many figures it has, and each model's mean.
    first_words: list[int]
    counts: list[int]
    means: list[list[Estimate | None]]
    left_out: int


@dataclass(frozen=True, eq=False)
class AgainstMeasure:
    #: For each point, its word, or the first word of its row.
    words: Ints
    measure: Floats
    #: For each model.
    bits: list[Floats]
    correlations: list[float]
    left_out: int


def plot_columns(items: Items) -> list[PlotColumn]:
    """The one that is likeliest to be wanted comes first."""
    table, found = items.table, []
    for at, heading in enumerate(table.headings):
        cells = table.cells(at)
        distinct = len(set(cells))
        if at == items.item_column or distinct < 2:
            continue
        if distinct <= MOST_CONDITIONS:
            found.append(PlotColumn(at, heading, is_measure=False))
        if 2 * np.isfinite(table.figures(at)).sum() > sum(map(bool, cells)):
            found.append(PlotColumn(at, heading, is_measure=True))
    found.append(
        PlotColumn(None, "word number", is_measure=int(items.place.max()) >= MOST_CONDITIONS)
    )

    def is_likely(by: PlotColumn) -> bool:
        return bool((_LIKELY_MEASURE if by.is_measure else _LIKELY_CONDITION).search(by.heading))

    return sorted(found, key=lambda by: (not is_likely(by), by.is_measure))


def plot_of(
    scored: Sequence[Surprisals],
    by: PlotColumn,
    extent: Extent,
    corrected: bool,
    progress: Progress = SILENT,
) -> ByCondition | AgainstMeasure:
    """A figure that is infinite for any model is left out for all, so that they compare."""
    items = scored[0].items
    bits = np.array([one.corrected_bits if corrected else one.bits for one in scored])
    words = np.arange(len(items.words))
    if extent == "row":
        words = np.flatnonzero(np.diff(items.row, prepend=-1))
        bits = np.add.reduceat(bits, words, axis=1)
    elif extent == "last":
        words = np.flatnonzero(np.diff(items.row, append=-1))
        bits = bits[:, words]
    # A model with nothing but zeros would leave nothing of the others.
    is_finite = np.isfinite(bits)
    kept = is_finite[is_finite.any(axis=1)].all(axis=0)
    if by.is_measure:
        return _against(items, by, words, bits, kept)
    return _by_condition(items, by, words[kept], bits[:, kept], int((~kept).sum()))


def _against(
    items: Items, by: PlotColumn, words: Ints, bits: Floats, kept: Bools
) -> AgainstMeasure:
    if by.column is None:
        measure = items.place[words] + 1.0
    else:
        measure = np.array(items.table.figures(by.column))[items.row[words]]
    kept = kept & np.isfinite(measure)
    own = list(bits[:, kept])
    correlations = [_correlation(measure[kept], figures) for figures in own]
    return AgainstMeasure(words[kept], measure[kept], own, correlations, int((~kept).sum()))


def _by_condition(
    items: Items, by: PlotColumn, words: Ints, bits: Floats, left_out: int
) -> ByCondition:
    if by.column is None:
        names = [str(place + 1) for place in items.place[words].tolist()]
    else:
        names = [items.table.rows[row][by.column] for row in items.row[words].tolist()]
    members = members_by_value(names)
    counts, means = [], []
    for own in members.values():
        # The words of one row are not independent, so the bootstrap draws whole rows.
        rows = np.unique(items.row[words[own]], return_inverse=True)[1]
        estimates = [ratio(np.bincount(rows, figures[own]), np.bincount(rows)) for figures in bits]
        means.append([mean if math.isfinite(mean.value) else None for mean in estimates])
        counts.append(len(own))
    firsts = [int(words[own[0]]) for own in members.values()]
    return ByCondition(list(members), firsts, counts, means, left_out)


def _correlation(x: Floats, y: Floats) -> float:
    """Pearson's r. NaN where there is none."""
    if len(x) < 3 or not np.isfinite(y).all() or not (np.ptp(x) and np.ptp(y)):
        return math.nan
    return float(np.corrcoef(x, y)[0, 1])
