"""The sentences on which two models differ most, and the best and worst for one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox

from lmstudio.analysis.evaluation.extremes import Extreme, disagreements, extremes
from lmstudio.analysis.evaluation.fairness import ENDS_LEFT_OUT
from lmstudio.analysis.evaluation.measurement import Measurement, counts_ends, measure_alike
from lmstudio.analysis.evaluation.passage import affordable
from lmstudio.analysis.notation import number, visible
from lmstudio.analysis.score import perplexity_of
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.gui import comparing, terms
from lmstudio.gui.panel import Panel
from lmstudio.gui.text_choice import TextChoice
from lmstudio.gui.widgets.basics import ElidedLabel, Label, column, holder, row, tooltip
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.progress import Progress
from lmstudio.text.vocabulary import END
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.other_texts import TextToMeasure

_VIEWS = {"two": "where two disagree", "one": "best and worst for one"}
Found = tuple[list[Measurement], list[Extreme], list[Extreme]]


def _find(
    entries: Sequence[ModelEntry], source: TextToMeasure, per_character: bool, progress: Progress
) -> Found:
    models = [entry.model for entry in entries]
    passages = affordable(models, [source.passage()] * len(models), progress.part(0, 0))
    measured = measure_alike(models, passages, progress, intervals=False)
    if len(measured) == 1:
        return measured, extremes(measured[0], worst=False), extremes(measured[0], worst=True)
    first, second = measured
    return (
        measured,
        disagreements(first, second, per_character),
        disagreements(second, first, per_character),
    )


class DisagreementsPanel(Panel):
    def build(self) -> None:
        self.view = self.choice("view", _VIEWS, "sentences")
        self.text = TextChoice(self)
        self.per_character = QCheckBox("Gap per character")
        self.per_character.setToolTip(tooltip("Otherwise long sentences tend to lead."))
        self.option("per_character", self.per_character, "per character")
        self.pair = pair = comparing.Pair(self)
        comparing.put_above_body(self, holder(row(pair.first, pair.against, pair.second, None)))
        self.headings = [ElidedLabel(role="strong"), ElidedLabel(role="strong")]
        self.lists = [TableView("First list of sentences"), TableView("Second list of sentences")]
        sides = row(spacing=14)
        for heading, table in zip(self.headings, self.lists, strict=True):
            table.chosen.connect(self._open)
            sides.addLayout(column(heading, table, spacing=2), 1)
        self.note = Label(role="warning", wrap=True)
        self.body.addLayout(sides, 1)
        self.body.addWidget(self.note)

    def refresh(self) -> None:
        source, what = self.text.source(), "The sentences that set the models apart"
        if comparing.needs_steady_models(self, what):
            return
        if source is None:
            self.hint(f"{what} will appear here.", "Open a text", "open_text")
            return
        # The active dataset's two best models are the likeliest pair to be wanted.
        entries = sorted(
            comparing.steady(self.workspace),
            key=lambda e: (e.dataset is not self.workspace.dataset, e.perplexity or math.inf),
        )
        count = 2 if self.view.currentData() == "two" and len(entries) > 1 else 1
        for widget in (self.pair.against, self.pair.second, self.per_character):
            widget.setVisible(count == 2)
        chosen = self.pair.offer(entries)[:count]
        per_character = self.per_character.isChecked()
        then = partial(self._show, chosen, per_character)
        self.ask(_find, chosen, source, per_character, then=then, lane="slow")

    def _open(self, target: tuple[Extreme, int]) -> None:
        focus = target[0].focus
        self.selection.set_label(focus.label)
        self.selection.select_sentence(focus.sentence, focus.position, target[1])

    def _show(self, entries: Sequence[ModelEntry], per_character: bool, found: Found) -> None:
        measured, *lists = found
        for side, (heading, view) in enumerate(zip(self.headings, self.lists, strict=True)):
            entry = entries[side % len(entries)]
            name = comparing.ranked_name(entry)
            if len(entries) == 2:
                title = (
                    f"Likelier under {name}" if lists[side] else f"None is likelier under {name}"
                )
                unit = self.notation.unit_name + (" per char." if per_character else "")
                word = Column("most of all", "The word on which the two differ most.")
                figure = Column(f"by, {unit}", "How much less surprised this model is.", True)
                own, other = measured[side], measured[1 - side]
                cells = [self._gap(own, other, e.index, per_character) for e in lists[side]]
            else:
                title = f"{('Best', 'Worst')[side]} for {name}"
                word = Column("hardest", "The most surprising token.")
                figure = Column("perplexity", terms.PERPLEXITY, True)
                nats = measured[0].nats / measured[0].lengths
                values = [perplexity_of(float(nats[e.index])) for e in lists[side]]
                cells = [Cell(number(value), value) for value in values]
            rows = [
                [
                    Cell(extreme.focus.sentence, target=(extreme, entry.id)),
                    Cell(self.notation.end if extreme.word == END else visible(extreme.word)),
                    cell,
                ]
                for extreme, cell in zip(lists[side], cells, strict=True)
            ]
            heading.setText(title)
            view.show_table(Table([Column("sentence"), word, figure], rows, title))
        passage = measured[0].passage
        self.set_subtitle(f"of {passage.extent} · click one to open it")
        scoring = [entry.name for entry in entries if not entry.model.is_distribution]
        notes = [f"{name} gives scores, not probabilities." for name in scoring]
        if not counts_ends([entry.model for entry in entries]):
            notes.append(ENDS_LEFT_OUT)
        self.note.say(" ".join(notes))

    def _gap(self, own: Measurement, other: Measurement, index: int, per_character: bool) -> Cell:
        costs = [float(m.nats[index] + m.spelling_nats[index]) for m in (own, other)]
        length = int(own.passage.characters[index]) if per_character else 1
        gap = self.notation.from_nats(costs[1] - costs[0]) / length
        tip = " against ".join(self.notation.surprise(-cost) for cost in costs)
        return Cell(number(gap), gap, tip)
