"""What both layouts of a network's diagram draw: words, units, mosaics and the softmax."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from lmstudio.analysis.networks.diagram import Band, Diagram, NextWordBar
from lmstudio.analysis.networks.forward_pass import short
from lmstudio.analysis.networks.neuron import figure
from lmstudio.analysis.notation import probability
from lmstudio.arrays import Floats
from lmstudio.gui import theme
from lmstudio.gui.widgets.arrows import draw_arrow
from lmstudio.gui.widgets.canvas import CENTRE, RIGHT, Mark, fill, outline, text_width, write
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL, Hidden
from lmstudio.gui.widgets.fitted_canvas import FittedCanvas
from lmstudio.gui.widgets.number_blocks import signed_color
from lmstudio.models.trace import LOGITS, Quantity

#: The part that the bars of the probabilities stand for.
SOFTMAX = "softmax"
_SOFTMAX_FORMULA = "P = exp z / Σ exp z"
#: The heights of a line of text and of a column's heading, and the width of a unit with its number.
LINE, HEADING, UNIT = 16, 36, 44
_LONGEST_WORD = 96
#: A tile that is at least this high has room for its number.
_SHORTEST_TILE = 12


class Part(NamedTuple):
    """The target of a stage's heading."""

    point: str


def word_width(words: Sequence[str]) -> float:
    return min(max((text_width(word, bold=True) for word in words), default=0), _LONGEST_WORD)


def stacked(count: int, top: float, bottom: float, most: float = 46) -> tuple[list[float], float]:
    """The middles of so many rows, centred between two heights, and the height of each."""
    pitch = min((bottom - top) / max(count, 1), most)
    first = (top + bottom - pitch * (count - 1)) / 2
    return [first + n * pitch for n in range(count)], pitch


class DiagramCanvas(FittedCanvas):
    """A click gives a `Part`, the `Quantity` of a unit, or an `NextWordBar`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.diagram: Diagram | None = None
        self.selected: Quantity | None = None
        self._color = 0
        #: The numbers of each mosaic, by the target of its mark.
        self._mosaics: dict[Quantity, tuple[Band, int, int]] = {}

    def show_diagram(self, diagram: Diagram, color: int) -> None:
        self.diagram, self._color = diagram, color
        self.update()

    @property
    def backward(self) -> bool:
        return self.diagram is not None and self.diagram.backward

    def ink(self, share: float) -> QColor:
        return signed_color(share, self.backward)

    def full_scale(self, band: Band) -> float:
        """The number that gets the strongest colour."""
        if band.stage.activation in ("tanh", "sigmoid") and not self.backward:
            return 1.0
        return float(np.abs(band.numbers).max()) or 1.0

    def draw_heading(
        self, painter: QPainter, area: QRectF, title: str, formula: str, point: str | None
    ) -> None:
        line = QRectF(area.left(), area.top(), area.width(), LINE)
        write(painter, line, title, CENTRE, "accent" if point else "text", bold=True)
        write(painter, line.translated(0, LINE), formula, CENTRE, "muted")
        if point:
            self.mark_part(area, title, point)

    def mark_part(self, area: QRectF, title: str, point: str) -> None:
        what = "its weights before and after the step" if self.backward else "its numbers"
        self.mark(area, f"{title}: click for {what}.", Part(point))

    def draw_flow(self, painter: QPainter, start: QPointF, end: QPointF) -> None:
        """An arrow the way that values go, or against it for gradients."""
        if self.backward:
            start, end = end, start
        draw_arrow(painter, start, end, theme.current().color("muted"), 1.5)

    def draw_word(self, painter: QPainter, area: QRectF, word: str) -> None:
        fill(painter, area, theme.current().color("highlight"), 5)
        write(painter, area, word, CENTRE, bold=True)
        self.mark(area, word)

    def draw_unit(
        self, painter: QPainter, area: QRectF, band: Band, quantity: Quantity, value: float
    ) -> None:
        look, point = theme.current(), band.stage.point
        hidden = self.cover.hides(point)
        color = self.ink(0 if hidden else 0.75 * value / self.full_scale(band))
        chosen = quantity == self.selected and not look.printing
        painter.setPen(QPen(look.color("text" if chosen else "faint"), 2.2 if chosen else 1))
        painter.setBrush(color)
        painter.drawRoundedRect(area, area.height() / 2, area.height() / 2)
        text = band.names[quantity.unit] if band.names else "?" if hidden else short(value)
        write(painter, area.adjusted(-3, 0, 3, 0), text, CENTRE, theme.ink_on(color))
        if hidden:
            self.mark(area, CLICK_TO_REVEAL, Hidden(point))
        else:
            self.mark(area, self._tip(band, quantity.unit, value), quantity)

    def draw_mosaic(
        self, painter: QPainter, area: QRectF, band: Band, row: int, usual_width: float
    ) -> None:
        """A tile for each unit. Mosaics of one `usual_width` put a unit in the same place."""
        look, point, values = theme.current(), band.stage.point, band.numbers[row]
        if self.cover.hides(point):
            fill(painter, area, look.color("grid"))
            write(painter, area, "?", CENTRE, "muted")
            self.mark(area, CLICK_TO_REVEAL, Hidden(point))
            return
        across, down = _grid(len(values), usual_width, area.height())
        shares = np.zeros(across * down)
        shares[: len(values)] = np.nan_to_num(values / self.full_scale(band))
        shades = np.array([self.ink(step / 12).rgb() for step in range(-12, 13)], np.uint32)
        pixels = shades[np.rint(np.clip(shares, -1, 1) * 12).astype(int) + 12]
        image = QImage(pixels.tobytes(), across, down, QImage.Format.Format_RGB32).copy()
        # Enlarged first, because viewers of SVG and PDF blur a tiny image.
        painter.drawImage(area, image.scaled(across * 8, down * 8))
        painter.setPen(QPen(look.color("border"), 0.8))
        painter.setBrush(QColor(0, 0, 0, 0))
        painter.drawRect(area)
        width, height = area.width() / across, area.height() / down

        def tile_of(unit: int) -> QRectF:
            line, column = divmod(unit, across)
            return QRectF(area.left() + column * width, area.top() + line * height, width, height)

        if width >= 36 and height >= _SHORTEST_TILE:
            for unit, value in enumerate(values.tolist()):
                color = theme.ink_on(self.ink(shares[unit]))
                write(painter, tile_of(unit).adjusted(-3, 0, 3, 0), short(value), CENTRE, color)
        chosen = self.selected
        if chosen and (chosen.name, chosen.row % len(band.numbers)) == (point, row):
            tile = tile_of(chosen.unit)
            if not look.printing:
                outline(painter, tile.adjusted(-1, -1, 1, 1), look.color("text"), 1.2)
        largest = Quantity(point, int(np.abs(values).argmax()), row)
        self._mosaics[largest] = band, across, down
        self.mark(area, self._tip(band, largest.unit, values[largest.unit]), largest)

    def draw_links(
        self, painter: QPainter, starts: Sequence[QPointF], ends: Sequence[QPointF], links: Floats
    ) -> None:
        """`links` has a row for each end. The strongest are drawn last."""
        shares = np.nan_to_num(links / (np.abs(links).max(initial=0) or 1))
        for n in np.argsort(np.abs(shares), axis=None).tolist():
            end, start = divmod(n, len(starts))
            share = float(shares[end, start])
            color = self.ink(math.copysign(1, share))
            color.setAlphaF(0.1 + 0.65 * abs(share))
            if self.backward and self.cover.hides(LOGITS):
                color, share = theme.current().color("border"), 0
            painter.setPen(QPen(color, 0.5 + 1.5 * abs(share)))
            painter.drawLine(QLineF(starts[start], ends[end]))

    def output_width(self, diagram: Diagram) -> float:
        names = word_width([outcome.name for outcome in diagram.outcomes])
        headings = text_width(diagram.output.stage.formula) / 2 + text_width(_SOFTMAX_FORMULA) + 20
        return max(UNIT + names + 60 + self._figures_width(diagram), UNIT / 2 + headings)

    def listed(self, diagram: Diagram, area: QRectF) -> list[tuple[int, QRectF]]:
        """The outcomes that have room in this area, each with the place of its logit."""
        room = int((area.height() - HEADING) // (LINE + 2))
        count = len(diagram.outcomes)
        if diagram.symbols > min(room, count):
            count = max(min(room - 1, count, 8), 1)
        target = [outcome.word for outcome in diagram.outcomes].index(diagram.target)
        kept = [*range(count - 1), max(target, count - 1)]
        if self.cover.hides(SOFTMAX):
            kept.sort(key=lambda n: diagram.outcomes[n].name)
        rows = len(kept) + (diagram.symbols > len(kept))
        middles, pitch = stacked(rows, area.top() + HEADING, area.bottom(), 32)
        height = min(pitch - 2, 24)
        return [
            (n, QRectF(area.left(), y - height / 2, UNIT, height))
            for n, y in zip(kept, middles, strict=False)
        ]

    def draw_output(self, painter: QPainter, diagram: Diagram, area: QRectF) -> None:
        band, listed = diagram.output, self.listed(diagram, area)
        half = text_width(band.stage.formula) / 2 + 2
        left = QRectF(area.left() + UNIT / 2 - half, area.top(), 2 * half, 2 * LINE)
        right = QRectF(left.topRight(), QPointF(area.right(), left.bottom()))
        self.draw_heading(painter, left, band.stage.title, band.stage.formula, LOGITS)
        if diagram.outcomes[0].after is None:
            self.draw_heading(painter, right, SOFTMAX, _SOFTMAX_FORMULA, SOFTMAX)
        else:
            self.draw_heading(painter, right, "probability", "before → after", None)
        for n, place in listed:
            outcome = diagram.outcomes[n]
            rest = QRectF(place.topRight(), QPointF(area.right(), place.bottom()))
            self._draw_outcome(painter, diagram, rest.adjusted(4, 0, 0, 0), outcome)
            logit = Quantity(LOGITS, outcome.word)
            self.draw_unit(painter, place, band, logit, float(band.numbers[0, n]))
        if others := diagram.symbols - len(listed):
            last = listed[-1][1]
            line = QRectF(last.right() + 8, last.bottom() + 3, area.width() - UNIT - 12, LINE)
            write(painter, line, f"{others:,} more", color="muted")
            if not self.cover.hides(SOFTMAX):
                share = 1 - sum(diagram.outcomes[n].probability for n, _ in listed)
                write(painter, line, probability(max(share, 0)), RIGHT, "muted")

    def _draw_outcome(
        self, painter: QPainter, diagram: Diagram, area: QRectF, outcome: NextWordBar
    ) -> None:
        look, is_target = theme.current(), outcome.word == diagram.target
        if is_target:
            fill(painter, area, look.color("highlight"), 5)
        inner = area.adjusted(4, 0, -4, 0)
        names = word_width([each.name for each in diagram.outcomes])
        name = QRectF(inner.left(), inner.top(), names, inner.height())
        write(painter, name, outcome.name, bold=is_target)
        if self.cover.hides(SOFTMAX):
            write(painter, inner, "?", RIGHT, "muted")
            self.mark(area, CLICK_TO_REVEAL, Hidden(SOFTMAX))
            return
        track = inner.adjusted(names + 6, 4, -self._figures_width(diagram), -4)
        most = max(max(each.probability, each.after or 0) for each in diagram.outcomes)
        ink, bars = look.model_color(self._color), [outcome.probability]
        if outcome.after is not None:
            bars.append(outcome.after)
        for n, p in enumerate(bars):
            height = track.height() / len(bars)
            bar = QRectF(track.left(), track.top() + n * height, track.width() * p / most, height)
            is_earlier = n < len(bars) - 1
            fill(painter, bar, theme.blend(ink, look.color("card"), 0.6 if is_earlier else 0), 1.5)
        write(painter, inner, _figures(outcome), RIGHT, bold=is_target)
        exact = " → ".join(f"{p:.6g}" for p in bars)
        self.mark(area, f"P({outcome.name}) = {exact}. Click to select this word.", outcome)

    def _figures_width(self, diagram: Diagram) -> float:
        usual = "0.000" if diagram.outcomes[0].after is None else "0.000 → 0.000"
        texts = [usual, *map(_figures, diagram.outcomes)]
        return max(text_width(text, bold=True) for text in texts) + 4

    def _tip(self, band: Band, unit: int, value: float) -> str:
        name = band.stage.title
        if band.stage.point != LOGITS:
            name += f", unit {unit + 1} of {band.numbers.shape[1]}"
        return f"{name}: {'gradient ' if self.backward else ''}{figure(value)}"

    def _mark_at(self, point: QPointF) -> Mark | None:
        """A mosaic is one mark, which stands for the unit under the pointer."""
        mark = super()._mark_at(point)
        if mark is None or mark.target not in self._mosaics:
            return mark
        band, across, down = self._mosaics[mark.target]
        offset, values = point - mark.area.topLeft(), band.numbers[mark.target.row]
        column = min(int(offset.x() / mark.area.width() * across), across - 1)
        unit = min(int(offset.y() / mark.area.height() * down) * across + column, len(values) - 1)
        return Mark(mark.area, self._tip(band, unit, values[unit]), mark.target._replace(unit=unit))

    def draw(self, painter: QPainter) -> None:
        self._mosaics = {}
        super().draw(painter)


def _figures(outcome: NextWordBar) -> str:
    if outcome.after is None:
        return probability(outcome.probability)
    digits = 3 if outcome.probability >= 0.1 else 2
    return f"{probability(outcome.probability, digits)} → {probability(outcome.after, digits)}"


def _grid(units: int, width: float, height: float) -> tuple[int, int]:
    """Columns and rows of tiles that are about square, with few left over."""
    if units * _SHORTEST_TILE <= height:
        return 1, units
    square = math.sqrt(units * height / width)
    near = range(max(math.floor(square * 0.6), 1), math.ceil(square * 1.3) + 1)
    down = min(near, key=lambda rows: (-units % rows, abs(rows - square)))
    return -(-units // down), down
