"""A model's mark: its colour in a shape of its own, so that colour is never the only cue."""

from __future__ import annotations

import math

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QPainterPath, QPaintEvent, QPixmap, QPolygonF
from PySide6.QtWidgets import QWidget

from lmstudio.gui import theme

# Corners, the angle of the first, and the radius of every second one. No corners is a circle.
_SHAPES = ((0, 0, 1), (4, 45, 1), (4, 0, 1), (3, -90, 1), (3, 90, 1), (10, -90, 0.5), (5, -90, 1))


def marker_path(color: int) -> QPainterPath:
    """The shape in a square of side 1 around the origin, as pyqtgraph wants its symbols."""
    corners, first, inner = _SHAPES[color % len(_SHAPES)]
    path = QPainterPath()
    if not corners:
        path.addEllipse(QPointF(), 0.45, 0.45)
        return path
    points = []
    for corner in range(corners):
        angle = math.radians(first + 360 * corner / corners)
        radius = 0.58 * (inner if corner % 2 else 1)
        points.append(QPointF(radius * math.cos(angle), radius * math.sin(angle)))
    path.addPolygon(QPolygonF(points))
    path.closeSubpath()
    return path


def paint_marker(painter: QPainter, centre: QPointF, color: int, size: float = 10) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.translate(centre)
    painter.scale(theme.current().px(size), theme.current().px(size))
    painter.fillPath(marker_path(color), theme.current().model_color(color))
    painter.restore()


def marker_icon(color: int) -> QIcon:
    side = theme.current().px(14)
    pixmap = QPixmap(2 * side, 2 * side)
    pixmap.setDevicePixelRatio(2)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        paint_marker(painter, QPointF(side / 2, side / 2), color)
    return QIcon(pixmap)


class Marker(QWidget):
    def __init__(self, color: int = 0) -> None:
        super().__init__()
        self.color = color

    def sizeHint(self) -> QSize:
        return QSize(theme.current().px(12), theme.current().px(12))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_marker(painter, QPointF(self.width() / 2, self.height() / 2), self.color)
