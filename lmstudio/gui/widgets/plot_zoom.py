"""Zooming and panning a plot. The plain wheel is left to whatever scrolls around it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtWidgets import QFrame

from lmstudio.gui.widgets.basics import button, row

#: The ends of an axis in the view's coordinates, which are logarithms on a logarithmic axis.
Span = tuple[float, float]
#: Across and up. None leaves an axis to the plot.
Spans = tuple[Span | None, Span | None]

WHOLE: Spans = (None, None)
STEP = 1.5
_HOW = "Or drag a box, or hold Ctrl and turn the wheel. Once zoomed in, a drag pans."
#: Pixels. A box that is thinner than this zooms along its length alone.
_THIN = 8
#: The narrowest span, as a part of the size of its ends. Ticks would all read the same below it.
_NARROWEST = 1e-5


class ZoomBox(pg.ViewBox):  # type: ignore[misc]
    """It keeps the user's range apart from the panel's, so that a redraw does not undo a zoom."""

    zoom_changed = Signal()

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.zoom: Spans = WHOLE
        #: What the panel asked for. Where it did not, the axis fits the data.
        self.usual: Spans = WHOLE
        #: The range before the first zoom. Zooming out ends there.
        self._whole: list[Span] = []
        self._drawing_box = False

    def set_zoom(self, zoom: Spans) -> None:
        if self.zoom == WHOLE:
            self._whole = [(low, high) for low, high in self.viewRange()]
        self.zoom = zoom
        self.show_range()
        self.zoom_changed.emit()

    def reset_zoom(self) -> None:
        self.set_zoom(WHOLE)

    def show_range(self) -> None:
        for axis, set_range in enumerate((self.setXRange, self.setYRange)):
            if zoomed := self.zoom[axis]:
                set_range(*zoomed, padding=0)
            elif usual := self.usual[axis]:
                set_range(*usual, padding=(0.02, 0.06)[axis])
            else:
                self.enableAutoRange(axis)

    def zoom_by(
        self, factor: float, around: QPointF | None = None, only_axis: int | None = None
    ) -> None:
        """Around a point in the view's coordinates, or the middle."""
        zoom = list(self.zoom)
        for axis in (0, 1) if only_axis is None else (only_axis,):
            if factor < 1 and zoom[axis] is None:
                continue
            low, high = self.viewRange()[axis]
            fixed = (low + high) / 2 if around is None else (around.x(), around.y())[axis]
            low, high = fixed - (fixed - low) / factor, fixed + (high - fixed) / factor
            if factor < 1 and high - low >= 0.999 * np.ptp(self._whole[axis]):
                zoom[axis] = None
            elif _is_readable(low, high):
                zoom[axis] = low, high
        self.set_zoom((zoom[0], zoom[1]))

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        """The plot lets the wheel through only with Ctrl. Over an axis, that alone zooms."""
        self.zoom_by(1.25 ** (event.delta() / 120), self.mapSceneToView(event.scenePos()), axis)
        event.accept()

    def mouseClickEvent(self, event: Any) -> None:
        if event.double():
            self.reset_zoom()

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        event.accept()
        if event.isStart():
            shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._drawing_box = self.zoom == WHOLE or bool(shift)
        start, now = event.buttonDownScenePos(), event.scenePos()
        if not self._drawing_box:
            self._pan(self.mapSceneToView(event.lastScenePos()) - self.mapSceneToView(now))
        elif event.isFinish():
            self.rbScaleBox.hide()
            self._zoom_to(start, now)
        else:
            self.updateScaleBox(self.mapFromScene(start), self.mapFromScene(now))

    def _pan(self, by: QPointF) -> None:
        across, up = (
            (span[0] + step, span[1] + step) if span else None
            for span, step in zip(self.zoom, (by.x(), by.y()), strict=True)
        )
        self.set_zoom((across, up))

    def _zoom_to(self, corner: QPointF, opposite: QPointF) -> None:
        first, second = self.mapSceneToView(corner), self.mapSceneToView(opposite)
        ends = sorted((first.x(), second.x())), sorted((first.y(), second.y()))
        pixels = abs(corner.x() - opposite.x()), abs(corner.y() - opposite.y())
        across, up = (
            (low, high) if length >= _THIN and _is_readable(low, high) else before
            for (low, high), length, before in zip(ends, pixels, self.zoom, strict=True)
        )
        self.set_zoom((across, up))


class ZoomButtons(QFrame):
    """They show while the pointer is over the plot, and for as long as it is zoomed."""

    def __init__(self, box: ZoomBox) -> None:
        super().__init__()
        self._box, self._pointed_at = box, False
        self.setProperty("role", "inset")
        self.reset = button("Reset zoom", box.reset_zoom, "link", "Or double-click the plot")
        self.closer = button("+", lambda: box.zoom_by(STEP), "icon", f"Zoom in. {_HOW}")
        self.further = button("−", lambda: box.zoom_by(1 / STEP), "icon", "Zoom out")
        for each in (self.reset, self.closer, self.further):
            # The plot itself takes the keys +, - and 0.
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(row(self.reset, self.further, self.closer, spacing=0))
        box.zoom_changed.connect(self._follow)
        self.hide()

    def set_pointed_at(self, pointed_at: bool) -> None:
        self._pointed_at = pointed_at
        self._follow()

    def _follow(self) -> None:
        is_zoomed = self._box.zoom != WHOLE
        self.reset.setVisible(is_zoomed)
        self.further.setEnabled(is_zoomed)
        self.setVisible(is_zoomed or self._pointed_at)


def _is_readable(low: float, high: float) -> bool:
    return high - low > _NARROWEST * max(abs(low), abs(high), 1e-9)
