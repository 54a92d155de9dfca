"""The gated recurrent unit of Cho et al. (2014), with the reset gate applied after R.

r, z = σ(W x + R s + b), each with its own W, R and b
n = tanh(W x + r · R s + b)
h = (1 − z) · n + z · s
"""

from __future__ import annotations

from dataclasses import replace

from torch import Tensor

from lmstudio.models.capabilities import Layer
from lmstudio.models.neural.hooks import Hooks
from lmstudio.models.neural.recurrent_layer import LayerState, RecurrentLayer


class GruLayer(RecurrentLayer):
    cell = "gru"

    def step(self, x: Tensor, state: LayerState, hooks: Hooks) -> LayerState:
        (s,) = state  # (batch, units), like all that follows
        (r_x, r_s), (z_x, z_s), (n_x, n_s) = self.products(x, s)
        r = self.gate("reset_gate", "sigmoid", r_x + r_s, hooks)
        z = self.gate("update_gate", "sigmoid", z_x + z_s, hooks)
        n = self.gate("candidate", "tanh", n_x + r * n_s, hooks)
        h = hooks(f"{self.name}.new_state", (1 - z) * n + z * s)
        return (h,)

    def describe(self, hooks: Hooks) -> list[Layer]:
        r = self.describe_gate(hooks, 0, "reset_gate", "r", "sigmoid")
        z = self.describe_gate(hooks, 1, "update_gate", "z", "sigmoid")
        n = self.describe_gate(hooks, 2, "candidate", "n", "tanh")
        # r scales each row of R, so the candidate is shown with the weights [W  r·R].
        assert n.weights is not None
        weights = n.weights.copy()
        weights[:, -self.units :] *= r.outputs[:, None]
        n = replace(n, formula="n = tanh(W x + r · R s + b)", weights=weights)
        return [r, z, n, self.describe_point(hooks, "new_state", "h = (1 − z) · n + z · s")]
