"""One layer of a network in numpy, keeping every number for the views that show them."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.models.capabilities import Layer

_erf = np.vectorize(math.erf, otypes=[float])

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    # The logistic function 1 / (1 + exp(-z)), in a form that cannot overflow.
    "sigmoid": lambda z: (1 + np.tanh(z / 2)) / 2,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "gelu": lambda z: z * (1 + _erf(z / math.sqrt(2))) / 2,
    "linear": lambda z: z,
}


def dense_layer(
    name: str, formula: str, activation: str, inputs: Floats, weights: Floats, bias: Floats | None
) -> Layer:
    inputs = inputs.astype(weights.dtype)
    sums = weights @ inputs if bias is None else weights @ inputs + bias
    outputs = ACTIVATIONS[activation](sums)
    return Layer(name, formula, outputs, activation, inputs, weights, bias, sums)
