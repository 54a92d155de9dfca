"""A row for each word, from what was typed to its probability, and the results underneath."""

from __future__ import annotations

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from lmstudio.analysis.by_hand.sheet import Line, shown
from lmstudio.analysis.by_hand.softmax import Worked
from lmstudio.analysis.notation import printable
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import (
    RIGHT,
    Canvas,
    desk_enlargement,
    fill,
    outline,
    text_width,
    write,
)
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL

_SIZES = (22, 19, 16, 14, 13, 12)
#: Tried first in a large window.
_LARGER_SIZES = (30, 26)


class SoftmaxTable(Canvas):
    """A click gives the index of a number's line, or a word. It belongs in a scroll area."""

    def __init__(self) -> None:
        super().__init__("Words and their probabilities")
        self.worked = Worked()
        self.opened: Line | None = None
        self._size = 12

    def show_worked(self, worked: Worked, opened: Line | None) -> None:
        self.worked, self.opened = worked, opened
        self.update()

    def draw(self, painter: QPainter) -> None:
        worked, px, viewport = self.worked, theme.current().px, self.parentWidget()
        area = (viewport.parentWidget() if viewport else None) or self
        rows = len(worked.results) + (len(worked.words) + 1.4 if worked.words else 0)
        larger = _LARGER_SIZES if desk_enlargement(self) > 1 else ()
        for self._size in (*larger, *_SIZES):
            height, widths = px(1.55 * self._size), self._widths()
            if rows * height <= area.height() and sum(widths) + px(12) <= area.width():
                break
        right = max(min(self.width() - 2, sum(widths) + px(160)), sum(widths))
        self.setMinimumSize(int(sum(widths)), int(rows * height))
        line = QRectF(0, 0, right, height)
        if worked.words:
            self._draw_words(painter, line, widths)
            line.translate(0, (len(worked.words) + 1.4) * height)
            fill(painter, QRectF(0, line.top() - height / 5, right, 1), _color("border"), 0)
        for name, result in worked.results:
            write(painter, line.adjusted(px(4), 0, 0, 0), name, color="muted", size=self._size)
            left = right - text_width(shown(result.value), self._size, True) - px(14)
            self._draw_number(painter, line.adjusted(left, 0, 0, 0), result, bold=True)
            line.translate(0, height)

    def _widths(self) -> list[float]:
        """The words', and then each column's."""
        worked, px, size = self.worked, theme.current().px, self._size
        words = max((text_width(f"{word} ✓", size, True) for word in worked.words), default=px(90))
        widths = [min(words, px(max(110, 5 * size))) + px(6)]
        for heading, lines in worked.columns.items():
            figures = (text_width(shown(line.value), size) for line in lines)
            widths.append(
                max(text_width(heading, 12), *figures) + px(size if size in _LARGER_SIZES else 12)
            )
        return widths

    def _draw_words(self, painter: QPainter, line: QRectF, widths: list[float]) -> None:
        worked, px = self.worked, theme.current().px
        spare, cell = line.width() - sum(widths), QRectF(0, 0, widths[0], line.height())
        for row, word in enumerate(worked.words):
            place, is_true = (
                cell.translated(px(4), (row + 1) * cell.height()),
                row in worked.true_rows,
            )
            text = printable(f"{word} ✓" if is_true else word)
            write(painter, place, text, size=self._size, bold=is_true)
            self.mark(
                place, "The true word" if is_true else word, word if worked.true_rows else None
            )
        for number, (heading, lines) in enumerate(worked.columns.items(), 1):
            has_bars = heading == worked.probabilities
            cell = QRectF(
                cell.right(), 0, widths[number] + (spare if has_bars else 0), cell.height()
            )
            write(painter, cell.adjusted(0, 0, -px(4), 0), heading, RIGHT, "muted", 12)
            for row, each in enumerate(lines, 1):
                place = cell.translated(0, row * cell.height())
                is_typed = number == 1 and len(each.equation.sides) == 1
                if has_bars and (is_typed or not self.cover.hides(each.index)):
                    bar = place.adjusted(px(6), 2, 0, -2)
                    bar.setWidth(bar.width() * each.value)
                    fill(painter, bar, theme.blend(_color("accent"), _color("card"), 0.72), 2)
                self._draw_number(painter, place, each, is_typed=is_typed)

    def _draw_number(
        self,
        painter: QPainter,
        cell: QRectF,
        line: Line,
        bold: bool = False,
        is_typed: bool = False,
    ) -> None:
        hidden = self.cover.hides(line.index) and not is_typed
        inside = cell.adjusted(0, 0, -theme.current().px(4), 0)
        write(
            painter, inside, "?" if hidden else shown(line.value), RIGHT, "text", self._size, bold
        )
        if line == self.opened and not theme.current().printing:
            outline(painter, cell.adjusted(1, 1, 0, -1), _color("accent"), 1)
        tip = f"{line.name} = {line.value:.10g}\n{line.words}\nClick for its arithmetic."
        self.mark(cell, CLICK_TO_REVEAL if hidden else tip, line.index)


def _color(role: str) -> QColor:
    return theme.current().color(role)
