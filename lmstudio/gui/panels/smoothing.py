"""Every model's distribution in the selected context, against the raw relative frequencies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lmstudio.analysis.focus import Focus
from lmstudio.analysis.next_words import AgainstCounts, Outcome, against_counts
from lmstudio.analysis.notation import probability
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.bars import Bar, BarChart, BarRow
from lmstudio.progress import Progress
from lmstudio.workspace.entries import ModelEntry

MOST_WORDS = 12
Compared = tuple[Sequence[ModelEntry], AgainstCounts]


def compare(entries: Sequence[ModelEntry], focus: Focus, progress: Progress) -> Compared:
    dataset, models = entries[0].dataset, [entry.model for entry in entries]
    assert dataset is not None
    return entries, against_counts(dataset, models, focus, MOST_WORDS)


class SmoothingPanel(Panel):
    def build(self) -> None:
        self.chart = BarChart("Smoothed against counted probabilities", "")
        self.chart.clicked.connect(self._clicked)
        self.body.addWidget(self.chart)
        self._table: Table | None = None

    def refresh(self) -> None:
        what = "Each model's probabilities beside the raw counts"
        if self.needs_models(what):
            return
        counted = [
            entry
            for entry in self.workspace.shown
            if entry.dataset and entry.model.vocabulary == entry.dataset.vocabulary
        ]
        selected = self.workspace.selected
        leader = selected if selected in counted else next(iter(counted), None)
        if leader is None:
            self.hint(f"{what} will appear for models trained here.", "Add a model", "add_model")
            return
        # While a text is being edited, some models are still on the dataset before it.
        entries = tuple(entry for entry in counted if entry.dataset is leader.dataset)
        self.ask(compare, entries, self.selection.focus, then=self._show, lane="quick")
        self.chart.set_concealed(self.selection.conceal)

    def tables(self) -> list[Table]:
        return [self._table] if self._table else []

    def _clicked(self, target: tuple[int | None, str | None]) -> None:
        model_id, word = target
        if word is not None:
            self.selection.select_word(word, model_id=model_id)
        elif model_id is not None:
            self.selection.set(model_id=model_id)
            self.command.emit("show_mass")

    def _show(self, compared: Compared) -> None:
        entries, found = compared
        vocabulary = entries[0].model.vocabulary
        context = self.notation.ngram(vocabulary, found.context)
        where = f"after “{context}”" if context else "in all"
        rows, cells = [], []
        for outcome in (*found.listed, found.unseen):
            word = outcome.word
            name = "all unseen" if word is None else self.notation.symbol(vocabulary, word)
            symbol = None if word is None else vocabulary.symbol(word)
            row = _row(entries, outcome, name, symbol, f"of {found.total:,} times {where}", found)
            chosen = word == found.selected
            rows.append(replace(row, strong=chosen, optional=not chosen and word is not None))
            figures = (outcome.count / found.total, *outcome.p)
            cells.append(
                [
                    Cell(name),
                    Cell(f"{outcome.count:,}", outcome.count),
                    *(Cell(probability(p, 3), p) for p in figures),
                ]
            )
        titles = (f"count {where}", "relative frequency", *(entry.name for entry in entries))
        columns = [Column("word"), *(Column(title, numeric=True) for title in titles)]
        self._table = Table(columns, cells, self.title)
        self.chart.axis_title = f"probability; frames: as counted {where}"
        self.chart.show_rows(rows, [(entry.color, entry.name) for entry in entries])
        others = len(self.workspace.shown) - len(entries)
        self.set_subtitle(f"{others} on another text or vocabulary left out" if others > 0 else "")


def _row(
    entries: Sequence[ModelEntry],
    outcome: Outcome,
    name: str,
    symbol: str | None,
    out_of: str,
    found: AgainstCounts,
) -> BarRow:
    subject = name if symbol is not None else f"the {outcome.words:,} words never seen here"
    bars = [
        Bar(
            p,
            entry.color,
            f"{entry.name}\n{subject}: {p:.6g}",
            (entry.id, symbol),
            probability(p),
            entry.stale,
        )
        for entry, p in zip(entries, outcome.p, strict=True)
    ]
    share = outcome.count / found.total
    tip = f"{subject}: {outcome.count:,} {out_of}, a relative frequency of {share:.4g}"
    return BarRow(name, bars, reference=Bar(share, None, tip, (None, symbol)))
