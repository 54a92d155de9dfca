"""A pyqtgraph plot in the app's theme, with titled axes and a tooltip on every point."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QPainter
from PySide6.QtWidgets import QGridLayout, QToolTip, QWidget

from lmstudio.analysis.notation import compact, number
from lmstudio.arrays import Floats
from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import tooltip
from lmstudio.gui.widgets.canvas import RIGHT, Canvas, draw_legend, fill, text_width, write
from lmstudio.gui.widgets.markers import marker_path, paint_marker

#: A model's colour number, a role of the theme, or a colour.
Ink = int | str | QColor


@dataclass(frozen=True)
class _Series:
    """In the view's coordinates, which are logarithms on a logarithmic axis."""

    x: Floats
    y: Floats
    tip: Callable[[int], str]
    targets: Sequence[Any]


def _color(ink: Ink) -> QColor:
    if isinstance(ink, QColor):
        return ink
    return theme.current().model_color(ink) if isinstance(ink, int) else theme.current().color(ink)


class _Axis(pg.AxisItem):  # type: ignore[misc]
    def updateAutoSIPrefix(self) -> None:
        """Never scale the ticks. pyqtgraph does so on a new title even when prefixes are off."""

    def logTickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        """Plain numbers, and between the powers of ten only as many as can be read."""
        decades = abs(self.range[1] - self.range[0])
        leading = (1,) if decades > 2.5 else (1, 2, 5) if decades > 0.8 else range(1, 10)
        plain = (float(f"{10**value:.3g}") for value in values)
        return [
            (compact(int(v)) if 10_000 <= v < 1e12 else number(v))
            if int(f"{v:e}"[0]) in leading
            else ""
            for v in plain
        ]

    def logTickValues(self, low: float, high: float, size: float, usual: Any) -> Any:
        if high - low > 0.8:
            return super().logTickValues(low, high, size, usual)
        spacing, values = self._linear_ticks(10**low, 10**high, size)
        return [(spacing, np.log10([value for value in values if value > 0]).tolist())]

    def _linear_ticks(self, low: float, high: float, size: float) -> tuple[float, list[float]]:
        spacing = self.tickSpacing(low, high, size)[0][0]
        return spacing, (np.arange(np.ceil(low / spacing), high / spacing) * spacing).tolist()


class _Overlay(Canvas):
    """Names written beside their lines and moved apart, or else a legend."""

    def __init__(self, plot: Plot) -> None:
        super().__init__("")
        self._plot = plot
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def draw(self, painter: QPainter) -> None:
        plot, px = self._plot, theme.current().px
        self._draw_labels(painter, plot.labels)
        self._draw_levels(painter)
        if plot.legend:
            area = plot.item.vb.sceneBoundingRect()
            painter.translate(area.left(), 0)
            height = draw_legend(painter, area.width(), plot.legend)
            if height != plot.item.layout.getContentsMargins()[1]:
                plot.item.layout.setContentsMargins(0, height, px(8), 0)

    def _draw_levels(self, painter: QPainter) -> None:
        """From the lowest up. A name with no room above its line gives way to its model's mark."""
        box, px = self._plot.item.vb, theme.current().px
        area, free_from, marks = box.sceneBoundingRect(), math.inf, 0
        for y, text, ink in sorted(self._plot.levels, key=lambda level: level[0]):
            bottom = box.mapViewToScene(QPointF(0, y)).y() - 1
            if bottom <= free_from:
                free_from = bottom - px(13)
                place = QRectF(area.left() + px(4), free_from, area.width() - px(4), px(13))
                write(painter, place, text, color=_color(ink), size=10)
            elif isinstance(ink, int):
                marks += 1
                paint_marker(painter, QPointF(area.center().x() + px(12) * marks, bottom + 1), ink)

    def _draw_labels(self, painter: QPainter, wanted: Sequence[tuple[float, str, Ink]]) -> None:
        box = self._plot.item.vb
        area, line = box.sceneBoundingRect(), theme.current().px(13)
        labels = sorted(
            ((box.mapViewToScene(QPointF(0, y)).y(), text, ink) for y, text, ink in wanted),
            key=lambda label: -label[0],
        )
        bottoms: list[float] = []
        for y, _, _ in labels:
            bottoms.append(min(y - 1, bottoms[-1] - line if bottoms else area.bottom()))
        backing = theme.current().color("card")
        backing.setAlpha(200)
        for index, (bottom, (_, text, ink)) in enumerate(zip(bottoms, labels, strict=True)):
            bottom = max(bottom, area.top() + line * (len(labels) - index))
            width = min(text_width(text, 10) + 4, area.width())
            place = QRectF(area.right() - width, bottom - line, width, line - 1)
            fill(painter, place, backing)
            write(painter, place, text, RIGHT, _color(ink), 10)


class Plot(QWidget):
    """Call `reset`, then add what there is to show. `item` is the pyqtgraph PlotItem."""

    #: The target of the point that was clicked.
    clicked = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        axes = {side: _Axis(side) for side in ("left", "bottom")}
        self.view = pg.PlotWidget(axisItems=axes, enableMenu=False)
        self.view.setAccessibleName(name)
        self.view.setAntialiasing(True)
        self.item = self.view.getPlotItem()
        self.item.setMouseEnabled(False, False)
        self.item.hideButtons()
        self.series: list[_Series] = []
        self.labels: list[tuple[float, str, Ink]] = []
        self.levels: list[tuple[float, str, Ink]] = []
        #: The colour number and name of each model, drawn above the plot.
        self.legend: Sequence[tuple[int, str]] = ()
        self._log = (False, False)
        self._style: object = None
        self._overlay = _Overlay(self)
        layers = QGridLayout(self)
        layers.setContentsMargins(0, 0, 0, 0)
        layers.addWidget(self.view, 0, 0)
        layers.addWidget(self._overlay, 0, 0)
        self.view.scene().sigMouseClicked.connect(self._click)
        self.view.viewport().installEventFilter(self)

    def reset(
        self,
        x_title: str,
        y_title: str,
        log_x: bool = False,
        log_y: bool = False,
        legend: Sequence[tuple[int, str]] = (),
    ) -> None:
        """Titles are the app's own words, with their units: pyqtgraph reads them as HTML."""
        self.item.clear()
        self.series, self.labels, self.legend, self._log = [], [], legend, (log_x, log_y)
        self.levels, look = [], theme.current()
        if self._style != (style := (look, x_title, y_title, log_x, log_y, bool(legend))):
            self._style = style
            self.view.setBackground(look.color("card"))
            self.item.layout.setContentsMargins(0, look.px(20 if legend else 6), look.px(8), 0)
            self.item.setLogMode(log_x, log_y)
            for side, title in (("bottom", x_title), ("left", y_title)):
                axis = self.item.getAxis(side)
                axis.enableAutoSIPrefix(False)
                axis.setPen(look.color("faint"))
                axis.setTextPen(look.color("muted"))
                axis.setStyle(tickFont=look.font(10), maxTickLevel=1, maxTextLevel=1)
                axis.setTickDensity(0.8 / look.zoom)
                css = {"color": look.color("muted").name(), "font-size": f"{look.px(11)}px"}
                axis.setLabel(title, **css)
            self.item.showGrid(x=False, y=True, alpha=0.2)
        self.item.enableAutoRange()
        self._overlay.update()

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        ink: Ink,
        tip: Callable[[int], str],
        width: float = 2,
        dashed: bool = False,
        markers: bool = False,
        targets: Sequence[Any] = (),
    ) -> None:
        """`tip(i)` is the plain-text tooltip of point i. Infinite points are left out."""
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        pen = pg.mkPen(_color(ink), width=theme.current().line(width), style=style)
        self._add(x, y, tip, targets, pen=pen, **(self._symbol(ink, 7) if markers else {}))

    def points(
        self,
        x: ArrayLike,
        y: ArrayLike,
        ink: Ink,
        tip: Callable[[int], str],
        size: float = 7,
        ring: bool = False,
        targets: Sequence[Any] = (),
    ) -> None:
        """A model's points have its shape. A `ring` singles a point out, such as the best."""
        symbol = self._symbol(ink, size)
        if ring:
            pen = pg.mkPen(_color(ink), width=theme.current().line(1.5))
            symbol |= {"symbol": "o", "symbolBrush": None, "symbolPen": pen}
        self._add(x, y, tip, targets, pen=None, **symbol)

    def level(self, y: float, ink: Ink, name: str) -> None:
        """A dashed line right across, with its name at the left. It does not widen the range."""
        pen = pg.mkPen(_color(ink), width=theme.current().line(1.3), style=Qt.PenStyle.DashLine)
        self.item.addItem(pg.InfiniteLine(float(self._viewed(y, 1)), 0, pen), ignoreBounds=True)
        self.levels.append((float(self._viewed(y, 1)), name, ink))

    def label(self, y: float, ink: Ink, text: str) -> None:
        """Plain text at the right edge, as near this height as other labels allow."""
        self.labels.append((float(self._viewed(y, 1)), text, ink))

    def set_range(
        self, x: tuple[float, float] | None = None, y: tuple[float, float] | None = None
    ) -> None:
        """In the data's own units, on logarithmic axes too."""
        if x:
            self.item.setXRange(*self._viewed(x, 0), padding=0.02)
        if y:
            self.item.setYRange(*self._viewed(y, 1), padding=0.06)

    def eventFilter(self, watched: Any, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            found = self._nearest(self.view.mapToScene(event.pos()))
            tip = found[0].tip(found[1]) if found else self._levels_near(event.pos().y())
            QToolTip.showText(event.globalPos(), tooltip(tip))
            return True
        return False

    def _levels_near(self, height: int) -> str:
        return "\n".join(
            f"{name}: {10**y if self._log[1] else y:.5g}"
            for y, name, _ in self.levels
            if abs(self.item.vb.mapViewToScene(QPointF(0, y)).y() - height) < theme.current().px(8)
        )

    def _viewed(self, values: ArrayLike, axis: int) -> Floats:
        array = np.asarray(values, float)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log10(array) if self._log[axis] else array

    def _symbol(self, ink: Ink, size: float) -> dict[str, Any]:
        return {
            "symbol": marker_path(ink) if isinstance(ink, int) else "o",
            "symbolSize": theme.current().px(size),
            "symbolBrush": _color(ink),
            "symbolPen": None,
        }

    def _add(
        self,
        x: ArrayLike,
        y: ArrayLike,
        tip: Callable[[int], str],
        targets: Sequence[Any],
        **style: Any,
    ) -> None:
        series = _Series(self._viewed(x, 0), self._viewed(y, 1), tip, targets)
        self.series.append(series)
        finite = np.isfinite(series.x) & np.isfinite(series.y)
        if finite.any():
            shown = np.asarray(x, float)[finite], np.asarray(y, float)[finite]
            self.item.addItem(pg.PlotDataItem(*shown, antialias=True, **style))

    def _nearest(self, place: QPointF) -> tuple[_Series, int] | None:
        point = self.item.vb.mapSceneToView(place)
        across, up = self.item.vb.viewPixelSize()
        best, reach = None, float(theme.current().px(14))
        for series in filter(lambda series: len(series.x), self.series):
            distances = np.hypot((series.x - point.x()) / across, (series.y - point.y()) / up)
            index = int(np.argmin(np.nan_to_num(distances, nan=np.inf)))
            if distances[index] <= reach:
                best, reach = (series, index), distances[index]
        return best

    def _click(self, event: Any) -> None:
        found = self._nearest(event.scenePos())
        if found and len(found[0].targets):
            self.clicked.emit(found[0].targets[found[1]])
