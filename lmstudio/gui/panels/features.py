"""The terms of the selected word's logit, whether their features are made by hand or learned."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.focus import Prediction
from lmstudio.analysis.networks.forward_pass import Softmax, softmax_steps
from lmstudio.analysis.networks.neuron import figure
from lmstudio.analysis.notation import number, probability
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.arrays import Floats
from lmstudio.gui.inside_panel import InsidePanel
from lmstudio.gui.widgets.basics import Label, button, column, row
from lmstudio.gui.widgets.plot import Plot
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.models.base import Model
from lmstudio.models.capabilities import Feature, HasFeatureCounts, HasFeatures
from lmstudio.progress import Progress

_SAMPLED_FEATURES = 400
_COLUMNS = (
    Column("feature"),
    Column("f", "Its entry in f(context).", True),
    Column("θ_w", "Its weight for this word.", True),
    Column("θ_w × f", "What it adds to the word's logit.", True),
)
_COUNT_COLUMNS = (
    Column("observed", "How often it fires with this word in the training text.", True),
    Column("expected", "How often the model expects it to. Without L2 the two end equal.", True),
)


@dataclass(frozen=True, eq=False)
class _Terms:
    features: tuple[Feature, ...]
    learned: bool
    softmax: Softmax
    color: int
    #: Observed and expected, by a feature's index: for these features and a sample of the others.
    counts: dict[int, tuple[float, float]]


class FeaturesPanel(InsidePanel):
    def build(self) -> None:
        super().build()
        self.maxent = button("Add a maximum-entropy model", lambda: self.add("maxent"), "link")
        self.controls.addWidget(self.maxent)
        self.form, self.total = Label(wrap=True), Label(role="strong", wrap=True)
        self.table = TableView("Features of the context")
        self.plot = Plot("Features")
        self.caption = Label(role="muted", wrap=True)
        sides = row(spacing=12)
        sides.addLayout(column(self.form, self.table, self.total, spacing=2, stretch=1), 3)
        sides.addLayout(column(self.plot, self.caption, spacing=2, stretch=0), 2)
        self.body.addLayout(sides)
        self.reveal = self.reveal_button(self.total)

    def refresh(self) -> None:
        entry = self.model_with(HasFeatures, "The features behind a probability")
        counted = any(isinstance(e.fitted, HasFeatureCounts) for e in self.workspace.models)
        self.maxent.setVisible(not counted and self.workspace.dataset is not None)
        if entry and (chosen := self.prediction(entry)):
            dims = entry.status != "working"
            self.ask(_terms, entry.model, chosen, entry.color, then=self._show, dims=dims)

    def _show(self, terms: _Terms) -> None:
        source = "learned by the network" if terms.learned else "made by hand from templates"
        self.form.setText(f"P(w | context) = softmax(θ_w · f(context)), with f {source}")
        softmax = terms.softmax
        logit, p = figure(softmax.logits[softmax.word]), probability(math.exp(softmax.log_prob), 3)
        shifted = f"{logit} − {figure(softmax.shift)}" if softmax.shift else logit
        self.total.setText(
            f"The terms add up to the logit: P = exp({shifted}) / {number(softmax.total, 4)} = {p}"
        )
        rows = [_cells(feature, terms) for feature in terms.features]
        columns = _COLUMNS + _COUNT_COLUMNS if terms.counts else _COLUMNS
        self.table.show_table(Table(columns, rows, self.title))
        (self._plot_counts if terms.counts else self._plot_weights)(terms)

    def _plot_counts(self, terms: _Terms) -> None:
        plot, everything = self.plot, np.array(list(terms.counts.values()))
        fired = [feature for feature in terms.features if feature.index is not None]
        own = np.array([terms.counts[f.index] for f in fired if f.index is not None]).reshape(-1, 2)

        def said(counts: Floats) -> str:
            return f"observed {counts[0]:,.0f}, expected {number(counts[1], 4)}"

        plot.reset("observed count", "expected count", log_x=True, log_y=True)
        ends = [0.8, 1.2 * everything[:, 0].max()]
        plot.line(ends, ends, "muted", lambda _: "expected = observed", 1, dashed=True)
        plot.points(
            own[:, 0], own[:, 1], terms.color, lambda n: f"{_name(fired[n])}: {said(own[n])}", 11
        )
        plot.points(everything[:, 0], everything[:, 1], "faint", lambda n: said(everything[n]), 3)
        self.caption.setText(
            "Large marks are the features that fire here, and dots a sample of the rest. "
            "Training pulls them to the dashed line; L2 holds rare ones below it."
        )

    def _plot_weights(self, terms: _Terms) -> None:
        units = [feature for feature in terms.features if feature.template != "bias"]
        self.plot.reset("f: the unit's value in this context", "θ_w: the word's weight")
        self.plot.points(
            [unit.value for unit in units],
            [unit.weight or 0 for unit in units],
            terms.color,
            lambda n: (
                f"{_name(units[n])}: {figure(units[n].weight or 0)} × {figure(units[n].value)}"
            ),
        )
        self.caption.setText(
            "A mark for each unit. The more they rise together, the higher the logit."
        )


def _name(feature: Feature) -> str:
    return f"{feature.template}: {feature.description}"


def _cells(feature: Feature, terms: _Terms) -> list[Cell]:
    cells = [Cell(_name(feature), dim=feature.weight is None), _figure(feature.value)]
    if feature.weight is None:
        why = "Training gave this feature no weight for this word, so it adds nothing."
        blank = Cell("–", tooltip=why, dim=True)
        return [*cells, blank, Cell("0", 0, why, dim=True), *([blank] * 2 if terms.counts else [])]
    cells += [_figure(feature.weight), _figure(feature.weight * feature.value)]
    counts = () if feature.index is None else terms.counts[feature.index]
    return cells + [Cell(number(count), count) for count in counts]


def _figure(value: float) -> Cell:
    return Cell(figure(value), value)


def _terms(model: Model, chosen: Prediction, color: int, progress: Progress) -> _Terms:
    assert isinstance(model, HasFeatures)
    features, counts = model.features(chosen.context, chosen.word), {}
    if model.learns_features:
        features = tuple(sorted(features, key=lambda f: -abs(f.value * (f.weight or 0))))
    if isinstance(model, HasFeatureCounts):
        sample = np.linspace(0, model.size - 1, _SAMPLED_FEATURES).astype(np.int64)
        own = np.array([f.index for f in features if f.index is not None], np.int64)
        indices = np.union1d(sample, own)
        observed, expected = model.feature_counts(indices, progress)
        pairs = zip(observed.tolist(), expected.tolist(), strict=True)
        counts = dict(zip(indices.tolist(), pairs, strict=True))
    softmax = softmax_steps(model.logits(chosen.context), chosen.word)
    return _Terms(features, model.learns_features, softmax, color, counts)
