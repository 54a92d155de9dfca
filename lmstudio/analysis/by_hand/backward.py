"""A typed network, step by step: forward to its loss, and the gradient back to every weight.

For a neuron with the sum z = Σ w · x + b and the output a = f(z):

    ∂L/∂a = Σ w · ∂L/∂z, over the neurons that it feeds
    ∂L/∂z = ∂L/∂a · f′(z)
    ∂L/∂w = ∂L/∂z · x        ∂L/∂b = ∂L/∂z
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from lmstudio.analysis.by_hand.sheet import Line, Part, Sheet, added, over, power, written
from lmstudio.analysis.by_hand.typed_numbers import read_numbers
from lmstudio.analysis.networks.neuron import Neuron, work_through
from lmstudio.analysis.working.expression import Over
from lmstudio.errors import InputError

Layers = Sequence[Sequence[Sequence[float]]]


@dataclass(frozen=True)
class Goal:
    """What the outputs should be, and how they are taught."""

    target: Sequence[float]
    #: "half_squared", "squared" or "cross_entropy".
    loss: str
    learning_rate: float


@dataclass
class WorkedNeuron:
    """A neuron's lines on the sheet. Those after `output` are there only with a target."""

    neuron: Neuron
    sum: Line
    output: Line
    output_gradient: Line | None = None
    sum_gradient: Line | None = None
    #: These two have a line for each weight, and then one for the bias.
    gradients: list[Line] = field(default_factory=list)
    updated: list[Line] = field(default_factory=list)


@dataclass(frozen=True)
class HandStep:
    """What one press of Next step adds."""

    lines: tuple[Line, ...]
    #: The name of the neuron that it is about, or none for the loss.
    neuron: str = ""
    backward: bool = False


class WorkedNetwork:
    def __init__(
        self,
        inputs: Sequence[float],
        layers: Layers,
        activation: str,
        output: str,
        goal: Goal | None = None,
    ) -> None:
        """`output` is the activation of the last layer."""
        self.inputs, self.goal, self.sheet = inputs, goal, Sheet()
        self.layers: list[list[WorkedNeuron]] = []
        self.stages: list[HandStep] = []
        self.loss: Line | None = None
        self.loss_after: Line | None = None
        neurons = work_through(inputs, layers, activation, output)
        for _, layer in groupby(neurons, lambda neuron: neuron.layer):
            self._forward(list(layer))
        if goal:
            self.loss = self._loss("L", goal, self.layers[-1], "The loss. Lower is better.")
            self.stages.append(HandStep((self.loss,)))
            for depth in reversed(range(len(self.layers))):
                self._backward(depth, goal)
            self._update(goal, activation, output)

    @property
    def neurons(self) -> list[WorkedNeuron]:
        return [neuron for layer in self.layers for neuron in layer]

    @property
    def updated_layers(self) -> Layers:
        return [[[line.value for line in n.updated] for n in layer] for layer in self.layers]

    def _sources(self, depth: int) -> list[tuple[str, float | Line]]:
        """The symbol and value of each input of a layer."""
        if depth == 0:
            return [(f"x_{number}", value) for number, value in enumerate(self.inputs, 1)]
        return [(_symbol(each.neuron), each.output) for each in self.layers[depth - 1]]

    def _forward(self, neurons: Sequence[Neuron]) -> None:
        sources, sums = self._sources(len(self.layers)), []
        for neuron in neurons:
            pairs = zip(neuron.weights, sources, strict=True)
            terms = added([*([w, "·", x] for w, (_, x) in pairs), [neuron.bias]])
            about = "The sum: each input times its weight, and then the bias."
            sums.append(self.sheet.add(_sum(neuron), "Σ w · x + b", terms, neuron.sum, about))
        layer = [
            WorkedNeuron(neuron, z, self._activate(neuron, z, sums))
            for neuron, z in zip(neurons, sums, strict=True)
        ]
        self.layers.append(layer)
        summing = [HandStep((each.sum,), each.neuron.name) for each in layer]
        activating = [HandStep((each.output,), each.neuron.name) for each in layer]
        if neurons[0].activation == "softmax":  # It needs every sum first.
            self.stages += summing + activating
        else:
            self.stages += [s for pair in zip(summing, activating, strict=True) for s in pair]

    def _activate(self, neuron: Neuron, z: Line, sums: Sequence[Line]) -> Line:
        def applied(to: Part, exponentials: Part) -> Part:
            formulas: dict[str, Part] = {
                "sigmoid": over("1", written("1 + exp ( -", to, ")")),
                "tanh": written("tanh (", to, ")"),
                "relu": written("max ( 0 ,", to, ")"),
                "linear": to,
                "softmax": over(written("exp (", to, ")"), exponentials),
            }
            return formulas[neuron.activation]

        symbols = applied("z", "Σ exp ( z )")
        figures = applied(z, added(["exp (", each, ")"] for each in sums))
        about = f"The output: the sum, put through the {neuron.activation} function."
        return self.sheet.add(_symbol(neuron), symbols, figures, neuron.output, about)

    def _loss(
        self, name: Part, goal: Goal, outputs: Sequence[WorkedNeuron | Neuron], about: str
    ) -> Line:
        neurons = [each if isinstance(each, Neuron) else each.neuron for each in outputs]
        ys = [each.output for each in outputs]
        pairs = list(zip(ys, goal.target, strict=True))
        terms: list[list[Part]] = []
        if goal.loss != "cross_entropy":
            half = over("1", "2") if goal.loss == "half_squared" else ""
            symbols = written(half, "Σ", power("( y − t )", "2"))
            figures = added([half, power(written("(", y, "−", t, ")"), "2")] for y, t in pairs)
        elif neurons[0].activation == "softmax":
            symbols = written("- Σ t · ln y")
            figures = written("- (", added([t, "· ln", y] for y, t in pairs if t), ")")
        else:
            for y, t in pairs:
                if t > 0:
                    terms.append([t, "· ln", y])
                if t < 1:
                    terms.append([1 - t, "· ln ( 1 −", y, ")"])
            symbols = written("- Σ ( t · ln y + ( 1 − t ) · ln ( 1 − y ) )")
            figures = written("- (", added(terms), ")")
        return self.sheet.add(name, symbols, figures, _loss_of(neurons, goal), about)

    def _backward(self, depth: int, goal: Goal) -> None:
        layer, is_last = self.layers[depth], depth == len(self.layers) - 1
        # The cross-entropy's logarithm undoes the output's exponential, so they are taken as one.
        as_one = is_last and goal.loss == "cross_entropy"
        if not as_one:
            for each in layer:
                each.output_gradient = (
                    self._from_loss(each, goal) if is_last else self._from_next_layer(each)
                )
                self.stages.append(HandStep((each.output_gradient,), each.neuron.name, True))
        for each in layer:
            if as_one:
                t = goal.target[each.neuron.unit]
                each.sum_gradient = self.sheet.add(
                    _gradient(_sum(each.neuron)),
                    "y − t",
                    written(each.output, "−", t),
                    each.output.value - t,
                    f"Through the cross-entropy and the {each.neuron.activation} together, "
                    "the chain rule leaves the output less its target.",
                )
            else:
                each.sum_gradient = self._through_activation(each, layer)
            each.gradients = self._of_weights(each.neuron, each.sum_gradient)
            self.stages.append(HandStep((each.sum_gradient,), each.neuron.name, True))
            self.stages.append(HandStep(tuple(each.gradients), each.neuron.name, True))

    def _from_loss(self, each: WorkedNeuron, goal: Goal) -> Line:
        t = goal.target[each.neuron.unit]
        symbols, figures = written("y − t"), written(each.output, "−", t)
        value = each.output.value - t
        if goal.loss == "squared":
            symbols, figures = written("2 · (", symbols, ")"), written("2 · (", figures, ")")
            value *= 2
        about = "How fast the loss grows as this output does."
        return self.sheet.add(_gradient(_symbol(each.neuron)), symbols, figures, value, about)

    def _from_next_layer(self, each: WorkedNeuron) -> Line:
        fed = [
            (later.neuron.weights[each.neuron.unit], later.sum_gradient)
            for later in self.layers[each.neuron.layer + 1]
            if later.sum_gradient
        ]
        return self.sheet.add(
            _gradient(_symbol(each.neuron)),
            written("Σ w ·", _gradient("z")),
            added([w, "·", gradient] for w, gradient in fed),
            sum(w * gradient.value for w, gradient in fed),
            "Each neuron that it feeds hands its gradient back, times the weight between them.",
        )

    def _through_activation(self, each: WorkedNeuron, layer: Sequence[WorkedNeuron]) -> Line:
        neuron, a, gradient = each.neuron, each.output, each.output_gradient
        assert gradient is not None
        name = _symbol(neuron)
        if neuron.activation == "softmax":
            pairs = [(n.output, n.output_gradient) for n in layer if n.output_gradient]
            mean = added([y, "·", g] for y, g in pairs)
            return self.sheet.add(
                _gradient(_sum(neuron)),
                written(f"{name} · (", _gradient(name), "− Σ y ·", _gradient("y"), ")"),
                written(a, "· (", gradient, "− (", mean, ") )"),
                a.value * (gradient.value - sum(y.value * g.value for y, g in pairs)),
                "Under a softmax, each sum moves every output.",
            )
        is_on = float(neuron.sum > 0)
        slopes: dict[str, tuple[Part, Part, float]] = {
            "sigmoid": (
                f"{name} · ( 1 − {name} )",
                written(a, "· ( 1 −", a, ")"),
                a.value * (1 - a.value),
            ),
            "tanh": (
                written("( 1 −", power(name, "2"), ")"),
                written("( 1 −", power(written("(", a, ")"), "2"), ")"),
                1 - a.value * a.value,
            ),
            "relu": ("relu′ ( z )", is_on, is_on),
            "linear": ("1", "1", 1.0),
        }
        symbols, figures, slope = slopes[neuron.activation]
        about = "The output's gradient, times the slope of the activation."
        if neuron.activation == "relu":
            about += " That is 1 where the sum is above 0, and otherwise 0."
        return self.sheet.add(
            _gradient(_sum(neuron)),
            written(_gradient(name), "·", symbols),
            written(gradient, "·", figures),
            gradient.value * slope,
            about,
        )

    def _of_weights(self, neuron: Neuron, sum_gradient: Line) -> list[Line]:
        about = "A weight's gradient is the sum's, times the input that the weight carries."
        lines = [
            self.sheet.add(
                _gradient(weight),
                written(_gradient("z"), "·", source),
                written(sum_gradient, "·", x),
                sum_gradient.value * value,
                about,
            )
            for weight, (source, x), value in zip(
                self._parameters(neuron), self._sources(neuron.layer), neuron.inputs, strict=False
            )
        ]
        bias, about = self._parameters(neuron)[-1], "The bias is a weight on an input of 1."
        figures = written(sum_gradient, "· 1")
        symbols = written(_gradient("z"), "· 1")
        return [
            *lines,
            self.sheet.add(_gradient(bias), symbols, figures, sum_gradient.value, about),
        ]

    def _parameters(self, neuron: Neuron) -> list[str]:
        """The symbols of its weights and its bias."""
        name = _symbol(neuron)
        weights = [f"w ( {source} → {name} )" for source, _ in self._sources(neuron.layer)]
        return [*weights, f"b ( {name} )"]

    def _update(self, goal: Goal, activation: str, output: str) -> None:
        rate, about = goal.learning_rate, "A step against the gradient, of the learning rate η."
        for each in self.neurons:
            neuron = each.neuron
            values = (*neuron.weights, neuron.bias)
            for name, old, g in zip(self._parameters(neuron), values, each.gradients, strict=True):
                letter, figures = name[0], written(old, "−", rate, "·", g)
                symbols = written(f"{letter} − η ·", _gradient(letter))
                left = name.replace(letter, f"{letter}′", 1)
                each.updated.append(
                    self.sheet.add(left, symbols, figures, old - rate * g.value, about)
                )
            self.stages.append(HandStep(tuple(each.updated), neuron.name))
        again = work_through(self.inputs, self.updated_layers, activation, output)
        about = "The loss after the step, from a forward pass with the new weights."
        self.loss_after = self._loss("L′", goal, again[-len(goal.target) :], about)
        self.stages.append(HandStep((self.loss_after,)))


def read_goal(target: str, loss: str, rate: float, outputs: int, activation: str) -> Goal | None:
    """None without a target. `activation` is that of the outputs."""
    if not (values := read_numbers(target, "The target")):
        return None
    if len(values) != outputs:
        raise InputError(
            f"The target needs a number for each output: {outputs}, not {len(values)}."
        )
    if loss == "cross_entropy":
        if activation not in ("sigmoid", "softmax"):
            raise InputError(
                "Cross-entropy needs probabilities: choose sigmoid or softmax outputs."
            )
        if not all(0 <= value <= 1 for value in values):
            raise InputError("For cross-entropy, each target is from 0 to 1.")
        if activation == "softmax" and not math.isclose(sum(values), 1):
            raise InputError("For a softmax, the targets must add up to 1.")
    return Goal(values, loss, rate)


@np.errstate(over="ignore", invalid="ignore")
def _loss_of(outputs: Sequence[Neuron], goal: Goal) -> float:
    """A cross-entropy is taken from the sums, because an output may round to 0 or 1."""
    z, y = np.array([(neuron.sum, neuron.output) for neuron in outputs]).T
    t = np.array(goal.target)
    if goal.loss != "cross_entropy":
        return float(np.sum((y - t) ** 2) / (2 if goal.loss == "half_squared" else 1))
    if outputs[0].activation == "softmax":
        return float(np.sum(t * (np.logaddexp.reduce(z) - z)))
    return float(np.sum(t * np.logaddexp(0, -z) + (1 - t) * np.logaddexp(0, z)))


def _symbol(neuron: Neuron) -> str:
    return f"{neuron.name[0]}_{neuron.name[1:]}"


def _sum(neuron: Neuron) -> str:
    return f"z ( {_symbol(neuron)} )"


def _gradient(symbol: str) -> Over:
    return over("∂L", f"∂{symbol}")
