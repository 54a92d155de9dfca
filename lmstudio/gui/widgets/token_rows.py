"""Sentences as rows of boxed tokens, which wrap, and run right to left where the script does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QResizeEvent

from lmstudio.analysis.notation import visible
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import CENTRE, LEFT, Canvas, fill, text_width, write
from lmstudio.text.words import is_right_to_left


@dataclass(frozen=True)
class TokenRow:
    tokens: Sequence[str]
    #: Empty, or for each token whether it is outside the vocabulary.
    unknown: Sequence[bool] = ()
    #: A line above the tokens: a name in bold, then a remark.
    title: str = ""
    remark: str = ""
    #: Empty, or for each token what a click on it emits.
    targets: Sequence[object] = ()
    selected: int | None = None

    @cached_property
    def mirrored(self) -> bool:
        return is_right_to_left("".join(self.tokens))


class TokenRows(Canvas):
    """As tall as its rows need, so put it in a scroll area."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.rows: Sequence[TokenRow] = ()
        #: For each row, the top of its title and the box of each token.
        self.places: list[tuple[float, list[QRectF]]] = []

    def show_rows(self, rows: Sequence[TokenRow]) -> None:
        self.rows = rows
        self._place()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._place()

    def _place(self) -> None:
        px, room = theme.current().px, self.width() - 2
        padding, gap, height, leading = px(9), px(3), px(21), px(24)
        advance = cache(lambda token: text_width(visible(token)))
        self.places, y = [], 0.0
        for row in self.rows:
            top, boxes, x = y, [], 0.0
            y += px(20) if row.title or row.remark else 0
            for token in row.tokens:
                width = min(advance(token) + padding, room)
                if x + width > room:
                    x, y = 0, y + leading
                left = room - x - width if row.mirrored else x
                boxes.append(QRectF(1 + left, y, width, height))
                x += width + gap
            self.places.append((top, boxes))
            y += px(32)
        self.setMinimumHeight(max(round(y) - px(8), 0))

    def draw(self, painter: QPainter) -> None:
        px, on_screen = theme.current().px, QRectF(self.visibleRegion().boundingRect())
        whole = theme.current().printing or on_screen.isEmpty()
        for row, (top, boxes) in zip(self.rows, self.places, strict=True):
            line = QRectF(1, top, self.width() - 2, px(18))
            painter.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
            write(painter, line, row.title, LEFT, bold=True)
            line.setLeft(text_width(row.title, bold=True) + px(8) if row.title else 1)
            write(painter, line, row.remark, LEFT, "muted", 11)
            if row.mirrored:
                # Punctuation inside a token goes on the side that the script puts it.
                painter.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
            for index, box in enumerate(boxes):
                if whole or box.intersects(on_screen):
                    self._draw_token(painter, row, index, box)

    def _draw_token(self, painter: QPainter, row: TokenRow, index: int, box: QRectF) -> None:
        look, token = theme.current(), visible(row.tokens[index])
        unknown = bool(row.unknown) and row.unknown[index]
        fill(painter, box, look.color("inset" if unknown else "highlight"), 4)
        selected = index == row.selected and not look.printing
        if unknown or selected:
            style = Qt.PenStyle.DashLine if unknown else Qt.PenStyle.SolidLine
            color = look.color("accent" if selected else "warning")
            painter.setPen(QPen(color, look.line(1.5 if selected else 1), style))
            painter.drawRoundedRect(box, 4, 4)
        write(painter, box, token, CENTRE, "warning" if unknown else "text")
        remark = "\nNot in the vocabulary: models see the unknown word." if unknown else ""
        target = row.targets[index] if row.targets else None
        self.mark(box, f"Token {index + 1}: {token}{remark}", target)
