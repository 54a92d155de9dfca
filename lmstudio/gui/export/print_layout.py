"""Setting a panel out for print: in light colours, with no buttons and nothing scrolled."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QCoreApplication, QEvent, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QGraphicsView,
    QLabel,
    QPushButton,
    QScrollArea,
    QWidget,
)

from lmstudio.arrays import Bools
from lmstudio.gui import theme
from lmstudio.gui.export.figure import Steps, plot_items, render, strips
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.plot_zoom import ZoomButtons
from lmstudio.gui.widgets.table_view import TableView

#: In pixels. Across a slide, the text of a figure of the usual size is 15 points high.
USUAL, LARGEST = QSize(720, 380), QSize(2400, 2400)
#: A table with more rows is no picture, and keeps the height that it has.
MOST_ROWS = 100

#: Many views give each model a column, which has to hold its name.
COLUMN = 140
THEME = theme.Theme(printing=True)

_INVITATION = re.compile(r"( · |(?<=\.) |^)[Cc]lick [^.·]*\.?")
_PLAIN = """
QTableView { selection-background-color: white; }
QScrollBar:vertical { width: 0; } QScrollBar:horizontal { height: 0; }
QComboBox, QAbstractSpinBox { color: $text; background: transparent; border: none; }
QComboBox::drop-down { border: none; width: 0; }
QAbstractButton { color: $text; }
"""


def restyle(panel: Panel) -> None:
    panel.setPalette(theme.palette(THEME))
    panel.setStyleSheet(theme.style_sheet(THEME))
    panel.content.setStyleSheet(_PLAIN.replace("$text", THEME.color("text").name()))


def set_out(panel: Panel, size: QSize) -> Steps[bool]:
    """In short steps. Returns whether some of the panel does not fit."""
    content, layout = panel.content, panel.layout()
    assert layout is not None
    _leave_out_controls(content)
    _draw_plots_afresh(content)
    layout.setEnabled(False)
    is_cut = yield from _spread_out(content, size)
    yield from _close_gaps(content)
    return is_cut


def without_invitations(text: str) -> str:
    """Nobody can click a printed page."""
    return _INVITATION.sub("", text)


def _leave_out_controls(content: QWidget) -> None:
    for button in content.findChildren(QPushButton):
        if button.property("role") == "link" or not button.isCheckable():
            button.hide()
    for buttons in content.findChildren(ZoomButtons):
        buttons.hide()
    for label in content.findChildren(QLabel):
        if label.property("role") == "muted":
            label.setText(without_invitations(label.text()))


def _draw_plots_afresh(content: QWidget) -> None:
    """On screen, a plot's background and points are stamped from bitmaps."""
    for view in content.findChildren(QGraphicsView):
        view.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)
        view.viewport().setAutoFillBackground(False)
    for item in plot_items(content):
        if isinstance(item, pg.ScatterPlotItem):
            item.setExportMode(True, {"antialias": True})


def _spread_out(content: QWidget, size: QSize) -> Steps[bool]:
    """Enlarge it until nothing in it scrolls. Returns whether something still does."""
    areas = content.findChildren(QAbstractScrollArea)
    areas = [area for area in areas if area.isVisible() and not isinstance(area, QGraphicsView)]
    hidden = QSize(0, 0)
    # Areas that share the room each get only a part of what is added, so it takes several turns.
    for turn in range(16):
        size = (size + hidden * (1 + turn // 3)).expandedTo(content.minimumSizeHint())
        if turn and content.size() == size.boundedTo(LARGEST):
            break
        content.resize(size := size.boundedTo(LARGEST))
        yield from _settle(content)
        hidden = QSize(0, 0)
        for area in areas:
            hidden = hidden.expandedTo(_hidden(area))
        hidden = hidden.boundedTo(LARGEST)
    for area in areas:
        if not is_long(area):
            area.verticalScrollBar().setValue(0)
        area.horizontalScrollBar().setValue(0)
    return not hidden.isNull() or any(map(is_long, areas))


def is_long(area: QAbstractScrollArea) -> bool:
    """What is too long for any picture shows the part that the user has scrolled to."""
    if isinstance(area, TableView):
        return len(area.table.rows) > MOST_ROWS
    return area.verticalScrollBar().maximum() > 2 * LARGEST.height()


def _hidden(area: QAbstractScrollArea) -> QSize:
    if isinstance(area, TableView):
        down = 0 if is_long(area) else area.verticalHeader().length() - area.viewport().height()
        # A table of fixed width beside a figure gains nothing from a wider page.
        across = min(area.full_width, area.maximumWidth()) - area.viewport().width()
        return QSize(across, down).expandedTo(QSize(0, 0))
    down = 0 if is_long(area) else area.verticalScrollBar().maximum()
    return QSize(area.horizontalScrollBar().maximum(), down)


def _close_gaps(content: QWidget) -> Iterator[None]:
    """What scrolls across the whole page ends where it has nothing more to show."""
    for area in content.findChildren(QAbstractScrollArea):
        if not area.isVisible() or area.width() < 0.9 * content.width():
            continue
        spare = 0
        if isinstance(area, TableView):
            spare = area.viewport().height() - area.verticalHeader().length()
        elif isinstance(area, QScrollArea) and not is_long(area) and (inner := area.widget()):
            ink = yield from _ink(inner)
            used = np.flatnonzero(ink.any(1)).max(initial=0) + 8
            least = max(inner.minimumHeight(), inner.minimumSizeHint().height())
            spare = area.viewport().height() - max(int(used), least)
        if spare > 0:
            area.setFixedHeight(area.height() - spare)
            content.resize(content.width(), content.height() - spare)
            yield from _settle(content)


def _settle(content: QWidget) -> Iterator[None]:
    """Some views learn their size only as they draw."""
    for _ in range(2):
        yield from _ink(content)
        for _ in range(3):
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        yield


def _ink(content: QWidget) -> Steps[Bools]:
    """For each pixel, whether it is not white."""
    whole = QRect(QPoint(), content.size().expandedTo(QSize(1, 1)))
    ink = np.empty((whole.height(), whole.width()), bool)
    for strip in strips(whole):
        image = QImage(strip.size(), QImage.Format.Format_RGB32)
        image.fill(Qt.GlobalColor.white)
        with QPainter(image) as painter:
            render(content, painter, QPoint(), strip)
        pixels = np.frombuffer(image.constBits(), np.uint32).reshape(strip.height(), strip.width())
        ink[strip.top() : strip.bottom() + 1] = pixels != 0xFFFFFFFF
        yield
    return ink


def inked_area(content: QWidget) -> Steps[QRect]:
    ink = yield from _ink(content)
    if not ink.any():
        return content.rect()
    (left, right), (top, bottom) = (np.flatnonzero(ink.any(axis))[[0, -1]] for axis in (0, 1))
    area = QRect(QPoint(int(left), int(top)), QPoint(int(right), int(bottom)))
    return area.adjusted(-2, -2, 2, 2).intersected(content.rect())
