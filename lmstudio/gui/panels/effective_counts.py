"""Raw counts against each smoother's effective counts, and against held-out text."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtWidgets import QCheckBox, QSpinBox

from lmstudio.analysis.counts.effective_counts import CountClasses
from lmstudio.analysis.counts.mass import has_counts
from lmstudio.analysis.notation import compact, number
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.arrays import Floats
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label
from lmstudio.gui.widgets.plot import Plot
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.models.fitting import FitRequest
from lmstudio.models.registry import ngram_name
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset

HELD_OUT = (
    "The average count of such n-grams in the validation text, scaled to the size of the "
    "training text. A good smoother comes close to it."
)
EFFECTIVE = "Effective count: the smoothed probability times the count of the context, averaged."


class EffectiveCountsPanel(Panel):
    def build(self) -> None:
        self.order = self.option("order", QSpinBox(minimum=1, maximum=6, value=2), "Order")
        self.change = self.option(
            "change", QCheckBox("Plot the change from the raw count"), "change"
        )
        self.note = Label(role="muted")
        self.controls.addWidget(self.note)
        self.plot = Plot("Effective counts")
        self.table = TableView("Effective counts")
        self.body.addWidget(self.plot, 1)
        self.body.addWidget(self.table)
        self.no_held_out = Label("There is no validation text to compare with.", "muted")
        self.body.addWidget(self.no_held_out)
        self._models: dict[int, tuple[int, str]] = {}
        self._effective: dict[int, Floats] = {}
        self._classes: tuple[Floats, Floats | None] | None = None
        self._drawn: object = None

    def refresh(self) -> None:
        what = "What each smoother makes of a count"
        if self.needs_models(what):
            return
        counting = [entry for entry in self.workspace.shown if has_counts(entry.model)]
        if not counting:
            self.hint(f"{what} will appear here for each n-gram model.", "Add a model", "add_model")
            return
        chosen = next((e for e in counting if e.id == self.selection.model_id), counting[0])
        dataset, order = chosen.model.dataset, self.order.value()
        entries = [entry for entry in counting if entry.model.dataset is dataset]
        self._models = {entry.id: (entry.color, entry.name_at_any_order) for entry in entries}
        self.forget(keep=lambda name: name is None or name in self._models)
        self.ask(_classes, dataset, order, then=self._show_classes)
        for entry in entries:
            then = partial(self._show_effective, entry.id)
            assert entry.request is not None
            request = replace(entry.request, fitted=entry.model)
            self.ask(_effective, request, order, then=then, name=entry.id)
        self.note.setText(f"Every smoother as a {ngram_name(order)} model")
        if self._drawn != (drawn := (self._models, self.change.isChecked())):
            self._drawn = drawn
            self._draw()

    def _show_classes(self, classes: tuple[Floats, Floats | None]) -> None:
        self._classes = classes
        self.no_held_out.setVisible(classes[1] is None)
        self._draw()

    def _show_effective(self, model_id: int, effective: Floats) -> None:
        self._effective[model_id] = effective
        self._draw()

    def _draw(self) -> None:
        if self._classes is None:
            return
        sizes, held_out = self._classes
        # A toy corpus has no large counts.
        raw = np.arange(np.flatnonzero(sizes).max(initial=1) + 1)
        ready = [i for i in self._models if i in self._effective]
        curves = [(*self._models[i], self._effective[i][raw]) for i in ready]
        sizes, held_out = sizes[raw], None if held_out is None else held_out[raw]
        base = raw * self.change.isChecked()
        title = "effective − raw count" if self.change.isChecked() else "effective count"
        self.plot.reset("raw count in the training text", title)
        self.plot.line(raw, raw - base, "faint", lambda r: f"Raw count {r}", 1, dashed=True)
        for color, name, values in curves:
            self.plot.line(
                raw, values - base, color, partial(_tip, name, values), 1.5, markers=True
            )
        rows = [_row(Cell(name, tooltip=EFFECTIVE, color=color), v) for color, name, v in curves]
        if held_out is not None:
            tip = partial(_tip, "Held-out text", held_out)
            self.plot.points(raw, held_out - base, "text", tip, 13, ring=True)
            rows.insert(0, _row(Cell("◯ held-out text", tooltip=HELD_OUT, strong=True), held_out))
        how_many = [Cell(compact(int(size)), size, dim=True) for size in sizes.tolist()]
        rows.append([Cell("number of n-grams", dim=True), *how_many])
        columns = [Column("raw count"), *(Column(str(r), numeric=True) for r in raw)]
        self.table.show_table(Table(columns, rows, self.title))
        height = self.table.verticalHeader().defaultSectionSize()
        self.table.setFixedHeight(height * (min(len(rows), 6) + 1) + height // 3)


def _row(name: Cell, values: Floats) -> list[Cell]:
    return [name, *(Cell(number(value), value, strong=name.strong) for value in values.tolist())]


def _tip(name: str, values: Floats, r: int) -> str:
    return f"{name}: a raw count of {r} is worth {values[r]:.6g} on average"


def _classes(dataset: Dataset, order: int, progress: Progress) -> tuple[Floats, Floats | None]:
    classes = CountClasses.of(dataset, order)
    return classes.sizes, classes.held_out


def _effective(request: FitRequest, order: int, progress: Progress) -> Floats:
    assert request.dataset is not None
    return CountClasses.of(request.dataset, order).effective(request, progress)
