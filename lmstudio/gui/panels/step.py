"""One step of learning for the selected word, on a copy of the model."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QSpinBox

from lmstudio.analysis.focus import Prediction
from lmstudio.analysis.networks.backward_pass import GradientWorking, Naming, gradient_working
from lmstudio.analysis.networks.descent import Descent, descend
from lmstudio.analysis.networks.diagram import (
    Diagram,
    NextWordBar,
    feature_diagram,
    network_diagram,
)
from lmstudio.analysis.networks.weight_changes import (
    FeatureWeights,
    StageWeights,
    feature_weights,
    stage_weights,
)
from lmstudio.analysis.notation import Notation, number, probability
from lmstudio.analysis.table import Record
from lmstudio.gui import terms, theme
from lmstudio.gui.inside_panel import InsidePanel
from lmstudio.gui.widgets import gradient_line
from lmstudio.gui.widgets.basics import Label, button, holder, row, tooltip
from lmstudio.gui.widgets.diagram_canvas import Part
from lmstudio.gui.widgets.network_diagram import NetworkDiagram
from lmstudio.gui.widgets.number_blocks import NumberBlocks, Place
from lmstudio.gui.widgets.part_chooser import PartChooser
from lmstudio.gui.widgets.slider import Slider
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.models.base import Model
from lmstudio.models.trace import LOGITS, HasFeatureWeights, HasTrace, Quantity, Stage
from lmstudio.progress import Progress

_RATES, _MOST_STEPS = (0.001, 10.0), 30
#: A weight's slider goes from minus this to plus this.
_REACH = 10
#: In a narrower panel, a table of weights takes the diagram's place.
_ROOM_FOR_BOTH = 900
_ABOUT_RATE = "How long the step is: each weight moves by this times its gradient."
_QUANTITY = re.compile(r"(\S+) (\d{1,12})(?: (-?\d{1,6}))?")


@dataclass(frozen=True, eq=False)
class _ShownStep:
    descent: Descent
    diagram: Diagram
    color: int
    headline: str
    #: For a network.
    naming: Naming | None = None
    #: For a model whose features are made by hand.
    features: FeatureWeights | None = None


class StepPanel(InsidePanel):
    view_state = ("_set_by_hand", "_subject", "_feature")

    def build(self) -> None:
        super().build()
        self._build_controls()
        self.headline = Label(role="strong", wrap=True, tip=terms.GRADIENT)
        self.diagram = NetworkDiagram("The gradient in the network")
        self.diagram.clicked.connect(self._follow)
        self.matrices = NumberBlocks("Weights before and after", gradients=(1,))
        self.matrices.clicked.connect(self._open_cell)
        self.weights = TableView("Weights")
        self.weights.chosen.connect(self._follow)
        self.features = TableView("Weights of the features")
        self.features.chosen.connect(self._open_feature)
        self.chain = gradient_line.GradientLine()
        self.chain.setAccessibleDescription(terms.BACKPROPAGATION)
        self.chain.clicked.connect(self._follow)
        views = row(spacing=12)
        for view in (self.features, self.diagram, self.matrices, self.weights):
            views.addWidget(view, 7 if view is self.features else 4)
        for view in (self.features, self.matrices, self.weights):
            view.hide()
        self.body.setSpacing(3)
        self.body.addWidget(self.headline)
        self.body.addLayout(views, 1)
        self.body.addWidget(self.chain)
        self.reveal = self.reveal_button(self.headline)
        self.shown: _ShownStep | None = None
        self.sliders: list[Slider] = []
        self._stage: StageWeights | None = None
        self._subject: object = None
        #: Places in θ, with the weights that sliders have given them.
        self._set_by_hand: tuple[tuple[int, float], ...] = ()
        self._feature: int | None = None

    def _build_controls(self) -> None:
        self.parts = PartChooser()
        self.option("part", self.parts.field)
        self.slider = Slider("Learning rate", *_RATES, logarithmic=True)
        self.slider.setToolTip(tooltip(_ABOUT_RATE))
        rate = QDoubleSpinBox(decimals=3, minimum=_RATES[0], maximum=_RATES[1], value=0.1)
        rate.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        rate.setKeyboardTracking(False)
        self.rate = self.option("rate", rate)
        self.slider.moved.connect(self.rate.setValue)
        # These two have no control of their own: buttons and clicks on the diagram set them.
        self.taken = self.option("taken", QSpinBox(self, maximum=_MOST_STEPS))
        self.gradient = self.option("gradient", QLineEdit(self))
        self.taken.hide()
        self.gradient.hide()
        about = "On a copy. The model itself stays as it is."
        self.take = button("Take the step", self.taken.stepUp, "primary", about)
        self.again = button("Start again", self._start_again, "link")
        rate_row = holder(row(Label("learning rate", "muted"), self.slider, self.rate))
        for control in (self.parts, rate_row, self.take, self.again):
            self.controls.addWidget(control)

    def refresh(self) -> None:
        entry = self.model_with(HasTrace | HasFeatureWeights, "One step of a network's learning")
        if not entry or not (chosen := self.prediction(entry)):
            return
        px = theme.current().px
        self.chain.setFixedHeight(px(gradient_line.HEIGHT))
        self.slider.setFixedWidth(px(90))
        self.slider.show_number(self.rate.value())
        if self._subject != (subject := (entry.id, entry.spec, entry.model.size)):
            self._subject, self._set_by_hand = subject, ()
        self.take.setEnabled(self.taken.value() < _MOST_STEPS)
        self.again.setVisible(bool(self.taken.value() or self._set_by_hand))
        step = self.rate.value(), self.taken.value(), self._set_by_hand
        arguments = entry.model, chosen, *step, entry.color, self.notation
        self.ask(_step, *arguments, then=self._show, dims=entry.status != "working")
        self._open()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.invalidate()

    def records(self) -> Iterator[Record]:
        for outcome in self.shown.diagram.outcomes if self.shown else ():
            yield {"word": outcome.name, "before": outcome.probability, "after": outcome.after}

    def _show(self, shown: _ShownStep) -> None:
        self.shown = shown
        self.headline.setText(shown.headline)
        self.diagram.show_diagram(shown.diagram, shown.color)
        self.features.setVisible(shown.features is not None)
        self.parts.setVisible(shown.naming is not None)
        if shown.features:
            self._show_features(shown.features)
        self._open()

    def _open(self) -> None:
        """Show the chosen part and the chosen gradient of the step that is on screen."""
        if not (shown := self.shown):
            return
        naming, descent = shown.naming, shown.descent
        stages = {p: s for p, s in naming.stages.items() if s.weights} if naming else {}
        part = self.parts.offer({point: f"{s.title} weights" for point, s in stages.items()})
        if naming and part:
            arguments = naming, stages[part], descent.rate
            self.ask(_stage, *arguments, then=self._show_stage, name="part", dims=False)
        else:
            self.forget(keep=lambda name: name != "part")
            self._show_stage(None)
        if naming:
            quantity = self._quantity(naming) or Quantity(LOGITS, descent.word)
            self.diagram.canvas.selected = quantity
            self.diagram.canvas.update()
            show = self.chain.show_working
            self.ask(_chain, descent, naming, quantity, then=show, name="chain", dims=False)
        elif shown.features:
            self.diagram.canvas.selected = None
            self.forget(keep=lambda name: name != "chain")
            weights = shown.features.weights
            chosen = [w for w in weights if w.index == self._feature] or weights
            self.chain.show_working(chosen[0].working(descent.rate) if chosen else None)

    def _quantity(self, naming: Naming) -> Quantity | None:
        """The option reads like "layers.0 2": a name, a unit from 0, and perhaps a row."""
        if not (found := _QUANTITY.fullmatch(self.gradient.text())):
            return None
        quantity = Quantity(found[1], int(found[2]), int(found[3] or -1))
        return quantity if naming.has(quantity) else None

    def _show_stage(self, stage: StageWeights | None) -> None:
        self._stage = stage
        self.appendix = [stage.table] if stage and stage.matrices else []
        has_table = stage is not None or self.features.isVisibleTo(self)
        is_crowded = has_table and self.width() < theme.current().px(_ROOM_FOR_BOTH)
        self.diagram.setVisible(not (is_crowded or (stage and stage.matrices)))
        self.weights.setMaximumWidth(self.width() if is_crowded else theme.current().px(400))
        self.matrices.setVisible(bool(stage and stage.matrices))
        self.weights.setVisible(bool(stage and not stage.matrices))
        if stage and stage.matrices:
            self.matrices.show_blocks(stage.matrices)
        elif stage:
            self.weights.show_table(stage.table)

    def _show_features(self, features: FeatureWeights) -> None:
        view, count = self.features, len(features.weights) if features.is_small else 0
        shape = len(view.table.rows), len(view.table.columns)
        view.show_table(features.table)
        if shape != (len(features.table.rows), len(features.table.columns)):
            # The table has deleted its sliders.
            self.sliders = [Slider("Weight", -_REACH, _REACH) for _ in range(count)]
            for n, slider in enumerate(self.sliders):
                slider.moved.connect(partial(self._set_weight, n))
                view.setIndexWidget(view.model().index(n, 1), slider)
        for slider, weight in zip(self.sliders, features.weights, strict=False):
            slider.setAccessibleName(weight.name)
            slider.show_number(weight.weight)

    def _set_weight(self, line: int, value: float) -> None:
        """The steps that were taken so far stay in the other weights."""
        assert self.shown and self.shown.features
        weights = self.shown.features.weights
        now = {w.index: w.weight for w in weights} if self.taken.value() else {}
        self._feature = weights[line].index
        self._set_by_hand = tuple((dict(self._set_by_hand) | now | {self._feature: value}).items())
        self.taken.setValue(0)
        self.invalidate()

    def _start_again(self) -> None:
        self._set_by_hand = ()
        self.taken.setValue(0)
        self.invalidate()

    def _follow(self, target: Part | Quantity | NextWordBar) -> None:
        if isinstance(target, Part):
            self.parts.choose(target.point)
        elif isinstance(target, NextWordBar):
            self.selection.select_word(target.symbol, model_id=self.models.currentData())
        else:
            self.gradient.setText(f"{target.name} {target.unit} {target.row}")

    def _open_cell(self, place: Place) -> None:
        assert self._stage is not None
        self.matrices.selected = place
        self.matrices.update()
        self._follow(self._stage.quantities[place[1]][place[2]])

    def _open_feature(self, index: int) -> None:
        self._feature = index
        self._open()


def _step(
    model: Model,
    chosen: Prediction,
    rate: float,
    taken: int,
    set_by_hand: tuple[tuple[int, float], ...],
    color: int,
    notation: Notation,
    progress: Progress,
) -> _ShownStep:
    context, word = chosen.context, chosen.word
    if set_by_hand and isinstance(model, HasFeatureWeights):
        theta = model.theta.copy()
        for index, weight in set_by_hand:
            theta[index] = weight
        model = model.with_theta(theta)
    descent = descend(model, context, word, rate, taken, progress)
    copy, after = descent.copy, descent.after
    headline = _headline(descent, taken, notation.symbol(model.vocabulary, word))
    if isinstance(copy, HasTrace):
        trace = copy.trace(context, word)
        diagram = network_diagram(copy, trace, word, notation, after)
        return _ShownStep(
            descent, diagram, color, headline, Naming(trace, copy.vocabulary, notation)
        )
    diagram = feature_diagram(copy, context, word, notation, after)
    return _ShownStep(
        descent, diagram, color, headline, features=feature_weights(descent, notation)
    )


def _headline(descent: Descent, taken: int, target: str) -> str:
    before, after = float(descent.before[descent.word]), float(descent.after[descent.word])
    old, new = (number(0.0 - math.log(p) if p else math.inf) for p in (before, after))
    step = f"Step {taken + 1}" if taken else "The step"
    verb = "overshoots, and takes" if after < before - 1e-6 else "takes"
    return (
        f"Target “{target}”: loss L = −ln {probability(before, 3)} = {old}. "
        f"{step} {verb} P to {probability(after, 3)} and L to {new}."
    )


def _stage(naming: Naming, stage: Stage, rate: float, progress: Progress) -> StageWeights:
    return stage_weights(naming, stage, rate)


def _chain(
    descent: Descent, naming: Naming, quantity: Quantity, progress: Progress
) -> GradientWorking:
    return gradient_working(descent, naming, quantity)
