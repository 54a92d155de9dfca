"""A sentence's tokens, each with its probability before and after a change, wrapped into lines."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSizeF
from PySide6.QtGui import QPainter

from lmstudio.analysis.table import Cell, Table
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import CENTRE, RIGHT, fill, text_width, write
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL, Hidden
from lmstudio.gui.widgets.fitted_canvas import FittedCanvas
from lmstudio.gui.widgets.number_blocks import signed_color

_LINE, _LABELS, _GAP = 17, 44, 5
#: Spare room becomes bars above the tokens, of at least the one height and at most the other.
_LOWEST_BARS, _HIGHEST_BARS = 24, 200
#: A change of this many units of surprise gets the strongest colour.
_STRONGEST = 4


class SurpriseShifts(FittedCanvas):
    """A row of its table is a token, two probabilities and the surprise that was added.

    A click gives the token's target.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._table = Table((), ())
        self._widths: list[float] = []

    def show_table(self, table: Table) -> None:
        self._table = table
        self.update()

    def needed(self) -> QSizeF:
        """Of the ways to wrap the sentence, the one that can be drawn largest."""
        self._widths = [
            min(max(text_width(cell.text) for cell in cells[:3]) + 8, 110)
            for cells in self._table.rows
        ]
        if not self._widths:
            return QSizeF()
        sizes = [
            QSizeF(width, self._boxes(width)[-1].bottom() + 1) for width in range(400, 2000, 40)
        ]
        return max(sizes, key=lambda s: min(self.width() / s.width(), self.height() / s.height()))

    def _boxes(self, room: float) -> list[QRectF]:
        boxes, x, y = [], float(_LABELS), 0.0
        for width in self._widths:
            if x + width > room:
                x, y = _LABELS, y + 3 * _LINE + _GAP
            boxes.append(QRectF(x, y, width, 3 * _LINE))
            x += width + 2
        return boxes

    def draw_fitted(self, painter: QPainter, room: QSizeF) -> None:
        boxes = self._boxes(room.width())
        lines = sorted({box.top() for box in boxes})
        bars = min((room.height() - boxes[-1].bottom() - 1) / len(lines), _HIGHEST_BARS)
        for cells, box in zip(self._table.rows, boxes, strict=True):
            if bars >= _LOWEST_BARS:
                box.translate(0, bars * (lines.index(box.top()) + 1))
                self._draw_bars(
                    painter, QRectF(box.left(), box.top() - bars, box.width(), bars), cells
                )
            if box.left() == _LABELS:
                for line, label in enumerate(("all on", "now"), 1):
                    place = QRectF(0, box.top() + line * _LINE, _LABELS - 6, _LINE)
                    write(painter, place, label, RIGHT, "muted" if line == 1 else "accent")
            self._draw_token(painter, box, cells)

    def _draw_bars(self, painter: QPainter, area: QRectF, cells: Sequence[Cell]) -> None:
        """The two probabilities, from 0 at the bottom to 1 at the top."""
        look, area = theme.current(), area.adjusted(0, _LINE / 2, 0, 0)
        if area.left() == _LABELS:
            for text, y in (("P = 1", area.top()), ("0", area.bottom())):
                write(painter, QRectF(0, y - _LINE / 2, _LABELS - 6, _LINE), text, RIGHT, "muted")
        fill(painter, area, look.color("inset"))
        width = area.width() / 2 - 4
        for place, (cell, role) in enumerate(zip(cells[1:3], ("faint", "accent"), strict=True)):
            if place == 0 or not self.cover.hides():
                height = area.height() * (cell.value or 0)
                bar = QRectF(area.left() + 4 + place * width, area.bottom() - height, width, height)
                fill(painter, bar, look.color(role), 1)

    def _draw_token(self, painter: QPainter, box: QRectF, cells: Sequence[Cell]) -> None:
        (token, before, after, added), hidden = cells, self.cover.hides()
        top, middle, bottom = (
            QRectF(box.left(), box.top() + line * _LINE, box.width(), _LINE - 1)
            for line in range(3)
        )
        shade = signed_color(0 if hidden else 0.9 * (added.value or 0) / _STRONGEST)
        write(painter, top, token.text, CENTRE)
        fill(painter, middle, theme.current().color("inset"))
        write(painter, middle, before.text, CENTRE, "muted")
        fill(painter, bottom, shade)
        write(painter, bottom, "?" if hidden else after.text, CENTRE, theme.ink_on(shade))
        if hidden:
            self.mark(box, CLICK_TO_REVEAL, Hidden())
        else:
            tip = f"“{token.text}”: from {before.value:.6g} to {after.value:.6g}\n"
            self.mark(box, f"{tip}{self._table.columns[3].title}: {added.text}", token.target)
