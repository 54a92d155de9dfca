"""The blackboard table of counts, adjusted counts, normalisers and probabilities."""

from __future__ import annotations

from PySide6.QtCore import Qt

from lmstudio.analysis.focus import Focus, Probe, token_at
from lmstudio.analysis.notation import Notation
from lmstudio.analysis.table import Table
from lmstudio.analysis.working.worksheet import context_worksheet, sentence_worksheet
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label
from lmstudio.gui.widgets.model_chooser import ModelChooser
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.models.base import Model
from lmstudio.progress import Progress

_ROWS = {"sentence": "the sentence", "context": "every word after the context"}


class WorksheetPanel(Panel):
    def build(self) -> None:
        self.models = ModelChooser()
        self.models.chosen.connect(lambda model_id: self.selection.set(model_id=model_id))
        self.controls.addWidget(self.models)
        self.rows = self.choice("rows", _ROWS, "Rows")
        self.note = Label(role="muted")
        self.controls.addWidget(self.note)
        self.table = TableView("Worksheet")
        # The predicted word is an n-gram's last, so a long one gives up its beginning.
        self.table.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.table.chosen.connect(self._choose)
        self.body.addWidget(self.table)

    def refresh(self) -> None:
        entry = self.models.offer(self.workspace.shown, self.selection.model_id)
        if self.needs_models("A table of counts and probabilities") or entry is None:
            return
        focus = self.selection.focus
        if self.rows.currentData() == "context":
            self.ask(_after_context, entry.model, focus, self.notation, then=self._show)
        elif focus.sentence.strip():
            about = (entry.model, focus.sentence, self.notation, focus.label)
            self.ask(sentence_worksheet, *about, then=self._show)
            self._mark_selection()
        else:
            self.hint("Type a sentence, and each of its n-grams gets a row here.")

    def _show(self, table: Table) -> None:
        self.table.show_table(table)
        self.note.say(table.title if self.rows.currentData() == "context" else "")
        self._mark_selection()

    def _mark_selection(self) -> None:
        entry, focus = self.workspace.selected, self.selection.focus
        if entry is None or self.rows.currentData() == "context":
            return
        if self.selection.total:
            self.table.selectRow(len(self.table.table.rows) - 1)
        elif focus.probe:
            self.table.clearSelection()
        else:
            self.table.selectRow(token_at(focus.spans(entry.model), focus.position))

    def _choose(self, target: int | Probe | str) -> None:
        entry = self.workspace.selected
        if isinstance(target, Probe):
            self.selection.select_word(target.word, target.context)
        elif isinstance(target, str):
            self.selection.select_total()
        elif entry and target < len(spans := self.selection.focus.spans(entry.model)):
            self.selection.select_token(spans[target][0])


def _after_context(model: Model, focus: Focus, notation: Notation, progress: Progress) -> Table:
    return context_worksheet(model, focus.prediction(model), notation)
