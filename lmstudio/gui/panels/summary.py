"""Perplexity, size and training time of every model."""

from __future__ import annotations

from collections.abc import Sequence

from lmstudio.analysis.evaluation.evaluate import Evaluation, evaluate, part_for
from lmstudio.analysis.notation import compact, duration, number
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.gui import terms
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, button
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.progress import Progress
from lmstudio.text.corpus import PART_NAMES
from lmstudio.workspace.entries import ModelEntry


def evaluate_on_test(
    entries: Sequence[ModelEntry], progress: Progress
) -> dict[ModelEntry, Evaluation]:
    return {
        entry: evaluate(entry.model, part_for(entry.model, entry.dataset, "test"), progress)
        for entry in entries
        if entry.dataset and len(entry.dataset.test)
    }


def _perplexity(entry: ModelEntry, value: float | None, evaluation: Evaluation | None) -> Cell:
    if not entry.model.is_distribution:
        return Cell("scores", tooltip="Scores that do not sum to 1 have no perplexity.", dim=True)
    zeros = f" ({evaluation.zeros:,} zeros)" if evaluation and evaluation.zeros else ""
    return Cell(number(value, 4) + zeros, value, dim=entry.stale)


class SummaryPanel(Panel):
    def build(self) -> None:
        self.table = TableView("Perplexity, size and training time")
        self.table.chosen.connect(lambda model_id: self.selection.set(model_id=model_id))
        self.warning = Label(role="warning", wrap=True)
        self.test = button("", self._toggle_test, "link", terms.TEST)
        self.body.addWidget(self.table, 1)
        self.body.addWidget(self.warning)
        self.controls.addWidget(self.test)
        self._tested: dict[ModelEntry, Evaluation] = {}

    def refresh(self) -> None:
        self.test.setText(f"{'Hide' if self.selection.show_test else 'Show'} test perplexity")
        if self.needs_models("Each model's perplexity"):
            return
        self.set_subtitle("lower is better")
        if self.selection.show_test:
            self.ask(evaluate_on_test, self.workspace.settled, then=self._show_tested, lane="slow")
        else:
            self.forget()
        self._show()

    def _toggle_test(self) -> None:
        self.selection.set(show_test=not self.selection.show_test)

    def _show_tested(self, tested: dict[ModelEntry, Evaluation]) -> None:
        self._tested = tested
        self._show()

    def _show(self) -> None:
        entries, with_test = self.workspace.shown, self.selection.show_test
        parts = {PART_NAMES[entry.dataset.tuning_part] for entry in entries if entry.dataset}
        columns = [
            Column("model"),
            Column(" or ".join(sorted(parts)) or "validation", terms.PERPLEXITY, True),
            *[Column("test", terms.TEST, True)] * with_test,
            Column("size", "How many n-grams or parameters the model holds.", True),
            Column(
                "time", "Training time. Counts are shared: the first model pays for them.", True
            ),
        ]
        rows = []
        for entry in entries:
            test = self._tested.get(entry)
            rows.append(
                [
                    Cell(entry.name, color=entry.color, target=entry.id),
                    _perplexity(entry, entry.perplexity, entry.evaluation),
                    *[_perplexity(entry, test.perplexity if test else None, test)] * with_test,
                    Cell(
                        compact(entry.size), entry.size, f"{entry.size:,} {entry.model.size_unit}"
                    ),
                    Cell(duration(entry.seconds), entry.seconds),
                ]
            )
        self.table.show_table(Table(columns, rows, "Perplexity"))
        mixed = len({(entry.model.vocabulary, entry.dataset_id) for entry in entries}) > 1
        self.warning.say(
            "These models differ in text or vocabulary, so their perplexities cannot be ranked. "
            "The leaderboard compares them fairly." * mixed
        )
