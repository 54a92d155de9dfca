"""A text as boxes, each shaded by how far it tips a decision between two labels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QResizeEvent

from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import CENTRE, Canvas, fill, text_width, write


@dataclass(frozen=True)
class WeighedWord:
    text: str
    #: Above 0 for the winner, and below for its rival.
    weight: float
    tip: str
    target: Any = None

    @property
    def signed(self) -> str:
        size = "∞" if math.isinf(self.weight) else f"{abs(self.weight):.1f}"
        return "0" if size == "0.0" else "+−"[self.weight < 0] + size


class EvidenceStrip(Canvas):
    """As tall as its lines need, so put it in a scroll area."""

    def __init__(self) -> None:
        super().__init__("The tokens that tipped the text")
        self.items: Sequence[WeighedWord] = ()
        self._mirrored = False
        self._boxes: list[QRectF] = []

    def show_items(self, items: Sequence[WeighedWord], right_to_left: bool) -> None:
        self.items, self._mirrored = items, right_to_left
        self._place()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place()

    def _place(self) -> None:
        px, room = theme.current().px, self.width()
        self._boxes, x, y = [], 0.0, 0.0
        for item in self.items:
            width = min(max(text_width(item.text), text_width(item.signed, 10)) + px(8), room)
            if x + width > room:
                x, y = 0, y + px(37)
            self._boxes.append(QRectF(room - x - width if self._mirrored else x, y, width, px(34)))
            x += width + px(2)
        self.setMinimumHeight(round(y) + px(34))

    def draw(self, painter: QPainter) -> None:
        look, px = theme.current(), theme.current().px
        most = max((abs(i.weight) for i in self.items if math.isfinite(i.weight)), default=0) or 1
        for item, box in zip(self.items, self._boxes, strict=True):
            hue = look.color("accent" if item.weight > 0 else "warning")
            shade = theme.blend(look.color("inset"), hue, 0.8 * min(abs(item.weight) / most, 1))
            fill(painter, box, shade, 4)
            ink = theme.ink_on(shade)
            write(painter, box.adjusted(0, 0, 0, -px(14)), item.text, CENTRE, ink)
            write(painter, box.adjusted(0, px(18), 0, -px(2)), item.signed, CENTRE, ink, 10)
            self.mark(box, item.tip, item.target)
