"""A panel as a figure: on white, under its title, and whole even where it scrolls on screen."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import (
    QBuffer,
    QCoreApplication,
    QEvent,
    QMarginsF,
    QPoint,
    QRect,
    QRectF,
    QSize,
    QSizeF,
    Qt,
)
from PySide6.QtGui import QImage, QPageSize, QPainter, QPalette, QPdfWriter, QRegion
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QAbstractScrollArea, QPushButton, QTableView, QWidget

from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.top_bar import TITLE
from lmstudio.gui.widgets.canvas import text_width, write

#: In pixels. Across a slide, the text of a figure of the usual size is 16 points high.
USUAL, LARGEST = QSize(720, 380), QSize(2400, 2400)
PNG_SCALE = 3
_MARGIN, _LINE = 14, 20
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Figure:
    """It draws the live panel, so it is good only inside `figure_of`."""

    panel: Panel
    #: The part of the panel's content that has something in it.
    area: QRect
    is_cut: bool

    @property
    def size(self) -> QSize:
        heading = max(text_width(self.panel.title, 15, True), text_width(self.panel.subtitle))
        width = max(self.area.width(), min(int(heading) + 1, USUAL.width()))
        height = self._top + self.area.height() + _LINE * self.is_cut + _MARGIN
        return QSize(width + 2 * _MARGIN, height)

    def image(self, scale: int = PNG_SCALE) -> QImage:
        image = QImage(self.size * scale, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(scale)
        with QPainter(image) as painter:
            self._paint(painter)
        return image

    def svg(self) -> bytes:
        buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
        generator.setOutputDevice(buffer)
        generator.setResolution(96)
        generator.setSize(self.size)
        generator.setViewBox(QRect(QPoint(), self.size))
        generator.setTitle(self.panel.title)
        generator.setDescription(TITLE)
        with QPainter(generator) as painter:
            self._paint(painter)
        text = _NOT_XML.sub("\ufffd", _bytes(buffer).decode(errors="replace"))
        return re.sub(r'(?<=font-family=")[^"<>]*', _with_fallback, text).encode()

    def pdf(self) -> bytes:
        buffer = QBuffer()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        writer = QPdfWriter(buffer)
        writer.setResolution(96)
        points, exactly = QSizeF(self.size) * 72 / 96, QPageSize.SizeMatchPolicy.ExactMatch
        writer.setPageSize(QPageSize(points, QPageSize.Unit.Point, "", exactly))
        writer.setPageMargins(QMarginsF())
        writer.setTitle(self.panel.title)
        writer.setCreator(TITLE)
        with QPainter(writer) as painter:
            self._paint(painter)
        return _bytes(buffer)

    @property
    def _top(self) -> int:
        return _MARGIN + _LINE * (1 + bool(self.panel.subtitle)) + 8

    def _paint(self, painter: QPainter) -> None:
        size = self.size
        painter.fillRect(QRect(QPoint(), size), Qt.GlobalColor.white)
        line = QRectF(_MARGIN, _MARGIN, size.width() - 2 * _MARGIN, _LINE)
        write(painter, line, self.panel.title, size=15, bold=True)
        write(painter, line.translated(0, _LINE), self.panel.subtitle, color="muted")
        if self.is_cut:
            line.moveBottom(size.height() - _MARGIN)
            write(painter, line, "There is more than fits in one figure.", color="muted", size=11)
        _render(self.panel.content, painter, QPoint(_MARGIN, self._top), self.area)


def png_of(image: QImage) -> bytes:
    """Slow, and safe on a worker."""
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]  # The stubs want bytes; Qt does not.
    return _bytes(buffer)


@contextlib.contextmanager
def figure_of(panel: Panel) -> Iterator[Figure]:
    """Set a visible panel out for print, and put it back. Nothing is painted on screen between."""
    content = panel.content
    size = (content.size() / theme.current().zoom).expandedTo(USUAL)
    with contextlib.ExitStack() as undo:
        for area in content.findChildren(QAbstractScrollArea):
            for bar in (area.horizontalScrollBar(), area.verticalScrollBar()):
                undo.callback(bar.setValue, bar.value())
        undo.callback(_settle, content)
        undo.callback(panel.refresh_now)
        _restyle(content, undo.callback)
        panel.refresh_now()
        _leave_out_controls(content, undo.callback)
        for view in content.findChildren(pg.PlotWidget):
            for item in view.scene().items():
                # A scatter plot would otherwise stamp its points from a small bitmap.
                if isinstance(item, pg.ScatterPlotItem):
                    item.setExportMode(True, {"antialias": True})
                    undo.callback(item.setExportMode, False)
        layout = panel.layout()
        assert layout is not None
        layout.setEnabled(False)
        undo.callback(content.setGeometry, content.geometry())
        undo.callback(layout.setEnabled, True)
        is_cut = _spread_out(content, size)
        yield Figure(panel, _inked(content), is_cut)


def _restyle(content: QWidget, later: Callable[..., object]) -> None:
    look = theme.Theme(printing=True)
    later(theme.make_current, theme.current())
    later(content.setStyleSheet, content.styleSheet())
    later(content.setPalette, QPalette())
    theme.make_current(look)
    content.setPalette(theme.palette(look))
    plain = "QTableView { selection-background-color: white; } QScrollBar { width: 0; height: 0; }"
    content.setStyleSheet(theme.style_sheet(look) + plain)


def _leave_out_controls(content: QWidget, later: Callable[..., object]) -> None:
    for button in content.findChildren(QPushButton):
        if button.isVisible() and not button.isCheckable():
            button.hide()
            later(button.show)
    if (focused := content.focusWidget()) and focused.hasFocus():
        focused.clearFocus()
        later(focused.setFocus)


def _spread_out(content: QWidget, size: QSize) -> bool:
    """Enlarge it until nothing in it scrolls. Returns whether something still does."""
    areas = [a for a in content.findChildren(QAbstractScrollArea) if a.isVisible()]
    areas = [a for a in areas if not isinstance(a, pg.PlotWidget)]
    hidden = QSize()
    # Areas that share the room each get only a part of what is added.
    for _ in range(12):
        _settle(content)
        size = size.expandedTo(content.minimumSizeHint()).boundedTo(LARGEST)
        content.resize(size)
        _settle(content)
        hidden = QSize(0, 0)
        for area in areas:
            hidden = hidden.expandedTo(_hidden(area))
        if size == (size := (size + hidden).boundedTo(LARGEST)):
            break
    for area in areas:
        area.horizontalScrollBar().setValue(0)
        area.verticalScrollBar().setValue(0)
    _settle(content)
    return not hidden.isNull()


def _hidden(area: QAbstractScrollArea) -> QSize:
    across, down = area.horizontalScrollBar().maximum(), area.verticalScrollBar().maximum()
    if isinstance(area, QTableView):
        down = area.verticalHeader().length() - area.viewport().height()
    return QSize(min(across, LARGEST.width()), min(max(down, 0), LARGEST.height()))


def _settle(content: QWidget) -> None:
    """Some views learn their size only as they draw."""
    for _ in range(2):
        _picture(content)
        for _ in range(3):
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)


def _picture(content: QWidget) -> QImage:
    image = QImage(content.size().expandedTo(QSize(1, 1)), QImage.Format.Format_RGB32)
    image.fill(Qt.GlobalColor.white)
    with QPainter(image) as painter:
        _render(content, painter, QPoint(), content.rect())
    return image


def _inked(content: QWidget) -> QRect:
    image = _picture(content)
    pixels = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), image.width())
    ink = pixels != 0xFFFFFFFF
    if not ink.any():
        return content.rect()
    (left, right), (top, bottom) = (np.flatnonzero(ink.any(axis))[[0, -1]] for axis in (0, 1))
    area = QRect(QPoint(int(left), int(top)), QPoint(int(right), int(bottom)))
    return area.adjusted(-2, -2, 2, 2).intersected(content.rect())


def _render(content: QWidget, painter: QPainter, place: QPoint, area: QRect) -> None:
    content.render(painter, place, QRegion(area), QWidget.RenderFlag.DrawChildren)


def _with_fallback(family: re.Match[str]) -> str:
    """A viewer that lacks this machine's font would otherwise take any."""
    is_serif = re.search("serif|times|cambria|stix", family[0].lower().replace("sans serif", ""))
    return f"{family[0]}, {'serif' if is_serif else 'sans-serif'}"


def _bytes(buffer: QBuffer) -> bytes:
    return bytes(buffer.data().data())
