"""A line with a head."""

from __future__ import annotations

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF


def draw_arrow(
    painter: QPainter, start: QPointF, end: QPointF, color: QColor, width: float = 1.3
) -> None:
    length = QLineF(start, end).length()
    if length < 1:
        return
    along = (end - start) / length
    across, head = QPointF(-along.y(), along.x()), min(3 + 1.8 * width, length)
    base = end - along * head
    painter.setPen(QPen(color, width, c=Qt.PenCapStyle.FlatCap))
    painter.drawLine(start, base)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(color)
    painter.drawPolygon(QPolygonF([end, base + across * head * 0.55, base - across * head * 0.55]))
