"""What each smoother takes from the words seen in this context, and gives to the unseen."""

from __future__ import annotations

from collections.abc import Iterator

from lmstudio.analysis.counts.mass import has_counts, where_mass_goes
from lmstudio.analysis.focus import Focus
from lmstudio.analysis.notation import Notation
from lmstudio.analysis.table import Record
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
        shown = self.workspace.shown
        models = tuple((e.id, e.name, e.color, e.model) for e in shown if has_counts(e.model))
        if models:
            self.ask(_cards, models, self.selection.focus, self.notation, then=self._show)
        else:
            self.hint(f"{what} will appear here for each n-gram model.", "Add a model", "add_model")

    def records(self) -> Iterator[Record]:
        for card in self.view.cards:
            for share in (*card.mass.seen, *card.mass.unseen):
                yield {
                    "model": card.name,
                    "context": card.mass.context,
                    "word": share.name,
                    "count": share.count,
                    "as counted": share.counted,
                    "smoothed": share.smoothed,
                }

    def _choose(self, model_id: int, word: str) -> None:
        self.selection.select_word(word, model_id=model_id)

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
