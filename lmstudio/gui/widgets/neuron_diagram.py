"""A small network as circles and lines, worked out up to a step."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from lmstudio.analysis.networks.neuron import Neuron, figure
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import CENTRE, Canvas, fill, text_width, write
from lmstudio.gui.widgets.number_blocks import signed_color

#: With more lines than this between two layers, only the current neuron's weights are written.
_MOST_LABELS = 9


class NeuronDiagram(Canvas):
    """Each neuron takes two steps: its sum, then its activation. A click gives such a step."""

    def __init__(self) -> None:
        super().__init__("Network diagram")
        self.neurons: Sequence[Neuron] = ()
        self.steps = 0

    def show_steps(self, neurons: Sequence[Neuron], steps: int) -> None:
        self.neurons, self.steps = neurons, steps
        self.update()

    def draw(self, painter: QPainter) -> None:
        if not self.neurons:
            return
        px, inputs = theme.current().px, self.neurons[0].inputs
        depth = self.neurons[-1].layer + 1
        sizes = [len(inputs), *(sum(n.layer == d for n in self.neurons) for d in range(depth))]
        lane = min(self.height() / max(sizes), px(170))
        radius = max(min(lane / 2 - px(16), px(34), self.width() / (depth + 1) / 4), px(9))
        margin = max(radius, px(44))
        across = min((self.width() - 2 * margin) / depth, px(340))

        def centre(column: int, unit: int) -> QPointF:
            x = self.width() / 2 + (column - depth / 2) * across
            return QPointF(x, self.height() / 2 + (unit - (sizes[column] - 1) / 2) * lane)

        current = self.neurons[(self.steps - 1) // 2] if self.steps else None
        lines = [
            (neuron, weight, QLineF(centre(neuron.layer, n), centre(neuron.layer + 1, neuron.unit)))
            for neuron in self.neurons
            for n, weight in enumerate(neuron.weights)
        ]
        for neuron, weight, line in lines:
            color = signed_color((1 if weight > 0 else -1) * (1 if neuron is current else 0.45))
            style = Qt.PenStyle.SolidLine if weight > 0 else Qt.PenStyle.DashLine
            painter.setPen(QPen(color, theme.current().line(1.5), style))
            painter.drawLine(line)
        for neuron, weight, line in lines:
            if neuron is current or sizes[neuron.layer] * sizes[neuron.layer + 1] <= _MOST_LABELS:
                self._draw_weight(painter, line.pointAt(0.36), weight, neuron is current)
        for unit, value in enumerate(inputs):
            area = self._draw_circle(painter, centre(0, unit), radius, figure(value), False)
            self._write_beside(painter, area, f"x{unit + 1}", "")
            self.mark(area, f"Input x{unit + 1} = {value:g}")
        for index, neuron in enumerate(self.neurons):
            summed, done = self.steps > 2 * index, self.steps > 2 * index + 1
            text, place = figure(neuron.output), centre(neuron.layer + 1, neuron.unit)
            area = self._draw_circle(
                painter, place, radius, text if done else "?", neuron is current
            )
            above = f"{neuron.name}, bias {figure(neuron.bias)}"
            self._write_beside(painter, area, above, f"sum {figure(neuron.sum)}" * summed)
            working = f"{neuron.sum_in_numbers()}\n{neuron.activation_in_numbers()}"
            self.mark(area, working if done else "Click to work it out", 2 * index + 2)

    def _draw_weight(self, painter: QPainter, at: QPointF, weight: float, strong: bool) -> None:
        look, text = theme.current(), f"×{figure(weight)}"
        area = QRectF(0, 0, text_width(text, 12, strong) + look.px(6), look.px(15))
        area.moveCenter(at)
        fill(painter, area, look.color("card"))
        write(painter, area, text, CENTRE, bold=strong)
        self.mark(area, f"Weight {weight:g}")

    def _draw_circle(
        self, painter: QPainter, centre: QPointF, radius: float, text: str, current: bool
    ) -> QRectF:
        look = theme.current()
        size = 13 if radius > look.px(26) else 11
        width = max(2 * radius, text_width(text, size, True) + look.px(8))
        area = QRectF(centre.x() - width / 2, centre.y() - radius, width, 2 * radius)
        painter.setBrush(look.color("highlight" if current else "inset"))
        painter.setPen(QPen(look.color("accent" if current else "faint"), look.line(1 + current)))
        painter.drawRoundedRect(area, radius, radius)
        write(painter, area, text, CENTRE, size=size, bold=True)
        return area

    def _write_beside(self, painter: QPainter, circle: QRectF, above: str, below: str) -> None:
        px = theme.current().px
        line = QRectF(circle.center().x() - px(70), circle.top() - px(15), px(140), px(14))
        write(painter, line, above, CENTRE, "muted", 11)
        write(painter, line.translated(0, circle.height() + px(16)), below, CENTRE, size=11)
