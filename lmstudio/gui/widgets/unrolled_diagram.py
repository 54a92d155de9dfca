"""A network unrolled over the sentence: a column for each token, and a row for each stage."""

from __future__ import annotations

from itertools import groupby, pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QPainter

from lmstudio.analysis.networks.diagram import Band, Diagram
from lmstudio.analysis.notation import number
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import CENTRE, fill, outline, text_width, write
from lmstudio.gui.widgets.diagram_canvas import LINE, DiagramCanvas, word_width

#: The room for an arrow between two boxes, and between the last box and the output.
_ARROW, _TO_OUTPUT = 10, 26
_NARROWEST = 32
#: Rows of at least this height have their name and their formula on a line each.
_TWO_LINES = 29


class UnrolledDiagram(DiagramCanvas):
    def needed(self) -> QSizeF:
        if not (diagram := self.diagram):
            return QSizeF()
        rest = _labels_width(diagram, False) + _TO_OUTPUT + self.output_width(diagram)
        columns = [_width(word) + _ARROW for word in diagram.words]
        # It shows the whole sentence in preference to larger type, and at least its last words.
        width = max(min(rest + sum(columns), self.usual_room.width()), rest + sum(columns[-3:]))
        return QSizeF(width, max(self._fixed_height(diagram) + 15 * len(diagram.bands), 150))

    def draw_fitted(self, painter: QPainter, room: QSizeF) -> None:
        diagram, look = self.diagram, theme.current()
        assert diagram is not None
        pitch = min((room.height() - self._fixed_height(diagram)) / len(diagram.bands), 64)
        left, width = _labels_width(diagram, pitch >= _TWO_LINES), self.output_width(diagram)
        columns = _columns(diagram, left, room.width() - width - _TO_OUTPUT)
        right = max(column.right() for column in columns.values())
        output = QRectF(QPointF(right + _TO_OUTPUT, 0), QPointF(room.width(), room.height()))
        output.setLeft(max(output.left(), room.width() - width - 110))
        used = self._fixed_height(diagram) + pitch * len(diagram.bands)
        top = (room.height() - used) / 2
        unseen = diagram.earlier + min(columns)
        read = f"{unseen:,} earlier, then" if unseen else "context"
        write(painter, QRectF(0, top, left, LINE + 2), read, color="muted")
        for row, column in columns.items():
            chip = QRectF(column.left(), top, column.width(), LINE + 2)
            self.draw_word(painter, chip, diagram.words[row])
        top += LINE + 2
        for bands in _layers(diagram):
            top += _ARROW
            self._draw_layer(painter, bands, columns, left, top, pitch)
            top += pitch * len(bands)
        ends = [QPointF(p.left(), p.center().y()) for _, p in self.listed(diagram, output)]
        for end in ends:
            painter.setPen(look.color("faint"))
            painter.drawLine(QPointF(right, top - pitch / 2), end)
        if self.backward:
            self._draw_sizes(painter, diagram, columns, QRectF(0, top + 2, left, LINE))
        self.draw_output(painter, diagram, output)

    def _draw_layer(
        self,
        painter: QPainter,
        bands: list[Band],
        columns: dict[int, QRectF],
        left: float,
        top: float,
        pitch: float,
    ) -> None:
        look, last = theme.current(), max(columns)
        usual = sum(column.width() for column in columns.values()) / len(columns)
        for row, column in columns.items():
            if not bands[0].stage.each_token and row != last:
                continue
            box = QRectF(column.left(), top, column.width(), pitch * len(bands))
            x = box.center().x()
            self.draw_flow(painter, QPointF(x, top - _ARROW + 1), QPointF(x, top - 1))
            if any(band.stage.carried for band in bands):
                outline(painter, box, look.color("muted"), 0.8)
            for n, band in enumerate(bands):
                area = QRectF(box.left(), top + n * pitch, box.width(), pitch)
                self.draw_mosaic(painter, area.adjusted(2.5, 2, -2.5, -2), band, row, usual)
        for n, band in enumerate(bands):
            area = QRectF(0, top + n * pitch, left - 4, pitch)
            self._draw_label(painter, area, band)
            if band.stage.carried:
                for before, after in pairwise(columns.values()):
                    y = area.center().y()
                    self.draw_flow(painter, QPointF(before.right(), y), QPointF(after.left(), y))

    def _draw_label(self, painter: QPainter, area: QRectF, band: Band) -> None:
        stage, opens = band.stage, bool(band.weights) or not self.backward
        color = "accent" if opens else "text"
        if area.height() >= _TWO_LINES:
            line = QRectF(0, area.center().y() - 14, area.width(), 14)
            write(painter, line, stage.title, color=color, bold=True)
            write(painter, line.translated(0, 14), stage.formula, color="muted")
        else:
            write(painter, area, _short_label(band), color=color)
        if opens:
            self.mark_part(area, f"{stage.title}, {stage.formula}", stage.point)

    def _draw_sizes(
        self, painter: QPainter, diagram: Diagram, columns: dict[int, QRectF], label: QRectF
    ) -> None:
        """How much of the gradient reaches each token: a vanishing gradient shows here."""
        band = diagram.bands[0]
        write(painter, label, "size of ∂L/∂x", color="muted")
        sizes = np.linalg.norm(band.numbers, axis=1)
        for row, column in columns.items():
            area = QRectF(column.left(), label.top(), column.width(), LINE)
            if self.cover.hides(band.stage.point):
                write(painter, area, "?", CENTRE, "muted")
                continue
            size = float(sizes[row])
            fill(painter, area, self.ink(0.45 * size / (sizes.max() or 1)))
            text = f"{size:.2f}" if size >= 0.01 else number(size, 1)
            write(painter, area.adjusted(-5, 0, 5, 0), text, CENTRE)
            self.mark(area, f"The length of the gradient at this word's embedding: {size:.4g}")

    def _fixed_height(self, diagram: Diagram) -> float:
        return LINE + 4 + _ARROW * len(_layers(diagram)) + (LINE + 2 if self.backward else 0)


def _layers(diagram: Diagram) -> list[list[Band]]:
    return [list(bands) for _, bands in groupby(diagram.bands, lambda band: band.stage.layer)]


def _width(word: str) -> float:
    return max(word_width([word]) + 4, _NARROWEST)


def _short_label(band: Band) -> str:
    """The gates' formulas are all alike, so their names tell more."""
    stage = band.stage
    return f"{stage.symbol}: {stage.title}" if band.weights else stage.formula


def _labels_width(diagram: Diagram, two_lines: bool) -> float:
    texts = [band.stage.formula if two_lines else _short_label(band) for band in diagram.bands]
    return max(map(text_width, [*texts, "64 earlier, then"])) + 10


def _columns(diagram: Diagram, left: float, right: float) -> dict[int, QRectF]:
    """For as many of the last tokens as fit, by their rows."""
    widths = [_width(word) + _ARROW for word in diagram.words]
    first = len(widths) - 1
    while first and sum(widths[first - 1 :]) - _ARROW <= right - left:
        first -= 1
    spare = (right - left + _ARROW - sum(widths[first:])) / (len(widths) - first)
    spare, columns = min(spare, 90), {}
    for row in range(first, len(widths)):
        columns[row] = QRectF(left, 0, widths[row] - _ARROW + spare * 0.7, 1)
        left += widths[row] + spare
    return columns
