"""The simple recurrent layer of Elman (1990): h = tanh(W x + R s + b)."""

from __future__ import annotations

from torch import Tensor

from lmstudio.models.neural.hooks import Hooks
from lmstudio.models.neural.recurrent_layer import LayerState, RecurrentLayer, StepFormula


class RnnLayer(RecurrentLayer):
    cell = "rnn"
    equations = (StepFormula("new_state", "h = tanh(W x + R s + b)", "tanh"),)

    def step(self, x: Tensor, state: LayerState, hooks: Hooks) -> LayerState:
        (s,) = state
        ((wx_b, rs),) = self.products(x, s)
        h = self.gate("new_state", "tanh", wx_b + rs, hooks)  # (batch, units)
        return (h,)
