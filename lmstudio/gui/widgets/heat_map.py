"""Contexts by words, each cell shaded by its value. The headings stay in view as it scrolls."""

from __future__ import annotations

import math

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QMoveEvent, QPainter

from lmstudio.analysis.counts.count_table import CountGrid
from lmstudio.analysis.table import Cell, Column, LazyRows, Table
from lmstudio.analysis.working.expression import decimal
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import CENTRE, RIGHT, Canvas, fill, outline, text_width, write
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL


def _corner() -> str:
    return "context" if theme.current().presenting else "context ↓  word →"


def _totals_width() -> float:
    return text_width("normaliser", 11) + theme.current().px(10)


class HeatMap(Canvas):
    """A click gives the cell's row and column. It belongs in a scroll area."""

    skips_unexposed = True

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.grid: CountGrid | None = None
        self.selected: tuple[int, int] | None = None
        self._color: int | None = None
        self._left = self._cell_width = 0.0

    def show_grid(self, grid: CountGrid, color: int | None) -> None:
        """`color` is the model's, or None for counts."""
        px = theme.current().px
        self.grid, self._color = grid, color
        names = [text_width(_corner(), 11), *map(text_width, grid.row_names)]
        self._left = min(max(names) + px(12), px(190))
        widest = max((text_width(name, 11) for name in grid.column_names), default=0)
        narrowest = px(34 if theme.current().presenting else 46)
        # A long heading is cut, but never a number.
        self._cell_width = max(min(widest + px(2), px(64)), _widest_number(grid) + px(6), narrowest)
        width = self._left + self._cell_width * len(grid.column_names) + _totals_width()
        self.setMinimumSize(int(width), px(22) * (len(grid.row_names) + 1))
        self.update()

    def as_tables(self) -> list[Table]:
        if not (grid := self.grid):
            return []

        def cells(row: int) -> list[Cell]:
            values = enumerate(grid.values[row].tolist())
            return [Cell(grid.row_names[row]), *(Cell(grid.text(row, i), v) for i, v in values)]

        columns = [Column("context"), *(Column(name, numeric=True) for name in grid.column_names)]
        return [Table(columns, LazyRows(len(grid.row_names), cells), self.accessibleName())]

    def shade(self, strength: float) -> QColor:
        look = theme.current()
        ink = look.color("accent") if self._color is None else look.model_color(self._color)
        return theme.blend(look.color("inset"), ink, strength)

    def strength(self, value: float) -> float:
        """Square roots, so that rare cells can still be told from empty ones."""
        assert self.grid is not None
        largest = float(np.nanmax(self.grid.values, initial=0)) if self.grid.holds_counts else 1
        return 0.06 + 0.94 * math.sqrt(min(value / largest, 1)) if value > 0 else 0

    def moveEvent(self, event: QMoveEvent) -> None:
        self.update()

    def draw(self, painter: QPainter) -> None:
        if not (grid := self.grid):
            return
        look, px = theme.current(), theme.current().px
        rows, columns = grid.values.shape
        totals = _totals_width() - px(4)
        width = min((self.width() - self._left - _totals_width()) / max(columns, 1), px(96))
        height = min((self.height() - px(22)) / max(rows, 1), px(40))
        view = QRectF((self.parentWidget() or self).rect())
        view.translate(-self.x(), -self.y())

        def cell(row: int, column: int) -> QRectF:
            return QRectF(self._left + column * width, px(22) + row * height, width, height)

        # An export paints a strip at a time.
        strip = QRectF(self.exposed) if look.printing else view
        painter.setClipRect(strip)
        seen_rows = [
            r for r in range(rows) if strip.top() - height < cell(r, 0).top() < strip.bottom()
        ]
        seen_columns = [
            c for c in range(columns) if view.left() - width < cell(0, c).left() < view.right()
        ]
        for row in seen_rows:
            for column in seen_columns:
                self._draw_cell(painter, cell(row, column).adjusted(1, 1, -1, -1), row, column)
            if (total := grid.totals[row]) is not None and not self.cover.on:
                write(
                    painter,
                    cell(row, columns).adjusted(0, 0, totals - width, 0),
                    decimal(total, 6),
                    RIGHT,
                    "muted",
                    11,
                )

        row_chosen, column_chosen = self.selected or (None, None)
        side = QRectF(view.left(), view.top(), self._left, view.height())
        painter.fillRect(side & strip, look.color("card"))
        self.mark(side, "")
        for row in seen_rows:
            place = QRectF(view.left(), cell(row, 0).top(), self._left - px(6), height)
            write(
                painter,
                place,
                _end_of(grid.row_names[row], place.width()),
                RIGHT,
                bold=row == row_chosen,
            )
            self.mark(place, grid.row_names[row])
        top = QRectF(view.left(), view.top(), view.width(), px(22))
        if not top.intersects(strip):
            return
        painter.fillRect(top, look.color("card"))
        self.mark(top, "")
        for column in seen_columns:
            place = QRectF(cell(0, column).left(), view.top(), width, px(22))
            write(
                painter,
                place,
                grid.column_names[column],
                CENTRE,
                size=11,
                bold=column == column_chosen,
            )
            self.mark(place, grid.column_names[column])
        if any(total is not None for total in grid.totals):
            place = QRectF(cell(0, columns).left(), view.top(), totals, px(22))
            write(
                painter, place, "total" if grid.holds_counts else "normaliser", RIGHT, "muted", 11
            )
        corner = QRectF(view.left(), view.top(), self._left, px(22))
        painter.fillRect(corner, look.color("card"))
        write(painter, corner.adjusted(0, 0, -px(6), 0), _corner(), RIGHT, "muted", 11)

    def _draw_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        assert self.grid is not None
        grid, look = self.grid, theme.current()
        value, text = float(grid.values[row, column]), grid.text(row, column)
        context, word = grid.row_names[row], grid.column_names[column]
        name = (
            f"Count of “{word}” after “{context}”"
            if grid.holds_counts
            else f"P({word} | {context})"
        )
        tip = f"{name}: {decimal(value, 8)}"
        if self.cover.hides((row, column)):
            value, text, tip = 0, "?", CLICK_TO_REVEAL
        shade = self.shade(self.strength(value))
        fill(painter, area, shade, 4)
        ink = theme.ink_on(shade) if value > 0 else look.color("faint")
        write(painter, area, "0/0" if math.isnan(value) else text, CENTRE, ink, 11)
        if (row, column) == self.selected and not look.printing:
            outline(painter, area, look.color("text"), 1.5)
        self.mark(area, tip, (row, column))


def _widest_number(grid: CountGrid) -> float:
    if grid.holds_counts:
        return text_width(f"{grid.values.max(initial=0):,.0f}", 11)
    if grid.in_fractions:
        cells = np.argwhere(grid.values > 0).tolist()
        return text_width(max((grid.text(*cell) for cell in cells), key=len, default=""), 11)
    # The longest decimal, and the smallest number, whose exponent may have two digits.
    smallest = float(grid.values[grid.values > 0].min(initial=1))
    return max(text_width("0.0088", 11), text_width(f"8.8e{math.floor(math.log10(smallest))}", 11))


def _end_of(text: str, width: float) -> str:
    """A context that is too long keeps its newest tokens."""
    while text_width(text, bold=True) > width * 1.15 and " " in text.removeprefix("… "):
        text = "… " + text.removeprefix("… ").partition(" ")[2]
    return text
