"""One head over the sentence: a row for each query, and a column for each key."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from lmstudio.arrays import Floats
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import (
    CENTRE,
    LEFT,
    RIGHT,
    Canvas,
    Mark,
    fill,
    outline,
    text_width,
    write,
)
from lmstudio.gui.widgets.head_grid import shades_of, weight_shade, weight_text, weights_image

_LINE, _LONGEST_NAME = 17, 72


class AttentionMap(Canvas):
    """A click gives a query and a key.

    Where the grid is too fine for names, the sentence stands above it, shaded by the query's row.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.names: Sequence[str] = ()
        self.weights: Floats | None = None
        self.query = self._color = 0
        self.key: int | None = None
        self._grid = QRectF()

    def show_head(
        self, names: Sequence[str], weights: Floats, query: int, key: int | None, color: int
    ) -> None:
        self.names, self.weights, self._color = names, weights, color
        self.query, self.key = query, key
        self.update()

    def draw(self, painter: QPainter) -> None:
        if self.weights is None:
            return
        px, count = theme.current().px, len(self.names)
        margin = min(max(text_width(name, bold=True) for name in self.names), px(_LONGEST_NAME))
        left = max(margin, text_width("query ↓")) + px(6)
        width = min((self.width() - left - 2) / count, px(72))
        is_upright = width >= margin + px(2)
        top = px(_LINE) + (px(_LINE) if is_upright else margin - px(10))
        height = min((self.height() - top - 2) / count, px(44))
        if min(width, height) >= px(12):
            self._grid = QRectF(left, top, width * count, height * count)
            self._draw_names(painter, is_upright)
        else:
            top = self._draw_sentence(painter, self.weights) + px(_LINE)
            self._grid = QRectF(1, top, self.width() - 2, max(self.height() - top - 2, 0))
            line = QRectF(0, top - px(_LINE), self.width(), px(_LINE))
            write(painter, line, "query ↓  key →", LEFT, "muted")
        if self.cover.hides():
            self.mark_hidden(painter, self._grid)
        else:
            self._draw_grid(painter, self.weights)

    def _cell(self, query: int, key: int) -> QRectF:
        grid, count = self._grid, len(self.names)
        width, height = grid.width() / count, grid.height() / count
        return QRectF(grid.left() + key * width, grid.top() + query * height, width, height)

    def _draw_names(self, painter: QPainter, is_upright: bool) -> None:
        px, grid = theme.current().px, self._grid
        corner = QRectF(0, grid.top() - 2 * px(_LINE), grid.left() - px(6), px(_LINE))
        write(painter, corner, "key →", RIGHT, "muted")
        write(painter, corner.translated(0, px(_LINE)), "query ↓", RIGHT, "muted")
        for index, name in enumerate(self.names):
            cell, is_key = self._cell(index, index), index == self.key
            beside = QRectF(0, cell.top(), grid.left() - px(6), cell.height())
            write(painter, beside, name, RIGHT, bold=index == self.query)
            self.mark(beside, name, (index, self.key))
            if is_upright:
                above = QRectF(cell.left(), grid.top() - px(_LINE), cell.width(), px(_LINE))
                write(painter, above, name, CENTRE, bold=is_key)
                continue
            painter.save()
            painter.translate(cell.left(), grid.top())
            painter.rotate(-90)
            write(painter, QRectF(px(3), 0, grid.top() - px(3), cell.width()), name, bold=is_key)
            painter.restore()

    def _draw_sentence(self, painter: QPainter, weights: Floats) -> float:
        """The tokens up to the query, or the last of them that fit. Returns the height taken."""
        look, px, row = theme.current(), theme.current().px, weights[self.query]
        lines: list[list[tuple[int, float, float]]] = [[]]
        x = 0.0
        for key, name in enumerate(self.names[: self.query + 1]):
            width = min(text_width(name, bold=key == self.query) + px(5), self.width() - 2)
            if x + width > self.width() - 2:
                lines.append([])
                x = 0
            lines[-1].append((key, x + 1, width))
            x += width + 1
        lines = lines[-max(int(0.65 * self.height() / px(_LINE)), 1) :]
        for number, line in enumerate(lines):
            for key, x, width in line:
                box = QRectF(x, 1 + number * px(_LINE), width, px(_LINE) - 1)
                shade = weight_shade(0 if self.cover.hides() else float(row[key]), self._color)
                fill(painter, box, shade)
                ink = theme.ink_on(shade)
                write(painter, box, self.names[key], CENTRE, ink, bold=key == self.query)
                if key == self.key:
                    outline(painter, box, look.color("text"), 1)
                if not self.cover.hides():
                    self.mark(box, self._tip(self.query, key), (self.query, key))
        return len(lines) * px(_LINE) + px(4)

    def _draw_grid(self, painter: QPainter, weights: Floats) -> None:
        look, count, cell = theme.current(), len(self.names), self._cell(0, 0)
        if cell.width() < text_width(".00") + 2 or cell.height() < look.px(14):
            painter.drawImage(self._grid, weights_image(weights, shades_of(self._color)))
            strongest = int(weights[self.query].argmax())
            self.mark(self._grid, self._tip(self.query, strongest), (self.query, strongest))
        else:
            for query in range(count):
                for key in range(count):
                    self._draw_cell(painter, query, key, float(weights[query, key]))
        row = self._cell(self.query, 0).united(self._cell(self.query, count - 1))
        outline(painter, row, look.color("muted"), 0.8)
        if self.key is not None:
            outline(painter, self._cell(self.query, self.key), look.color("text"), 1.5)

    def _draw_cell(self, painter: QPainter, query: int, key: int, weight: float) -> None:
        area = self._cell(query, key).adjusted(1, 1, -1, -1)
        if key <= query:
            shade, text = weight_shade(weight, self._color), weight_text(weight)
            if text_width(text) > area.width():
                text = "1" if text == "1.00" else text.removeprefix("0")
            fill(painter, area, shade)
            write(painter, area.adjusted(-1, 0, 1, 0), text, CENTRE, theme.ink_on(shade))
        else:
            write(painter, area, "·", CENTRE, "faint")
        self.mark(area, self._tip(query, key), (query, key))

    def _tip(self, query: int, key: int) -> str:
        assert self.weights is not None
        asks, asked = self.names[query], self.names[key]
        if key > query:
            return f"The mask hides “{asked}” from “{asks}”, since it comes later."
        return f"“{asks}” gives “{asked}” a weight of {self.weights[query, key]:.6g}."

    def _mark_at(self, point: QPointF) -> Mark | None:
        """A fine grid is one mark, which stands for the cell under the pointer."""
        mark = super()._mark_at(point)
        if mark is None or mark.area != self._grid or self.cover.hides():
            return mark
        inside, cell, last = point - self._grid.topLeft(), self._cell(0, 0), len(self.names) - 1
        query = min(int(inside.y() / cell.height()), last)
        key = min(int(inside.x() / cell.width()), last)
        return Mark(mark.area, self._tip(query, key), (query, key))
