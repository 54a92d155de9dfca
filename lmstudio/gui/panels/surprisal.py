"""The surprisal of each word of a table: by condition, against a measure, and row by row."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox

from lmstudio.analysis.notation import number
from lmstudio.analysis.table import Cell, LazyRows, Record, Table, table_of
from lmstudio.analysis.tasks.surprisal import (
    COLUMNS,
    Items,
    Surprisals,
    items_of,
    surprisals,
    word_table,
)
from lmstudio.analysis.tasks.surprisal_plots import (
    AgainstMeasure,
    ByCondition,
    Extent,
    PlotColumn,
    plot_columns,
    plot_of,
)
from lmstudio.gui import comparing, theme
from lmstudio.gui.table_panel import TablePanel
from lmstudio.gui.widgets.bars import Bar, BarChart, BarRow
from lmstudio.gui.widgets.basics import column, row, scrolling, tooltip
from lmstudio.gui.widgets.plot import Plot
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.progress import Progress
from lmstudio.text.item_table import ItemTable
from lmstudio.workspace.entries import ModelEntry

_WHAT = "The surprisal of each word"
_EXTENTS = {"word": "each word", "row": "each row", "last": "each row's last word"}
#: More points than this would be a blot, and slow to draw.
MOST_POINTS = 4000
#: How many words of a long passage open in the per-word view, before and after the one clicked.
_WORDS_BEFORE, _WORDS_AFTER = 40, 5


def _prepare(
    table: ItemTable, item_column: str, group_column: str, progress: Progress
) -> tuple[Items, list[PlotColumn]]:
    items = items_of(table, item_column, group_column, progress)
    return items, plot_columns(items)


def _in_brief(table: Table, by: PlotColumn) -> Table:
    """The columns that fit beside the plot."""
    titles = [column.title for column in table.columns]
    kept = [titles.index(title) for title in ("word", "surprisal", "surprisal_corrected", "model")]
    kept.insert(1, titles.index("word_number") if by.column is None else by.column)

    def cells(index: int) -> list[Cell]:
        whole = table.rows[index]
        return [whole[at] for at in kept]

    return Table([table.columns[at] for at in kept], LazyRows(len(table.rows), cells), "As shown")


class SurprisalPanel(TablePanel):
    def build(self) -> None:
        super().build()
        self.item = self.chooser("item", "score", "Text column", "The column that holds the text.")
        self.group = self.chooser(
            "group",
            "group by",
            "Passages by",
            "Rows with the same value here are read as one passage.",
        )
        self.extent = self.chooser(
            "extent", "plot", "Surprisal of", "What each figure of the plot is of."
        )
        self.by = self.chooser("by", "", "Plotted", "The column to plot surprisal by, or against.")
        self.corrected = self.option("corrected", QCheckBox("Corrected"))
        self.corrected.setToolTip(tooltip(COLUMNS[4].tooltip))
        self.add_control(self.corrected)
        self.bars, self.plot = BarChart("Surprisal by condition", ""), Plot("Surprisal")
        self._bar_area = scrolling(self.bars)
        self.rows = TableView("Words")
        for clicked in (self.bars.clicked, self.plot.clicked, self.rows.chosen):
            clicked.connect(self._open)
        sides = row(spacing=14)
        sides.addLayout(column(self._bar_area, self.plot), 1)
        sides.addWidget(self.rows, 1)
        self.body.addLayout(sides, 1)
        self.body.addWidget(self.note)
        self._shown: tuple[Sequence[ModelEntry], Items] | None = None
        self._notes: list[str] = []

    def refresh(self) -> None:
        what = (
            f"{_WHAT} of a table will appear here, by condition or against a column such as "
            "reading time.\nA row can hold a sentence, a region or a word."
        )
        table = self.chosen_table(what, lambda table: table.usual_item_column() is not None)
        if table is None:
            return
        group = self.offer_columns(self.group, table, None, "nothing")
        self.extent.offer(_EXTENTS, "word")
        usual = table.usual_item_column(besides=table.find(group))
        if not (item := self.offer_columns(self.item, table, usual)):
            self.by.hide()
            self.hint(f"Choose the column of {table.name} to score, above.")
        elif not self.needs_models(_WHAT):
            self.prepare(_prepare, table, item, group)

    def follow_scores(self, prepared: tuple[Items, list[PlotColumn]]) -> None:
        items, columns = prepared
        by_title = {f"{'against' if c.is_measure else 'by'} {c.heading}": c for c in columns}
        by = by_title[self.by.offer({title: title for title in by_title}, next(iter(by_title)))]
        extent, corrected = self.extent.offer(_EXTENTS, "word"), self.corrected.isChecked()
        found = self.scores(surprisals, items, self.selection.focus.label)
        if not found:
            self.forget(keep=lambda name: name != "plot")
            self._show_nothing()
            return
        entries, scored = zip(*found, strict=True)
        axis = f"{'corrected ' if corrected else ''}surprisal of {_EXTENTS[extent]} (bits)"
        looks = tuple((comparing.ranked_name(entry), entry.color) for entry in entries)
        then = partial(self._show, entries, scored, by, axis)
        self.ask(_plot, scored, by, extent, corrected, looks, then=then, name="plot")
        self.say_notes(self._notes)

    def _show_nothing(self) -> None:
        self._shown, self._notes = None, []
        self.plotted, self.appendix = Table((), ()), ()
        self.plot.hide()
        self._bar_area.hide()
        self.rows.show_table(Table((), ()))
        self.say_notes([])

    def _show(
        self,
        entries: Sequence[ModelEntry],
        scored: Sequence[Surprisals],
        by: PlotColumn,
        axis: str,
        plotted: ByCondition | AgainstMeasure,
    ) -> None:
        items, names = scored[0].items, [comparing.ranked_name(entry) for entry in entries]
        self._shown, self._notes = (entries, items), list(items.notes)
        self.appendix = [word_table(names, scored)]
        self.rows.show_table(_in_brief(self.appendix[0], by))
        # An exported figure is the plot alone.
        self.rows.setVisible(not theme.current().printing)
        self._bar_area.setVisible(isinstance(plotted, ByCondition))
        self.plot.setVisible(isinstance(plotted, AgainstMeasure))
        legend = [(entry.color, name) for entry, name in zip(entries, names, strict=True)]
        if isinstance(plotted, ByCondition):
            self._show_bars(plotted, by, axis, legend)
        else:
            self._show_points(plotted, items, by, axis, legend)
        if plotted.left_out:
            self._notes.append(
                f"Left out of the plot, as infinite or without a number: {plotted.left_out:,}."
            )
        by_note: dict[str, list[str]] = {}
        for name, one in zip(names, scored, strict=True):
            for note in one.notes:
                by_note.setdefault(note, []).append(name)
        self._notes += (f"{', '.join(who)}: {note}" for note, who in by_note.items())
        self.say_notes(self._notes)
        self.set_subtitle(f"{len(items.words):,} words · click one to open it")

    def _show_bars(
        self, plotted: ByCondition, by: PlotColumn, axis: str, legend: Sequence[tuple[int, str]]
    ) -> None:
        rows, records = [], list[Record]()
        for at, condition in enumerate(plotted.conditions):
            bars, count = [], plotted.counts[at]
            for model, ((color, name), mean) in enumerate(
                zip(legend, plotted.means[at], strict=True)
            ):
                cell = comparing.estimate_cell(mean)
                tip = f"{name}, {by.heading} {condition}\nthe mean of {count:,}: {cell.tooltip}"
                value = mean.value if mean else float("inf")
                bars.append(Bar(value, color, tip, (model, plotted.first_words[at]), cell.text))
                low, high = mean.interval if mean and mean.interval else (None, None)
                records.append(
                    {
                        "condition": condition,
                        "model": name,
                        "n": count,
                        "mean": value,
                        "low": low,
                        "high": high,
                    }
                )
            rows.append(BarRow(condition or "(empty)", bars))
        self.bars.axis_title = f"mean {axis}, by {by.heading}"
        self.bars.setMinimumHeight(theme.current().px(60 + len(rows) * (8 + 7 * len(legend))))
        self.bars.show_rows(rows, legend)
        self.plotted = table_of("Means by condition", records)

    def _show_points(
        self,
        plotted: AgainstMeasure,
        items: Items,
        by: PlotColumn,
        axis: str,
        legend: Sequence[tuple[int, str]],
    ) -> None:
        correlations = list(zip(legend, plotted.correlations, strict=True))
        with_r = [(color, f"{name}, r = {number(r, 2)}") for (color, name), r in correlations]
        self.plot.reset(by.heading, axis, legend=legend if self.cover.hides() else with_r)
        step = len(plotted.words) // MOST_POINTS + 1
        words, measure = plotted.words[::step].tolist(), plotted.measure[::step]

        def tip(model: int, at: int) -> str:
            bits = number(float(plotted.bits[model][at * step]), 5)
            where = f"{items.words[words[at]]}\n{by.heading}: {measure[at]:.10g}"
            return f"{where}\n{legend[model][1]}: {bits} bits"

        for model, (color, _) in enumerate(legend):
            bits, targets = plotted.bits[model][::step], [(model, word) for word in words]
            size = 7 if len(words) < 200 else 4
            self.plot.points(measure, bits, color, partial(tip, model), size, targets=targets)
        if step > 1:
            self._notes.append(f"One point in {step} is drawn, and r is of all.")
        records: list[Record] = [
            {"model": name, "n": len(plotted.words), "r": r} for (_, name), r in correlations
        ]
        self.plotted = table_of(f"Correlation with {by.heading}", records)

    def _open(self, target: tuple[int, int]) -> None:
        if not self._shown:
            return
        (entries, items), (model, word) = self._shown, target
        words, place = items.passages[items.passage[word]].split(), int(items.place[word])
        first, stop = 0, len(words)
        if len(words) > 2 * _WORDS_BEFORE:
            first, stop = max(place - _WORDS_BEFORE, 0), place + 1 + _WORDS_AFTER
        position = sum(len(before) + 1 for before in words[first:place])
        self.selection.select_sentence(" ".join(words[first:stop]), position, entries[model].id)
        self.show_words()


def _plot(
    scored: Sequence[Surprisals],
    by: PlotColumn,
    extent: Extent,
    corrected: bool,
    looks: object,
    progress: Progress,
) -> ByCondition | AgainstMeasure:
    """`looks` only makes it a new question when a model gets another name or colour."""
    return plot_of(scored, by, extent, corrected, progress)
