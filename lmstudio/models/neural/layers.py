"""The layers that every network has. A matrix of weights is outputs by inputs."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmstudio.arrays import Floats
from lmstudio.models.capabilities import Layer
from lmstudio.models.neural.hooks import Hooks
from lmstudio.models.trace import Stage, WeightBlock
from lmstudio.models.training.device import rows_at


def gelu(z: Tensor) -> Tensor:
    """z · Φ(z), where Φ is the normal distribution function."""
    if len(z) == 1 and not torch.is_grad_enabled():
        # torch's kernel shares even one prediction among threads, which wait while a run trains.
        return torch.mul(z, torch.special.ndtr(z))
    return functional.gelu(z)


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": gelu,
    "relu": torch.relu,
    "relu2": lambda sums: torch.relu(sums) * sums,
    "silu": functional.silu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "linear": lambda sums: sums,
}


def parameter(*shape: int) -> nn.Parameter:
    """A parameter with a shape and no numbers yet. `Network.holding` gives it some."""
    return nn.Parameter(torch.empty(shape, device="meta"))


def as_array(tensor: Tensor) -> Floats:
    return tensor.detach().numpy()


def as_vector(tensor: Tensor) -> Floats:
    """For a tensor that belongs to one prediction, whose other dimensions are all 1."""
    return as_array(tensor).ravel()


def sums_before(stage: Stage) -> Stage:
    """The weighted sums that go into a stage's activation function."""
    point, title = f"{stage.point}.sums", f"sum of the {stage.title}"
    return Stage(point, title, f"sum_{stage.symbol}", drawn=False, each_token=stage.each_token)


class Embedding(nn.Module):
    """A row of numbers for each symbol, and a last row for `<s>`."""

    def __init__(self, symbols: int, size: int) -> None:
        super().__init__()
        self.start = symbols
        self.weight = parameter(symbols + 1, size)

    def forward(self, ids: Tensor) -> Tensor:
        if self.training:
            return self._rows(ids)
        # Only new text has words outside the vocabulary. They have no row, and are read as zeros.
        return self._rows(ids.clamp(max=self.start)) * (ids <= self.start).unsqueeze(-1)

    def _rows(self, ids: Tensor) -> Tensor:
        rows = rows_at(self.weight, ids.flatten())
        return rows.view(*ids.shape, self.weight.shape[1])  # (..., embedding)


class Dense(nn.Module):
    """g(W x + b). `name` is its point in the forward pass."""

    def __init__(
        self, name: str, inputs: int, units: int, activation: str = "linear", bias: bool = True
    ) -> None:
        super().__init__()
        self.name, self.activation = name, activation
        self.weight = parameter(units, inputs)
        self.bias = parameter(units) if bias else None

    def forward(self, x: Tensor, hooks: Hooks) -> Tensor:
        x = hooks(f"{self.name}.inputs", x)  # (..., inputs)
        sums = hooks(f"{self.name}.sums", functional.linear(x, self.weight, self.bias))
        return hooks(self.name, ACTIVATIONS[self.activation](sums))  # (..., units)

    def stages(self, title: str, symbol: str, below: str, matrix: str = "W") -> list[Stage]:
        """`below` is the symbol of its input."""
        weights, sums = [WeightBlock(f"{self.name}.weight", matrix)], f"{matrix} {below}"
        if self.bias is not None:
            weights.append(WeightBlock(f"{self.name}.bias", "b"))
            sums += " + b"
        is_linear = self.activation == "linear"
        formula = f"{symbol} = {sums if is_linear else f'{self.activation}({sums})'}"
        stage = Stage(self.name, title, symbol, formula, tuple(weights), self.activation, self.name)
        return [stage] if is_linear else [sums_before(stage), stage]

    def describe(self, hooks: Hooks, stage: Stage) -> Layer:
        """Its part of a recorded pass, for the views."""
        return Layer(
            stage.point,
            stage.title,
            stage.formula,
            outputs=as_vector(hooks[self.name]),
            activation=self.activation,
            inputs=as_vector(hooks[f"{self.name}.inputs"]),
            weights=as_array(self.weight),
            bias=None if self.bias is None else as_array(self.bias),
            sums=as_vector(hooks[f"{self.name}.sums"]),
        )


class Output(nn.Module):
    """The weights θ_w and the bias b_w of each symbol. With tied embeddings, the bias alone."""

    def __init__(self, symbols: int, width: int, tied: bool) -> None:
        super().__init__()
        self.weight = None if tied else parameter(symbols, width)
        self.bias = parameter(symbols)
