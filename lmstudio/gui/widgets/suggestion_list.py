"""Each model's likeliest next words, side by side, in a box that floats over the window."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QPainter

from lmstudio.analysis.decoding.suggestions import Suggestion
from lmstudio.analysis.notation import Notation, odds, probability, visible
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import RIGHT, Canvas, fill, outline, text_width, write
from lmstudio.gui.widgets.cards import GAP, TITLE, card_columns, draw_card_title
from lmstudio.text.vocabulary import END
from lmstudio.workspace.entries import ModelEntry

WORDS = 4
#: The row under the words, which holds Continue.
CONTINUE = WORDS
_KEYS = "Tab takes · ↓ chooses · Ctrl+Enter continues · Esc closes"
_LINE, _MARGIN, _NARROWEST, _WIDEST = 18, 8, 110, 240


@dataclass
class SuggestionColumn:
    entry: ModelEntry
    words: tuple[Suggestion, ...] = ()
    #: Said in place of the words while there are none.
    remark: str = "…"
    is_answered: bool = False
    is_continuing: bool = False


class SuggestionList(Canvas):
    """A click gives a column and a row. It never takes the keyboard from the field."""

    def __init__(self) -> None:
        super().__init__("Suggested next words")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        # Being opaque, it is painted without the panels beneath it.
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.columns: Sequence[SuggestionColumn] = ()
        self.notation = Notation()
        #: The column and the row that Tab takes.
        self.chosen = (0, 0)
        self._cards: list[QRectF] = []

    def show_at(self, corner: QPoint, room: int) -> None:
        """As near to `corner` as fits in a parent that is `room` wide."""
        px, count = theme.current().px, len(self.columns)
        margin, height = px(_MARGIN), px(TITLE) + (WORDS + 1) * px(_LINE)
        names = max(text_width(column.entry.name, 11, bold=True) for column in self.columns)
        each = min(max(names + px(16), px(_NARROWEST)), px(_WIDEST))
        wanted = max(count * (each + px(GAP)) - px(GAP), text_width(_KEYS, 10))
        inner = min(wanted, room - 4 * margin)
        across, width = card_columns(count, inner, _NARROWEST - 1)
        self._cards = [
            QRectF(
                margin + index % across * (width + px(GAP)),
                margin + index // across * height,
                width,
                height,
            )
            for index in range(count)
        ]
        outer = math.ceil(inner) + 2 * margin
        left = max(min(corner.x() - margin, room - outer - margin), 0)
        self.setGeometry(left, corner.y(), outer, round(self._cards[-1].bottom()) + px(20))
        self.show()
        self.raise_()
        self.update()

    def draw(self, painter: QPainter) -> None:
        look, px = theme.current(), theme.current().px
        painter.fillRect(self.rect(), look.color("faint"))
        painter.fillRect(self.rect().adjusted(1, 1, -1, -1), look.color("inset"))
        for index, (card, column) in enumerate(zip(self._cards, self.columns, strict=True)):
            draw_card_title(self, painter, card, column.entry.color, column.entry.name)
            line = QRectF(card.left(), card.top() + px(TITLE), card.width(), px(_LINE))
            if not column.words:
                write(painter, line, column.remark, color="muted", size=11)
                self.mark(line, column.remark)
                continue
            for row, suggestion in enumerate(column.words):
                self._draw_word(
                    painter, line.translated(0, row * px(_LINE)), index, row, suggestion
                )
            last = line.translated(0, CONTINUE * px(_LINE))
            text = "Writing…" if column.is_continuing else "Continue →"
            write(painter, last.adjusted(px(4), 0, 0, 0), text, color="accent", size=11)
            self.mark(last, f"Let {column.entry.name} finish the sentence.", (index, CONTINUE))
            if index == self.chosen[0]:
                chosen = line.translated(0, self.chosen[1] * px(_LINE))
                outline(painter, chosen, look.color("accent"), 1.5)
        keys = QRectF(px(_MARGIN), self._cards[-1].bottom(), self.width() - px(_MARGIN), px(18))
        write(painter, keys, _KEYS, color="muted", size=10)

    def _draw_word(
        self, painter: QPainter, line: QRectF, index: int, row: int, suggestion: Suggestion
    ) -> None:
        entry, px, p = self.columns[index].entry, theme.current().px, suggestion.p
        color = theme.current().model_color(entry.color)
        color.setAlphaF(0.15 if entry.stale else 0.35)
        fill(painter, line.adjusted(0, 2, -line.width() * (1 - min(p, 1)), -2), color, 2)
        word = visible(suggestion.word)
        if suggestion.word == END:
            word = self.notation.end
        inner = line.adjusted(px(4), 0, -px(4), 0)
        write(painter, inner, probability(p), RIGHT, "muted", 11)
        inner.setWidth(inner.width() - text_width(probability(p), 11) - px(4))
        write(painter, inner, word, color="muted" if entry.stale else "text")
        self.mark(line, f"{entry.name}\n{word}: {p:.6g}, or {odds(p)}", (index, row))
