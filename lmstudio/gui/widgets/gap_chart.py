"""The gap between two models in each resampled text, against the line of no gap."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter, QPen

from lmstudio.analysis.notation import number
from lmstudio.arrays import Floats
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import CENTRE, LEFT, RIGHT, Canvas, fill, write

_BINS = 48


class GapChart(Canvas):
    def __init__(self) -> None:
        super().__init__("The gap in each resampled text")
        self._gaps: Floats = np.zeros(0)
        self._unit, self._colors = "", (0, 0)

    def show_gaps(self, gaps: Floats, unit: str, colors: tuple[int, int]) -> None:
        """A gap above 0 favours the first model."""
        self._gaps, self._unit, self._colors = gaps, unit, colors
        px = theme.current().px
        self.setMinimumSize(px(260), px(70))
        self.update()

    def draw(self, painter: QPainter) -> None:
        if not self._gaps.any():
            return
        look, px = theme.current(), theme.current().px
        low, high = min(self._gaps.min(), 0), max(self._gaps.max(), 0)
        step = (high - low) / (_BINS - 8)
        # Zero is an edge, so that each bar favours one model.
        below = int(np.ceil(-low / step)) + 3
        edges = (np.arange(_BINS + 1) - below) * step
        counts, _ = np.histogram(self._gaps, edges)
        plot = QRectF(0, px(14), self.width(), self.height() - px(42))
        width = plot.width() / _BINS
        for index in np.flatnonzero(counts).tolist():
            lane = QRectF(index * width, plot.top(), width, plot.height())
            height = max(plot.height() * counts[index] / counts.max(), 1)
            bar = lane.adjusted(0.5, plot.height() - height, -0.5, 0)
            fill(painter, bar, look.model_color(self._colors[index < below]), 1)
            span = f"{number(edges[index])} to {number(edges[index + 1])}"
            self.mark(lane, f"{counts[index]:,} resampled texts: {span} {self._unit}")
        zero = below * width
        painter.setPen(QPen(look.color("faint"), 1))
        painter.drawLine(QLineF(plot.bottomLeft(), plot.bottomRight()))
        painter.setPen(QPen(look.color("text"), look.line(1)))
        painter.drawLine(QLineF(zero, plot.top(), zero, plot.bottom() + px(2)))
        under = QRectF(0, plot.bottom() + px(1), plot.width(), px(13))
        write(painter, QRectF(zero - px(10), under.top(), px(20), px(13)), "0", CENTRE, size=10)
        if zero > px(50):
            write(painter, under, number(edges[0], 2), LEFT, "muted", 10)
        if plot.width() - zero > px(50):
            write(painter, under, number(edges[-1], 2), RIGHT, "muted", 10)
        title = f"{self._unit} saved by the first"
        write(painter, under.translated(0, px(13)), title, CENTRE, "muted", 10)
        heading = f"how many of {len(self._gaps):,} resampled texts"
        write(painter, QRectF(0, 0, plot.width(), px(13)), heading, CENTRE, "muted", 10)
