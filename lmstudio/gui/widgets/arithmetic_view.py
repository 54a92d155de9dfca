"""Lines of a sheet of arithmetic, set in type. A click on a figure gives its own line's index."""

from __future__ import annotations

import math
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from lmstudio.analysis.by_hand.sheet import Line
from lmstudio.analysis.working.formula import Equation, equation_text
from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import directed
from lmstudio.gui.widgets.canvas import Canvas, desk_enlargement
from lmstudio.gui.widgets.typeset import TypesetBox, set_equation

_WRAPPED = Qt.TextFlag.TextWordWrap.value
#: Sizes of type. The largest at which all the lines fit is used.
_SIZES = (24, 20, 17, 15, 13, 12)


def _set(equation: Equation, size: float, width: float) -> TypesetBox:
    """On one line if it fits. Otherwise the figures start a line of their own."""
    left, sides = equation.left, equation.sides
    whole = set_equation(left, (sides,), size, math.inf)
    if whole.width <= width:
        return whole
    lines = (sides[:1], sides[1:]) if sides[0].form == "symbols" else (sides,)
    return set_equation(left, lines, size, width)


class ArithmeticView(Canvas):
    """It belongs in a scroll area."""

    def __init__(self) -> None:
        super().__init__("Arithmetic")
        self.lines: Sequence[Line] = ()
        self._explained = False

    def show_lines(self, lines: Sequence[Line], explained: bool = True) -> None:
        """With `explained`, the first line's words stand under the lines."""
        self.lines, self._explained = lines, explained
        self.setAccessibleDescription("\n".join(equation_text(line.equation) for line in lines))
        self.update()

    def draw(self, painter: QPainter) -> None:
        look, viewport = theme.current(), self.parentWidget()
        area = (viewport.parentWidget() if viewport else None) or self
        # Room for the scroll bar is always left, or its coming and going would move the lines.
        width = area.width() - look.px(12)
        words = self.lines[0].words if self.lines and self._explained else ""
        painter.setFont(look.font(12))
        room = QRectF(0, 0, width, 10_000)
        words_height = painter.boundingRect(room, _WRAPPED, words).height() if words else 0
        for size in (_SIZES[0] * desk_enlargement(self), *_SIZES):
            boxes = [_set(line.equation, look.px(size), width) for line in self.lines]
            gap = look.px(size * 0.45)
            height = sum(box.height + gap for box in boxes) + words_height
            if height < area.height():
                break
        y = gap / 2
        for line, box in zip(self.lines, boxes, strict=True):
            self.mark(QRectF(0, y, box.width, box.height), line.words)
            self._draw_box(painter, box, QPointF(0, round(y + box.ascent)))
            y += box.height + gap
        painter.setFont(look.font(12))
        painter.setPen(look.color("muted"))
        painter.drawText(room.translated(0, y - gap / 2), _WRAPPED, words)
        if self.minimumHeight() != int(height):
            self.setMinimumHeight(int(height))

    def _draw_box(self, painter: QPainter, box: TypesetBox, origin: QPointF) -> None:
        look = theme.current()
        for area, atom in box.areas:
            if atom.opens is not None:
                tip = f"{atom.meaning}\nClick for its arithmetic."
                self.mark(area.translated(origin), tip, atom.opens)
        for glyphs in box.glyphs:
            painter.setFont(glyphs.font)
            painter.setPen(look.color("text" if glyphs.atom.opens is None else "accent"))
            painter.drawText(origin + QPointF(glyphs.x, glyphs.y), directed(glyphs.text))
        for rule in box.rules:
            placed = rule.translated(origin)
            placed.moveTop(round(placed.top()))
            painter.fillRect(placed, look.color("text"))
