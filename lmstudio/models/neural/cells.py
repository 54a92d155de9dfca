"""One step of each recurrent layer in numpy, keeping every number for the views that show them.

x is the layer's input, and s its state after the token before. torch runs the same formulas over
whole sentences.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.models.capabilities import Layer
from lmstudio.models.neural.activations import dense_layer

#: Given x, the state, and the weights [W R] and bias of all the layer's sums.
Cell = Callable[[Floats, tuple[Floats, ...], Floats, Floats], list[Layer]]


def rnn(x: Floats, state: tuple[Floats, ...], weights: Floats, bias: Floats) -> list[Layer]:
    return [_gate("new state", "h", "tanh", np.concatenate([x, state[0]]), weights, bias)]


def gru(x: Floats, state: tuple[Floats, ...], weights: Floats, bias: Floats) -> list[Layer]:
    (s,), matrices, biases = state, np.split(weights, 3), np.split(bias, 3)
    both = np.concatenate([x, s])
    r = _gate("reset gate", "r", "sigmoid", both, matrices[0], biases[0])
    z = _gate("update gate", "z", "sigmoid", both, matrices[1], biases[1])
    gated = matrices[2].copy()
    gated[:, len(x) :] *= r.outputs[:, None]
    n = dense_layer("candidate", "n = tanh(W x + r · R s + b)", "tanh", both, gated, biases[2])
    h = (1 - z.outputs) * n.outputs + z.outputs * s
    return [r, z, n, Layer("new state", "h = (1 − z) · n + z · s", h)]


def lstm(x: Floats, state: tuple[Floats, ...], weights: Floats, bias: Floats) -> list[Layer]:
    (s, old_cell), matrices, biases = state, np.split(weights, 4), np.split(bias, 4)
    both = np.concatenate([x, s])
    i = _gate("input gate", "i", "sigmoid", both, matrices[0], biases[0])
    f = _gate("forget gate", "f", "sigmoid", both, matrices[1], biases[1])
    g = _gate("candidate", "g", "tanh", both, matrices[2], biases[2])
    o = _gate("output gate", "o", "sigmoid", both, matrices[3], biases[3])
    c = Layer("cell", "c = f · old c + i · g", f.outputs * old_cell + i.outputs * g.outputs)
    return [i, f, g, o, c, Layer("new state", "h = o · tanh(c)", o.outputs * np.tanh(c.outputs))]


def _gate(name: str, symbol: str, g: str, both: Floats, weights: Floats, bias: Floats) -> Layer:
    return dense_layer(name, f"{symbol} = {g}(W x + R s + b)", g, both, weights, bias)


CELLS: dict[str, Cell] = {"rnn": rnn, "gru": gru, "lstm": lstm}
