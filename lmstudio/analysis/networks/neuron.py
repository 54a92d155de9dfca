"""A network small enough to work by hand, one sum and one activation at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.by_hand.typed_numbers import read_numbers
from lmstudio.arrays import Floats
from lmstudio.errors import InputError

MOST_UNITS, MOST_LAYERS = 6, 4
ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    # The logistic function 1 / (1 + exp(-z)), in a form that cannot overflow.
    "sigmoid": lambda z: np.exp(-np.logaddexp(0, -z)),
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "linear": lambda z: z,
    "softmax": lambda z: np.exp(z - z.max()) / np.exp(z - z.max()).sum(),
}
#: Each activation in words, with z for its argument.
FORMULAS = {
    "sigmoid": "1 / (1 + exp(−{z}))",
    "tanh": "tanh({z})",
    "relu": "max(0, {z})",
    "linear": "{z}",
}


@dataclass(frozen=True)
class Neuron:
    """One neuron's work on given inputs."""

    #: Such as h1 or y2.
    name: str
    layer: int
    unit: int
    inputs: tuple[float, ...]
    weights: tuple[float, ...]
    bias: float
    activation: str
    sum: float
    output: float


@np.errstate(over="ignore", invalid="ignore")
def work_through(
    inputs: Sequence[float],
    layers: Sequence[Sequence[Sequence[float]]],
    activation: str,
    output: str = "",
) -> list[Neuron]:
    """The neurons in the order that they are worked out. A row of a layer is weights, then bias.

    `output` is the activation of the last layer, if it has one of its own.
    """
    neurons, values = list[Neuron](), np.array(inputs, float)
    for depth, rows in enumerate(layers):
        table = np.array(rows, float)
        sums = table[:, :-1] @ values + table[:, -1]
        is_last = depth == len(layers) - 1
        function = output if is_last and output else activation
        outputs = ACTIVATIONS[function](sums)
        for unit, (*weights, bias) in enumerate(table.tolist()):
            given = (tuple(values.tolist()), tuple(weights), bias, function)
            name = f"y{unit + 1}" if is_last else f"h{len(neurons) + 1}"
            results = (float(sums[unit]), float(outputs[unit]))
            neurons.append(Neuron(name, depth, unit, *given, *results))
        values = outputs
    return neurons


def read_network(inputs: str, weights: str) -> tuple[list[float], list[list[list[float]]]]:
    """A neuron a line, its weights and then its bias. An empty line ends a layer."""
    values = read_numbers(inputs, "The inputs")
    if not 0 < len(values) <= MOST_UNITS:
        raise InputError(f"Type from 1 to {MOST_UNITS} inputs, with spaces between them.")
    layers: list[list[list[float]]] = [[]]
    for number, line in enumerate(weights.splitlines(), 1):
        if not line.strip():
            layers += [[]] if layers[-1] else []
            continue
        row, wanted = (
            read_numbers(line, f"Line {number}"),
            len(layers[-2] if layers[1:] else values),
        )
        if len(row) != wanted + 1:
            raise InputError(
                f"Line {number} needs {wanted + 1} numbers, not {len(row)}: a weight for each "
                f"{'neuron of the layer before' if layers[1:] else 'input'}, and then a bias."
            )
        layers[-1].append(row)
        if len(layers) > MOST_LAYERS or len(layers[-1]) > MOST_UNITS:
            raise InputError(f"There is room for {MOST_LAYERS} layers of {MOST_UNITS} neurons.")
    if not layers[0]:
        raise InputError("Type a line for each neuron: its weights, and then its bias.")
    return values, [layer for layer in layers if layer]


def weighted_sum(
    weights: Sequence[float], inputs: Sequence[float], bias: float, total: float, *rest: str
) -> str:
    products = [f"{_operand(w)} × {_operand(x)}" for w, x in zip(weights, inputs, strict=True)]
    return f"{' + '.join([*products, *rest, _operand(bias)])} = {figure(total)}"


def activated(activation: str, total: float, output: float) -> str:
    z = _operand(total) if activation == "sigmoid" else figure(total)
    return f"{FORMULAS.get(activation, activation + '({z})').format(z=z)} = {figure(output)}"


def figure(value: float) -> str:
    """To four decimal places, as a worked example is, or more where that would read 0."""
    text = (
        f"{value:.4f}".rstrip("0").rstrip(".") if 1e-3 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"
    )
    return text.replace("-", "−")


def _operand(value: float) -> str:
    return f"({figure(value)})" if value < 0 else figure(value)
