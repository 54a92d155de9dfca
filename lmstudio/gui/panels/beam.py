"""Beam search, step by step, and the sentences that it finds."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit, QSpinBox

from lmstudio.analysis.decoding.beam import BeamSettings, Hypothesis, Search, beam_search
from lmstudio.analysis.decoding.draft import Draft
from lmstudio.analysis.notation import number
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.gui import comparing, terms
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import scrolling, tooltip
from lmstudio.gui.widgets.beam_lattice import BeamLattice
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.models.base import Model
from lmstudio.progress import Progress
from lmstudio.text.stretches import on_one_line
from lmstudio.workspace.entries import ModelEntry


def _search(
    model: Model, start: Draft, settings: BeamSettings, progress: Progress
) -> tuple[Search, dict[Hypothesis, str]]:
    """The search, and the text of each of its results."""
    search, spell = beam_search(model, start, settings, progress), model.vocabulary.spell
    return search, {
        found: replace(start, taken=tuple(spell(found.ids))).text(model) for found in search.results
    }


class BeamPanel(Panel):
    view_state = ("lattice.followed",)

    def build(self) -> None:
        self.model = comparing.selected_model_chooser(self)
        self.beam_width = QSpinBox(minimum=1, maximum=12, value=4)
        self.length = QSpinBox(minimum=1, maximum=200, value=20)
        self.per_token = QCheckBox("Order per token")
        controls = {
            "width": self.beam_width,
            "max_tokens": self.length,
            "per_token": self.per_token,
        }
        for name, control in controls.items():
            setting = BeamSettings.setting(name)
            self.option(name, control, setting.label).setToolTip(tooltip(setting.help))
        self.prompt = QLineEdit(placeholderText="The first words, if any")
        self.prompt.setAccessibleName("Prompt")
        self.option("generated.prompt", self.prompt)
        comparing.put_above_body(self, self.prompt)
        self.lattice, self.results = BeamLattice(), TableView("The sentences found")
        self.lattice.clicked.connect(self._explain)
        self.results.chosen.connect(self._open)
        self.body.addWidget(scrolling(self.lattice), 6)
        self.body.addWidget(self.results, 5)
        self.reveal = self.reveal_button(self.lattice)
        self._shown: tuple[ModelEntry, Draft] | None = None
        self._texts: dict[Hypothesis, str] = {}

    def refresh(self) -> None:
        if self.needs_models("The likeliest continuations, and the search for them,"):
            return
        entry = self.model.offer(self.workspace.shown, self.selection.model_id)
        assert entry is not None
        start = Draft(self.prompt.text(), (), self.selection.focus.label)
        values = self.beam_width.value(), self.length.value(), self.per_token.isChecked()
        then = partial(self._show, entry, start)
        self.ask(_search, entry.model, start, BeamSettings(*values), then=then)

    def _follow(self, hypothesis: Hypothesis) -> tuple[ModelEntry, Draft]:
        assert self._shown is not None
        self.lattice.followed = hypothesis.ids
        self.lattice.update()
        return self._shown

    def _explain(self, hypothesis: Hypothesis) -> None:
        entry, start = self._follow(hypothesis)
        *before, last = map(entry.model.vocabulary.symbol, hypothesis.ids)
        self.selection.select_word(last, (*start.tokens(entry.model), *before), entry.id)

    def _open(self, hypothesis: Hypothesis) -> None:
        entry, _ = self._follow(hypothesis)
        self.selection.select_sentence(self._texts[hypothesis])
        self.selection.select_total(entry.id)

    def _show(
        self, entry: ModelEntry, start: Draft, answer: tuple[Search, dict[Hypothesis, str]]
    ) -> None:
        search, self._texts = answer
        self._shown, unit = (entry, start), self.notation.unit_name
        self.lattice.show_search(search, entry.model.vocabulary, self.notation, entry.color)
        rows = []
        for found in search.results:
            text = on_one_line(self._texts[found]) + ("" if found.ended else " …")
            cost = self.notation.from_nats(0.0 - found.log_prob)
            figures = [Cell(number(value), value) for value in (cost, cost / len(found.ids))]
            rows.append([Cell(text, target=found), *figures])
        columns = [
            Column("sentence"),
            Column(unit, f"{terms.SURPRISE} The prompt is not counted.", True),
            Column("per token", "The same, divided by the number of tokens.", True),
        ]
        nothing = [[Cell("The model has no token to offer after this prompt."), Cell(""), Cell("")]]
        self.results.show_table(Table(columns, rows or nothing, self.title))
        self.set_subtitle(f"surprise so far, in {unit} · lower is better")
