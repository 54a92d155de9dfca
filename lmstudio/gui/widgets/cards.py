"""A card for each model, in as many columns as fit."""

from __future__ import annotations

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter

from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import Canvas, fill, write
from lmstudio.gui.widgets.markers import paint_marker

GAP, TITLE = 12, 22


def card_columns(count: int, width: float, narrowest: float) -> tuple[int, float]:
    """How many columns to use, with the rows as even as they can be, and the width of each."""
    px = theme.current().px
    fitting = max(int((width + px(GAP)) // px(narrowest + GAP)), 1)
    columns = math.ceil(count / math.ceil(count / fitting))
    return columns, (width - px(GAP) * (columns - 1)) / columns


def fitted_name(name: str, width: float, size: float, bold: bool = False) -> str:
    """A model's name in this width. What follows a comma tells it from its twins, and so stays."""
    title, comma, differences = name.partition(", ")
    if not comma:
        return name
    metrics = QFontMetricsF(theme.current().font(size, bold))
    room = width - metrics.horizontalAdvance(comma + differences)
    if room < metrics.horizontalAdvance(f"{title[:2]}…"):
        return differences
    return metrics.elidedText(title, Qt.TextElideMode.ElideRight, room) + comma + differences


def draw_card_title(canvas: Canvas, painter: QPainter, card: QRectF, color: int, name: str) -> None:
    look, px = theme.current(), theme.current().px
    fill(painter, QRectF(card.left(), card.top(), card.width(), px(2)), look.model_color(color), 1)
    title = QRectF(card.left() + px(14), card.top() + px(3), card.width() - px(14), px(TITLE - 4))
    paint_marker(painter, QPointF(card.left() + px(5), title.center().y()), color, 9)
    write(painter, title, fitted_name(name, title.width(), 11, bold=True), size=11, bold=True)
    canvas.mark(title, name)
