"""A network as columns of units joined by their weights, from the context to the softmax."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QPainter

from lmstudio.analysis.networks.diagram import Band, Diagram
from lmstudio.arrays import Floats
from lmstudio.gui import theme
from lmstudio.gui.widgets.arrows import draw_arrow
from lmstudio.gui.widgets.canvas import CENTRE, fill, text_width, write
from lmstudio.gui.widgets.diagram_canvas import (
    HEADING,
    LINE,
    UNIT,
    DiagramCanvas,
    stacked,
    word_width,
)
from lmstudio.models.trace import EMBEDDED, Quantity

_MOSAIC, _MOST_UNITS = 76, 12


class LayeredDiagram(DiagramCanvas):
    def needed(self) -> QSizeF:
        if not (diagram := self.diagram):
            return QSizeF()
        columns = sum(map(_column_width, diagram.bands)) + _words_width(diagram)
        width = columns + _output_overhang(diagram) + self.output_width(diagram)
        return QSizeF(width, min(max(self.usual_room.height(), 150), 250))

    def draw_fitted(self, painter: QPainter, room: QSizeF) -> None:
        diagram = self.diagram
        assert diagram is not None
        spare = room.width() - self.needed().width()
        width = self.output_width(diagram) + min(spare / 4, 110)
        output = QRectF(room.width() - width, 0, width, room.height())
        gap = (spare - min(spare / 4, 110)) / max(len(diagram.bands), 1)
        left, columns = _words_width(diagram), []
        if not diagram.words:
            left, gap = gap / 3, gap * 2 / 3
        for band in diagram.bands:
            columns.append(QRectF(left, 0, _column_width(band), room.height()))
            left += _column_width(band) + gap
        places = [_places(band, area) for band, area in zip(diagram.bands, columns, strict=True)]
        listed = self.listed(diagram, output)
        for n, (band, before) in enumerate(zip(diagram.bands, places, strict=True)):
            if n + 1 < len(places):
                ends, links = places[n + 1], diagram.bands[n + 1].links
            else:
                assert diagram.output.links is not None
                ends = [place for _, place in listed]
                links = diagram.output.links[[row for row, _ in listed]]
            if links is not None:
                self.draw_links(
                    painter,
                    [QPointF(place.right(), place.center().y()) for place in before],
                    [QPointF(place.left(), place.center().y()) for place in ends],
                    _drawn_links(band, links[: len(ends)], len(before)),
                )
        for band, area, own in zip(diagram.bands, columns, places, strict=True):
            stage = band.stage
            heading = QRectF(area.left(), 0, area.width(), 2 * LINE)
            self.draw_heading(painter, heading, stage.title, stage.formula, stage.point)
            if gap > 30:
                ends_x = area.right() + gap / 2 - 11, area.right() + gap / 2 + 11
                self.draw_flow(painter, *(QPointF(x, LINE / 2) for x in ends_x))
            if stage.point == EMBEDDED:
                self._draw_embeddings(painter, diagram, band, own)
            else:
                self._draw_layer(painter, band, area, own)
        self.draw_output(painter, diagram, output)

    def _draw_layer(self, painter: QPainter, band: Band, area: QRectF, own: list[QRectF]) -> None:
        for unit, place in enumerate(own):
            quantity = Quantity(band.stage.point, unit)
            self.draw_unit(painter, place, band, quantity, float(band.numbers[0, unit]))
        if more := band.numbers.shape[1] - len(own):
            line = QRectF(area.left(), own[-1].bottom() + 2, area.width(), LINE)
            write(painter, line, f"{more:,} more", CENTRE, "muted")

    def _draw_embeddings(
        self, painter: QPainter, diagram: Diagram, band: Band, own: list[QRectF]
    ) -> None:
        look, (tokens, size) = theme.current(), band.numbers.shape
        width, in_full = _words_width(diagram) - 8, len(own) == tokens * size
        self.draw_heading(painter, QRectF(0, 0, width, 2 * LINE), "context", "", None)
        each = size if in_full else 1
        first = tokens - len(own) // each
        for row in range(first, tokens):
            group = own[(row - first) * each :][:each]
            box = group[0].united(group[-1])
            if in_full:
                box.adjust(-4, -1, 4, 1)
                fill(painter, box, look.color("grid"), 10)
                for unit, place in enumerate(group):
                    value = float(band.numbers[row, unit])
                    self.draw_unit(painter, place, band, Quantity(EMBEDDED, unit, row), value)
            else:
                self.draw_mosaic(painter, box, band, row, _MOSAIC)
            y, height = box.center().y(), min(box.height(), 24)
            self.draw_word(painter, QRectF(0, y - height / 2, width, height), diagram.words[row])
            draw_arrow(
                painter, QPointF(width + 2, y), QPointF(box.left() - 2, y), look.color("faint")
            )
        if first:
            line = QRectF(0, own[0].top() - LINE - 2, own[0].right(), LINE)
            write(painter, line, f"{first} earlier", color="muted")


def _words_width(diagram: Diagram) -> float:
    return max(word_width(diagram.words) + 20, 62) if diagram.words else 0


def _unit_width(band: Band) -> float:
    return min(max(map(text_width, band.names)) + 14, 230) if band.names else UNIT


def _column_width(band: Band) -> float:
    heading = max(text_width(band.stage.formula), text_width(band.stage.title, bold=True))
    return max(heading + 10, _unit_width(band))


def _output_overhang(diagram: Diagram) -> float:
    """The output's heading is wider than its units."""
    return text_width(diagram.output.stage.formula) / 2 - UNIT / 2 + 4


def _places(band: Band, area: QRectF) -> list[QRectF]:
    """For its first units. Embeddings that are too long get a mosaic for each of the last words."""
    room = min(int((area.height() - HEADING) // (LINE + 0.5)), _MOST_UNITS)
    count, top, bottom, x = band.numbers.size, float(HEADING), area.bottom(), area.center().x()
    if band.stage.point == EMBEDDED and count > room:
        count = len(band.numbers)
        if count > room:
            count, top = room - 1, top + LINE
        middles, pitch = stacked(count, top, bottom, 60)
        height = min(pitch - 3, 40)
        return [QRectF(x - _MOSAIC / 2, y - height / 2, _MOSAIC, height) for y in middles]
    if count > room:
        count, bottom = min(room - 1, 8), bottom - LINE - 2
    middles, pitch = stacked(count, top, bottom, 52)
    is_round = pitch >= UNIT and not band.names
    width, height = _unit_width(band), UNIT - 3 if is_round else min(pitch - 2.5, 26)
    if is_round:
        width = height
    return [QRectF(x - width / 2, y - height / 2, width, height) for y in middles]


def _drawn_links(before: Band, links: Floats, starts: int) -> Floats:
    """A line from a whole embedding stands for the strongest of its weights."""
    if before.stage.point != EMBEDDED or starts == before.numbers.size:
        return links[:, :starts]
    by_word = links.reshape(len(links), *before.numbers.shape)[:, -starts:]
    return np.take_along_axis(by_word, np.abs(by_word).argmax(2)[..., None], 2)[..., 0]
