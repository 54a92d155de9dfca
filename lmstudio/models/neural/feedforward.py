"""The feedforward network of Bengio et al. (2003).

x = the embeddings of the last order - 1 tokens, end to end
h = g(W x + b), once for each hidden layer
p = softmax(U h + b_out), plus D x inside the softmax with direct connections

With tied embeddings, or with no hidden layer, h is first projected to the size of an embedding.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmstudio.models.neural.config import FeedforwardConfig
from lmstudio.models.neural.hooks import NO_HOOKS, Hooks
from lmstudio.models.neural.layers import Dense, parameter
from lmstudio.models.neural.network import Memory, Network
from lmstudio.models.trace import Stage, WeightBlock
from lmstudio.models.training import windows
from lmstudio.models.training.device import rows_at


class Feedforward(Network):
    config: FeedforwardConfig

    def __init__(self, config: FeedforwardConfig) -> None:
        super().__init__(config)
        self.layers = nn.ModuleList(
            Dense(f"layers.{n}", inputs, units, config.activation)
            for n, (inputs, units) in enumerate(pairwise(config.widths))
        )
        self.direct = parameter(config.symbols, config.widths[0]) if config.direct else None

    def features(
        self, embedded: Tensor, memory: Memory = (), hooks: Hooks = NO_HOOKS
    ) -> tuple[Tensor, Memory]:
        embedded = hooks("embedded", embedded)  # (batch, context, embedding)
        x = h = embedded.flatten(1)  # (batch, context · embedding)
        for layer in self.layers:
            h = layer(h, hooks)  # (batch, units)
        if self.projection is not None:
            h = self.projection(h, hooks)  # (batch, embedding)
        if self.direct is not None:
            h = torch.cat([h, x], 1)
        return hooks("features", h), ()

    def inputs_after(self, ids: tuple[int, ...]) -> tuple[Tensor, Memory]:
        window = windows.last(ids, self.config.context, self.embedding.start)
        return torch.tensor([window], dtype=torch.int64), ()

    def hidden_stages(self) -> list[Stage]:
        stages, below = [], "x"
        for n, layer in enumerate(self.layers, 1):
            assert isinstance(layer, Dense)
            title, h = (f"hidden layer {n}", f"h{n}") if len(self.layers) > 1 else ("hidden", "h")
            stages += layer.stages(title, h, below)
            below = h
        return stages

    # With direct connections, f(context) ends with x, and each θ_w ends with its row of D.

    def output_stage(self, below: str) -> Stage:
        stage = super().output_stage(below)
        if self.direct is None:
            return stage
        weights = (*stage.weights, WeightBlock("direct", "D", per_symbol=True))
        return replace(stage, formula=f"{stage.formula} + D x", weights=weights)

    def logits(self, features: Tensor) -> Tensor:
        if self.direct is None:
            return super().logits(features)
        h, x = features.tensor_split([self.config.output_width], dim=1)
        return super().logits(h) + functional.linear(x, self.direct)

    def output_weights(self) -> Tensor:
        theta = super().output_weights()
        return theta if self.direct is None else torch.cat([theta, self.direct], 1)

    def look_up(self, ids: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        embedded, theta = super().look_up(ids, words)
        if self.direct is not None:
            theta = torch.cat([theta, rows_at(self.direct, words)], 1)
        return embedded, theta
