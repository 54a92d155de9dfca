"""A grid of shaded boxes with named rows and columns. It belongs in a scroll area."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QResizeEvent

from lmstudio.analysis.notation import number
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import (
    CENTRE,
    LEFT,
    Canvas,
    desk_enlargement,
    fill,
    outline,
    text_width,
    write,
)
from lmstudio.gui.widgets.cards import fitted_name
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL, Hidden
from lmstudio.gui.widgets.markers import paint_marker
from lmstudio.text.words import is_right_to_left

_HEADING, _ROW, _TWO_LINES, _TALLEST_ROW = 32, 22, 31, 44
_WRAPPED = (Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom).value | (
    Qt.TextFlag.TextWordWrap.value
)


@dataclass(frozen=True)
class Heading:
    text: str
    #: The colour number of the model that it names.
    color: int | None = None
    #: What a row shows in place of a long `text`.
    excerpt: str = ""


@dataclass(frozen=True)
class Box:
    text: str
    #: Under the text where the row is tall enough, and otherwise beside it.
    note: str = ""
    #: How strongly it is shaded, from 0 to 1, in the colour of its row's or column's model.
    strength: float = 0
    tip: str = ""
    target: Any = None
    strong: bool = False
    value: float | None = None


def _value_cell(box: Box) -> Cell:
    return Cell("") if box.value is None else Cell(number(box.value, 4), box.value)


class Matrix(Canvas):
    def __init__(self, name: str, narrowest: int = 56, widest: int = 150) -> None:
        """The limits are on the width of a column."""
        super().__init__(name)
        self._narrowest, self._widest = narrowest, widest
        self.rows: Sequence[Heading] = ()
        self.columns: Sequence[Heading] = ()
        self.boxes: Sequence[Sequence[Box]] = ()
        self.corner = ""
        #: The target of the box to outline.
        self.selected: Any = None
        self._names_width = 0.0

    def show_boxes(
        self,
        corner: str,
        rows: Sequence[Heading],
        columns: Sequence[Heading],
        boxes: Sequence[Sequence[Box]],
    ) -> None:
        px = theme.current().px
        self.corner, self.rows, self.columns, self.boxes = corner, rows, columns, boxes
        widths = [text_width(row.text) + px(18) * (row.color is not None) for row in rows]
        self._names_width = max([*widths, text_width(corner, 11)]) + px(12)
        self.setMinimumSize(
            int(min(self._names_width, px(150))) + px(self._narrowest) * len(columns),
            px(_HEADING) + px(_ROW) * len(rows),
        )
        self._enlarge()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._enlarge()

    def _enlarge(self) -> None:
        if not self.columns:
            return
        look = theme.current()
        headings = (text_width(column.text) + look.px(8) for column in self.columns)
        width = self._names_width + len(self.columns) * max([look.px(self._narrowest), *headings])
        height = look.px(_HEADING + _TWO_LINES * len(self.rows))
        most = min(self.width() / width, self.height() / height)
        tried = desk_enlargement(self), *look.enlargements
        self.enlargement = max((times for times in tried if times <= most), default=1)

    def select(self, target: Any) -> None:
        self.selected = target
        self.update()

    def as_tables(self) -> list[Table]:
        """The grid as it reads. A cell has one value, so boxes with notes give two grids."""
        name = self.accessibleName()
        if not any(box.note for boxes in self.boxes for box in boxes):
            return [self._grid(name, lambda box: Cell(box.text, box.value, strong=box.strong))]
        return [
            self._grid(name, lambda box: Cell(f"{box.text} {box.note}".strip(), strong=box.strong)),
            self._grid(f"{name}: values", _value_cell),
        ]

    def _grid(self, title: str, cell: Callable[[Box], Cell]) -> Table:
        columns = [Column(self.corner), *(Column(c.text, numeric=True) for c in self.columns)]
        rows = [
            [Cell(row.text), *map(cell, boxes), *(Cell("") for _ in self.columns[len(boxes) :])]
            for row, boxes in zip(self.rows, self.boxes, strict=True)
        ]
        return Table(columns, rows, title)

    def draw(self, painter: QPainter) -> None:
        if not self.rows or not self.columns:
            return
        look, px, count = theme.current(), theme.current().px, len(self.columns)
        names = self._names_width * self.enlargement
        left = min(names, self.width() - px(self._narrowest) * count, self.width() / 2)
        width = min((self.width() - left) / count, px(self._widest))
        left = min(names, self.width() - width * count)
        top = px(_HEADING)
        height = min((self.height() - top) / len(self.rows), px(_TALLEST_ROW))
        seen = QRectF(self.visibleRegion().boundingRect())
        seen = QRectF(self.rect()) if look.printing or seen.isEmpty() else seen
        write(painter, QRectF(0, top - px(18), left, px(16)), self.corner, LEFT, "muted", 11)
        for index, column in enumerate(self.columns):
            self._draw_column(painter, QRectF(left + index * width, 0, width, top), column)
        for r, (row, boxes) in enumerate(zip(self.rows, self.boxes, strict=True)):
            name = QRectF(0, top + r * height, left - px(6), height)
            self.mark(name, row.text)
            if row.color is not None:
                paint_marker(painter, QPointF(px(7), name.center().y()), row.color)
            name.setLeft(px(18) * (row.color is not None))
            if is_right_to_left(row.text):
                painter.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
            write(painter, name, row.excerpt or row.text)
            painter.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
            for c, box in enumerate(boxes):
                area = QRectF(left + c * width, name.top(), width, height).adjusted(1, 1, -1, -1)
                if self.cover.hides((r, c)):
                    box = Box("?", tip=CLICK_TO_REVEAL, target=Hidden((r, c)))
                if area.intersects(seen):
                    color = self.columns[c].color if row.color is None else row.color
                    self._draw_box(painter, area, box, color)

    def _draw_column(self, painter: QPainter, area: QRectF, column: Heading) -> None:
        look, px = theme.current(), theme.current().px
        self.mark(area, column.text)
        area = area.adjusted(px(2), 0, -px(2), -px(2))
        line = area.adjusted(0, area.height() - px(15), 0, 0)
        painter.setFont(look.font(11))
        wrapped = painter.boundingRect(area, _WRAPPED, column.text)
        if column.color is not None:
            paint_marker(painter, QPointF(area.center().x(), px(8)), column.color)
        if column.color is None and area.adjusted(0, -px(2), 0, 1).contains(wrapped):
            painter.setPen(look.color("text"))
            painter.drawText(area, _WRAPPED, column.text)
        else:
            size = next((s for s in (11, 10) if text_width(column.text, s) <= line.width()), 9)
            write(painter, line, fitted_name(column.text, line.width(), size), CENTRE, size=size)

    def _draw_box(self, painter: QPainter, area: QRectF, box: Box, color: int | None) -> None:
        look, px = theme.current(), theme.current().px
        hue = look.color("accent") if color is None else look.model_color(color)
        shade = theme.blend(look.color("inset"), hue, 0.85 * box.strength)
        fill(painter, area, shade, 4)
        ink, inner = theme.ink_on(shade), area.adjusted(px(2), 0, -px(2), 0)
        if box.note and area.height() >= px(28):
            upper = QRectF(inner.left(), inner.center().y() - px(14), inner.width(), px(15))
            write(painter, upper, box.text, CENTRE, ink, bold=box.strong)
            write(painter, upper.translated(0, px(13)), box.note, CENTRE, ink, 10)
        else:
            both = f"{box.text}  {box.note}".strip()
            fits = text_width(both, 11, box.strong) <= inner.width()
            size = 11 if area.height() < px(28) else theme.FONT_PIXELS
            write(painter, inner, both if fits else box.text, CENTRE, ink, size, box.strong)
        if box.target is not None and box.target == self.selected and not look.printing:
            outline(painter, area, look.color("text"), 1.5)
        self.mark(area, box.tip, box.target)
