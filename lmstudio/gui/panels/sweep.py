"""Perplexity against a setting or the amount of training text, with the best point to adopt."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox, QPushButton

from lmstudio.analysis.experiments import sweep
from lmstudio.analysis.experiments.sweep import AMOUNT, SweepPoint
from lmstudio.analysis.notation import number
from lmstudio.analysis.table import Record
from lmstudio.gui import terms, theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, button, discard, holder, literal, tooltip
from lmstudio.gui.widgets.flow import FlowLayout
from lmstudio.gui.widgets.markers import marker_icon
from lmstudio.gui.widgets.plot import Plot
from lmstudio.gui.widgets.progress_line import ProgressLine
from lmstudio.models.fitting import FitRequest
from lmstudio.settings import Setting
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.jobs import JobProgress
from lmstudio.workspace.options import Option

Curve = tuple[SweepPoint, ...]
_RANGES = {"best": "near the best", "all": "everything"}
#: "Near the best" reaches up to this many times the lowest validation perplexity.
_NEAR = 3
#: The name of a setting, or `AMOUNT`.
_AXIS = Option("sweep.setting", str, "")


class SweepPanel(Panel):
    def build(self) -> None:
        self.axes = QComboBox()
        self.axes.setAccessibleName("Setting to sweep")
        self.axes.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.axes.activated.connect(
            lambda index: self.selection.set_option(_AXIS, self.axes.itemData(index))
        )
        self.controls.addWidget(Label("Vary", "muted"))
        self.controls.addWidget(self.axes)
        measures = {"perplexity": "perplexity", "loss": "cross-entropy"}
        self.measure = self.choice("y", measures, "show")
        self.training = QCheckBox("Training text (dashed)")
        self.training.setChecked(True)
        self.option("training", self.training, "training")
        self.range = self.choice("range", _RANGES)
        self.range.setAccessibleName("Vertical range")
        self.range.setToolTip(tooltip("How much of the vertical axis to show."))
        self.controls.addWidget(self.range)
        self.plot = Plot("Sweep")
        self.plot.clicked.connect(lambda target: self._adopt(*target))
        self.plot.cover.changed.connect(self.invalidate)
        self._actions = FlowLayout()
        self.buttons: list[QPushButton] = []
        self.note = Label(role="muted", wrap=True)
        self._run = ProgressLine(self._stop_networks)
        self._run.hide()
        self._clock = QTimer(self, interval=200)
        self._clock.timeout.connect(self._follow_run)
        self.body.addWidget(self.plot, 1)
        for widget in (self.note, holder(self._actions), self._run):
            self.body.addWidget(widget)
        self._axis = ""
        self._settings: dict[str, Setting] = {}
        #: By the model's id: what is swept, and the points so far.
        self._requests: dict[int, FitRequest] = {}
        self.curves: dict[int, Curve] = {}
        #: The curves that take moments. Those of training runs are in `workspace.sweeps`.
        self._quick: dict[tuple[FitRequest, str], Curve] = {}
        self._drawn: object = None
        self._offers: list[partial[None]] = []

    def refresh(self) -> None:
        what = "Perplexity against any setting"
        if self.needs_models(what):
            return
        requests = {
            entry.id: entry.request
            for entry in self.workspace.shown
            if entry.request and sweep.can_sweep(entry.request, AMOUNT)
        }
        if not requests:
            self.hint(
                f"{what} will appear here for models trained here.", "Add a model", "add_model"
            )
            return
        chosen = requests.get(self.selection.model_id or 0) or next(iter(requests.values()))
        # Perplexities of different texts or vocabularies do not belong on one axis.
        requests = {i: r for i, r in requests.items() if r.dataset is chosen.dataset}
        axis = self._axis = self._offer_axes(list(requests.values()), chosen)
        self._requests = {
            model_id: sweep.apart_from(request, axis)
            for model_id, request in requests.items()
            if sweep.can_sweep(request, axis)
        }
        self._gather_curves()
        measure = self.measure.currentText().capitalize()
        self.title = f"{measure} against {self._axis_title()}"
        self.set_subtitle("lower is better")
        self._follow_run()
        self._draw()

    def records(self) -> Iterator[Record]:
        """A row for each value, and a column for each curve."""
        columns: dict[str, dict[float, float]] = {}
        for model_id, curve in self.curves.items():
            name, measure = self._name(self.workspace.entry(model_id)), self._measure_title()
            columns[f"{name}: validation {measure}"] = {
                p.value: self._height(p.validation) for p in curve
            }
            if self.training.isChecked() or curve[0].validation is None:
                columns[f"{name}: training {measure}"] = {
                    p.value: self._height(p.training) for p in curve
                }
        for value in sorted({value for heights in columns.values() for value in heights}):
            cells = {name: heights.get(value) for name, heights in columns.items()}
            yield {self._axis_title(): value, **cells}

    def _gather_curves(self) -> None:
        axis, curves = self._axis, {}
        quick = [(r, axis) for r in self._requests.values() if not sweep.is_slow(r, axis)]
        self._quick = {key: curve for key, curve in self._quick.items() if key in quick}
        self.forget(keep=lambda name: name in quick)
        for model_id, request in self._requests.items():
            if (key := (request, axis)) in quick:
                then = partial(self._show, key)
                self.ask(_sweep, *key, then=then, lane="slow", name=key, partial_results=True)
                curves[model_id] = self._quick.get(key, ())
            else:
                curves[model_id] = self.workspace.sweeps.points(request, axis)
        self.curves = {model_id: curve for model_id, curve in curves.items() if curve}

    def _offer_axes(self, requests: list[FitRequest], chosen: FitRequest) -> str:
        settings = {n: s for one in requests for n, s in sweep.numeric_settings(one.spec).items()}
        if list(settings) != list(self._settings) or not self.axes.count():
            self.axes.clear()
            for name, setting in settings.items():
                self.axes.addItem(setting.label, name)
            self.axes.addItem("amount of training text", AMOUNT)
        self._settings = settings
        self.axes.setItemText(self.axes.findData("k"), self.notation.added)
        liked = (
            self.selection.option(_AXIS),
            chosen.spec.kind.main_setting,
            "order",
        )
        axis = next((name for name in liked if name == AMOUNT or name in settings), AMOUNT)
        self.axes.setCurrentIndex(self.axes.findData(axis))
        return str(axis)

    def _axis_title(self) -> str:
        if self._axis == AMOUNT:
            datasets = [request.dataset for request in self._requests.values() if request.dataset]
            return f"training text ({datasets[0].tokenizer.unit}s)"
        return self.notation.added if self._axis == "k" else self._settings[self._axis].label

    @property
    def _as_loss(self) -> bool:
        return bool(self.measure.currentData() == "loss")

    def _measure_title(self) -> str:
        return f"cross-entropy ({self.notation.unit})" if self._as_loss else "perplexity"

    def _height(self, perplexity: float | None) -> float:
        if perplexity is None:
            return math.nan
        return self.notation.from_nats(math.log(perplexity)) if self._as_loss else perplexity

    def _name(self, entry: ModelEntry) -> str:
        return entry.name_at_any_order if self._axis == "order" else entry.name

    def _show(self, key: tuple[FitRequest, str], curve: Curve) -> None:
        self._quick[key] = curve
        self.invalidate()

    def _draw(self) -> None:
        axis, title = self._axis, self._axis_title()
        curves = [(self.workspace.entry(i), curve) for i, curve in self.curves.items()]
        self._offer_actions([] if self.plot.cover.hides() else curves)
        named = [(entry.color, entry.name, curve) for entry, curve in curves]
        error = self.workspace.sweeps.error
        titles = title, self._measure_title()
        near = _near_the_best(list(self.curves.values()))
        self.range.setVisible(near is not None)
        choices = self.training.isChecked(), self.range.currentData()
        drawn = (named, titles, choices, self._waiting(), error, theme.current())
        if drawn == self._drawn:
            return
        self._drawn = drawn
        log_x = axis == AMOUNT or sweep.is_logarithmic(self._settings[axis])
        legend = [(entry.color, self._name(entry)) for entry, _ in curves]
        whole_x = axis == AMOUNT or self._settings[axis].type is int
        self.plot.reset(*titles, log_x, not self._as_loss, legend, whole_x)
        notes = [error] if error else []
        if near and self.range.currentData() == "best":
            self.plot.set_range(y=(self._height(near[0]), self._height(near[1])))
        for entry, curve in curves:
            x, training = [p.value for p in curve], [self._height(p.training) for p in curve]
            validation = [self._height(p.validation) for p in curve]
            name = self._name(entry)
            tip, targets = partial(_tip, name, title, curve), [(entry.id, v) for v in x]
            if self.training.isChecked() or curve[0].validation is None:
                self.plot.line(x, training, entry.color, tip, 1.2, dashed=True, targets=targets)
            self.plot.line(x, validation, entry.color, tip, markers=True, targets=targets)
            if best := sweep.best(curve):
                place = [best.value], [self._height(best.validation)]
                tip = partial(_tip, f"Best for {name}", title, (best,))
                self.plot.points(*place, entry.color, tip, 17, True, [(entry.id, best.value)])
            if zeros := validation.count(math.inf):
                notes.append(f"{name} is ∞ on validation text at {zeros} of {len(x)} points.")
        if any(curve[0].validation is None for _, curve in curves):
            notes.append("There is no validation text, so no point is best.")
        elif not curves and self._requests and self._waiting().keys() == self._requests.keys():
            notes.append("Each point of this sweep is a training run, so it waits for you.")
        self.note.say(" ".join(notes))

    def _waiting(self) -> dict[int, int]:
        """For each model whose sweep waits for the user, the training runs that are left."""
        axis, sweeps = self._axis, self.workspace.sweeps
        left = {
            model_id: len(sweep.values_to_try(request, axis)) - len(sweeps.points(request, axis))
            for model_id, request in self._requests.items()
            if sweep.is_slow(request, axis) and not sweeps.is_running(request, axis)
        }
        return {model_id: runs for model_id, runs in left.items() if runs > 0}

    def _offer_actions(self, curves: list[tuple[ModelEntry, Curve]]) -> None:
        offers = []
        for entry, curve in curves:
            if (best := sweep.best(curve)) and self._axis != AMOUNT:
                in_use = sweep.with_value(entry.spec, self._axis, best.value) == entry.spec
                text = f"{'✓' if in_use else 'Use'} {self._axis_title()} = {best.value:g}"
                tip = (
                    f"The best point of {self._name(entry)}: validation perplexity "
                    f"{number(best.validation, 4)}. {terms.VALIDATION}"
                )
                offers.append((text, tip, entry.color, partial(self._adopt, entry.id, best.value)))
        for model_id, runs in self._waiting().items():
            entry = self.workspace.entry(model_id)
            text, tip = f"Sweep {entry.name} ({runs} training runs)", "Each point is a full run."
            offers.append((text, tip, entry.color, partial(self._start, model_id)))
        self._offers = [action for _, _, _, action in offers]
        # Buttons are reused, so that one keeps the keyboard's focus when its words change.
        while len(self.buttons) > len(offers):
            discard(self.buttons.pop())
        while len(self.buttons) < len(offers):
            self.buttons.append(button("", partial(self._take_offer, len(self.buttons))))
            self._actions.addWidget(self.buttons[-1])
        for made, (text, tip, color, _) in zip(self.buttons, offers, strict=True):
            made.setText(literal(text))
            made.setToolTip(tooltip(tip))
            made.setAccessibleName(f"{text}. {tip}")
            made.setIcon(marker_icon(color))
            made.show()

    def _take_offer(self, index: int) -> None:
        self._offers[index]()

    def _adopt(self, model_id: int, value: float) -> None:
        if self._axis != AMOUNT:
            spec = sweep.with_value(self.workspace.entry(model_id).spec, self._axis, value)
            changes = {self._axis: getattr(spec.settings, self._axis)}
            self.workspace.edit_model(model_id, adopted=True, **changes)

    def _start(self, model_id: int) -> None:
        request = replace(self._requests[model_id], device=self.workspace.entry(model_id).device)
        self.workspace.sweeps.start(request, self._axis)

    def _stop_networks(self) -> None:
        self.workspace.sweeps.stop()
        self.invalidate()

    def _follow_run(self) -> None:
        progress = self.workspace.sweeps.progress()
        self._run.setVisible(progress is not None)
        if progress:
            self._run.follow(progress)
            self._clock.start()
        else:
            self._clock.stop()


def _near_the_best(curves: list[Curve]) -> tuple[float, float] | None:
    """The perplexities to show where a far worse curve would squeeze the good ones together."""
    bests = {point.validation for point in map(sweep.best, curves) if point and point.validation}
    if len(bests) < 2:
        return None
    heights = (height for curve in curves for p in curve for height in (p.training, p.validation))
    finite = [height for height in heights if height and math.isfinite(height)]
    # The runner-up's best point is always in view.
    lowest, second = sorted(bests)[:2]
    low, high = max(lowest / 1.5, min(finite)), min(max(_NEAR * lowest, 1.2 * second), max(finite))
    is_squeezed = math.log(max(finite) / min(finite)) > 2 * math.log(high / low)
    return (low, high) if is_squeezed else None


def _tip(name: str, title: str, curve: Curve, index: int) -> str:
    point = curve[index]
    figures = f"Validation {number(point.validation, 5)}, training {number(point.training, 5)}"
    return f"{name}, {title} {point.value:,.10g}\n{figures}"


def _sweep(request: FitRequest, axis: str, progress: JobProgress) -> Curve:
    curve: Curve = ()
    for point in sweep.sweep(request, axis, progress):
        curve += (point,)
        progress.post(curve)
    return curve
