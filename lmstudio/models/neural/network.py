"""What every network shares: embeddings in, and logits θ_w · f(context) + b_w out.

One forward pass serves training, scoring, generating and the views. hooks.py lists its points.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmstudio.models.capabilities import Layer
from lmstudio.models.neural.config import NetworkConfig
from lmstudio.models.neural.hooks import NO_HOOKS, Hooks
from lmstudio.models.neural.layers import Dense, Embedding, Output
from lmstudio.models.trace import EMBEDDED, LOGITS, Stage, WeightBlock
from lmstudio.models.training.device import rows_at

#: What a network remembers of the tokens that it has read: some tensors for each layer. It is
#: empty at the start of a text, and always in a feedforward network.
Memory = tuple[tuple[Tensor, ...], ...]


class Network(nn.Module, ABC):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = Embedding(config.symbols, config.embedding)
        self.projection: Dense | None = None
        if config.projects:
            self.projection = Dense("projection", config.widths[-1], config.embedding, bias=False)
        self.output = Output(config.symbols, config.output_width, config.tied)

    def holding(self, weights: Mapping[str, Tensor]) -> Self:
        """Make these tensors the parameters. They are shared, so a run's steps show in both."""
        for name, weight in weights.items():
            layer, _, own_name = name.rpartition(".")
            setattr(self.get_submodule(layer), own_name, nn.Parameter(weight))
        return self

    def forward(
        self, ids: Tensor, memory: Memory = (), hooks: Hooks = NO_HOOKS
    ) -> tuple[Tensor, Memory]:
        embedded = self.embedding(ids)  # (..., embedding)
        features, memory = self.features(embedded, memory, hooks)  # (..., width)
        return hooks("logits", self.logits(features)), memory  # (..., symbols)

    @abstractmethod
    def features(
        self, embedded: Tensor, memory: Memory = (), hooks: Hooks = NO_HOOKS
    ) -> tuple[Tensor, Memory]:
        """f(context) for each prediction, and the memory after the last token."""

    @abstractmethod
    def inputs_after(self, ids: tuple[int, ...]) -> tuple[Tensor, Memory]:
        """The arguments of `forward` that predict one token: the one after `<s>` and `ids`."""

    def inputs_to_trace(self, ids: tuple[int, ...]) -> tuple[Tensor, Memory, int]:
        """`inputs_after`, with every token that the diagram shows. Then how many came earlier."""
        return (*self.inputs_after(ids), 0)

    @abstractmethod
    def hidden_stages(self) -> list[Stage]:
        """The points between the embeddings and the projection that the views show, in order."""

    def stages(self) -> list[Stage]:
        table = WeightBlock("embedding.weight", "E", per_symbol=True)
        stages = [
            Stage(EMBEDDED, "embedding", "x", "x = E[word]", (table,), each_token=True),
            *self.hidden_stages(),
        ]
        if self.projection is not None:
            stages += self.projection.stages("projection", "v", stages[-1].symbol, "M")
        return [*stages, self.output_stage(stages[-1].symbol)]

    def output_stage(self, below: str) -> Stage:
        if self.output.weight is None:
            rows = WeightBlock("embedding.weight", "E", 0, self.config.symbols, per_symbol=True)
        else:
            rows = WeightBlock("output.weight", "U", per_symbol=True)
        weights = rows, WeightBlock("output.bias", "b", per_symbol=True)
        return Stage(LOGITS, "output", "z", f"z = {rows.symbol} {below} + b", weights)

    def describe(self, hooks: Hooks) -> list[Layer]:
        """The hidden layers of a recorded pass that made one prediction, for the views."""
        modules: dict[str, Any] = dict(self.named_modules())
        hidden = [stage for stage in self.stages() if stage.layer and stage.drawn]
        return [modules[stage.layer].describe(hooks, stage) for stage in hidden]

    def dropout_points(self) -> list[str]:
        """Where training silences hidden units."""
        return [f"layers.{n}" for n in range(len(self.config.hidden))]

    def logits(self, features: Tensor) -> Tensor:
        return functional.linear(features, self._output_rows(), self.output.bias)

    def output_weights(self) -> Tensor:
        """θ: (symbols, width)."""
        return self._output_rows()

    def _output_rows(self) -> Tensor:
        return self.embedding.weight[:-1] if self.output.weight is None else self.output.weight

    def look_up(self, ids: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        """For a sampled softmax: the embeddings of `ids`, and the rows of θ for `words`."""
        if self.output.weight is not None:
            return self.embedding(ids), rows_at(self.output.weight, words)
        # One look-up for both, because each look-up makes a gradient as large as the table.
        rows = self.embedding(torch.cat([ids.flatten(), words]))
        embedded, theta = rows.split_with_sizes([ids.numel(), len(words)])
        return embedded.view(*ids.shape, self.config.embedding), theta
