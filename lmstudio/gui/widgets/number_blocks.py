"""The blocks of a forward pass in reading order: small ones as numbers, large as heat strips."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QPainter, QResizeEvent

from lmstudio.analysis.networks.forward_pass import Block, short
from lmstudio.arrays import Floats
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import (
    CENTRE,
    RIGHT,
    Canvas,
    Mark,
    fill,
    outline,
    text_width,
    write,
)
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL

#: A block, a row and a column.
Place = tuple[int, int, int]
_LINE, _STRIP, _GAP = 17, 13, 16


def signed_color(value: float) -> QColor:
    """From blue at -1, through the background, to orange at 1."""
    look = theme.current()
    ink = look.ramp(0.75) if value > 0 else look.color("accent")
    return theme.blend(look.color("inset"), ink, min(abs(value), 1))


class NumberBlocks(Canvas):
    """A click gives a `Place`. It belongs in a scroll area."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.blocks: Sequence[Block] = ()
        self.selected: Place | None = None
        self._areas: list[QRectF] = []

    def show_blocks(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def draw(self, painter: QPainter) -> None:
        px = theme.current().px
        for index, (block, area) in enumerate(zip(self.blocks, self._areas, strict=True)):
            title, line = f"{index + 1}. {block.title}", QRectF(area)
            line.setHeight(px(_LINE))
            write(painter, line, title, size=11, bold=True)
            beside = text_width(title, 11, True) + px(8)
            write(painter, line.adjusted(beside, 0, 0, 0), block.formula, color="muted", size=11)
            self.mark(line, f"{block.title}: {block.formula}")
            below = area.adjusted(self._names_width(block), px(_LINE), 0, 0)
            (self._draw_numbers if block.columns else self._draw_strips)(painter, index, below)

    def _names_width(self, block: Block) -> float:
        px = theme.current().px
        peers = [block] if block.columns else [b for b in self.blocks if not b.columns]
        widest = max(text_width(name, 11) for peer in peers for name in peer.rows)
        return min(widest + px(6), px(260)) if widest else 0

    def _cell_width(self, block: Block) -> float:
        px = theme.current().px
        texts = [*block.columns, *map(short, block.values.ravel().tolist())]
        return min(text_width(max(texts, key=len), 11) + px(8), px(72))

    def _arrange(self) -> None:
        px = theme.current().px
        self._areas, x, y, bottom, widest = [], 0.0, 0.0, 0.0, float(px(200))
        for index, block in enumerate(self.blocks):
            if block.columns:
                needed = self._names_width(block) + self._cell_width(block) * len(block.columns)
                heading = text_width(f"{index + 1}. {block.title}   {block.formula}", 11) + px(12)
                width = max(needed, min(heading, self.width()))
                height, widest = px(_LINE) * (len(block.rows) + 2), max(widest, needed)
            else:
                width, height = self.width() - px(4), px(_LINE) + px(_STRIP) * len(block.rows)
            if x and x + width > self.width():
                x, y = 0, bottom + px(6 if block.columns else 2)
            self._areas.append(QRectF(x, y, width, height))
            x, bottom = x + width + px(_GAP), max(bottom, y + height)
        self.setMinimumSize(int(widest) + 1, int(bottom) + 1)
        self.update()

    def _draw_numbers(self, painter: QPainter, index: int, area: QRectF) -> None:
        block, look = self.blocks[index], theme.current()
        width, height = self._cell_width(block), look.px(_LINE)
        first_result = len(block.columns) - block.results
        scale = float(np.nanmax(np.abs(block.values))) or 1
        for column, name in enumerate(block.columns):
            place = QRectF(area.left() + column * width, area.top(), width, height)
            write(painter, place, name, CENTRE, "muted", 10)
            self.mark(place, name)
        for row, values in enumerate(block.values.tolist()):
            top = area.top() + (row + 1) * height
            self._write_name(painter, index, row, QRectF(area.left(), top, 0, height))
            for column, value in enumerate(values):
                cell = QRectF(area.left() + column * width, top, width - 1, height - 1)
                at, result = (index, row, column), column >= first_result
                hidden = result and self.cover.hides(at)
                blank = hidden or np.isnan(value)
                fill(painter, cell, signed_color(0 if blank else 0.5 * value / scale), 2)
                text = "?" if hidden else short(value)
                write(painter, cell.adjusted(-2, 0, 2, 0), text, CENTRE, size=11, bold=result)
                self.mark(cell, CLICK_TO_REVEAL if hidden else block.working(row, column), at)
                if at == self.selected and not look.printing:
                    outline(painter, cell, look.color("text"), 1.2)

    def _draw_strips(self, painter: QPainter, index: int, area: QRectF) -> None:
        block, look = self.blocks[index], theme.current()
        height = look.px(_STRIP)
        for row, values in enumerate(block.values):
            strip = QRectF(area.left(), area.top() + row * height, area.width(), height - 2)
            self._write_name(painter, index, row, strip)
            if self.cover.hides((index, row)):
                self.mark_hidden(painter, strip, (index, row))
                continue
            strip.setRight(strip.right() - look.px(38))
            scale = QRectF(strip.right(), strip.top(), look.px(38), strip.height())
            write(painter, scale, f"±{short(np.abs(values).max())}", RIGHT, "muted", 10)
            self.mark(scale, "The values that get the strongest colours in this strip.")
            painter.drawImage(strip, _strip_image(values, int(strip.width() / 2)))
            largest = int(np.abs(values).argmax())
            self.mark(strip, block.working(row, largest), (index, row, largest))
            if self.selected and self.selected[:2] == (index, row) and not look.printing:
                x = strip.left() + (self.selected[2] + 0.5) / len(values) * strip.width()
                outline(painter, QRectF(x - 3, strip.top(), 6, strip.height()), look.color("text"))

    def _write_name(self, painter: QPainter, index: int, row: int, beside: QRectF) -> None:
        left = self._areas[index].left()
        place = QRectF(left, beside.top(), beside.left() - left - 5, beside.height())
        write(painter, place, self.blocks[index].rows[row], RIGHT, size=11)
        self.mark(place, self.blocks[index].rows[row])

    def _mark_at(self, point: QPointF) -> Mark | None:
        """A strip is one mark, which stands for the unit under the pointer."""
        mark = super()._mark_at(point)
        if (
            mark is None
            or not isinstance(mark.target, tuple)
            or self.blocks[mark.target[0]].columns
        ):
            return mark
        index, row, _ = mark.target
        units = self.blocks[index].values.shape[1]
        unit = min(int((point.x() - mark.area.left()) / mark.area.width() * units), units - 1)
        return Mark(mark.area, self.blocks[index].working(row, unit), (index, row, unit))


def _strip_image(values: Floats, most: int) -> QImage:
    """Where units outnumber the room, the one furthest from 0 stands for its neighbours."""
    starts = np.linspace(0, len(values), min(len(values), max(most, 1)), False).astype(int)
    high, low = np.maximum.reduceat(values, starts), np.minimum.reduceat(values, starts)
    shares = np.where(high > -low, high, low) / (np.abs(values).max() or 1)
    shades = np.array([signed_color(step / 16).rgb() for step in range(-16, 17)], np.uint32)
    pixels = shades[np.rint(np.nan_to_num(shares) * 16).astype(int) + 16]
    return QImage(pixels.tobytes(), len(pixels), 1, QImage.Format.Format_RGB32).copy()
