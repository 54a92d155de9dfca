"""Rows of horizontal bars on one axis, a bar for each model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter, QPen, QResizeEvent

from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import (
    CENTRE,
    RIGHT,
    Canvas,
    desk_enlargement,
    draw_legend,
    fill,
    outline,
    text_width,
    write,
)


@dataclass(frozen=True)
class Bar:
    value: float
    #: A model's colour number, or None for a bar that belongs to no model.
    color: int | None
    tooltip: str
    target: Any = None
    #: Written at the bar's end where there is room.
    text: str = ""
    dim: bool = False


@dataclass(frozen=True)
class BarRow:
    label: str
    bars: Sequence[Bar]
    strong: bool = False
    #: A value to compare the bars with, drawn as a frame behind them.
    reference: Bar | None = None
    #: Whether the row is left out when they do not all fit. The last ones go first.
    optional: bool = False


def ticks(top: float, most: int) -> list[float]:
    """Round values from 0 to at least `top`."""
    power = 10 ** math.floor(math.log10(top / most))
    step = next(m * power for m in (1, 2, 5, 10, 20) if m * power * most >= top)
    return [step * index for index in range(math.ceil(top / step - 1e-9) + 1)]


class BarChart(Canvas):
    def __init__(self, name: str, axis_title: str) -> None:
        super().__init__(name)
        self.axis_title = axis_title
        self.rows: Sequence[BarRow] = ()
        self._legend: Sequence[tuple[int, str]] = ()

    def show_rows(self, rows: Sequence[BarRow], legend: Sequence[tuple[int, str]] = ()) -> None:
        """The legend of colour numbers and names is drawn where there is room, and in exports."""
        self.rows, self._legend = rows, legend
        self._enlarge()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._enlarge()

    def _enlarge(self) -> None:
        """As far as every row keeps its full height."""
        needed = len(self.rows) * self._tallest_row() + theme.current().px(50)
        self.enlargement = max(
            min(int(10 * self.height() / needed) / 10, desk_enlargement(self)), 1
        )

    def _tallest_row(self) -> int:
        return theme.current().px(12 + 16 * max((len(r.bars) for r in self.rows), default=1))

    def draw(self, painter: QPainter) -> None:
        if not self.rows:
            return
        look, px = theme.current(), theme.current().px
        roomy = look.printing or look.presenting or self.height() > px(230)
        top = draw_legend(painter, self.width(), self._legend) if roomy else 0
        height = self.height() - top - px(30)
        rows = self._rows_that_fit(height)
        left = min(
            max(text_width(r.label, bold=r.strong) for r in rows) + px(8), self.width() * 0.4
        )
        plot = QRectF(left, top, self.width() - left - px(14), height)
        bars = [bar for r in rows for bar in (*r.bars, r.reference) if bar]
        longest = max((bar.value for bar in bars if math.isfinite(bar.value)), default=0) or 1
        scale = self._draw_axis(painter, plot, longest)
        row_height = min(height / len(rows), self._tallest_row())
        for index, bar_row in enumerate(rows):
            area = QRectF(left, top + index * row_height, plot.width(), row_height)
            label = QRectF(0, area.top(), left - px(6), row_height)
            write(painter, label, bar_row.label, RIGHT, bold=bar_row.strong)
            if not self.cover.hides():
                self._draw_row(painter, area.adjusted(0, px(2), 0, -px(2)), bar_row, scale)
        if self.cover.hides():
            self.mark_hidden(painter, plot)

    def _rows_that_fit(self, height: float) -> list[BarRow]:
        each = theme.current().px(max(16, 8 + 5 * max(len(r.bars) for r in self.rows)))
        rows = list(self.rows)
        for index in reversed(range(1, len(rows))):
            if rows[index].optional and len(rows) * each > height:
                del rows[index]
        return rows

    def _draw_axis(self, painter: QPainter, plot: QRectF, longest: float) -> float:
        look, px = theme.current(), theme.current().px
        values = ticks(longest, max(2, min(8, int(plot.width() / px(40)))))
        top = min(values[-1], longest * 1.15)
        scale = plot.width() / top
        for value in (value for value in values if value <= top):
            x = plot.left() + value * scale
            painter.setPen(QPen(look.color("grid" if value else "faint"), 1))
            painter.drawLine(QLineF(x, plot.top(), x, plot.bottom()))
            place = QRectF(x - px(30), plot.bottom(), px(60), px(15))
            write(painter, place, f"{value:g}", CENTRE, "muted", 10)
        title = QRectF(0, plot.bottom() + px(14), self.width(), px(16))
        write(painter, title, self.axis_title, CENTRE, "muted", 11)
        return scale

    def _draw_row(self, painter: QPainter, area: QRectF, bar_row: BarRow, scale: float) -> None:
        look, px = theme.current(), theme.current().px
        has_room = area.height() / max(len(bar_row.bars), 1) >= px(10)
        framed = bar_row.reference.value * scale if bar_row.reference else 0
        if reference := bar_row.reference:
            frame = QRectF(area.left(), area.top(), reference.value * scale, area.height())
            if reference.value:
                fill(painter, frame, look.color("grid"), 4)
                outline(painter, frame, look.color("text"), 0.8)
            self.mark(frame.adjusted(-area.left(), 0, 0, 0), reference.tooltip, reference.target)
            area = area.adjusted(0, px(2), 0, -px(2))
        thickness = area.height() / max(len(bar_row.bars), 1)
        for index, bar in enumerate(bar_row.bars):
            lane = QRectF(area.left(), area.top() + index * thickness, area.width(), thickness)
            length = min(max(bar.value * scale, 1.5), area.width()) if bar.value > 0 else 0
            color = look.color("faint") if bar.color is None else look.model_color(bar.color)
            color.setAlphaF(0.35 if bar.dim else 1)
            gap = min(thickness / 8, 1.5)
            fill(
                painter,
                QRectF(lane.left(), lane.top() + gap, length, thickness - 2 * gap),
                color,
                1.5,
            )
            beyond = lane.adjusted(max(length, framed) + px(4), 0, px(14), 0)
            if math.isinf(bar.value):
                write(painter, beyond, "∞", color="text", size=11)
            elif has_room and text_width(bar.text, 10) <= beyond.width():
                write(painter, beyond, bar.text, color="muted", size=10)
            elif has_room and text_width(bar.text, 10) + px(8) <= length:
                inside = QRectF(lane.left(), lane.top(), length - px(4), thickness)
                if reference and not bar.dim:
                    # Inside its frame a bar is too thin to write on.
                    start = length - text_width(bar.text, 10) - px(8)
                    fill(painter, inside.adjusted(start, -px(2), px(4), px(2)), color, 1.5)
                ink = look.color("text") if bar.dim else theme.ink_on(color)
                write(painter, inside, bar.text, RIGHT, ink, 10)
            self.mark(lane, bar.tooltip, bar.target)
