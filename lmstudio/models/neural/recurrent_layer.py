"""What the recurrent layers share.

x is a layer's input, and s its output after the token before. Each kind of layer writes its
formulas out in `step`. torch has the same formulas fused into one kernel, which is many times
faster and shows no gates. The layer uses the kernel unless hooks reach inside it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lmstudio.models.capabilities import Layer
from lmstudio.models.neural.config import SUMS_PER_UNIT, Cell
from lmstudio.models.neural.hooks import Hooks
from lmstudio.models.neural.layers import ACTIVATIONS, as_array, as_vector, parameter, sums_before
from lmstudio.models.trace import Stage, WeightBlock

#: The layer's last output, and then an LSTM's cell. Each is (batch, units).
LayerState = tuple[Tensor, ...]


class StepFormula(NamedTuple):
    """A line of a layer's `step`, as the views write it."""

    point: str
    formula: str
    #: A gate's. None for a line that only combines earlier ones, unit by unit.
    activation: str | None = None


class RecurrentLayer(nn.Module, ABC):
    cell: ClassVar[Cell]
    #: The gates come first, in the order of their weights.
    equations: ClassVar[tuple[StepFormula, ...]]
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
        #: Multiplies R during a step of training. A run has a network of its own to set it in.
        self.state_mask: Tensor | None = None

    def forward(self, x: Tensor, state: LayerState, hooks: Hooks) -> tuple[Tensor, LayerState]:
        """From (time, batch, inputs) to (time, batch, units). An empty state stands for zeros."""
        state = state or (x.new_zeros(x.shape[1], self.units),) * self.state_parts
        # On an Apple GPU, torch's LSTM kernel leaks memory at every call.
        if hooks.reach_inside(self.name) or (self.cell == "lstm" and x.is_mps):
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

    def fused(self, x: Tensor, state: LayerState) -> tuple[Tensor, LayerState]:
        """Every `step` at once, by the kernel behind `nn.RNN`, `nn.GRU` or `nn.LSTM`."""
        # The kernels take two biases, where one will do.
        weights = [self.weight, self._masked_r(), self.bias, torch.zeros_like(self.bias)]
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
        from_state = functional.linear(s, self._masked_r()).chunk(SUMS_PER_UNIT[self.cell], 1)
        return list(zip(from_input, from_state, strict=True))

    def _masked_r(self) -> Tensor:
        return self.state_weight if self.state_mask is None else self.state_weight * self.state_mask

    def gate(self, gate: str, activation: str, sums: Tensor, hooks: Hooks) -> Tensor:
        sums = hooks(f"{self.name}.{gate}.sums", sums)
        return hooks(f"{self.name}.{gate}", ACTIVATIONS[activation](sums))

    def stages(self, number: str) -> list[Stage]:
        """`number` tells this layer from the others, if there are any."""
        stages = []
        for n, (point, formula, activation) in enumerate(self.equations):
            rows = n * self.units, (n + 1) * self.units
            weights = (
                WeightBlock(f"{self.name}.weight", "W", *rows),
                WeightBlock(f"{self.name}.state_weight", "R", *rows),
                WeightBlock(f"{self.name}.bias", "b", *rows),
            )
            stage = Stage(
                f"{self.name}.{point}",
                title=f"{point.replace('_', ' ')} {number}".strip(),
                symbol=formula[0] + number,
                formula=formula,
                weights=weights if activation else (),
                activation=activation or "linear",
                layer=self.name,
                each_token=True,
                carried=point in ("cell", "new_state"),
            )
            stages += [sums_before(stage), stage] if activation else [stage]
        return stages

    def describe(self, hooks: Hooks, stage: Stage) -> Layer:
        """The last recorded step. A gate is one dense layer, with [W R] on x and s end to end."""
        outputs = as_vector(hooks[stage.point])
        if not stage.weights:
            return Layer(stage.point, stage.title, stage.formula, outputs)
        rows = stage.weights[0].rows
        x, s = hooks[f"{self.name}.inputs"], hooks[f"{self.name}.old_state"]
        return Layer(
            stage.point,
            stage.title,
            stage.formula,
            outputs,
            stage.activation,
            inputs=np.concatenate([as_vector(x), as_vector(s)]),
            weights=np.hstack([as_array(self.weight[rows]), as_array(self.state_weight[rows])]),
            bias=as_array(self.bias[rows]),
            sums=as_vector(hooks[f"{stage.point}.sums"]),
        )
