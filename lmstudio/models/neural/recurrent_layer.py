"""What the recurrent layers share.

x is a layer's input, and s its output after the token before. Each kind of layer writes its
formulas out in `step`. torch has the same formulas fused into one kernel, which is many times
faster and shows no gates. The layer uses the kernel unless hooks reach inside it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lmstudio.models.capabilities import Layer
from lmstudio.models.neural.config import SUMS_PER_UNIT, Cell
from lmstudio.models.neural.hooks import Hooks
from lmstudio.models.neural.layers import ACTIVATIONS, as_array, as_vector, parameter

#: The layer's last output, and then an LSTM's cell. Each is (batch, units).
LayerState = tuple[Tensor, ...]


class RecurrentLayer(nn.Module, ABC):
    cell: ClassVar[Cell]
    #: How many tensors its state has.
    state_parts: ClassVar[int] = 1

    def __init__(self, name: str, inputs: int, units: int) -> None:
        super().__init__()
        self.name, self.units = name, units
        # The W, R and b of all the gates, stacked.
        sums = SUMS_PER_UNIT[self.cell] * units
        self.weight = parameter(sums, inputs)
        self.state_weight = parameter(sums, units)
        self.bias = parameter(sums)

    def forward(self, x: Tensor, state: LayerState, hooks: Hooks) -> tuple[Tensor, LayerState]:
        """From (time, batch, inputs) to (time, batch, units). An empty state stands for zeros."""
        state = state or (x.new_zeros(x.shape[1], self.units),) * self.state_parts
        if hooks.reach_inside(self.name):
            outputs = []
            for token in x:
                token = hooks(f"{self.name}.inputs", token)
                old = hooks(f"{self.name}.old_state", state[0])
                state = self.step(token, (old, *state[1:]), hooks)
                outputs.append(state[0])
            h = torch.stack(outputs)
        else:
            h, state = self.fused(x, state)
        return hooks(self.name, h), state

    @abstractmethod
    def step(self, x: Tensor, state: LayerState, hooks: Hooks) -> LayerState:
        """The state after one more token, whose x is (batch, inputs)."""

    @abstractmethod
    def describe(self, hooks: Hooks) -> list[Layer]:
        """The last recorded step, for the views."""

    def fused(self, x: Tensor, state: LayerState) -> tuple[Tensor, LayerState]:
        """Every `step` at once, by the kernel behind `nn.RNN`, `nn.GRU` or `nn.LSTM`."""
        # The kernels take two biases, where one will do.
        weights = [self.weight, self.state_weight, self.bias, torch.zeros_like(self.bias)]
        # Under mixed precision, only the CPU's LSTM has a kernel that gains from bfloat16.
        if self.cell == "lstm" and x.is_cpu and torch.is_autocast_enabled("cpu"):
            x, weights = x.bfloat16(), [weight.bfloat16() for weight in weights]
        start = [part.to(x.dtype).unsqueeze(0) for part in state]  # (1, batch, units)
        kernel = getattr(torch, "rnn_tanh" if self.cell == "rnn" else self.cell)
        with torch.autocast("cuda" if x.is_cuda else "cpu", enabled=False):
            h, *after = kernel(
                x,
                start if self.state_parts > 1 else start[0],
                weights,
                has_biases=True,
                num_layers=1,
                dropout=0.0,
                train=torch.is_grad_enabled(),
                bidirectional=False,
                batch_first=False,
            )
        return h, tuple(part[0] for part in after)

    def products(self, x: Tensor, s: Tensor) -> list[tuple[Tensor, Tensor]]:
        """For each gate, W x + b and R s. Each is (batch, units)."""
        from_input = functional.linear(x, self.weight, self.bias).chunk(SUMS_PER_UNIT[self.cell], 1)
        from_state = functional.linear(s, self.state_weight).chunk(SUMS_PER_UNIT[self.cell], 1)
        return list(zip(from_input, from_state, strict=True))

    def gate(self, gate: str, activation: str, sums: Tensor, hooks: Hooks) -> Tensor:
        sums = hooks(f"{self.name}.{gate}.sums", sums)
        return hooks(f"{self.name}.{gate}", ACTIVATIONS[activation](sums))

    def describe_gate(
        self, hooks: Hooks, number: int, gate: str, symbol: str, activation: str
    ) -> Layer:
        """The gate as one dense layer, with the weights [W R] on x and s end to end."""
        rows = slice(number * self.units, (number + 1) * self.units)
        x, s = hooks[f"{self.name}.inputs"], hooks[f"{self.name}.old_state"]
        return Layer(
            gate.replace("_", " "),
            f"{symbol} = {activation}(W x + R s + b)",
            outputs=as_vector(hooks[f"{self.name}.{gate}"]),
            activation=activation,
            inputs=np.concatenate([as_vector(x), as_vector(s)]),
            weights=np.hstack([as_array(self.weight[rows]), as_array(self.state_weight[rows])]),
            bias=as_array(self.bias[rows]),
            sums=as_vector(hooks[f"{self.name}.{gate}.sums"]),
        )

    def describe_point(self, hooks: Hooks, point: str, formula: str) -> Layer:
        """For a point that combines earlier ones, unit by unit."""
        return Layer(point.replace("_", " "), formula, as_vector(hooks[f"{self.name}.{point}"]))
