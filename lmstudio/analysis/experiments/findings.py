"""All that the Experiment panel shows of a grid, worked out in one go."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from lmstudio.analysis.evaluation.paired_test import PairedTest
from lmstudio.analysis.experiments import tables
from lmstudio.analysis.experiments.gap import gap_over_seeds
from lmstudio.analysis.experiments.grid import Grid, expand, runs_of
from lmstudio.analysis.experiments.runs import GridRun, Outcomes, describe_model
from lmstudio.analysis.experiments.schedule import forecast
from lmstudio.analysis.experiments.summary import Summary, chosen, notes_on, ranked, summarise
from lmstudio.analysis.table import Table
from lmstudio.errors import InputError
from lmstudio.progress import SILENT, Progress


@dataclass(frozen=True)
class Wishes:
    """How the user wants to see it. A wish that does not fit the grid gives way to the usual."""

    down: str | None = None
    across: str | None = None
    #: The titles of the two variants whose gap is tested.
    pair: tuple[str | None, str | None] = (None, None)
    #: The identities of those whose test figures have been asked for.
    tested: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Findings:
    runs: list[GridRun]
    failed: list[GridRun]
    forecast: str
    notes: list[str]
    axes: list[str]
    pivot: tables.Pivot
    runs_table: Table
    #: The complete variants by title, best first where they can be ranked.
    complete: Mapping[str, Summary]
    #: Those that validation text chooses, and the `pair`.
    chosen: list[Summary]
    chosen_table: Table
    pair: list[Summary]
    gap: PairedTest | None


def findings(
    grid: Grid, outcomes: Outcomes, wishes: Wishes, progress: Progress = SILENT
) -> Findings | str:
    """Or what is wrong with the grid."""
    try:
        variants = expand(grid)
    except InputError as error:
        return str(error)
    progress.check()
    runs, summaries = runs_of(variants), summarise(variants, outcomes)
    axes, (down, across) = tables.axes_of(summaries), tables.usual_axes(summaries)
    if wishes.across in axes:
        down, across = (across if wishes.across == down else down), str(wishes.across)
    if wishes.down in axes:
        down, across = str(wishes.down), (down if wishes.down == across else across)
    in_order = ranked(summaries) or [summary for summary in summaries if summary.is_complete]
    complete, bests = {one.variant.title: one for one in in_order}, chosen(summaries)
    pair = [
        complete.get(title or "", usual)
        for title, usual in zip(wishes.pair, bests if len(bests) > 1 else in_order, strict=False)
    ]
    bests = list(dict.fromkeys([*bests, *pair]))
    tested = [one for one in bests if one.variant.identity in wishes.tested and one.test]
    gap = None
    if len(pair) == 2:
        gap = gap_over_seeds(pair[0], pair[1], "test" if set(pair) <= set(tested) else "valid")
    failed = [run for run in runs if run.key in outcomes and outcomes[run.key].error]
    notes = notes_on(summaries, outcomes)
    if failed:
        notes.append(f"{describe_model(failed[0].request)}: {outcomes[failed[0].key].error}")
    return Findings(
        runs,
        failed,
        forecast(runs, outcomes),
        notes,
        axes,
        tables.pivot(summaries, down, across),
        tables.runs_table(summaries, outcomes),
        complete,
        bests,
        tables.chosen_table(bests, tested),
        pair,
        gap,
    )
