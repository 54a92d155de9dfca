"""A pyqtgraph plot in the app's theme, with titled axes, zoom and a tooltip on every point."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QEnterEvent,
    QHelpEvent,
    QKeyEvent,
    QNativeGestureEvent,
    QPainter,
    QPen,
    QWheelEvent,
)
from PySide6.QtWidgets import QGridLayout, QToolTip, QWidget

from lmstudio.analysis.notation import compact, number
from lmstudio.arrays import Floats, Ints
from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import tooltip
from lmstudio.gui.widgets.canvas import (
    CENTRE,
    MOVES,
    Canvas,
    draw_legend,
    fill,
    outline,
    text_width,
    write,
)
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL
from lmstudio.gui.widgets.label_placing import LabelPlacer
from lmstudio.gui.widgets.markers import marker_path, paint_marker
from lmstudio.gui.widgets.plot_zoom import STEP, WHOLE, Span, ZoomBox, ZoomButtons

#: A model's colour number, a role of the theme, or a colour.
Ink = int | str | QColor
#: The room for an axis's title.
_TITLE = 17


@dataclass(frozen=True)
class _Series:
    """In the view's coordinates, which are logarithms on a logarithmic axis."""

    x: Floats
    y: Floats
    tip: Callable[[int], str]
    targets: Sequence[Any]
    #: The indexes of the points that are finite, and so are drawn.
    shown: Ints


def _backing() -> QColor:
    color = theme.current().color("card")
    color.setAlpha(200)
    return color


def _write_title(painter: QPainter, text: str, middle: float, room: float) -> None:
    """As near the middle of its axis as fits, and smaller or briefer where room is short."""
    for aside in (" (", " per "):
        if text_width(text, 9) > room:
            text = text.partition(aside)[0]
    size = next((size for size in (11, 10, 9) if text_width(text, size) <= room), 8)
    width = min(text_width(text, size), room)
    left = min(max(middle - width / 2, 0), room - width)
    write(painter, QRectF(left, 0, width, theme.current().px(_TITLE)), text, CENTRE, "muted", size)


def _color(ink: Ink) -> QColor:
    if isinstance(ink, QColor):
        return ink
    return theme.current().model_color(ink) if isinstance(ink, int) else theme.current().color(ink)


class _Axis(pg.AxisItem):  # type: ignore[misc]
    #: An empty plot has no range worth numbering.
    is_empty = True
    #: Whether its values are whole numbers, such as an order, with nothing between them.
    is_whole = False

    def tickValues(self, low: float, high: float, size: float) -> Any:
        if self.is_empty:
            return []
        levels = super().tickValues(low, high, size)
        if not self.is_whole or self.logMode:
            return levels
        if high - low <= 12:
            return [(1, np.arange(np.ceil(low), np.floor(high) + 1).tolist())]
        return [(step, [v for v in values if v == round(v)]) for step, values in levels]

    def logTickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        """Plain numbers, and between the powers of ten only as many as can be read."""
        decades = abs(self.range[1] - self.range[0])
        leading = (1,) if decades > 2.5 else (1, 2, 5)
        if decades < 0.8:
            return [f"{10**value:,.7g}" for value in values]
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
    """The axes' titles, the lines' names or a legend, and the point that the keyboard is on."""

    def __init__(self, plot: Plot) -> None:
        super().__init__(plot.accessibleName())
        self._plot = plot
        #: The series and the point that the arrow keys have reached.
        self._reached: tuple[int, int] | None = None
        #: Where the last `draw` wrote the name of each curve and level.
        self.names: dict[str, QRectF] = {}
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Left and right go along a series, and up and down to another."""
        key, plot, point = Qt.Key(event.key()), self._plot, self._point()
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Space):
            plot.choose(point)
        elif factor := {"+": STEP, "=": STEP, "-": 1 / STEP}.get(event.text()):
            around = QPointF(point[0].x[point[1]], point[0].y[point[1]]) if point else None
            plot.box.zoom_by(factor, around)
        elif event.text() == "0":
            plot.box.reset_zoom()
        elif key in MOVES and not self.cover.hides():
            across, down = MOVES[key] if point else (0, 0)
            series, index = self._reached or (0, 0)
            if point and across:
                last = len(point[0].shown) - 1
                if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                    across *= max(last // 20, 1)
                index = min(max(min(index, last) + across, 0), last)
            self._reached = series + down, index
            if point := self._point():
                self.setAccessibleDescription(point[0].tip(point[1]))
            self.update()
        else:
            event.ignore()

    def _point(self) -> tuple[_Series, int] | None:
        walkable = [series for series in self._plot.series if len(series.shown)]
        if not (walkable and self._reached):
            return None
        series = walkable[self._reached[0] % len(walkable)]
        return series, int(series.shown[min(self._reached[1], len(series.shown) - 1)])

    def draw(self, painter: QPainter) -> None:
        plot, px = self._plot, theme.current().px
        area = plot.item.vb.sceneBoundingRect()
        self._draw_names(painter, area)
        self._draw_titles(painter, area)
        if self.cover.hides():
            fill(painter, area.adjusted(0, 0, 1, 0), theme.current().color("inset"), 0)
            write(painter, area, f"? {CLICK_TO_REVEAL}", CENTRE, "muted")
        elif self.hasFocus() and not theme.current().printing and (point := self._point()):
            self._draw_reached(painter, area, *point)
        if plot.legend:
            painter.save()
            painter.translate(area.left(), 0)
            height = draw_legend(painter, area.width(), plot.legend)
            painter.restore()
            if height != plot.item.layout.getContentsMargins()[1]:
                plot.item.layout.setContentsMargins(px(_TITLE), height, px(8), px(_TITLE))

    def _draw_titles(self, painter: QPainter, area: QRectF) -> None:
        across, up = self._plot.titles
        painter.save()
        painter.translate(0, self.height() - theme.current().px(_TITLE))
        _write_title(painter, across, area.center().x(), self.width())
        painter.restore()
        painter.save()
        painter.translate(0, self.height())
        painter.rotate(-90)
        _write_title(painter, up, self.height() - area.center().y(), self.height())
        painter.restore()

    def _draw_reached(self, painter: QPainter, area: QRectF, series: _Series, index: int) -> None:
        look, px = theme.current(), theme.current().px
        at = self._plot.item.vb.mapViewToScene(QPointF(series.x[index], series.y[index]))
        outline(painter, QRectF(at.x() - px(7), at.y() - px(7), px(14), px(14)), look.color("text"))
        lines = series.tip(index).splitlines()
        width = min(max(text_width(line, 11) for line in lines) + px(8), area.width())
        box = QRectF(area.left(), area.top(), width, px(15) * len(lines))
        if at.y() < area.center().y():
            box.moveBottom(area.bottom())
        fill(painter, box, look.color("highlight"))
        for row, line in enumerate(lines):
            place = QRectF(box.left() + px(4), box.top() + px(15) * row, width - px(4), px(15))
            write(painter, place, line, size=11)

    def _draw_names(self, painter: QPainter, area: QRectF) -> None:
        """A name that finds no clear place gives way to its model's mark."""
        plot, px = self._plot, theme.current().px
        self.names = {}
        if not (plot.labels or plot.levels):
            return
        to_scene = plot.item.vb.mapViewToScene
        origin, unit = to_scene(QPointF(0, 0)), to_scene(QPointF(1, 1)) - to_scene(QPointF(0, 0))
        curves = (
            (origin.x() + unit.x() * s.x[s.shown], origin.y() + unit.y() * s.y[s.shown])
            for s in plot.series
        )
        placer = LabelPlacer(area, curves)

        def size_of(text: str) -> QSizeF:
            return QSizeF(min(text_width(text, 10) + 4, area.width() - 4), px(14))

        def name(place: QRectF, text: str, ink: Ink) -> None:
            self.names[text] = place
            fill(painter, place, _backing())
            write(painter, place, text, CENTRE, _color(ink), 10)

        for x, y, text, ink in plot.labels:
            end = to_scene(QPointF(x, y))
            if plot.box.zoom != WHOLE and not area.contains(end):
                continue
            if place := placer.at_end(end, size_of(text)):
                name(place, text, ink)
            elif isinstance(ink, int) and area.contains(end):
                paint_marker(painter, end, ink)
        heights = [to_scene(QPointF(0, y)).y() for y, _, _ in plot.levels]
        for height, (_, text, ink) in zip(heights, plot.levels, strict=True):
            if plot.box.zoom != WHOLE and not area.top() <= height <= area.bottom():
                continue
            size = size_of(text)
            place = placer.along(height, size, heights)
            if not place and sum(abs(other - height) < size.height() for other in heights) == 1:
                place = placer.on(height, size)
            if place:
                name(place, text, ink)
            elif isinstance(ink, int) and (place := placer.on(height, QSizeF(px(10), px(10)))):
                paint_marker(painter, place.center(), ink)


class Plot(QWidget):
    """Call `reset`, then add what there is to show. `item` is the pyqtgraph PlotItem."""

    #: The target of the point that was clicked.
    clicked = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        axes = {side: _Axis(side) for side in ("left", "bottom")}
        self.box = ZoomBox()
        self.view = pg.PlotWidget(viewBox=self.box, axisItems=axes, enableMenu=False)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.setAntialiasing(True)
        self.item = self.view.getPlotItem()
        self.item.hideButtons()
        self.series: list[_Series] = []
        self.labels: list[tuple[float, float, str, Ink]] = []
        self.levels: list[tuple[float, str, Ink]] = []
        #: The colour number and name of each model, drawn above the plot.
        self.legend: Sequence[tuple[int, str]] = ()
        self.titles = ("", "")
        #: Whether each axis is logarithmic.
        self.log = (False, False)
        self._style: object = None
        self._overlay = _Overlay(self)
        #: It hides the lines and points until the first click.
        self.cover = self._overlay.cover
        layers = QGridLayout(self)
        layers.setContentsMargins(0, 0, 0, 0)
        layers.addWidget(self.view, 0, 0)
        layers.addWidget(self._overlay, 0, 0)
        self.zoom_buttons = ZoomButtons(self.box)
        corner = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignRight
        layers.addWidget(self.zoom_buttons, 0, 0, corner)
        self.view.scene().sigMouseClicked.connect(self._click)
        self.view.viewport().installEventFilter(self)

    def reset(
        self,
        x_title: str,
        y_title: str,
        log_x: bool = False,
        log_y: bool = False,
        legend: Sequence[tuple[int, str]] = (),
        whole_x: bool = False,
    ) -> None:
        """An axis keeps its zoom for as long as it measures the same thing."""
        self._drop_outdated_zoom((x_title, y_title), (log_x, log_y))
        self.item.clear()
        self.item.getAxis("bottom").is_whole = whole_x
        self._set_empty(True)
        self.series, self.labels, self.legend, self.log = [], [], legend, (log_x, log_y)
        self.levels, self.titles, look = [], (x_title, y_title), theme.current()
        if self._style != (style := (look, log_x, log_y, bool(legend))):
            self._style = style
            self.view.setBackground(look.color("card"))
            margins = _TITLE, 20 if legend else 6, 8, _TITLE
            self.item.layout.setContentsMargins(*map(look.px, margins))
            self.item.setLogMode(log_x, log_y)
            for side in ("bottom", "left"):
                axis = self.item.getAxis(side)
                axis.enableAutoSIPrefix(False)
                axis.setPen(look.color("faint"))
                axis.setTextPen(look.color("muted"))
                axis.setStyle(tickFont=look.font(10), maxTickLevel=1, maxTextLevel=1)
                axis.setTickDensity(0.8 / look.zoom)
            self.item.showGrid(x=False, y=True, alpha=0.2)
        self.box.usual = WHOLE
        self.box.show_range()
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
        self._add(x, y, tip, targets, pen, self._symbol(ink, 7) if markers else {})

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
            symbol |= {"symbol": "o", "brush": None, "pen": pen}
        self._add(x, y, tip, targets, None, symbol)

    def level(self, y: float, ink: Ink, name: str) -> None:
        """A dashed line right across, named clear of curves. It does not widen the range."""
        pen = pg.mkPen(_color(ink), width=theme.current().line(1.3), style=Qt.PenStyle.DashLine)
        self.item.addItem(pg.InfiniteLine(float(self._viewed(y, 1)), 0, pen), ignoreBounds=True)
        self._set_empty(False)
        self.levels.append((float(self._viewed(y, 1)), name, ink))

    def label(self, x: float, y: float, ink: Ink, text: str) -> None:
        """Plain text as near to this end of a curve as the curves and other labels allow."""
        self.labels.append((float(self._viewed(x, 0)), float(self._viewed(y, 1)), text, ink))

    def set_range(
        self, x: tuple[float, float] | None = None, y: tuple[float, float] | None = None
    ) -> None:
        """In the data's own units, on logarithmic axes too."""
        across, up = self.box.usual
        self.box.usual = self._span(x, 0) if x else across, self._span(y, 1) if y else up
        self.box.show_range()

    def enterEvent(self, event: QEnterEvent) -> None:
        self.zoom_buttons.set_pointed_at(bool(self.series) and not self.cover.hides())

    def leaveEvent(self, event: QEvent) -> None:
        self.zoom_buttons.set_pointed_at(False)

    def choose(self, point: tuple[_Series, int] | None) -> None:
        if self.cover.hides():
            self.cover.reveal()
        elif point and len(point[0].targets):
            self.clicked.emit(point[0].targets[point[1]])

    def eventFilter(self, watched: Any, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            found = self._nearest(self.view.mapToScene(event.pos()))
            tip = found[0].tip(found[1]) if found else self._levels_near(event.pos().y())
            QToolTip.showText(
                event.globalPos(), tooltip(CLICK_TO_REVEAL if self.cover.hides() else tip)
            )
            return True
        if isinstance(event, QWheelEvent):
            if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                return False
            event.ignore()  # Qt then offers it to whatever scrolls around the plot.
            return True
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch:
            self.box.zoom_by(1 + event.value(), self.box.mapSceneToView(event.position()))
            return True
        return False

    def _drop_outdated_zoom(self, titles: tuple[str, str], log: tuple[bool, bool]) -> None:
        def measure(title: str, is_log: bool) -> tuple[str, bool]:
            # An aside, such as "(est.)", may come and go while a network trains.
            return title.partition(" (")[0], is_log

        before, after = map(measure, self.titles, self.log), map(measure, titles, log)
        across, up = (
            span if old == new else None
            for span, old, new in zip(self.box.zoom, before, after, strict=True)
        )
        if (across, up) != self.box.zoom:
            self.box.set_zoom((across, up))

    def _span(self, ends: tuple[float, float], axis: int) -> Span:
        low, high = self._viewed(ends, axis).tolist()
        return low, high

    def _set_empty(self, is_empty: bool) -> None:
        for axis in map(self.item.getAxis, ("bottom", "left")):
            # An axis keeps a picture of itself until its range changes.
            axis.is_empty, axis.picture = is_empty, None
            axis.update()

    def _levels_near(self, height: int) -> str:
        return "\n".join(
            f"{name}: {10**y if self.log[1] else y:.5g}"
            for y, name, _ in self.levels
            if abs(self.item.vb.mapViewToScene(QPointF(0, y)).y() - height) < theme.current().px(8)
        )

    def _viewed(self, values: ArrayLike, axis: int) -> Floats:
        array = np.asarray(values, float)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log10(array) if self.log[axis] else array

    def _symbol(self, ink: Ink, size: float) -> dict[str, Any]:
        return {
            "symbol": marker_path(ink) if isinstance(ink, int) else "o",
            "size": theme.current().px(size),
            "brush": _color(ink),
            "pen": None,
        }

    def _add(
        self,
        x: ArrayLike,
        y: ArrayLike,
        tip: Callable[[int], str],
        targets: Sequence[Any],
        pen: QPen | None,
        symbol: dict[str, Any],
    ) -> None:
        across, up = self._viewed(x, 0), self._viewed(y, 1)
        finite = np.isfinite(across) & np.isfinite(up)
        self.series.append(_Series(across, up, tip, targets, np.flatnonzero(finite)))
        if not finite.any():
            return
        self._set_empty(False)
        # These are quicker to add than a PlotDataItem. They ignore log mode, so take viewed values.
        shown = across[finite], up[finite]
        if pen is not None:
            self.item.addItem(pg.PlotCurveItem(*shown, pen=pen, antialias=True))
        if symbol:
            self.item.addItem(pg.ScatterPlotItem(*shown, antialias=True, **symbol))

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
        self.choose(self._nearest(event.scenePos()))
