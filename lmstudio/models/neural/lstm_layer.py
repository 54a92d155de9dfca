"""The long short-term memory of Hochreiter and Schmidhuber (1997), with a forget gate.

i, f, o = σ(W x + R s + b), each with its own W, R and b
g = tanh(W x + R s + b)
c = f · old c + i · g
h = o · tanh(c)
"""

from __future__ import annotations

import torch
from torch import Tensor

from lmstudio.models.neural.hooks import Hooks
from lmstudio.models.neural.recurrent_layer import LayerState, RecurrentLayer, StepFormula


class LstmLayer(RecurrentLayer):
    cell = "lstm"
    state_parts = 2
    equations = (
        StepFormula("input_gate", "i = σ(W x + R s + b)", "sigmoid"),
        StepFormula("forget_gate", "f = σ(W x + R s + b)", "sigmoid"),
        StepFormula("candidate", "g = tanh(W x + R s + b)", "tanh"),
        StepFormula("output_gate", "o = σ(W x + R s + b)", "sigmoid"),
        StepFormula("cell", "c = f · old c + i · g"),
        StepFormula("new_state", "h = o · tanh(c)"),
    )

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
