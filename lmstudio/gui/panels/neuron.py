"""A network of typed numbers, worked forward to its loss and backward to its gradients."""

from __future__ import annotations

from collections.abc import Iterator

from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QPlainTextEdit, QSpinBox

from lmstudio.analysis.by_hand.backward import WorkedNetwork, read_goal
from lmstudio.analysis.networks.neuron import read_network
from lmstudio.analysis.table import Record, table_of
from lmstudio.errors import InputError
from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.arithmetic_view import ArithmeticView
from lmstudio.gui.widgets.basics import Label, button, column, holder, row, scrolling, tooltip
from lmstudio.gui.widgets.neuron_diagram import NeuronDiagram

#: Until a step is chosen, everything is worked out, or nothing while values are concealed.
ALL = -1
_ACTIVATIONS = {name: name for name in ("sigmoid", "tanh", "relu", "linear")}
_OUTPUTS = {"same": "the same", "sigmoid": "sigmoid", "linear": "linear", "softmax": "softmax"}
_LOSSES = {
    "half_squared": "½ squared error",
    "squared": "squared error",
    "cross_entropy": "cross-entropy",
}


class NeuronPanel(Panel):
    view_state = ("opened",)

    def build(self) -> None:
        self.activation = self.choice("activation", _ACTIVATIONS, "activation")
        self.output = self.choice("output", _OUTPUTS, "outputs")
        self._step = self.option("step", QSpinBox(self, minimum=ALL, maximum=999, value=ALL))
        self._step.hide()
        self.again = button("Start again", lambda: self._go(0))
        self.back = button("Back", lambda: self._go(self.diagram.steps - 1))
        self.next = button("Next step", lambda: self._go(self.diagram.steps + 1))
        self.finish = button("Show all", lambda: self._go(self._step.maximum()))
        for each in (self.again, self.back, self.next, self.finish):
            self.controls.addWidget(each)
        self._build_fields()
        self.diagram, self.working = NeuronDiagram(), ArithmeticView()
        for view in (self.diagram, self.working):
            view.clicked.connect(self._open)
        #: The index of the line that was clicked. None shows the lines of the step.
        self.opened: int | None = None
        sides = row(self._typed, spacing=12)
        sides.addWidget(self.diagram, 5)
        sides.addWidget(scrolling(self.working), 3)
        self.body.addLayout(sides)

    def _build_fields(self) -> None:
        self.inputs = self.option("inputs", QLineEdit("1 0.5"))
        self.weights = self.option("weights", QPlainTextEdit("0.8 -0.4 0.1\n-0.6 1 0\n\n2 -1 -0.5"))
        self.weights.setTabChangesFocus(True)
        self.weights.setMinimumHeight(40)
        how = "A line for each neuron: its weights, then its bias. An empty line starts a layer."
        self.weights.setPlaceholderText(how)
        self.weights.setToolTip(tooltip(how))
        self.target = self.option("target", QLineEdit(placeholderText="to go backward"))
        self.target.setToolTip(tooltip("What each output should be."))
        self.loss = self.choice("loss", _LOSSES)
        self.rate = self.option(
            "rate", QDoubleSpinBox(decimals=3, maximum=100, singleStep=0.1, value=0.5)
        )
        self.rate.setToolTip(tooltip("The learning rate η: how far each weight moves."))
        self.take = button("Update", self._take_step, tip="Type the new weights in place of these")
        rate = row(Label("η", "muted"), self.rate, self.take, stretch=1)
        self._learning = holder(column(self.loss, rate, spacing=3))
        self.error = Label(role="error", wrap=True)
        self._typed = holder(
            column(
                row(Label("Inputs", "muted"), self.inputs),
                Label("Each neuron's weights, bias", "muted", tip=how),
                self.weights,
                row(Label("Target", "muted"), self.target),
                self._learning,
                self.error,
                spacing=3,
                stretch=2,
            )
        )

    def refresh(self) -> None:
        self._typed.setFixedWidth(theme.current().px(172))
        self._learning.setVisible(bool(self.target.text().strip()))
        network, before = self._work(), self.diagram.network
        stages, lines = (network.stages, network.sheet.lines) if network else ([], [])
        last, steps = len(stages), self._step.value()
        steps = (0 if self.cover.on else last) if steps == ALL else min(steps, last)
        if before and (steps < self.diagram.steps or len(before.sheet.lines) != len(lines)):
            self.opened = None
        opened = next((line for line in lines if line.index == self.opened), None)
        self.diagram.show_steps(network, steps, opened)
        numbers: list[Record] = [{"name": line.name, "value": line.value} for line in lines]
        self.appendix = [table_of("Every step", numbers)] if network and network.goal else []
        self.working.show_lines([opened] if opened else stages[steps - 1].lines if steps else [])
        self.set_subtitle(f"step {steps} of {last}" if last else "")
        self.take.setEnabled(bool(network and network.goal))
        for each in (self.again, self.back):
            each.setEnabled(steps > 0)
        for each in (self.next, self.finish):
            each.setEnabled(steps < last)

    def _work(self) -> WorkedNetwork | None:
        """A faulty target is named, and leaves the forward pass on show."""
        activation, output = self.activation.currentData(), self.output.currentData()
        output = activation if output == "same" else output
        network, goal, mistake = None, None, ""
        try:
            network = read_network(self.inputs.text(), self.weights.toPlainText())
            loss, outputs = self.loss.currentData(), len(network[1][-1])
            goal = read_goal(self.target.text(), loss, self.rate.value(), outputs, output)
        except InputError as error:
            mistake = str(error)
        self.error.say(mistake)
        return WorkedNetwork(*network, activation, output, goal) if network else None

    def _go(self, step: int) -> None:
        self.opened = None
        self._step.setValue(step)
        self.invalidate()

    def _open(self, index: int) -> None:
        """Show a line's arithmetic. If the steps have not reached it, go on to where they do."""
        stages = self.diagram.network.stages if self.diagram.network else []
        for step, stage in enumerate(stages, 1):
            if step > self.diagram.steps and any(line.index == index for line in stage.lines):
                self._step.setValue(step)
        self.opened = index
        self.invalidate()

    def _take_step(self) -> None:
        if network := self.diagram.network:
            layers = (
                "\n".join(" ".join(f"{weight:.6g}" for weight in neuron) for neuron in layer)
                for layer in network.updated_layers
            )
            # Unlike setPlainText, this can be undone in the box.
            self.weights.selectAll()
            self.weights.insertPlainText("\n\n".join(layers))

    def records(self) -> Iterator[Record]:
        for each in self.diagram.network.neurons if self.diagram.network else ():
            yield {"neuron": each.neuron.name, "sum": each.sum.value, "output": each.output.value}
