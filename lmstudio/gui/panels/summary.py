"""Perplexity, size and training time of every model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.evaluation.evaluate import Evaluation, as_perplexity, evaluate_on
from lmstudio.analysis.evaluation.fairness import Ruling, rule
from lmstudio.analysis.evaluation.measurement import counts_ends
from lmstudio.analysis.evaluation.passage import Passage, affordable_to_all
from lmstudio.analysis.notation import compact, duration, number
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.gui import comparing, terms
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, button
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.progress import Progress
from lmstudio.text.corpus import PART_NAMES, Part
from lmstudio.text.dataset import Dataset
from lmstudio.workspace.entries import ModelEntry

Evaluations = dict[tuple[ModelEntry, Part], Evaluation]


def _evaluate(
    wanted: Sequence[tuple[ModelEntry, Part]], ends: bool, progress: Progress
) -> Evaluations:
    found = {}
    for entry, part in wanted:
        if entry.dataset and len(passage := Passage.of(entry.dataset, part)):
            passage = affordable_to_all([entry.model], passage, progress)
            found[entry, part] = evaluate_on(entry.model, passage, progress, ends)
    return found


def _rule(
    contenders: Sequence[Contender], datasets: Sequence[Dataset], progress: Progress
) -> Ruling:
    return rule(contenders, [Passage.of(dataset, dataset.tuning_part) for dataset in datasets])


def _everyday_part(entry: ModelEntry) -> Part:
    return entry.dataset.tuning_part if entry.dataset else "valid"


def _perplexity(entry: ModelEntry, value: float | None, evaluation: Evaluation | None) -> Cell:
    if not entry.model.is_distribution:
        return Cell("scores", tooltip="Scores that do not sum to 1 have no perplexity.", dim=True)
    if evaluation and evaluation.estimate:
        return replace(comparing.estimate_cell(as_perplexity(evaluation.estimate)), dim=entry.stale)
    zeros = f" ({evaluation.zeros:,} zeros)" if evaluation and evaluation.zeros else ""
    if value is not None and evaluation is None and entry.is_estimate:
        return Cell(
            f"≈ {number(value, 4)}", value, "An estimate, from the loss curve.", dim=entry.stale
        )
    return Cell(number(value, 4) + zeros, value, dim=entry.stale)


class SummaryPanel(Panel):
    def build(self) -> None:
        self.table = TableView("Perplexity, size and training time", minor=("time", "size"))
        self.table.chosen.connect(lambda model_id: self.selection.set(model_id=model_id))
        self.warning = Label(role="warning", wrap=True)
        self.test = button("", self._toggle_test, "link", terms.TEST)
        self.body.addWidget(self.table, 1)
        self.body.addWidget(self.warning)
        self.controls.addWidget(self.test)
        self.warning.hide()
        self._evaluations: Evaluations = {}
        self._ends = True

    def refresh(self) -> None:
        self.test.setText(f"{'Hide' if self.selection.show_test else 'Show'} test perplexity")
        if self.needs_models("Each model's perplexity"):
            return
        self.set_subtitle("lower is better")
        shown, steady = self.workspace.shown, comparing.steady(self.workspace)
        self._ends = counts_ends([entry.model for entry in shown])
        # Each entry comes with its everyday figure, which counts the ends of sentences.
        wanted = [] if self._ends else [(entry, _everyday_part(entry)) for entry in steady]
        if self.selection.show_test:
            wanted += [(entry, "test") for entry in steady]
        if wanted:
            self.ask(_evaluate, tuple(wanted), self._ends, then=self._take, lane="slow")
        else:
            self.forget(keep=lambda name: name == "ruling")
        contenders = comparing.contenders([entry for entry in shown if entry.dataset])
        datasets = tuple(entry.dataset for entry in shown if entry.dataset)
        self.ask(_rule, contenders, datasets, then=self._warn, name="ruling", dims=False)
        self._show()

    def _toggle_test(self) -> None:
        self.selection.set(show_test=not self.selection.show_test)

    def _take(self, evaluations: Evaluations) -> None:
        self._evaluations = evaluations
        self._show()

    def _warn(self, ruling: Ruling) -> None:
        self.warning.say(" ".join(ruling.notes))

    def _show(self) -> None:
        entries = self.workspace.shown
        parts = {PART_NAMES[_everyday_part(entry)] for entry in entries}
        columns = [Column("model"), Column(" or ".join(sorted(parts)), terms.PERPLEXITY, True)]
        if self.selection.show_test:
            columns.append(Column("test", terms.TEST, True))
        columns += [
            Column("size", "How many n-grams or parameters the model holds.", True),
            Column("time", "Training time. The first model pays for the shared counts.", True),
        ]
        rows = list(map(self._row, entries))
        self.table.show_table(Table(columns, rows, "Perplexity"))

    def _row(self, entry: ModelEntry) -> list[Cell]:
        def evaluated(part: Part) -> Cell:
            evaluation = self._evaluations.get((entry, part))
            return _perplexity(entry, evaluation.perplexity if evaluation else None, evaluation)

        cells = [Cell(comparing.ranked_name(entry), color=entry.color, target=entry.id)]
        if self._ends:
            cells.append(_perplexity(entry, entry.perplexity, entry.evaluation))
        else:
            cells.append(evaluated(_everyday_part(entry)))
        if self.selection.show_test:
            cells.append(evaluated("test"))
        size = Cell(compact(entry.size), entry.size, f"{entry.size:,} {entry.model.size_unit}")
        return [*cells, size, Cell(duration(entry.seconds), entry.seconds)]
