"""The line from 0 to 1, shared among the next tokens, and the random number that falls on it."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter, QPen

from lmstudio.analysis.decoding.stepwise import Draw
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import CENTRE, LEFT, RIGHT, Canvas, fill, text_width, write


class DrawLine(Canvas):
    """A click gives the id of a token."""

    def __init__(self) -> None:
        super().__init__("The random draw")
        self.shown: Draw | None = None
        self._names: Sequence[str] = ()
        self._color = 0

    def show_draw(self, draw: Draw, names: Sequence[str], color: int) -> None:
        """`names` has one for each segment."""
        self.shown, self._names, self._color = draw, names, color
        self.setFixedHeight(theme.current().px(58))
        self.update()

    def draw(self, painter: QPainter) -> None:
        if not (draw := self.shown) or not draw.choice:
            return
        look, px = theme.current(), theme.current().px
        line = QRectF(1, px(18), self.width() - 2, px(25))
        fill(painter, line, look.color("grid"))
        listed = [s for i, s in enumerate(draw.segments) if i == 0 or self._follows(draw, i)]
        if (others := draw.possible - len(listed)) > 0:
            rest = line.adjusted(listed[-1].end * line.width(), 0, 0, 0)
            words = f"{others:,} others"
            self.mark(rest, f"{words}: from {listed[-1].end:.6g} to 1")
            rest.setLeft(max(rest.left(), line.left() + draw.choice.end * line.width()))
            if text_width(words, 11) < rest.width():
                write(painter, rest, words, CENTRE, "muted", 11)
        for segment, name in zip(draw.segments, self._names, strict=True):
            box = line.adjusted(segment.start * line.width(), 0, 0, 0)
            box.setWidth(max(segment.width * line.width() - 1, 1.5))
            strength = 1 if segment == draw.choice else 0.35
            shade = theme.blend(look.color("card"), look.model_color(self._color), strength)
            fill(painter, box, shade, 2)
            if text_width(name, 11) < box.width():
                write(painter, box, name, CENTRE, theme.ink_on(shade), 11)
            self.mark(box, f"{name}: from {segment.start:.6g} to {segment.end:.6g}", segment.word)
        x = line.left() + draw.random_number * line.width()
        painter.setPen(QPen(look.color("text"), look.line(1.5)))
        painter.drawLine(QLineF(x, line.top() - px(3), x, line.bottom() + px(3)))
        words = f"drew {draw.random_number:.3f} → {self._names[draw.segments.index(draw.choice)]}"
        width = text_width(words, bold=True) + px(4)
        left = min(max(x - width / 2, 0), self.width() - width)
        write(painter, QRectF(left, 0, width, px(15)), words, CENTRE, bold=True)
        axis = QRectF(line.left(), line.bottom() + px(1), line.width(), px(14))
        for text, side in (("0", LEFT), ("cumulative probability", CENTRE), ("1", RIGHT)):
            write(painter, axis, text, side, "muted", 10)

    @staticmethod
    def _follows(draw: Draw, index: int) -> bool:
        return draw.segments[index].start == draw.segments[index - 1].end
