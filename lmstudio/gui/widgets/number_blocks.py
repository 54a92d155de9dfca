"""The blocks of a forward pass in reading order: small ones as numbers, large as heat strips."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QColor, QImage, QPainter

from lmstudio.analysis.networks.forward_pass import NumberBlock, short
from lmstudio.arrays import Floats
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import (
    CENTRE,
    RIGHT,
    Mark,
    fill,
    outline,
    text_width,
    write,
)
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL
from lmstudio.gui.widgets.fitted_canvas import FittedCanvas

#: A block, a row and a column.
Place = tuple[int, int, int]
_LINE, _STRIP, _GAP = 17, 20, 16
#: For gradients above and below 0, in the light and the dark theme.
_GRADIENT_INKS = (("#8b45c9", "#b987f0"), ("#00997a", "#2cc7a5"))


def signed_color(value: float, is_gradient: bool = False) -> QColor:
    """From blue at -1, through the background, to orange at 1. A gradient goes green to purple."""
    look = theme.current()
    if is_gradient:
        ink = QColor(_GRADIENT_INKS[0 if value > 0 else 1][look.dark])
    else:
        ink = look.ramp(0.75) if value > 0 else look.color("accent")
    return theme.blend(look.color("inset"), ink, min(abs(value), 1))


class NumberBlocks(FittedCanvas):
    """A click gives a `Place`."""

    def __init__(self, name: str, gradients: tuple[int, ...] = ()) -> None:
        """`gradients` numbers the blocks that hold gradients."""
        super().__init__(name)
        self.blocks: Sequence[NumberBlock] = ()
        self.selected: Place | None = None
        self._gradients = gradients
        self._areas: list[QRectF] = []

    def show_blocks(self, blocks: Sequence[NumberBlock]) -> None:
        self.blocks = blocks
        self.update()

    def needed(self) -> QSizeF:
        """Of the ways to wrap the blocks, the one that can be drawn largest."""
        if not self.blocks:
            return QSizeF()
        sizes = [self._size(block) for block in self.blocks]
        narrowest = max(size.width() for size in sizes)
        wrapped = [_extent(self._arranged(sizes, narrowest + 60 * n)) for n in range(20)]
        return max(wrapped, key=lambda s: min(self.width() / s.width(), self.height() / s.height()))

    def draw_fitted(self, painter: QPainter, room: QSizeF) -> None:
        px = theme.current().px
        self._areas = self._arranged([self._size(block) for block in self.blocks], room.width())
        margins = (room - _extent(self._areas)) / 2
        for area in self._areas:
            area.translate(margins.width(), margins.height())
        for index, (block, area) in enumerate(zip(self.blocks, self._areas, strict=True)):
            title, line = block.title, QRectF(area)
            line.setHeight(px(_LINE))
            write(painter, line, title, bold=True)
            beside = text_width(title, bold=True) + px(8)
            write(painter, line.adjusted(beside, 0, 0, 0), block.formula, color="muted")
            self.mark(line, f"{block.title}: {block.formula}")
            below = area.adjusted(self._names_width(block), px(_LINE), 0, 0)
            (self._draw_numbers if block.columns else self._draw_strips)(painter, index, below)

    def _names_width(self, block: NumberBlock) -> float:
        px = theme.current().px
        peers = [block] if block.columns else [b for b in self.blocks if not b.columns]
        widest = max(text_width(name) for peer in peers for name in peer.rows)
        return min(widest + px(6), px(260)) if widest else 0

    def _cell_width(self, block: NumberBlock) -> float:
        px = theme.current().px
        texts = [*block.columns, *(short(v, block.decimals) for v in block.values.ravel().tolist())]
        return min(text_width(max(texts, key=len)) + px(4), px(90))

    def _size(self, block: NumberBlock) -> QSizeF:
        """Strips are stretched to the full width, so theirs is the least that they take."""
        heading = text_width(block.title, bold=True) + text_width(block.formula) + 10
        if not block.columns:
            return QSizeF(max(heading, 420), _LINE + _STRIP * len(block.rows))
        cells = self._names_width(block) + self._cell_width(block) * len(block.columns)
        return QSizeF(max(cells, heading), _LINE * (len(block.rows) + 2))

    def _arranged(self, sizes: Sequence[QSizeF], width: float) -> list[QRectF]:
        areas, x, y, bottom = [], 0.0, 0.0, 0.0
        for block, size in zip(self.blocks, sizes, strict=True):
            own = size.width() if block.columns else width
            if x and x + own > width + 0.5:
                x, y = 0, bottom + 6
            areas.append(QRectF(x, y, own, size.height()))
            x, bottom = x + own + _GAP, max(bottom, y + size.height())
        return areas

    def _draw_numbers(self, painter: QPainter, index: int, area: QRectF) -> None:
        block, look = self.blocks[index], theme.current()
        width, height = self._cell_width(block), look.px(_LINE)
        first_result = len(block.columns) - block.results
        scale = float(np.nanmax(np.abs(block.values))) or 1
        for column, name in enumerate(block.columns):
            place = QRectF(area.left() + column * width, area.top(), width, height)
            write(painter, place, name, CENTRE, "muted")
            self.mark(place, name)
        for row, values in enumerate(block.values.tolist()):
            top = area.top() + (row + 1) * height
            self._write_name(painter, index, row, QRectF(area.left(), top, 0, height))
            for column, value in enumerate(values):
                cell = QRectF(area.left() + column * width, top, width - 1, height - 1)
                at, result = (index, row, column), column >= first_result
                hidden = result and self.cover.hides(at)
                blank = hidden or np.isnan(value)
                share = 0 if blank else 0.5 * value / scale
                fill(painter, cell, signed_color(share, index in self._gradients), 2)
                text = "?" if hidden else short(value, block.decimals)
                write(painter, cell.adjusted(-2, 0, 2, 0), text, CENTRE)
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
            strip.setRight(strip.right() - look.px(48))
            scale = QRectF(strip.right(), strip.top(), look.px(48), strip.height())
            write(painter, scale, f"±{short(np.abs(values).max())}", RIGHT, "muted")
            self.mark(scale, "The values that get the strongest colours in this strip.")
            painter.drawImage(strip, strip_image(values, int(strip.width() / 2)))
            largest = int(np.abs(values).argmax())
            self.mark(strip, block.working(row, largest), (index, row, largest))
            if self.selected and self.selected[:2] == (index, row) and not look.printing:
                x = strip.left() + (self.selected[2] + 0.5) / len(values) * strip.width()
                outline(painter, QRectF(x - 3, strip.top(), 6, strip.height()), look.color("text"))

    def _write_name(self, painter: QPainter, index: int, row: int, beside: QRectF) -> None:
        left = self._areas[index].left()
        place = QRectF(left, beside.top(), beside.left() - left - 5, beside.height())
        write(painter, place, self.blocks[index].rows[row], RIGHT)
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


def _extent(areas: Sequence[QRectF]) -> QSizeF:
    return QSizeF(max(area.right() for area in areas), max(area.bottom() for area in areas))


def strip_image(values: Floats, most: int) -> QImage:
    """Where units outnumber the room, the one furthest from 0 stands for its neighbours."""
    starts = np.linspace(0, len(values), min(len(values), max(most, 1)), False).astype(int)
    high, low = np.maximum.reduceat(values, starts), np.minimum.reduceat(values, starts)
    shares = np.where(high > -low, high, low) / (np.abs(values).max() or 1)
    shades = np.array([signed_color(step / 16).rgb() for step in range(-16, 17)], np.uint32)
    pixels = shades[np.rint(np.nan_to_num(shares) * 16).astype(int) + 16]
    return QImage(pixels.tobytes(), len(pixels), 1, QImage.Format.Format_RGB32).copy()
