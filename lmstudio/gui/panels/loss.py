"""Each network's loss as it trains, with the other models as lines to beat."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox

from lmstudio.analysis.notation import duration, number
from lmstudio.analysis.score import perplexity_of
from lmstudio.analysis.table import Record
from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, holder, row, tooltip
from lmstudio.gui.widgets.plot import Plot
from lmstudio.gui.widgets.slider import Slider
from lmstudio.models.history import History, LossPoint
from lmstudio.workspace.checkpoints import step_of
from lmstudio.workspace.entries import ModelEntry

_ALONG = {"epoch": "epochs", "step": "steps", "seconds": "seconds"}
_MEASURES = {"loss": "loss", "perplexity": "perplexity"}


class LossPanel(Panel):
    delay = 300

    def build(self) -> None:
        self.along = self._choice("x", "Horizontal axis", _ALONG)
        self.measure = self._choice("y", "Vertical axis", _MEASURES)
        self.moment = Slider("Moment of training", 0, 1, whole=True)
        self.moment.setToolTip(tooltip("Go back: every view shows the network as it was then."))
        self.moment.moved.connect(self._rewind)
        self.when = Label(role="muted")
        self._history = holder(row(self.moment, self.when))
        self.controls.addWidget(self._history)
        self.plot = Plot("Training and validation loss")
        self.plot.clicked.connect(lambda model_id: self.selection.set(model_id=model_id))
        self.body.addWidget(self.plot)
        self._drawn: object = None

    def _choice(self, name: str, title: str, choices: dict[str, str]) -> QComboBox:
        box = self.choice(name, choices)
        box.setAccessibleName(title)
        box.setToolTip(tooltip(title))
        self.controls.addWidget(box)
        return box

    @property
    def networks(self) -> list[ModelEntry]:
        return [e for e in self.workspace.models if e.visible and e.trains_in_steps]

    def refresh(self) -> None:
        what, networks = "A network's loss as it learns", self.networks
        for control in (self.along, self.measure):
            control.setVisible(bool(networks))
        self._follow_checkpoints()
        self._fit_controls()
        if not networks:
            if not self.needs_text(what):
                self.hint(f"{what} will appear here.", "Train a network", self._add_network)
            return
        if all(entry.status == "idle" and not entry.history for entry in networks):
            self.hint(f"{what} will appear here.", "Train", self._train_all)
            return
        texts = {entry.dataset_id for entry in networks}
        levels = [
            entry
            for entry in self.workspace.shown
            if not entry.trains_in_steps and entry.dataset_id in texts and _has_level(entry)
        ]
        self.depicted = (*levels, *networks)
        choices = self.along.currentData(), self.measure.currentData()
        if self._drawn != (drawn := (networks, levels, choices, self.notation, theme.current())):
            self._drawn = drawn
            self._draw(networks, levels)
        advice = "different texts do not compare" if len(texts) > 1 else "lower is better"
        curves = [curve for entry in networks for _, curve in _curves(entry.history)]
        sampled = any(point.estimate for curve in curves for point in curve)
        self.set_subtitle(f"estimates · {advice}" if sampled else advice)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_controls()

    def _fit_controls(self) -> None:
        """In a narrow panel the controls shrink, since a second row would squeeze the plot."""
        px = theme.current().px
        is_narrow = self.width() < px(330)
        for box in (self.along, self.measure):
            box.setFixedWidth(px(76) if is_narrow else box.sizeHint().width())
        self.moment.setFixedWidth(px(40 if is_narrow else 84))

    def records(self) -> Iterator[Record]:
        titles = ("step", "epoch", "seconds", f"loss ({self.notation.unit})", "perplexity")
        for entry in self.networks:
            for part, points in _curves(entry.history):
                for point in points:
                    figures = dict(zip(titles, self._figures(point), strict=True))
                    measured = "estimate" if point.estimate else "exact"
                    yield {"model": entry.name, "text": part, **figures, "measured": measured}

    def _figures(self, point: LossPoint) -> tuple[float, ...]:
        loss = self.notation.from_nats(point.loss)
        return point.step, point.epoch, point.seconds, loss, perplexity_of(point.loss)

    def _add_network(self) -> None:
        self.selection.set(model_id=self.workspace.add_model("ffnn"))

    def _train_all(self) -> None:
        for entry in self.networks:
            self.workspace.train(entry.id)

    def _x(self, point: LossPoint) -> float:
        return float(getattr(point, self.along.currentData()))

    def _y(self, nats: float) -> float:
        plain = self.measure.currentData() == "loss"
        return self.notation.from_nats(nats) if plain else perplexity_of(nats)

    def _draw(self, networks: Sequence[ModelEntry], levels: Sequence[ModelEntry]) -> None:
        units = {entry.model.tokenizer.unit for entry in (*networks, *levels) if entry.fitted}
        loss = f"{self.notation.unit_name} per {units.pop() if len(units) == 1 else 'token'}"
        logarithmic = self.measure.currentData() == "perplexity"
        held_out = any(e.dataset and len(e.dataset.valid) for e in (*networks, *levels))
        key = "thick: validation, thin: training" if held_out else "training text"
        points = [p for entry in networks for _, curve in _curves(entry.history) for p in curve]
        figure = "perplexity" if logarithmic else loss
        if any(point.estimate for point in points):
            figure += " (est.)"
        legend = [(entry.color, entry.name) for entry in (*levels, *networks)]
        self.plot.reset(
            f"{self.along.currentText()} ({key})",
            figure,
            log_y=logarithmic,
            legend=legend if theme.current().printing else [],
        )
        right = max(map(self._x, points), default=0) or 1
        # The first moments are far above the rest, and would flatten it.
        shown = [p.loss for p in points if self._x(p) >= right / 50 and math.isfinite(p.loss)]
        heights = [entry.cross_entropy or 0 for entry in levels]
        for entry, height in zip(levels, heights, strict=True):
            self.plot.level(self._y(height), entry.color, entry.name)
        for entry in networks:
            self._draw_run(entry, _brief_name(entry, networks))
        for entry in networks:
            if entry.evaluation and entry.evaluation.estimate:
                shown += entry.evaluation.estimate.interval or ()
        low, high = min([*shown, *heights], default=0), max([*shown, *heights], default=1)
        self.plot.set_range(
            (0, right * 1.03), (self._y(low), self._y(high + 0.1 * (high - low) + 0.02))
        )

    def _draw_run(self, entry: ModelEntry, label: str) -> None:
        history, ink = entry.history, theme.current().model_color(entry.color)
        if history is None:
            return
        ink.setAlphaF(0.35 if entry.stale else 1)
        main = history.validation or history.training
        for part, curve in _curves(history):
            tips = [self._tip(f"{entry.name}, {part}", point) for point in curve]
            self.plot.line(
                [self._x(point) for point in curve],
                [self._y(point.loss) for point in curve],
                ink,
                tips.__getitem__,
                2.2 if curve is main else 1,
                targets=[entry.id] * len(curve),
            )
        if main:
            self.plot.label(self._x(main[-1]), self._y(main[-1].loss), entry.color, label)
        if best := history.best:
            self._mark(entry, best, f"{entry.name}, best so far", ring=True)
        if history.exact:
            self._mark(entry, history.exact, f"{entry.name}, on the whole validation text")
        estimate = entry.evaluation.estimate if entry.evaluation else None
        if main and (entry.rewound or estimate) and (loss := entry.cross_entropy) is not None:
            step = entry.step or 0
            nearest = min(main, key=lambda point: abs(point.step - step))
            epoch = step * main[-1].epoch / max(main[-1].step, 1)
            shown = LossPoint(step, epoch, nearest.seconds, loss, entry.is_estimate)
            if estimate and estimate.interval:
                low, high = estimate.interval
                shown = replace(shown, margin=(high - low) / 2)
                tip = self._tip(entry.name, shown)
                self.plot.line(
                    [self._x(shown)] * 2, [self._y(low), self._y(high)], ink, lambda _: tip
                )
            self._mark(entry, shown, f"{entry.name}, the step on show")

    def _mark(self, entry: ModelEntry, point: LossPoint, name: str, ring: bool = False) -> None:
        tip = self._tip(name, point)
        self.plot.points(
            [self._x(point)], [self._y(point.loss)], entry.color, lambda _: tip, 11, ring
        )

    def _tip(self, name: str, point: LossPoint) -> str:
        if point.estimate:
            name += " (estimated on a sample)"
        interval = ""
        if point.margin is not None:
            ends = (number(perplexity_of(point.loss + side * point.margin)) for side in (-1, 1))
            interval = f" (95% interval {' to '.join(ends)})"
        return (
            f"{name}\n{number(self.notation.from_nats(point.loss), 4)} {self.notation.unit_name}, "
            f"perplexity {number(perplexity_of(point.loss), 4)}{interval}\n"
            f"step {point.step:,}, epoch {point.epoch:.2f}, {duration(point.seconds)}"
        )

    def _rewindable(self) -> ModelEntry | None:
        """The selected network, or else the first that has earlier checkpoints."""
        able = [entry for entry in self.networks if len(self.workspace.checkpoints(entry.id)) > 1]
        chosen = (entry for entry in able if entry.id == self.selection.model_id)
        return next(chosen, able[0] if able else None)

    def _follow_checkpoints(self) -> None:
        entry = self._rewindable()
        self._history.setVisible(entry is not None)
        if entry and not self.moment.isSliderDown():
            earlier, step = self.workspace.checkpoints(entry.id)[:-1], step_of(entry.model)
            self.moment.set_span(0, len(earlier))
            self.moment.show_number(sum(step_of(checkpoint) < step for checkpoint in earlier))
        if entry:
            self.when.setText(f"step {entry.step:,}" if entry.rewound else "now")

    def _rewind(self, index: float) -> None:
        if entry := self._rewindable():
            earlier = self.workspace.checkpoints(entry.id)[:-1]
            latest = index >= min(len(earlier), self.moment.maximum())
            self.workspace.rewind(entry.id, None if latest else earlier[int(index)])


def _curves(history: History | None) -> list[tuple[str, tuple[LossPoint, ...]]]:
    return [("training", history.training), ("validation", history.validation)] if history else []


def _brief_name(entry: ModelEntry, networks: Sequence[ModelEntry]) -> str:
    """Among networks of one kind, "Feedforward, hidden 256" is "hidden 256"."""
    kinds = {network.name.partition(", ")[0] for network in networks}
    difference = entry.name.partition(", ")[2]
    return difference if difference and len(networks) > 1 and len(kinds) == 1 else entry.name


def _has_level(entry: ModelEntry) -> bool:
    """Whether its loss is finite, and over the same predictions as a network's."""
    loss, dataset = entry.cross_entropy, entry.dataset
    same = dataset is not None and entry.model.vocabulary == dataset.vocabulary
    return same and loss is not None and math.isfinite(loss)
