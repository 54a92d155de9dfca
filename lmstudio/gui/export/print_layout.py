"""Setting a panel out for print: in light colours, without its buttons, and with nothing scrolled.

The panel itself is used, so a figure has whatever the user has opened or revealed in it.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QCoreApplication, QEvent, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPalette
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QGraphicsView,
    QLabel,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QWidget,
)

from lmstudio.arrays import Bools
from lmstudio.gui import theme
from lmstudio.gui.export.figure import Figure, plot_items, render
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.table_view import TableView

#: In pixels. Across a slide, the text of a figure of the usual size is 15 points high.
USUAL, LARGEST = QSize(720, 380), QSize(2400, 4400)
#: A table with more rows is no picture, and keeps the height that it has.
MOST_ROWS = 120

#: Many views give each model a column, which has to hold its name.
_COLUMN = 140

Later = Callable[..., object]
_INVITATION = re.compile(r"( · |(?<=\.) |^)[Cc]lick [^.·]*\.?")
_PLAIN = """
QTableView { selection-background-color: white; }
QScrollBar:vertical { width: 0; } QScrollBar:horizontal { height: 0; }
QComboBox, QAbstractSpinBox { color: $text; background: transparent; border: none; }
QComboBox::drop-down { border: none; width: 0; }
QAbstractButton { color: $text; }
"""


@contextlib.contextmanager
def figure_of(panel: Panel) -> Iterator[Figure]:
    """The panel must be visible. It is put back before anything is painted on screen."""
    content, layout = panel.content, panel.layout()
    assert layout is not None
    size = (content.size() / theme.current().zoom).expandedTo(USUAL)
    size.setWidth(max(size.width(), _COLUMN * len(panel.workspace.shown)))
    with contextlib.ExitStack() as undo:
        later = undo.callback
        for area in content.findChildren(QAbstractScrollArea):
            for bar in (area.horizontalScrollBar(), area.verticalScrollBar()):
                later(bar.setValue, bar.value())
        later(_settle, content)
        later(panel.refresh_now)
        _restyle(content, later)
        panel.refresh_now()
        _leave_out_controls(content, later)
        _draw_plots_afresh(content, later)
        layout.setEnabled(False)
        later(content.setGeometry, content.geometry())
        later(layout.setEnabled, True)
        is_cut = _spread_out(content, size)
        _close_gaps(content, later)
        notes = [*_choices(panel), *["There is more than fits in this figure."] * is_cut]
        subtitle = _INVITATION.sub("", panel.subtitle)
        yield Figure(content, _inked(content), panel.title, subtitle, " · ".join(notes))


def _restyle(content: QWidget, later: Later) -> None:
    look = theme.Theme(printing=True)
    later(theme.make_current, theme.current())
    later(content.setStyleSheet, content.styleSheet())
    later(content.setPalette, QPalette())
    theme.make_current(look)
    content.setPalette(theme.palette(look))
    plain = _PLAIN.replace("$text", look.color("text").name())
    content.setStyleSheet(theme.style_sheet(look) + plain)


def _leave_out_controls(content: QWidget, later: Later) -> None:
    if (focused := content.focusWidget()) and focused.hasFocus():
        focused.clearFocus()
        later(focused.setFocus)
    for button in content.findChildren(QPushButton):
        if button.isVisible() and (button.property("role") == "link" or not button.isCheckable()):
            button.hide()
            later(button.show)
    for label in content.findChildren(QLabel):
        if label.property("role") == "muted" and _INVITATION.search(text := label.text()):
            label.setText(_INVITATION.sub("", text))
            later(label.setText, text)


def _choices(panel: Panel) -> Iterator[str]:
    """What the controls above the figure are set to."""
    for control in panel.findChildren(QWidget):
        if panel.content.isAncestorOf(control) or not (control.isVisible() and control.isEnabled()):
            continue
        if isinstance(control, QCheckBox) and control.isChecked():
            yield control.text()
        elif isinstance(control, QComboBox | QAbstractSpinBox | QLineEdit):
            value = control.currentText() if isinstance(control, QComboBox) else control.text()
            # A field may show, greyed, the value that it stands for while it is empty.
            if not value and control.property("placeholderIsValue"):
                value = control.property("placeholderText")
            if value and (name := control.accessibleName()):
                yield f"{name[0].lower()}{name[1:]}: {value[:200]}"


def _draw_plots_afresh(content: QWidget, later: Later) -> None:
    """On screen, a plot's background and points are stamped from bitmaps."""
    for view in content.findChildren(QGraphicsView):
        later(view.setCacheMode, view.cacheMode())
        view.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)
        later(view.viewport().setAutoFillBackground, view.viewport().autoFillBackground())
        view.viewport().setAutoFillBackground(False)
    for item in plot_items(content):
        if isinstance(item, pg.ScatterPlotItem):
            item.setExportMode(True, {"antialias": True})
            later(item.setExportMode, False)


def _spread_out(content: QWidget, size: QSize) -> bool:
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
        _settle(content)
        hidden = QSize(0, 0)
        for area in areas:
            hidden = hidden.expandedTo(_hidden(area))
        hidden = hidden.boundedTo(LARGEST)
    for area in areas:
        # A long table shows the rows that the user has scrolled to.
        if not _is_long(area):
            area.verticalScrollBar().setValue(0)
        area.horizontalScrollBar().setValue(0)
    return not hidden.isNull() or any(map(_is_long, areas))


def _is_long(area: QAbstractScrollArea) -> bool:
    return isinstance(area, TableView) and len(area.table.rows) > MOST_ROWS


def _hidden(area: QAbstractScrollArea) -> QSize:
    if isinstance(area, TableView):
        down = 0 if _is_long(area) else area.verticalHeader().length() - area.viewport().height()
        # A table of fixed width beside a figure gains nothing from a wider page.
        across = min(area.full_width, area.maximumWidth()) - area.viewport().width()
        return QSize(across, down).expandedTo(QSize(0, 0))
    return QSize(area.horizontalScrollBar().maximum(), area.verticalScrollBar().maximum())


def _close_gaps(content: QWidget, later: Later) -> None:
    """What scrolls across the whole page ends where it has nothing more to show."""
    for area in content.findChildren(QAbstractScrollArea):
        if not area.isVisible() or area.width() < 0.9 * content.width():
            continue
        spare = 0
        if isinstance(area, TableView):
            spare = area.viewport().height() - area.verticalHeader().length()
        elif isinstance(area, QScrollArea) and (inner := area.widget()):
            used = np.flatnonzero(_ink(inner).any(1)).max(initial=0) + 8
            least = max(inner.minimumHeight(), inner.minimumSizeHint().height())
            spare = area.viewport().height() - max(int(used), least)
        if spare > 0:
            later(area.setMinimumHeight, area.minimumHeight())
            later(area.setMaximumHeight, area.maximumHeight())
            area.setFixedHeight(area.height() - spare)
            content.resize(content.width(), content.height() - spare)
            _settle(content)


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
        render(content, painter, QPoint(), content.rect())
    return image


def _ink(content: QWidget) -> Bools:
    """For each pixel, whether it is not white."""
    image = _picture(content)
    pixels = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), image.width())
    return np.not_equal(pixels, 0xFFFFFFFF)


def _inked(content: QWidget) -> QRect:
    ink = _ink(content)
    if not ink.any():
        return content.rect()
    (left, right), (top, bottom) = (np.flatnonzero(ink.any(axis))[[0, -1]] for axis in (0, 1))
    area = QRect(QPoint(int(left), int(top)), QPoint(int(right), int(bottom)))
    return area.adjusted(-2, -2, 2, 2).intersected(content.rect())
