"""A transformer from left to right, with a lane for each token and one layer opened."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from lmstudio.analysis.inside.parts import PARTS
from lmstudio.analysis.inside.sentence_pass import SentencePass
from lmstudio.analysis.networks.forward_pass import Softmax
from lmstudio.analysis.notation import probability
from lmstudio.arrays import Floats
from lmstudio.gui import theme
from lmstudio.gui.widgets.arrows import draw_arrow
from lmstudio.gui.widgets.canvas import CENTRE, LEFT, RIGHT, fill, outline, text_width, write
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL, Hidden
from lmstudio.gui.widgets.fitted_canvas import FittedCanvas
from lmstudio.gui.widgets.head_grid import weight_text
from lmstudio.gui.widgets.number_blocks import strip_image

#: The heights of the layer's title, of a part's heading, of a lane, and of the stream's arrows.
_TITLE, _HEADING, _LANE, _FOOT = 20, 22, 18, 24
#: Each column's share of the width, with the gap after it.
_SHARES = {
    "embedding": (84, 26),
    "qkv": (78, 2),
    "attention": (116, 4),
    "add": (52, 12),
    "feedforward": (118, 26),
    "output": (142, 0),
}


@dataclass(frozen=True, eq=False)
class Drawn:
    passed: SentencePass
    layer: int
    head: int
    softmax: Softmax
    #: Of the symbols that the softmax lists.
    names: Mapping[int, str]
    color: int


class TransformerDiagram(FittedCanvas):
    """A click gives a pair: "part", "strip", "row", "key", "word" or "layer", and which."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.drawn: Drawn | None = None
        #: The part whose numbers are open.
        self.opened = ""
        self._columns: dict[str, QRectF] = {}
        #: The middle of each row's lane, and the height of one.
        self._lanes: dict[int, float] = {}
        self._pitch = 0.0

    def show_pass(self, drawn: Drawn, opened: str) -> None:
        self.drawn, self.opened = drawn, opened
        self.update()

    def needed(self) -> QSizeF:
        return QSizeF(740, _TITLE + _HEADING + 2 * _LANE + _FOOT + 8) if self.drawn else QSizeF()

    def draw_fitted(self, painter: QPainter, room: QSizeF) -> None:
        assert self.drawn is not None
        drawn, passed = self.drawn, self.drawn.passed
        block, head = passed.recorded.blocks[drawn.layer], drawn.head
        self._arrange(passed, room)
        columns = self._columns
        self._draw_layer_frame(painter, drawn, room)
        for part, area in columns.items():
            self._draw_heading(painter, part, area)
        self._draw_lanes(painter, passed)
        shared = block.key_head(head)
        self._draw_strips(painter, "embedding", [passed.recorded.blocks[0].residual_in])
        qkv = [block.queries[head], block.keys[shared], block.values[shared]]
        self._draw_strips(painter, "qkv", qkv)
        self._draw_attention(painter, drawn)
        middle = block.attention_output if block.residual_middle is None else block.residual_middle
        self._draw_strips(painter, "add", [middle])
        self._draw_strips(painter, "feedforward", [block.feedforward_hidden, block.residual_out])
        self._draw_stream(painter, passed)
        self._draw_probabilities(painter, drawn, room)

    def _arrange(self, passed: SentencePass, room: QSizeF) -> None:
        """The lanes end at the selected row, since no later token has a part in its prediction."""
        top, bottom = _TITLE + _HEADING + 6, room.height() - _FOOT
        fitting, count = max(int((bottom - top) / _LANE), 2), passed.row + 1
        # Where they do not all fit, one lane stands for the earlier ones, and has the number -1.
        rows = list(range(count)) if count <= fitting else [-1, *range(count - fitting + 1, count)]
        self._pitch = min((bottom - top) / len(rows), 40)
        first = (top + bottom - self._pitch * (len(rows) - 1)) / 2
        self._lanes = {row: first + n * self._pitch for n, row in enumerate(rows)}
        widest = max(text_width(self._name(passed, row), bold=True) for row in rows)
        x = min(max(widest, 40), 80) + 14
        unit = (room.width() - x - 1) / sum(map(sum, _SHARES.values()))
        for part, (width, gap) in _SHARES.items():
            self._columns[part] = QRectF(x, top, width * unit, bottom - top)
            x += (width + gap) * unit

    def _name(self, passed: SentencePass, row: int) -> str:
        return passed.names[row] if row >= 0 else f"{passed.row + 2 - len(self._lanes)} more"

    def _lane(self, row: int, left: float, right: float) -> QRectF:
        height = min(self._pitch - 4, 24)
        return QRectF(left, self._lanes[row] - height / 2, right - left, height)

    def _draw_layer_frame(self, painter: QPainter, drawn: Drawn, room: QSizeF) -> None:
        look, layers = theme.current(), drawn.passed.architecture.layers
        left, right = self._columns["qkv"].left() - 8, self._columns["feedforward"].right() + 8
        frame = QRectF(left, 1, right - left, room.height() - 2)
        # The layers before this one and after it lie behind it, like cards.
        behind = [-3.5 * n for n in range(min(drawn.layer, 2), 0, -1)]
        behind += [3.5 * n for n in range(min(layers - 1 - drawn.layer, 2), 0, -1)]
        for shift in (*behind, 0):
            card = frame.adjusted(shift, abs(shift), shift, -abs(shift))
            fill(painter, card, look.color("card"), 4)
            outline(painter, card, look.color("faint"), 0.8)
        title = f"Layer {drawn.layer + 1} of {layers}"
        title += f" · head {drawn.head + 1} of {drawn.passed.architecture.heads}"
        line = QRectF(left, 1, frame.width(), _TITLE)
        write(painter, line, title, CENTRE, "muted")
        for step, sign, words in ((-1, "‹", "The layer before"), (1, "›", "The next layer")):
            if 0 <= drawn.layer + step < layers and not look.printing:
                x = line.center().x() + step * (text_width(title) / 2 + 16)
                area = QRectF(x - 12, 1, 24, _TITLE)
                write(painter, area, sign, CENTRE, "accent", 16, True)
                self.mark(area, words, ("layer", drawn.layer + step))

    def _draw_heading(self, painter: QPainter, part: str, column: QRectF) -> None:
        look, is_open = theme.current(), part == self.opened
        pill = QRectF(column.left() + 1, _TITLE + 1, column.width() - 2, _HEADING - 2)
        fill(painter, pill, look.color("accent" if is_open else "highlight"), 10)
        write(painter, pill, PARTS[part], CENTRE, "on_accent" if is_open else "accent", bold=True)
        self.mark(pill, f"Click to {'close' if is_open else 'open'} its numbers.", ("part", part))

    def _draw_lanes(self, painter: QPainter, passed: SentencePass) -> None:
        look, columns = theme.current(), self._columns
        for row in self._lanes:
            is_selected, name = row == passed.row, self._name(passed, row)
            word = self._lane(row, 0, columns["embedding"].left() - 6)
            if row < 0:
                write(painter, word.adjusted(0, 0, -4, 0), name, RIGHT, "muted")
                continue
            # The other lanes end with the layer: they make the predictions of earlier tokens.
            end = columns["feedforward"].right() + (10 if is_selected else 0)
            ribbon = self._lane(row, word.right(), end).adjusted(0, 3, 0, -3)
            fill(painter, ribbon, look.color("highlight" if is_selected else "inset"), 0)
            if is_selected:
                fill(painter, word.adjusted(0, -1, 0, 1), look.color("highlight"), 4)
            write(painter, word.adjusted(0, 0, -4, 0), name, RIGHT, bold=is_selected)
            self.mark(word, f"Follow “{name}” to the prediction of the next token.", ("row", row))

    def _draw_strips(self, painter: QPainter, part: str, points: list[Floats | None]) -> None:
        assert self.drawn is not None
        column, passed = self._columns[part], self.drawn.passed
        present = [point for point in points if point is not None]
        for place, point in enumerate(present):
            width = (column.width() + 4) / len(present)
            left = column.left() + place * width
            for row in (row for row in self._lanes if row >= 0):
                strip = self._lane(row, left, left + width - 4)
                # A long vector is sampled, and a few huge numbers must not leave the others pale.
                cells = max(int(width / 2), 1)
                sample = point[row, :: -(-point.shape[1] // cells)]
                most = np.quantile(np.abs(sample), 0.97) or np.inf
                painter.setOpacity(1 if row == passed.row or part in ("embedding", "qkv") else 0.45)
                painter.drawImage(strip, strip_image(sample.clip(-most, most), cells))
                painter.setOpacity(1)
                tip = f"“{passed.names[row]}”: {point.shape[1]:,} numbers. Click to open them."
                self.mark(strip, tip, ("strip", (part, row)))

    def _draw_attention(self, painter: QPainter, drawn: Drawn) -> None:
        """A curve from each key to the selected query, as thick as its weight."""
        passed, column, look = drawn.passed, self._columns["attention"], theme.current()
        weights = passed.recorded.blocks[drawn.layer].attention_weights[drawn.head, passed.row]
        first = min(row for row in self._lanes if row >= 0)
        end, hidden = QPointF(column.right() + 2, self._lanes[passed.row]), self.cover.hides()
        for row, y in self._lanes.items():
            weight = float(weights[row] if row >= 0 else weights[:first].sum())
            label = self._lane(row, column.left(), column.left() + 36)
            shown = 0.05 if hidden else weight
            color = look.model_color(drawn.color)
            color.setAlphaF(0.25 + 0.7 * shown**0.5)
            _curve(painter, QPointF(label.right() + 2, y), end, _pen(color, 0.6 + 11 * shown))
            ink = "text" if shown >= 0.1 else "muted"
            write(
                painter, label, "?" if hidden else weight_text(weight), RIGHT, ink, bold=shown > 0.3
            )
            area, name = (
                self._lane(row, column.left(), column.center().x()),
                self._name(passed, row),
            )
            if hidden:
                self._mark_covered(area)
            else:
                tip = f"“{passed.names[passed.row]}” gives “{name}” a weight of {weight:.6g}."
                key = row if row >= 0 else int(weights[:first].argmax())
                self.mark(area, f"{tip} Click for its arithmetic.", ("key", key))

    def _mark_covered(self, area: QRectF) -> None:
        self.mark(area, CLICK_TO_REVEAL, Hidden())

    def _draw_stream(self, painter: QPainter, passed: SentencePass) -> None:
        """The way round attention and the feedforward part, to the sums that follow them."""
        columns, color = self._columns, theme.current().color("muted")
        lane = self._lane(passed.row, 0, 0)
        y, left = columns["add"].bottom() + _FOOT / 2, columns["qkv"].left() - 4
        sums = [columns["add"].center().x()]
        if passed.architecture.feedforward != "none":
            sums.append(columns["feedforward"].right() - columns["feedforward"].width() / 4)
        painter.setPen(QPen(color, 1.2))
        painter.drawPolyline([QPointF(left, lane.bottom()), QPointF(left, y), QPointF(sums[-1], y)])
        label = QRectF(left + 14, y - 8, text_width("residual stream") + 10, 16)
        fill(painter, label, theme.current().color("card"))
        write(painter, label, "residual stream", CENTRE, "muted")
        for x in sums:
            draw_arrow(painter, QPointF(x, y), QPointF(x, lane.bottom()), color, 1.2)
            circle = QRectF(x - 6, y - 6, 12, 12)
            painter.setPen(QPen(color, 1))
            painter.setBrush(theme.current().color("card"))
            painter.drawEllipse(circle)
            write(painter, circle.adjusted(-2, -1, 2, 0), "+", CENTRE, "muted")

    def _draw_probabilities(self, painter: QPainter, drawn: Drawn, room: QSizeF) -> None:
        column, softmax, look = QRectF(self._columns["output"]), drawn.softmax, theme.current()
        column.setBottom(room.height() - 2)
        listed = list(softmax.listed[: min(int(column.height() / _LANE), 12)])
        if softmax.word not in listed and softmax.word in softmax.listed:
            listed[-1] = softmax.word
        pitch, hidden = min(column.height() / len(listed), 30), self.cover.hides()
        top = column.center().y() - pitch * len(listed) / 2
        start = QPointF(self._columns["feedforward"].right() + 10, self._lanes[drawn.passed.row])
        end = QPointF(column.left(), column.center().y())
        _curve(painter, start, end, _pen(look.color("highlight"), 8))
        if hidden:
            self.mark_hidden(painter, column)
            return
        for place, symbol in enumerate(listed):
            p, name = softmax.exps[symbol] / softmax.total, drawn.names[symbol]
            is_word = symbol == softmax.word
            line = QRectF(column.left(), top + place * pitch, column.width(), pitch - 2)
            fill(painter, line, look.color("inset"))
            color = look.model_color(drawn.color)
            color.setAlphaF(0.45)
            fill(painter, QRectF(line.topLeft(), QSizeF(p * line.width(), line.height())), color)
            if is_word:
                outline(painter, line, look.color("text"), 0.8)
            figure, inner = probability(p), line.adjusted(4, 0, -4, 0)
            write(painter, inner, figure, RIGHT, bold=is_word)
            inner.setRight(inner.right() - text_width(figure, bold=True) - 4)
            write(painter, inner, name, LEFT, bold=is_word)
            self.mark(line, f"“{name}” comes next with a probability of {p:.6g}.", ("word", symbol))


def _pen(color: QColor, width: float) -> QPen:
    return QPen(color, width, c=Qt.PenCapStyle.FlatCap)


def _curve(painter: QPainter, start: QPointF, end: QPointF, pen: QPen) -> None:
    path, middle = QPainterPath(start), (start.x() + end.x()) / 2
    path.cubicTo(QPointF(middle, start.y()), QPointF(middle, end.y()), end)
    painter.strokePath(path, pen)
