"""A widget under a title, on white, as PNG, SVG or PDF."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QMarginsF, QPoint, QRect, QRectF, QSize, QSizeF, Qt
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
from lmstudio.gui.export.figure_style import CM_PER_INCH, FigureStyle
from lmstudio.gui.top_bar import TITLE
from lmstudio.gui.widgets.canvas import Canvas

T = TypeVar("T")
#: Work in short steps, between which the window handles its events. It returns a T.
Steps = Generator[None, None, T]

DOTS_PER_INCH = 300
_MOST_PIXELS = 40e6
#: One step paints at most this many of the panel's pixels.
_STRIP = 250_000
_MARGIN, _GAP, _NARROWEST, _LEAST_ROOM = 14, 8, 360, 40
_WRAPPED = Qt.TextFlag.TextWordWrap.value


@dataclass(frozen=True)
class Figure:
    """It draws a `PanelCopy`, so it is good only inside that copy's `drawing`."""

    content: QWidget
    #: The part of it that has something in it.
    area: QRect
    title: str
    subtitle: str
    caption: str
    style: FigureStyle

    @cached_property
    def size(self) -> QSizeF:
        """In the panel's pixels."""
        if self.style.centimetres:
            return QSizeF(*self.style.centimetres) * (self.style.pixels_per_inch / CM_PER_INCH)
        caption = self._places[-1]
        return QSizeF(caption.width() + 2 * _MARGIN, caption.y() + caption.height() + _MARGIN)

    @property
    def inches(self) -> QSizeF:
        return self.size / self.style.pixels_per_inch

    @property
    def room(self) -> QSize:
        """What the words leave for the content."""
        return self._places[2].size()

    @property
    def shrinkage(self) -> float:
        """Below 1 where the content does not fit a chosen size, and is drawn smaller."""
        room, area = self.room, self.area
        return min(room.width() / area.width(), room.height() / area.height(), 1)

    @property
    def words_fit(self) -> bool:
        return self._places[-1].bottom() < self.size.height()

    def image(self, scale: float | None = None) -> Steps[QImage]:
        """With `scale` dots to each of the panel's pixels, or else fine enough for print."""
        size, per_inch = self.size, self.style.pixels_per_inch
        finest = math.sqrt(_MOST_PIXELS / size.width() / size.height())
        scale = min(scale or DOTS_PER_INCH / per_inch, finest)
        image = QImage((size * scale).toSize(), QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(scale)
        for strip in strips(self._page, self.shrinkage):
            with _lines_scaled(self.content, scale * self.shrinkage), QPainter(image) as painter:
                painter.setClipRect(strip)
                self._paint_page(painter)
                self._paint_content(painter, strip)
            yield
        dots_per_metre = round(100 * scale * per_inch / CM_PER_INCH)
        image.setDotsPerMeterX(dots_per_metre)
        image.setDotsPerMeterY(dots_per_metre)
        return image

    def svg(self) -> Steps[bytes]:
        """As Qt writes it. `portable` makes it fit to hand on."""
        buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
        generator.setOutputDevice(buffer)
        generator.setResolution(QPicture().logicalDpiX())
        generator.setSize(self._page.size())
        generator.setViewBox(QRectF(0, 0, self.size.width(), self.size.height()))
        generator.setTitle(self.title)
        generator.setDescription(TITLE)
        with QPainter(generator) as painter:
            self._paint_page(painter)
            for part in self._vector_parts():
                # Painted straight into the generator, a widget's clipping lands in the wrong place.
                picture = QPicture()
                with _lines_scaled(self.content, self.shrinkage), QPainter(picture) as recorder:
                    self._paint_content(recorder, part)
                yield
                painter.drawPicture(0, 0, picture)
                yield
        return _bytes(buffer)

    def pdf(self) -> Steps[bytes]:
        buffer = QBuffer()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        writer = QPdfWriter(buffer)
        writer.setResolution(96)
        exactly = QPageSize.SizeMatchPolicy.ExactMatch
        writer.setPageSize(QPageSize(self.inches * 72, QPageSize.Unit.Point, "", exactly))
        writer.setPageMargins(QMarginsF())
        writer.setTitle(self.title)
        writer.setCreator(TITLE)
        scale = 96 / self.style.pixels_per_inch
        with QPainter(writer) as painter:
            painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
            painter.scale(scale, scale)
            self._paint_page(painter)
            for part in self._vector_parts():
                with _lines_scaled(self.content, scale * self.shrinkage):
                    self._paint_content(painter, part)
                yield
        return _bytes(buffer)

    @property
    def _page(self) -> QRect:
        return QRect(0, 0, math.ceil(self.size.width()), math.ceil(self.size.height()))

    @property
    def _drawn_caption(self) -> str:
        return self.caption if self.style.draws_caption else ""

    @cached_property
    def _places(self) -> tuple[QRect, QRect, QRect, QRect]:
        """Of the title, the subtitle, the content and the caption."""
        look, is_sized = theme.current(), self.style.centimetres is not None
        width = max(self.area.width(), _NARROWEST)
        if is_sized:
            width = max(int(self.size.width()) - 2 * _MARGIN, _LEAST_ROOM)

        def below(above: QRect, gap: int, text: str, size: int, bold: bool = False) -> QRect:
            if not text:
                return QRect(_MARGIN, above.y() + above.height(), width, 0)
            room = QRect(_MARGIN, above.y() + above.height() + gap, width, 0)
            needed = QFontMetrics(look.font(size, bold)).boundingRect(room, _WRAPPED, text)
            return room.adjusted(0, 0, 0, needed.height())

        title = below(QRect(), _MARGIN, self.title, 15, bold=True)
        subtitle = below(title, 1, self.subtitle, 12)
        content = QRect(QPoint(_MARGIN, subtitle.y() + subtitle.height() + _GAP), self.area.size())
        if is_sized:
            caption = below(QRect(), _GAP, self._drawn_caption, 11)
            taken = content.y() + caption.y() + caption.height() + _MARGIN
            content.setSize(QSize(width, max(int(self.size.height()) - taken, _LEAST_ROOM)))
        return title, subtitle, content, below(content, _GAP, self._drawn_caption, 11)

    def _vector_parts(self) -> list[QRect]:
        """What a view draws outside a strip would still be in the file, once for each strip."""
        canvases = [each for each in self.content.findChildren(Canvas) if each.isVisible()]
        is_large = self.area.width() * self.area.height() > 2 * _STRIP
        if is_large and canvases and all(each.skips_unexposed for each in canvases):
            return list(strips(self._page, self.shrinkage))
        return [self._page]

    def _paint_page(self, painter: QPainter) -> None:
        """The paper, and the words around the content."""
        look, (title, subtitle, _, caption) = theme.current(), self._places
        painter.fillRect(self._page, Qt.GlobalColor.white)
        for place, text, font, color in (
            (title, self.title, look.font(15, bold=True), "text"),
            (subtitle, self.subtitle, look.font(12), "muted"),
            (caption, self._drawn_caption, look.font(11), "muted"),
        ):
            painter.setFont(font)
            painter.setPen(look.color(color))
            painter.drawText(place, _WRAPPED | Qt.TextFlag.TextDontClip.value, text)

    def _paint_content(self, painter: QPainter, part: QRect) -> None:
        """What lies in this part of the page, and a little more, so that strips leave no seam."""
        content = self._places[2]
        painter.save()
        painter.translate(content.topLeft())
        painter.scale(self.shrinkage, self.shrinkage)
        top, height = (part.y() - content.y()) / self.shrinkage, part.height() / self.shrinkage
        wanted = QRect(0, int(top) - 2, self.area.width(), int(height) + 5)
        if not (area := wanted.translated(self.area.topLeft()) & self.area).isEmpty():
            render(self.content, painter, area.topLeft() - self.area.topLeft(), area)
        painter.restore()


def at_once(steps: Steps[T]) -> T:
    """For where no window is waiting."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            result: T = end.value
            return result


def strips(area: QRect, shrinkage: float = 1) -> Iterator[QRect]:
    """The area from top to bottom, in parts that are quick to paint."""
    height = max(int(_STRIP * shrinkage**2) // max(area.width(), 1), 1)
    for top in range(area.top(), area.bottom() + 1, height):
        yield QRect(area.left(), top, area.width(), height) & area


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
def _lines_scaled(content: QWidget, scale: float) -> Iterator[None]:
    """A plot's pens are so many pixels wide, however small the pixels are."""
    items = plot_items(content)
    for item in items:
        if isinstance(item, pg.AxisItem):
            item.picture = None  # It would keep the pens that it was last painted with.
    held = (getattr(item, "opts", {}) | vars(item) for item in items)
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
