"""A canvas whose drawing is scaled to the room that it has, so that none of it is ever cut off."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QRectF, QSizeF
from PySide6.QtGui import QPainter

from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import Canvas


class FittedCanvas(Canvas):
    """Subclasses measure and draw as if the zoom were 1, and give marks in the same units."""

    #: How many pixels a unit took in the last `draw`.
    scale = 1.0
    #: The room that there is at the window's own zoom.
    usual_room = QSizeF()

    def needed(self) -> QSizeF:
        raise NotImplementedError

    def draw_fitted(self, painter: QPainter, room: QSizeF) -> None:
        """`room` is at least what is `needed`."""
        raise NotImplementedError

    def draw(self, painter: QPainter) -> None:
        look = theme.current()
        self.usual_room = QSizeF(self.size()) / look.zoom
        with theme.used(replace(look, zoom=1.0)):
            needed = self.needed()
            if needed.isEmpty():
                return
            fitting = min(self.width() / needed.width(), self.height() / needed.height())
            # Spare room goes partly to larger type, and partly to more space.
            self.scale = max(min(fitting, (fitting + look.zoom) / 2), 0.01)
            painter.save()
            painter.scale(self.scale, self.scale)
            self.draw_fitted(painter, QSizeF(self.size()) / self.scale)
            painter.restore()

    def mark(self, area: QRectF, tip: str, target: Any = None) -> None:
        super().mark(QRectF(area.topLeft() * self.scale, area.size() * self.scale), tip, target)
