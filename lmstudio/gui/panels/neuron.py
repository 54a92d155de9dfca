"""A network of typed numbers, worked out one sum and one activation at a time."""

from __future__ import annotations

from collections.abc import Iterator

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QSpinBox

from lmstudio.analysis.networks.neuron import FORMULAS, Neuron, read_network, work_through
from lmstudio.analysis.table import Record
from lmstudio.errors import InputError
from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, button, column, holder, row
from lmstudio.gui.widgets.neuron_diagram import NeuronDiagram

#: Until a step is chosen, everything is worked out, or nothing while values are concealed.
ALL = -1


class NeuronPanel(Panel):
    def build(self) -> None:
        self.activation = self.choice("activation", {name: name for name in FORMULAS}, "activation")
        self.inputs = self.option("inputs", QLineEdit("1 0.5"))
        self.weights = self.option("weights", QPlainTextEdit("0.8 -0.4 0.1\n-0.6 1 0\n\n2 -1 -0.5"))
        self.weights.setTabChangesFocus(True)
        self._step = self.option("step", QSpinBox(self, minimum=ALL, value=ALL))
        self._step.hide()
        self.again = button("Start again", lambda: self._step.setValue(0))
        self.back = button("Back", lambda: self._step.setValue(self.diagram.steps - 1))
        self.next = button("Next step", lambda: self._step.setValue(self.diagram.steps + 1))
        self.finish = button("Show all", lambda: self._step.setValue(self._step.maximum()))
        for each in (self.again, self.back, self.next, self.finish):
            self.controls.addWidget(each)
        self.error = Label(role="error", wrap=True)
        how = "A line for each neuron: its weights, then its bias. An empty line starts a layer."
        self._typed = holder(
            column(
                Label("Inputs", "muted"),
                self.inputs,
                Label(how, "muted", wrap=True),
                self.weights,
                self.error,
                spacing=3,
                stretch=3,
            )
        )
        self.diagram = NeuronDiagram()
        self.diagram.clicked.connect(self._step.setValue)
        self.working = Label(role="figure", wrap=True)
        figures = column(self.diagram, self.working, stretch=0)
        self.body.addLayout(row(self._typed, figures, spacing=14, stretch=1))

    def refresh(self) -> None:
        self._typed.setFixedWidth(theme.current().px(190))
        try:
            network = read_network(self.inputs.text(), self.weights.toPlainText())
        except InputError as error:
            self.error.say(str(error))
            neurons = []
        else:
            self.error.say("")
            neurons = work_through(*network, self.activation.currentData())
        last, steps = 2 * len(neurons), self._step.value()
        steps = (0 if self.cover.on else last) if steps == ALL else min(steps, last)
        self.diagram.show_steps(neurons, steps)
        self.working.setText(_working(neurons[(steps - 1) // 2], steps % 2 == 0) if steps else "\n")
        self.set_subtitle(f"step {steps} of {last}" if last else "")
        for each in (self.again, self.back):
            each.setEnabled(steps > 0)
        for each in (self.next, self.finish):
            each.setEnabled(steps < last)

    def records(self) -> Iterator[Record]:
        for neuron in self.diagram.neurons:
            yield {"neuron": neuron.name, "sum": neuron.sum, "output": neuron.output}


def _working(neuron: Neuron, activated: bool) -> str:
    activation = f"{neuron.name} = {neuron.activation_in_numbers()}"
    return f"sum of {neuron.name} = {neuron.sum_in_numbers()}\n{activation * activated}"
