"""The words that each model finds likeliest at the selected place."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QResizeEvent

from lmstudio.analysis.focus import Focus
from lmstudio.analysis.next_words import Candidate, Expected, expected
from lmstudio.analysis.notation import Notation, odds, probability
from lmstudio.analysis.notes import on_new_tokens
from lmstudio.analysis.table import Record
from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, scrolling
from lmstudio.gui.widgets.canvas import RIGHT, Canvas, fill, text_width, write
from lmstudio.gui.widgets.cards import GAP, TITLE, card_columns, draw_card_title
from lmstudio.progress import Progress
from lmstudio.text.stretches import on_one_line
from lmstudio.workspace.entries import ModelEntry

MOST_WORDS, FEWEST_WORDS = 20, 4
_LINE = 15
Lists = Sequence[tuple[ModelEntry, Expected]]


def likeliest(entries: Sequence[ModelEntry], focus: Focus, progress: Progress) -> Lists:
    return [(entry, expected(entry.model, focus, MOST_WORDS)) for entry in entries]


class WordLists(Canvas):
    """A list of bars for each model, all on one scale. A click gives a model's id and a symbol."""

    def __init__(self) -> None:
        super().__init__("Likeliest next words")
        self.lists: Lists = ()
        self.notation = Notation()
        self._cards: list[QRectF] = []
        self._lines = 0

    def show_lists(self, lists: Lists, notation: Notation) -> None:
        self.lists, self.notation = lists, notation
        self._place()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place()

    def _place(self) -> None:
        if not self.lists:
            return
        look, seen = theme.current(), (self.parentWidget() or self).size()
        # In a hall, a few words in large type say more than twenty in small.
        fitting = min(seen.height() / look.px(190), seen.width() / look.px(160 * len(self.lists)))
        self.enlargement = next((times for times in look.enlargements if times <= fitting), 1)
        with self.enlarged():
            self._lay_out()

    def _lay_out(self) -> None:
        px, parent = theme.current().px, self.parentWidget()
        columns, width = card_columns(len(self.lists), self.width(), 120)
        rows = math.ceil(len(self.lists) / columns)
        room = ((parent.height() if parent else 0) - px(_LINE)) / rows - px(TITLE + 2)
        self._lines = min(max(int(room // px(_LINE)), FEWEST_WORDS), MOST_WORDS)
        height = px(TITLE + 2) + self._lines * px(_LINE)
        self._cards = [
            QRectF(index % columns * (width + px(GAP)), index // columns * height, width, height)
            for index in range(len(self.lists))
        ]
        self.setMinimumHeight(rows * height + px(_LINE))

    def draw(self, painter: QPainter) -> None:
        if not self.lists:
            return
        px = theme.current().px
        longest = max((c.p for _, found in self.lists for c in found.likeliest), default=1)
        for card, (entry, found) in zip(self._cards, self.lists, strict=True):
            draw_card_title(self, painter, card, entry.color, entry.name)
            line = QRectF(card.left(), card.top() + px(TITLE), card.width(), px(_LINE))
            if self.cover.hides(entry.id):
                self.mark_hidden(painter, card.adjusted(0, px(TITLE), 0, -px(2)), entry.id)
            elif not found.likeliest:
                write(painter, line, "Context never seen: 0/0", color="muted", size=11)
                self.mark(line, "This model has no distribution after an unseen context.")
            else:
                listed = list(found.likeliest[: self._lines])
                if found.has_selected and found.selected not in listed:
                    listed[self._lines - 1 :] = [found.selected]
                for candidate in listed:
                    self._draw_bar(painter, line, entry, candidate, found, longest)
                    line = line.translated(0, px(_LINE))
        tokens = self.lists[0][1].context
        context = on_one_line(self.lists[0][1].written)
        context = context if len(context) <= 30 else f"…{context[-28:]}"
        caption = (
            f"probability after “{context}”" if tokens else "probability of opening a sentence"
        )
        area = QRectF(0, self._cards[-1].bottom(), self.width(), px(_LINE))
        write(painter, area, caption, color="muted", size=11)

    def _draw_bar(
        self,
        painter: QPainter,
        line: QRectF,
        entry: ModelEntry,
        candidate: Candidate,
        found: Expected,
        longest: float,
    ) -> None:
        vocabulary, p, px = entry.model.vocabulary, candidate.p, theme.current().px
        color = theme.current().model_color(entry.color)
        color.setAlphaF(0.15 if entry.stale else 0.4)
        bar = line.adjusted(0, 1, -line.width() * (1 - p / longest), -1)
        fill(painter, bar, color, 2)
        word = self.notation.symbol(vocabulary, candidate.word)
        chosen = found.has_selected and candidate == found.selected
        ink = "muted" if entry.stale else "text"
        write(painter, line, probability(p), RIGHT, ink, 11, chosen)
        name = line.adjusted(px(3), 0, -text_width(probability(p), 11, chosen) - px(4), 0)
        write(painter, name, word, color=ink, size=11, bold=chosen)
        tip = f"{entry.name}\n{word}: {p:.6g}, or {odds(p)}\nrank {candidate.rank:,}"
        self.mark(line, tip, (entry.id, vocabulary.symbol(candidate.word)))


class NextWordPanel(Panel):
    delay = 70

    def build(self) -> None:
        self.view = WordLists()
        self.view.clicked.connect(self._clicked)
        self.note = Label(role="muted", wrap=True)
        self.body.addWidget(scrolling(self.view), 1)
        self.body.addWidget(self.note)
        self.note.hide()

    def refresh(self) -> None:
        if self.needs_models("The likeliest next words"):
            return
        shown, focus = self.steady, self.selection.focus
        self.ask_about_rows(likeliest, shown, focus, then=self._show)

    def records(self) -> Iterator[Record]:
        for entry, found in self.view.lists:
            for candidate in found.likeliest:
                word = self.notation.symbol(entry.model.vocabulary, candidate.word)
                yield {"model": entry.name, "next word": word, "probability": candidate.p}

    def _show(self, lists: Lists) -> None:
        if self.view.lists and lists[0][1].context != self.view.lists[0][1].context:
            self.view.cover.hide_again()
        self.view.show_lists(lists, self.notation)
        notes = (n for e, found in lists for n in on_new_tokens(e.model.vocabulary, found.context))
        self.note.say(" ".join(dict.fromkeys(notes)))

    def _clicked(self, target: tuple[int, str]) -> None:
        model_id, word = target
        self.selection.select_word(word, model_id=model_id)
