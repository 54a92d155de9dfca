"""The beam after each step, with a line from each hypothesis to the one that it extends."""

from __future__ import annotations

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainter, QPen

from lmstudio.analysis.decoding.beam import Hypothesis, Search
from lmstudio.analysis.notation import Notation, number, probability
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import CENTRE, LEFT, RIGHT, Canvas, fill, text_width, write
from lmstudio.text.vocabulary import Vocabulary


class BeamLattice(Canvas):
    """A click gives a hypothesis. It belongs in a scroll area."""

    def __init__(self) -> None:
        super().__init__("The beam at each step")
        self.search = Search((), ())
        #: The hypothesis whose path stands out.
        self.followed: tuple[int, ...] = ()
        self._vocabulary, self._notation, self._color = Vocabulary([]), Notation(), 0
        self._boxes: list[list[QRectF]] = []

    def show_search(
        self, search: Search, vocabulary: Vocabulary, notation: Notation, color: int
    ) -> None:
        px = theme.current().px
        self.search, self._color = search, color
        self._vocabulary, self._notation = vocabulary, notation
        self.followed = search.results[0].ids if search.results else ()
        self._boxes, x = [], 1.0
        for beam in search.steps:
            width = px(16) + max(
                text_width(self._name(h), bold=True) + text_width(self._cost(h), 10) for h in beam
            )
            self._boxes.append(
                [QRectF(x, px(18) + px(25) * row, width, px(21)) for row in range(len(beam))]
            )
            x += width + px(20)
        self.setMinimumSize(int(x), px(18) + px(25) * max(map(len, search.steps), default=0))
        self.update()

    def draw(self, painter: QPainter) -> None:
        look, px = theme.current(), theme.current().px
        hue, steps = look.model_color(self._color), self.search.steps
        for step, (beam, boxes) in enumerate(zip(steps, self._boxes, strict=True)):
            heading = QRectF(boxes[0].left(), 0, boxes[0].width(), px(16))
            write(painter, heading, f"step {step + 1}", CENTRE, "muted", 10)
            following = steps[step + 1] if step + 1 < len(steps) else beam
            parents = {h.parent for h in following} if following is not beam else range(len(beam))
            for place, (hypothesis, box) in enumerate(zip(beam, boxes, strict=True)):
                on_path = self.followed[: step + 1] == hypothesis.ids
                dropped = place not in parents and not hypothesis.ended
                if step:
                    parent = self._boxes[step - 1][hypothesis.parent]
                    color = hue if on_path else look.color("faint")
                    painter.setPen(QPen(color, look.line(2.5 if on_path else 1)))
                    start = QPointF(parent.right(), parent.center().y())
                    painter.drawLine(QLineF(start, QPointF(box.left(), box.center().y())))
                shade = theme.blend(look.color("inset"), hue, 0.3 * on_path)
                fill(painter, box, shade, 4)
                inner, ink = box.adjusted(px(5), 0, -px(5), 0), "muted" if dropped else "text"
                write(painter, inner, self._name(hypothesis), LEFT, ink, bold=on_path)
                write(painter, inner, self._cost(hypothesis), RIGHT, ink, 10)
                self.mark(box, self._tip(hypothesis, dropped), hypothesis)

    def _name(self, hypothesis: Hypothesis) -> str:
        return self._notation.symbol(self._vocabulary, hypothesis.ids[-1])

    def _cost(self, hypothesis: Hypothesis) -> str:
        return number(self._notation.from_nats(0.0 - hypothesis.log_prob))

    def _tip(self, hypothesis: Hypothesis, dropped: bool) -> str:
        return (
            f"… {self._notation.ngram(self._vocabulary, hypothesis.ids)}\n"
            f"The last token's probability: {probability(hypothesis.last_probability, 5)}\n"
            f"Surprise so far: {self._notation.surprise(hypothesis.log_prob)}"
            + ("\nIt falls out of the beam at the next step." if dropped else "")
        )
