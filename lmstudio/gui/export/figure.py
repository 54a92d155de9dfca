"""A widget under a title, on white, as PNG, SVG or PDF."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QMarginsF, QPoint, QRect, QSize, QSizeF, Qt
from PySide6.QtGui import (
    QFontMetrics,
    QImage,
    QPageSize,
    QPainter,
    QPdfWriter,
    QPen,
    QPicture,
    QRegion,
)
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QWidget

from lmstudio.gui import theme
from lmstudio.gui.export.portable_svg import portable
from lmstudio.gui.top_bar import TITLE

PNG_SCALE = 3
_MOST_PIXELS = 40e6
_MARGIN, _GAP, _NARROWEST = 14, 8, 360
_WRAPPED = Qt.TextFlag.TextWordWrap.value


@dataclass(frozen=True)
class Figure:
    """It draws a `PanelCopy`, so it is good only inside that copy's `drawing`."""

    content: QWidget
    #: The part of it that has something in it.
    area: QRect
    title: str
    subtitle: str
    footnote: str

    @property
    def size(self) -> QSize:
        footnote = self._places()[-1]
        return QSize(footnote.width() + 2 * _MARGIN, footnote.y() + footnote.height() + _MARGIN)

    def image(self, scale: int = PNG_SCALE) -> QImage:
        size = self.size
        scale = min(scale, int(math.sqrt(_MOST_PIXELS / size.width() / size.height())))
        image = QImage(size * scale, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(scale)
        with _lines_scaled(self.content, scale), QPainter(image) as painter:
            self._paint(painter)
        return image

    def svg(self) -> bytes:
        # Painted straight into the generator, each widget's clipping lands in the wrong place.
        picture = QPicture()
        with QPainter(picture) as painter:
            self._paint(painter)
        buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
        generator.setOutputDevice(buffer)
        generator.setResolution(picture.logicalDpiX())
        generator.setSize(self.size)
        generator.setViewBox(QRect(QPoint(), self.size))
        generator.setTitle(self.title)
        generator.setDescription(TITLE)
        with QPainter(generator) as painter:
            painter.drawPicture(0, 0, picture)
        return portable(_bytes(buffer))

    def pdf(self) -> bytes:
        buffer = QBuffer()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        writer = QPdfWriter(buffer)
        writer.setResolution(96)
        points, exactly = QSizeF(self.size) * 72 / 96, QPageSize.SizeMatchPolicy.ExactMatch
        writer.setPageSize(QPageSize(points, QPageSize.Unit.Point, "", exactly))
        writer.setPageMargins(QMarginsF())
        writer.setTitle(self.title)
        writer.setCreator(TITLE)
        with QPainter(writer) as painter:
            painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
            self._paint(painter)
        return _bytes(buffer)

    def _places(self) -> tuple[QRect, QRect, QRect, QRect]:
        """Of the title, the subtitle, the content and the footnote."""
        look, width = theme.current(), max(self.area.width(), _NARROWEST)

        def below(above: QRect, gap: int, text: str, size: int, bold: bool = False) -> QRect:
            if not text:
                return QRect(_MARGIN, above.y() + above.height(), width, 0)
            room = QRect(_MARGIN, above.y() + above.height() + gap, width, 0)
            needed = QFontMetrics(look.font(size, bold)).boundingRect(room, _WRAPPED, text)
            return room.adjusted(0, 0, 0, needed.height())

        title = below(QRect(), _MARGIN, self.title, 15, bold=True)
        subtitle = below(title, 1, self.subtitle, 12)
        content = QRect(QPoint(_MARGIN, subtitle.y() + subtitle.height() + _GAP), self.area.size())
        return title, subtitle, content, below(content, _GAP, self.footnote, 11)

    def _paint(self, painter: QPainter) -> None:
        look, (title, subtitle, content, footnote) = theme.current(), self._places()
        painter.fillRect(QRect(QPoint(), self.size), Qt.GlobalColor.white)
        for place, text, font, color in (
            (title, self.title, look.font(15, bold=True), "text"),
            (subtitle, self.subtitle, look.font(12), "muted"),
            (footnote, self.footnote, look.font(11), "muted"),
        ):
            painter.setFont(font)
            painter.setPen(look.color(color))
            painter.drawText(place, _WRAPPED | Qt.TextFlag.TextDontClip.value, text)
        render(self.content, painter, content.topLeft(), self.area)


def render(content: QWidget, painter: QPainter, place: QPoint, area: QRect) -> None:
    content.render(painter, place, QRegion(area), QWidget.RenderFlag.DrawChildren)


def png_of(image: QImage) -> bytes:
    """Slow, and safe on a worker."""
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]  # The stubs want bytes; Qt does not.
    return _bytes(buffer)


def plot_items(content: QWidget) -> list[Any]:
    return [item for view in content.findChildren(pg.PlotWidget) for item in view.scene().items()]


@contextlib.contextmanager
def _lines_scaled(content: QWidget, scale: int) -> Iterator[None]:
    """A plot's pens are so many pixels wide, however small the pixels are."""
    held = (getattr(item, "opts", {}) | vars(item) for item in plot_items(content))
    pens = {id(pen): pen for values in held for pen in values.values() if isinstance(pen, QPen)}
    widths = [(pen, pen.widthF()) for pen in pens.values() if pen.isCosmetic()]
    for pen, width in widths:
        pen.setWidthF(width * scale)
    try:
        yield
    finally:
        for pen, width in widths:
            pen.setWidthF(width)


def _bytes(buffer: QBuffer) -> bytes:
    return bytes(buffer.data().data())
