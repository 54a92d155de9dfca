"""A grid's results as tables: one setting by another, the chosen settings, and every run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from lmstudio.analysis.evaluation.fairness import Measure
from lmstudio.analysis.experiments.runs import Outcomes, describe_model
from lmstudio.analysis.experiments.summary import Spread, Summary, fair_measure, ranked
from lmstudio.analysis.notation import duration, number
from lmstudio.analysis.table import Cell, Column, Table

#: The axis whose values are the grid's models.
MODEL = "model"
#: The heading for the models that do not have a setting.
WITHOUT = "–"


@dataclass(frozen=True, eq=False)
class Pivot:
    """One setting by another. Each place holds the best variant over all the other settings."""

    down: str
    across: str
    rows: Sequence[str]
    columns: Sequence[str]
    #: For each row and column, all the variants that belong there.
    places: Sequence[Sequence[Sequence[Summary]]]
    #: Perplexity also where nothing can rank the variants, and `best` is then None.
    measure: Measure
    best: Summary | None

    @property
    def title(self) -> str:
        return f"validation {self.measure}"

    @property
    def explanation(self) -> str:
        """What a figure is, where it is more than one run's."""
        variants = [one.variant for places in self.places for here in places for one in here]
        keys = dict.fromkeys(key for variant in variants for key in variant.written)
        words = []
        if any(len(here) > 1 for places in self.places for here in places):
            others = [key for key in (MODEL, *keys) if key not in (self.down, self.across)]
            if len({variant.name for variant in variants}) == 1 and MODEL in others:
                others.remove(MODEL)
            words.append(f"Each figure is at the best {' and '.join(others)}.")
        if (seeds := max(len(variant.runs) for variant in variants)) > 1:
            words.append(f"The spread is one standard deviation over {seeds} seeds.")
        return " ".join(words)

    @cached_property
    def cells(self) -> list[list[Cell]]:
        """A cell's target is the first run of the variant that it shows."""
        columns = range(len(self.columns))
        return [[self._cell(row, column) for column in columns] for row in range(len(self.rows))]

    @cached_property
    def _winners(self) -> list[list[Summary | None]]:
        return [
            [here[0] if len(here) == 1 else next(iter(ranked(here)), None) for here in places]
            for places in self.places
        ]

    def shown(self, row: int, column: int) -> Summary | None:
        return self._winners[row][column]

    def row_title(self, value: str) -> str:
        return _titled(self.down, value)

    def spread(self, row: int, column: int) -> Spread | None:
        summary = self.shown(row, column)
        return summary.spread(self.measure) if summary else None

    def tuned(self, row: int, column: int) -> str:
        """The values that won among the other settings, such as "k 0.01"."""
        if (summary := self.shown(row, column)) is None or len(self.places[row][column]) == 1:
            return ""
        variant, here = summary.variant, self.places[row][column]
        words = [variant.name] if len({one.variant.name for one in here}) > 1 else []
        others = {
            k: text for k, text in variant.written.items() if k not in (self.down, self.across)
        }
        return ", ".join([*words, *(f"{key} {text}" for key, text in others.items())])

    def _cell(self, row: int, column: int) -> Cell:
        here, summary = self.places[row][column], self.shown(row, column)
        if summary is None or (spread := summary.spread(self.measure)) is None:
            return _without_figure(here)
        count, wanted = len(summary.valid), len(summary.variant.runs)
        lines = [summary.variant.title, f"{self.title.capitalize()} {spread.mean:.8g}"]
        if wanted > 1:
            lines.append(f"The mean ± the standard deviation of {count} of {wanted} seeds")
        tip = "\n".join([*lines, *summary.errors[:1]])
        text = str(spread) + (f" ({count} of {wanted})" if count < wanted else "")
        best, first = summary is self.best, summary.variant.runs[0]
        return Cell(text, spread.mean, tip, strong=best, dim=count < wanted, target=first)

    @property
    def table(self) -> Table:
        columns = [Column(self.down or "")]
        columns += [Column(self.heading(text), self.title, True) for text in self.columns]
        rows = []
        for row, name in enumerate(self.rows):
            cells = [Cell(name)]
            for column in range(len(self.columns)):
                cell, tuned = self.cells[row][column], self.tuned(row, column)
                cells.append(replace(cell, text=f"{cell.text} ({tuned})") if tuned else cell)
            rows.append(cells)
        return Table(columns, rows, self.title.capitalize())

    def heading(self, value: str) -> str:
        return _titled(self.across, value) if self.across else self.title


def _titled(axis: str, value: str) -> str:
    if axis == MODEL:
        return value
    return f"no {axis}" if value == WITHOUT else f"{axis} {value}"


def axes_of(summaries: Sequence[Summary]) -> list[str]:
    """What a table can have down its side or across its top."""
    keys = dict.fromkeys(key for summary in summaries for key in summary.variant.written)
    return [MODEL, *keys]


def usual_axes(summaries: Sequence[Summary]) -> tuple[str, str]:
    """Down and across. With nothing varied, nothing is across."""
    _, *keys = axes_of(summaries)
    # A setting with one value is only fixed.
    keys = [k for k in keys if len({one.variant.written.get(k) for one in summaries}) > 1] or keys
    # A setting that every model has makes the fullest table.
    keys.sort(key=lambda key: not all(key in summary.variant.written for summary in summaries))
    if len({summary.variant.name for summary in summaries}) == 1 and len(keys) > 1:
        return keys[1], keys[0]
    return MODEL, keys[0] if keys else ""


def pivot(summaries: Sequence[Summary], down: str, across: str) -> Pivot:
    def value(summary: Summary, axis: str) -> str:
        variant = summary.variant
        return variant.name if axis == MODEL else variant.written.get(axis, WITHOUT)

    places: dict[tuple[str, str], list[Summary]] = {}
    for summary in summaries:
        places.setdefault((value(summary, down), value(summary, across)), []).append(summary)
    rows, columns = (list(dict.fromkeys(side)) for side in zip(*places, strict=True))
    filled = [[places.get((row, column), []) for column in columns] for row in rows]
    measure, best = fair_measure(summaries)[0], next(iter(ranked(summaries)), None)
    return Pivot(down, across, rows, columns, filled, measure or "perplexity", best)


def chosen_table(chosen: Sequence[Summary], tested: Sequence[Summary]) -> Table:
    """Only the `tested` show their test figures."""
    measure = fair_measure(chosen)[0] or "perplexity"
    columns = [Column("settings"), Column("seeds", numeric=True)]
    columns.append(Column(f"validation {measure}", numeric=True))
    if tested:
        columns.append(Column(f"test {measure}", numeric=True))
    rows = []
    for summary in chosen:
        variant, count = summary.variant, len(summary.valid)
        spreads = [summary.spread(measure)]
        if tested:
            spreads.append(summary.spread(measure, "test") if summary in tested else None)
        figures = [Cell(str(one), one.mean) if one else Cell(WITHOUT) for one in spreads]
        rows.append(
            [Cell(variant.title, target=variant.runs[0]), Cell(str(count), count), *figures]
        )
    return Table(columns, rows, "Chosen settings")


def runs_table(summaries: Sequence[Summary], outcomes: Outcomes) -> Table:
    """A row for each run, whose target it is."""
    keys = [key for key in axes_of(summaries)[1:] if key != "seed"]
    figures = ("seed", "valid_perplexity", "valid_bits_per_char", "seconds")
    columns = [
        Column("spec"),
        *map(Column, keys),
        *(Column(name, numeric=True) for name in figures),
    ]
    columns += [Column("error"), Column("environment")]
    rows = []
    for variant in (summary.variant for summary in summaries):
        for run in variant.runs:
            outcome = outcomes.get(run.key)
            valid = outcome.valid if outcome else None
            values = (valid.perplexity, valid.bits_per_char) if valid else (None, None)
            environment = outcome.environment.items() if outcome else ()
            rows.append(
                [
                    Cell(describe_model(run.request), target=run, dim=outcome is None),
                    *(Cell(variant.written.get(key, "")) for key in keys),
                    Cell("" if run.seed is None else str(run.seed), run.seed),
                    *(Cell("" if v is None else number(v, 5), v) for v in values),
                    Cell(duration(outcome.seconds), outcome.seconds) if outcome else Cell(""),
                    Cell(outcome.error if outcome else ""),
                    Cell(", ".join(f"{name} {value}" for name, value in environment), dim=True),
                ]
            )
    return Table(columns, rows, "Runs")


def _without_figure(here: Sequence[Summary]) -> Cell:
    if sum(summary.is_complete for summary in here) > 1:
        return Cell("not ranked", tooltip=fair_measure(here)[1], dim=True)
    if errors := [error for summary in here for error in summary.errors]:
        return Cell("failed", tooltip=errors[0], dim=True)
    return Cell("…", tooltip="Not run yet", dim=True) if here else Cell("")
