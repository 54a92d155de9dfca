"""A network small enough to work by hand, one sum and one activation at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.models.neural.activations import dense_layer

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

    def sum_in_numbers(self) -> str:
        pairs = zip(self.weights, self.inputs, strict=True)
        products = [f"{_operand(weight)} × {_operand(x)}" for weight, x in pairs]
        return f"{' + '.join([*products, _operand(self.bias)])} = {figure(self.sum)}"

    def activation_in_numbers(self) -> str:
        z = figure(self.sum) if self.activation != "sigmoid" else _operand(self.sum)
        return f"{FORMULAS[self.activation].format(z=z)} = {figure(self.output)}"


def work_through(
    inputs: Sequence[float], layers: Sequence[Sequence[Sequence[float]]], activation: str
) -> list[Neuron]:
    """The neurons in the order that they are worked out. A row of a layer is weights, then bias."""
    neurons, values = [], np.array(inputs, float)
    for depth, rows in enumerate(layers):
        table = np.array(rows, float)
        done = dense_layer("", "", activation, values, table[:, :-1], table[:, -1])
        assert done.sums is not None
        letter = "y" if depth == len(layers) - 1 else "h"
        for unit, (*weights, bias) in enumerate(table.tolist()):
            given = (tuple(values.tolist()), tuple(weights), bias, activation)
            results = (float(done.sums[unit]), float(done.outputs[unit]))
            neurons.append(Neuron(f"{letter}{unit + 1}", depth, unit, *given, *results))
        values = done.outputs
    return neurons


def figure(value: float) -> str:
    """To four decimal places, as a worked example is, or more where that would read 0."""
    text = (
        f"{value:.4f}".rstrip("0").rstrip(".") if 1e-3 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"
    )
    return text.replace("-", "−")


def _operand(value: float) -> str:
    return f"({figure(value)})" if value < 0 else figure(value)
