"""Each layer's activations, gradients and updates over a run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QResizeEvent
from PySide6.QtWidgets import QGridLayout

from lmstudio.analysis.networks.layer_health import (
    LARGEST_UPDATE,
    SMALLEST_UPDATE,
    by_layer,
    warnings,
)
from lmstudio.analysis.table import Record
from lmstudio.gui import terms, theme
from lmstudio.gui.inside_panel import InsidePanel
from lmstudio.gui.widgets.basics import Label, column, holder
from lmstudio.gui.widgets.canvas import Canvas, fill, text_width, write
from lmstudio.gui.widgets.plot import Plot
from lmstudio.models.capabilities import HasFeatures
from lmstudio.models.history import LayerPoint


class _Measure(NamedTuple):
    title: str
    axis: str
    about: str
    logarithmic: bool
    factor: float = 1


#: By the field of `LayerPoint`.
_MEASURES = {
    "activation": _Measure(
        "Activations", "root mean square", "How large the layer's outputs are.", False
    ),
    "saturated": _Measure(
        "Saturated units",
        "% of outputs",
        terms.SATURATION,
        False,
        100,
    ),
    "gradient": _Measure(
        "Gradients", "root mean square", "How large the gradients of its weights are.", True
    ),
    "update": _Measure(
        "Update sizes",
        "% of the weights",
        "How far one step moves the layer's weights, beside their own size.",
        True,
        100,
    ),
}
_HEALTHY = "Few units are saturated, and the updates are of a usual size."


def _layer_color(number: int, count: int) -> QColor:
    """From violet at the input to red at the output."""
    lightness = 0.66 if theme.current().dark else 0.42
    return QColor.fromHslF(0.76 * (1 - number / max(count - 1, 1)), 0.65, lightness)


class _Legend(Canvas):
    def __init__(self) -> None:
        super().__init__("The layers' colours")
        self.layers: Sequence[str] = ()

    def draw(self, painter: QPainter) -> None:
        px, at = theme.current().px, QPointF()
        for n, layer in enumerate(self.layers):
            width = text_width(layer) + px(32)
            if at.x() and at.x() + width > self.width():
                at = QPointF(0, at.y() + px(16))
            swatch = QRectF(at.x(), at.y() + px(6), px(14), px(4))
            fill(painter, swatch, _layer_color(n, len(self.layers)), 1)
            write(painter, QRectF(at.x() + px(18), at.y(), width - px(18), px(16)), layer)
            at += QPointF(width, 0)
        self.setFixedHeight(round(at.y()) + px(16))


class LayersPanel(InsidePanel):
    def build(self) -> None:
        super().build()
        titles = {field: measure.title.lower() for field, measure in _MEASURES.items()}
        self.measure = self.choice("measure", {"all": "all four", **titles}, "show")
        self.verdict, self.legend = Label(wrap=True), _Legend()
        self.plots = {field: Plot(measure.title) for field, measure in _MEASURES.items()}
        self._tiles = {
            field: holder(
                column(
                    Label(m.title, "strong", tip=m.about), self.plots[field], spacing=0, stretch=1
                )
            )
            for field, m in _MEASURES.items()
        }
        self._grid = QGridLayout()
        self._lay_out_plots(4)
        self.body.addWidget(self.verdict)
        self.body.addLayout(self._grid, 1)
        self.body.addWidget(self.legend)
        self.reveal = self.reveal_button(self.verdict)
        self._points: tuple[LayerPoint, ...] = ()
        self._drawn: object = None

    def refresh(self) -> None:
        what = "Each layer's activations, gradients and updates"
        if not (entry := self.model_with(HasFeatures, what)):
            return
        self._points = entry.history.layers if entry.history else ()
        if not self._points:
            train = partial(self.workspace.train, entry.id)
            action = "" if entry.status == "working" else "Train further"
            self.hint(f"{what} will appear here as it trains.", action, train)
            return
        wanted = self.measure.currentData()
        if self._drawn == (drawn := (self._points, wanted, theme.current())):
            return
        self._drawn, layers = drawn, by_layer(self._points)
        self.verdict.setText(" ".join(warnings(self._points)) or _HEALTHY)
        self.legend.layers = list(layers)
        self.legend.setMinimumHeight(theme.current().px(16))
        self.legend.update()
        for field, tile in self._tiles.items():
            has_figures = any(getattr(point, field) is not None for point in self._points)
            tile.setVisible(wanted == field or (wanted == "all" and has_figures))
            self._draw(field, layers)

    def records(self) -> Iterator[Record]:
        return map(asdict, self._points)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out_plots(
            2 if self.height() > max(theme.current().px(460), self.width() / 2.6) else 4
        )

    def _lay_out_plots(self, across: int) -> None:
        for n, tile in enumerate(self._tiles.values()):
            self._grid.removeWidget(tile)
            self._grid.addWidget(tile, *divmod(n, across))

    def _draw(self, field: str, layers: dict[str, list[LayerPoint]]) -> None:
        plot, measure = self.plots[field], _MEASURES[field]
        plot.reset("step", measure.axis, log_x=True, log_y=measure.logarithmic)
        drawn: list[float] = []
        for n, (layer, points) in enumerate(layers.items()):
            known = [(p.step, getattr(p, field)) for p in points if getattr(p, field) is not None]
            steps, figures = [step for step, _ in known], [f * measure.factor for _, f in known]
            tip = partial(_tip, f"{layer}, {measure.axis}", steps, figures)
            plot.line(
                steps, figures, _layer_color(n, len(layers)), tip, 1.6, markers=len(known) < 3
            )
            drawn += [figure for figure in figures if figure > 0]
        if field == "saturated":
            plot.set_range(y=(0, 100))
        elif field == "update":
            low, high = 100 * SMALLEST_UPDATE, 100 * LARGEST_UPDATE
            plot.level(high, "muted", "large")
            plot.level(low, "muted", "small")
            plot.set_range(y=(min([low, *drawn]), max([2 * high, *drawn])))


def _tip(name: str, steps: Sequence[int], figures: Sequence[float], n: int) -> str:
    return f"{name}: {figures[n]:.4g} at step {steps[n]:,}"
