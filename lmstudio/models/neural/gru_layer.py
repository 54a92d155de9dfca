"""The gated recurrent unit of Cho et al. (2014), with the reset gate applied after R.

r, u = σ(W x + R s + b), each with its own W, R and b
n = tanh(W x + r · R s + b)
h = (1 − u) · n + u · s
"""

from __future__ import annotations

from dataclasses import replace

from torch import Tensor

from lmstudio.models.capabilities import Layer
from lmstudio.models.neural.hooks import Hooks
from lmstudio.models.neural.layers import as_vector
from lmstudio.models.neural.recurrent_layer import LayerState, RecurrentLayer, StepFormula
from lmstudio.models.trace import Stage


class GruLayer(RecurrentLayer):
    cell = "gru"
    equations = (
        StepFormula("reset_gate", "r = σ(W x + R s + b)", "sigmoid"),
        StepFormula("update_gate", "u = σ(W x + R s + b)", "sigmoid"),
        StepFormula("candidate", "n = tanh(W x + r · R s + b)", "tanh"),
        StepFormula("new_state", "h = (1 − u) · n + u · s"),
    )

    def step(self, x: Tensor, state: LayerState, hooks: Hooks) -> LayerState:
        (s,) = state  # (batch, units), like all that follows
        (r_x, r_s), (u_x, u_s), (n_x, n_s) = self.products(x, s)
        r = self.gate("reset_gate", "sigmoid", r_x + r_s, hooks)
        u = self.gate("update_gate", "sigmoid", u_x + u_s, hooks)
        n = self.gate("candidate", "tanh", n_x + r * n_s, hooks)
        h = hooks(f"{self.name}.new_state", (1 - u) * n + u * s)
        return (h,)

    def describe(self, hooks: Hooks, stage: Stage) -> Layer:
        layer = super().describe(hooks, stage)
        if stage.point != f"{self.name}.candidate":
            return layer
        # r scales each row of R, so the candidate is shown with the weights [W  r·R].
        assert layer.weights is not None
        weights = layer.weights.copy()
        weights[:, -self.units :] *= as_vector(hooks[f"{self.name}.reset_gate"])[:, None]
        return replace(layer, weights=weights)
