"""A small network as circles and lines, worked out up to a step."""

from __future__ import annotations

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QPolygonF

from lmstudio.analysis.by_hand.backward import HandStep, WorkedNetwork, WorkedNeuron
from lmstudio.analysis.by_hand.sheet import Line, shown
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import CENTRE, Canvas, fill, text_width, write
from lmstudio.gui.widgets.number_blocks import signed_color

#: With more lines than this between two layers, only the current neuron's weights are written.
_MOST_LABELS = 4
#: The height of a line of text.
_LINE = 14


class NeuronDiagram(Canvas):
    """A click gives the index of a number's line on the network's sheet."""

    def __init__(self) -> None:
        super().__init__("Network diagram")
        self.network: WorkedNetwork | None = None
        self.steps = 0
        self._stage = HandStep(())
        #: The indexes of the lines that the steps have reached.
        self._known: set[int] = set()

    def show_steps(self, network: WorkedNetwork | None, steps: int, opened: Line | None) -> None:
        """The stage of `opened`, or else the last one, is the current one."""
        self.network, self.steps = network, steps
        stages = network.stages[:steps] if network else []
        self._known = {line.index for stage in stages for line in stage.lines}
        latest = stages[-1] if stages else HandStep(())
        self._stage = next((stage for stage in stages if opened in stage.lines), latest)
        self.update()

    def draw(self, painter: QPainter) -> None:
        if not (network := self.network):
            return
        px, depth = theme.current().px, len(network.layers)
        sizes = [len(network.inputs), *map(len, network.layers)]
        height = self.height() - (px(_LINE + 4) if network.goal else 0)
        lane = min(height / max(sizes), px(230))
        beside = px(_LINE) * (3 if network.goal else 2) + px(4)
        radius = max(min((lane - beside) / 2, px(30), self.width() / (depth + 1) / 4), px(9))
        first, last = radius + px(8), self.width() - px(56)
        across = min((last - first) / depth, px(340))
        crowded = lane < beside + 2 * radius - 1 or across < px(96)

        def centre(column: int, unit: int) -> QPointF:
            x = (first + last) / 2 + (column - depth / 2) * across
            y = (height - (px(_LINE) if network.goal else 0)) / 2
            return QPointF(x, y + (unit - (sizes[column] - 1) / 2) * lane)

        edges = [
            (each, n, QLineF(centre(column, n), centre(column + 1, each.neuron.unit)))
            for column, layer in enumerate(network.layers)
            for each in layer
            for n in range(sizes[column])
        ]
        for each, n, edge in edges:
            self._draw_edge(painter, edge, each, n, radius)
        for unit, value in enumerate(network.inputs):
            area = self._draw_circle(painter, centre(0, unit), radius, shown(value), False)
            if lane >= 2 * radius + px(_LINE):
                self._write(painter, _above(area), f"x{unit + 1}", "muted")
            self.mark(area, f"Input x{unit + 1} = {value:g}")
        for each in network.neurons:
            place = centre(each.neuron.layer + 1, each.neuron.unit)
            self._draw_neuron(painter, each, place, radius, crowded)
        for each, n, edge in edges:
            layer = each.neuron.layer
            has_room = sizes[layer] * sizes[layer + 1] <= _MOST_LABELS and not crowded
            if has_room or self._is_current(each):
                self._draw_weight(painter, edge, each, n)
        self._draw_loss(painter, network)

    def _is_current(self, each: WorkedNeuron) -> bool:
        return each.neuron.name == self._stage.neuron

    def _knows(self, line: Line | None) -> bool:
        return line is not None and line.index in self._known

    def _draw_edge(
        self, painter: QPainter, edge: QLineF, each: WorkedNeuron, n: int, radius: float
    ) -> None:
        """Arrows show the gradient coming back: to a neuron's output, or on to its weights."""
        look, weight, stage = theme.current(), each.neuron.weights[n], self._stage
        assert self.network is not None
        layer = each.neuron.layer
        source = self.network.layers[layer - 1][n] if layer else None
        to_source = source is not None and source.output_gradient in stage.lines
        flows = to_source or (bool(each.gradients) and each.gradients[n] in stage.lines)
        strength = 1 if self._is_current(each) and not stage.backward else 0.45
        color = (
            look.color("accent") if flows else signed_color(strength if weight > 0 else -strength)
        )
        style = Qt.PenStyle.SolidLine if weight > 0 else Qt.PenStyle.DashLine
        painter.setPen(QPen(color, look.line(2.5 if flows else 1.5), style))
        painter.drawLine(edge)
        if flows and edge.length():
            along = (edge.p2() - edge.p1()) / edge.length()
            tip, size = edge.p2() - along * (radius + look.px(28)), look.px(5)
            base, side = tip + along * 2 * size, QPointF(-along.y(), along.x()) * size
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(color)
            painter.drawPolygon(QPolygonF([tip, base + side, base - side]))

    def _draw_weight(self, painter: QPainter, edge: QLineF, each: WorkedNeuron, n: int) -> None:
        """The weight, and under it its gradient or, once that is worked out, its new value."""
        weight, strong = each.neuron.weights[n], self._is_current(each)
        at = edge.pointAt(0.37 if edge.dy() else 0.5)
        later = each.gradients[n : n + 1] + each.updated[n : n + 1]
        known = [line for line in later if self._knows(line)]
        area = self._write(painter, at, f"×{shown(weight)}", "text", strong, backed=True)
        line = next(
            (one for one in known if one in self._stage.lines), known[-1] if known else None
        )
        self.mark(area, f"Weight {weight:g}", known[0].index if known else None)
        # Where lines cross there is room only for the current neuron's.
        if line and (strong or not edge.dy()):
            sign = "→" if line in each.updated else "∂"
            self._write_line(painter, _below(area), f"{sign} {shown(line.value)}", line, "accent")

    def _draw_neuron(
        self, painter: QPainter, each: WorkedNeuron, place: QPointF, radius: float, crowded: bool
    ) -> None:
        neuron, current, done = each.neuron, self._is_current(each), self._knows(each.output)
        area = self._draw_circle(
            painter, place, radius, shown(neuron.output) if done else "?", current
        )
        tip = f"{neuron.name} = {neuron.output:.10g}" if done else neuron.name
        self.mark(area, f"{tip}\nClick to work it out.", each.output.index)
        if crowded:
            return
        title, bias = f"{neuron.name}, bias {shown(neuron.bias)}", each.updated[-1:]
        if bias and self._knows(bias[0]):
            title = f"{neuron.name}, b → {shown(bias[0].value)}"
            self._write_line(painter, _above(area), title, bias[0], "accent")
        else:
            self._write(painter, _above(area), title, "muted", backed=True)
        if self._knows(each.sum):
            area = self._write_line(painter, _below(area), f"z {shown(neuron.sum)}", each.sum)
        gradients = ((f"∂{neuron.name}", each.output_gradient), ("∂z", each.sum_gradient))
        known = [(name, line) for name, line in gradients if line and self._knows(line)]
        if known:
            name, line = next((pair for pair in known if pair[1] in self._stage.lines), known[-1])
            self._write_line(painter, _below(area), f"{name} {shown(line.value)}", line, "accent")

    def _draw_loss(self, painter: QPainter, network: WorkedNetwork) -> None:
        px = theme.current().px
        losses = (("loss", network.loss), ("after the step", network.loss_after))
        known = [
            (f"{name} {shown(line.value)}", line)
            for name, line in losses
            if line and self._knows(line)
        ]
        widths = [text_width(text, 12, True) + px(16) for text, _ in known]
        x = (self.width() - sum(widths)) / 2
        for (text, line), width in zip(known, widths, strict=True):
            at = QPointF(x + width / 2, self.height() - px(_LINE / 2 + 1))
            self._write_line(painter, at, text, line, bold=True)
            x += width

    def _draw_circle(
        self, painter: QPainter, centre: QPointF, radius: float, text: str, current: bool
    ) -> QRectF:
        look = theme.current()
        size = 13 if radius > look.px(26) else 12
        width = max(2 * radius, text_width(text, size, True) + look.px(8))
        area = QRectF(centre.x() - width / 2, centre.y() - radius, width, 2 * radius)
        painter.setBrush(look.color("highlight" if current else "inset"))
        pen = QPen(look.color("accent" if current else "faint"), look.line(2 if current else 1))
        painter.setPen(pen)
        painter.drawRoundedRect(area, radius, radius)
        write(painter, area, text, CENTRE, size=size, bold=True)
        return area

    def _write_line(
        self,
        painter: QPainter,
        at: QPointF,
        text: str,
        line: Line,
        color: str = "text",
        bold: bool = False,
    ) -> QRectF:
        area = self._write(painter, at, text, color, bold or line in self._stage.lines, backed=True)
        self.mark(area, f"{line.name} = {line.value:.10g}\nClick for its arithmetic.", line.index)
        return area

    def _write(
        self,
        painter: QPainter,
        at: QPointF,
        text: str,
        color: str,
        bold: bool = False,
        backed: bool = False,
    ) -> QRectF:
        look = theme.current()
        area = QRectF(0, 0, text_width(text, 12, bold) + look.px(4), look.px(_LINE))
        area.moveCenter(at)
        area.moveRight(min(area.right(), self.width()))
        if backed:
            fill(painter, area, look.color("card"))
        write(painter, area, text, CENTRE, color, 12, bold)
        return area


def _above(area: QRectF) -> QPointF:
    return QPointF(area.center().x(), area.top() - theme.current().px(_LINE / 2 + 1))


def _below(area: QRectF) -> QPointF:
    return QPointF(area.center().x(), area.bottom() + theme.current().px(_LINE / 2 + 1))
