"""The long short-term memory of Hochreiter and Schmidhuber (1997), with a forget gate.

i, f, o = σ(W x + R s + b), each with its own W, R and b
g = tanh(W x + R s + b)
c = f · old c + i · g
h = o · tanh(c)
"""

from __future__ import annotations

import torch
from torch import Tensor

from lmstudio.models.capabilities import Layer
from lmstudio.models.neural.hooks import Hooks
from lmstudio.models.neural.recurrent_layer import LayerState, RecurrentLayer


class LstmLayer(RecurrentLayer):
    cell = "lstm"
    state_parts = 2

    def step(self, x: Tensor, state: LayerState, hooks: Hooks) -> LayerState:
        s, old_c = state  # (batch, units), like all that follows
        sums = [wx_b + rs for wx_b, rs in self.products(x, s)]
        i = self.gate("input_gate", "sigmoid", sums[0], hooks)
        f = self.gate("forget_gate", "sigmoid", sums[1], hooks)
        g = self.gate("candidate", "tanh", sums[2], hooks)
        o = self.gate("output_gate", "sigmoid", sums[3], hooks)
        c = hooks(f"{self.name}.cell", f * old_c + i * g)
        h = hooks(f"{self.name}.new_state", o * torch.tanh(c))
        return h, c

    def describe(self, hooks: Hooks) -> list[Layer]:
        return [
            self.describe_gate(hooks, 0, "input_gate", "i", "sigmoid"),
            self.describe_gate(hooks, 1, "forget_gate", "f", "sigmoid"),
            self.describe_gate(hooks, 2, "candidate", "g", "tanh"),
            self.describe_gate(hooks, 3, "output_gate", "o", "sigmoid"),
            self.describe_point(hooks, "cell", "c = f · old c + i · g"),
            self.describe_point(hooks, "new_state", "h = o · tanh(c)"),
        ]
