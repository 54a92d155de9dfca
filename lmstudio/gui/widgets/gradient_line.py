"""A gradient's arithmetic: each factor in symbols, with its figure below it."""

from __future__ import annotations

from PySide6.QtCore import QRectF, QSizeF
from PySide6.QtGui import QPainter

from lmstudio.analysis.networks.backward_pass import Factor, GradientWorking
from lmstudio.analysis.networks.neuron import figure
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import CENTRE, fill, text_width, write
from lmstudio.gui.widgets.fitted_canvas import FittedCanvas

_LINE, _GAP = 15, 7
HEIGHT = 3 * _LINE + 6


class GradientLine(FittedCanvas):
    """A click on a factor that is a gradient itself gives its `Quantity`."""

    def __init__(self) -> None:
        super().__init__("The chain rule")
        self.working: GradientWorking | None = None

    def show_working(self, working: GradientWorking | None) -> None:
        self.working = working
        self.update()

    def needed(self) -> QSizeF:
        if not (working := self.working):
            return QSizeF()
        equation = sum(_width(factor) for factor in working.factors) + _total_width(working)
        return QSizeF(max(equation, text_width(working.note)) + 2 * _GAP, HEIGHT)

    def draw_fitted(self, painter: QPainter, room: QSizeF) -> None:
        working = self.working
        assert working is not None
        fill(painter, QRectF(0, 0, room.width(), room.height()), theme.current().color("inset"), 6)
        left, top = float(_GAP), (room.height() - 3 * _LINE) / 2
        hidden = self.cover.hides()
        for n, factor in enumerate(working.factors):
            line = QRectF(left, top, _width(factor), _LINE)
            color = "accent" if factor.opens else "text"
            write(painter, line, factor.symbol, CENTRE, color, bold=n == 0)
            if not hidden:
                write(painter, line.translated(0, _LINE), factor.figure, CENTRE, color)
            if factor.opens:
                tip = "Click to see where this gradient comes from."
                self.mark(line.adjusted(0, 0, 0, _LINE), tip, factor.opens)
            left = line.right()
        if hidden:
            self.mark_hidden(painter, QRectF(_GAP, top + _LINE, room.width() - 2 * _GAP, 2 * _LINE))
            return
        total = QRectF(left, top + _LINE, _total_width(working), _LINE)
        write(painter, total, f"= {figure(working.total)}", CENTRE, bold=True)
        note = QRectF(_GAP * 1.5, top + 2 * _LINE, room.width(), _LINE)
        write(painter, note, working.note, color="muted")


def _width(factor: Factor) -> float:
    bold = not factor.figure
    return max(text_width(factor.symbol, bold=bold), text_width(factor.figure)) + _GAP


def _total_width(working: GradientWorking) -> float:
    return text_width(f"= {figure(working.total)}", bold=True) + _GAP
