"""What each smoother takes from the words seen in this context, and gives to the unseen."""

from __future__ import annotations

from lmstudio.analysis.counts.mass import has_counts, where_mass_goes
from lmstudio.analysis.focus import Focus
from lmstudio.analysis.notation import Notation, number
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import scrolling
from lmstudio.gui.widgets.mass_cards import Card, MassCards
from lmstudio.models.base import Model
from lmstudio.progress import Progress

SEEN_WORDS_LISTED = 6


class MassPanel(Panel):
    def build(self) -> None:
        self.view = MassCards()
        self.view.clicked.connect(lambda hit: self._choose(*hit))
        self.body.addWidget(scrolling(self.view))

    def refresh(self) -> None:
        what = "What smoothing takes from seen words and gives to unseen ones"
        if self.needs_models(what):
            return
        if self.selection.conceal != (self.view.revealed is not None):
            self.view.revealed = set() if self.selection.conceal else None
            self.view.update()
        shown = self.workspace.shown
        models = tuple((e.id, e.name, e.color, e.model) for e in shown if has_counts(e.model))
        if models:
            self.ask(_cards, models, self.selection.focus, self.notation, then=self._show)
        else:
            self.hint(f"{what} will appear here for each n-gram model.", "Add a model", "add_model")

    def tables(self) -> list[Table]:
        figures = (Column(title, numeric=True) for title in ("count", "as counted", "smoothed"))
        rows = [
            [
                *map(Cell, (card.name, card.mass.context, share.name)),
                *(Cell(number(v), v) for v in (share.count, share.counted, share.smoothed)),
            ]
            for card in self.view.cards
            for share in (*card.mass.seen, *card.mass.unseen)
        ]
        columns = [Column("model"), Column("context"), Column("word"), *figures]
        return [Table(columns, rows, self.title)] if rows else []

    def _choose(self, model_id: int, word: str | None) -> None:
        if word is not None:
            self.selection.select_word(word, model_id=model_id)
        elif self.view.revealed is not None:
            self.view.revealed.add(model_id)
            self.view.update()

    def _show(self, cards: tuple[Card, ...]) -> None:
        self.view.cards = cards
        self.view.update()


def _cards(
    models: tuple[tuple[int, str, int, Model], ...],
    focus: Focus,
    notation: Notation,
    progress: Progress,
) -> tuple[Card, ...]:
    cards = []
    for model_id, name, color, model in models:
        progress.check()
        chosen = focus.prediction(model)
        mass = where_mass_goes(model, chosen.context, chosen.word, notation, SEEN_WORDS_LISTED)
        cards.append(Card(model_id, name, color, mass))
    return tuple(cards)
