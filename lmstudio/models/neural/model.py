"""A network with its weights, as the views ask it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from lmstudio.arrays import Floats
from lmstudio.models.base import Context, Cursor
from lmstudio.models.capabilities import Feature, ForwardPass, softmax
from lmstudio.models.explanation import Step
from lmstudio.models.neural import tracing
from lmstudio.models.neural.hooks import Hooks, Replacement
from lmstudio.models.neural.layers import as_array, as_vector
from lmstudio.models.neural.learners import NetworkLearner
from lmstudio.models.neural.network import Memory, Network
from lmstudio.models.terms import Term
from lmstudio.models.trace import Dependence, Quantity, Trace
from lmstudio.models.training.softmax_model import SoftmaxModel


class NetworkModel(SoftmaxModel):
    learner: NetworkLearner
    learns_features = True

    @cached_property
    def network(self) -> Network:
        """It shares the model's weights, which must not be changed."""
        return self.learner.network().holding(self.weights).eval()

    def record(self, context: Context, replace: Mapping[str, Replacement] | None = None) -> Hooks:
        """The pass that predicts after this context, with a tensor for each of its points.

        `torch.autograd.grad` takes a loss on the "logits" back to them, and to the parameters.
        """
        hooks = Hooks(replace, record=True)
        self.network(*self.network.inputs_after(context.ids), hooks)
        return hooks

    def trace(self, context: Context, word: int | None = None) -> Trace:
        return tracing.trace(self.network, context.ids, word)

    def dependences(self, context: Context, quantity: Quantity) -> list[Dependence]:
        return tracing.dependences(self.network, context.ids, quantity)

    def moved(self, changes: Mapping[str, Floats]) -> Self:
        moved = {name: self.weights[name] + torch.from_numpy(by) for name, by in changes.items()}
        return type(self)(self.learner, self.weights | moved, self.run)

    def embeddings(self) -> Floats:
        return as_array(self.network.embedding.weight[:-1])

    @torch.no_grad()
    def forward_pass(self, context: Context) -> ForwardPass:
        network, hooks = self.network, Hooks(record=True)
        read, memory = network.inputs_after(context.ids)
        network(read, memory, hooks)
        return ForwardPass(
            tokens=tuple(read.flatten().tolist()),
            embeddings=as_array(hooks["embedded"].flatten(0, 1)),
            layers=tuple(network.describe(hooks)),
            features=as_vector(hooks["features"]),
            output_weights=as_array(network.output_weights()),
            output_bias=as_array(network.output.bias),
            logits=as_vector(hooks["logits"]),
            remembered=len(context.ids) if memory else 0,
        )

    @torch.no_grad()
    def logits(self, context: Context) -> Floats:
        logits, _ = self.network(*self.network.inputs_after(context.ids))
        return as_vector(logits)

    @torch.no_grad()
    def _logit_parts(self, context: Context, word: int) -> tuple[Floats, Floats, float]:
        """f(context), θ_w and b_w."""
        network = self.network
        read, memory = network.inputs_after(context.ids)
        embedded, theta = network.look_up(read, torch.tensor([word]))
        features, _ = network.features(embedded, memory)
        return as_vector(features), as_vector(theta), float(network.output.bias[word])

    def features(self, context: Context, word: int) -> tuple[Feature, ...]:
        features, theta, bias = self._logit_parts(context, word)
        pairs = zip(features.tolist(), theta.tolist(), strict=True)
        units = (Feature("learned", f"unit {n}", *pair) for n, pair in enumerate(pairs, 1))
        return (Feature("bias", "always", 1.0, bias), *units)

    def _logit_step(self, context: Context, word: int) -> Step:
        features, theta, bias = self._logit_parts(context, word)
        size, dot = len(features), theta.astype(float) @ features
        product = Term(dot, "θ_w·f(h)", f"the word's {size} weights times the context's features")
        logit = product + Term(bias, "b_w", "the word's bias, whatever the context")
        words = (
            f"The network turns the context into {size} numbers, f(h). The better they line up "
            "with the word's own weights, the higher its logit."
        )
        return Step("logit", logit.named("z_w", "the word's logit"), words)


class RecurrentModel(NetworkModel):
    @torch.no_grad()
    def cursor(self, context: Context) -> Cursor:
        return _RecurrentCursor(self.network, *self.network.inputs_after(context.ids))


class _RecurrentCursor(Cursor):
    """The state stands for all the text so far, so each token is read only once."""

    def __init__(self, network: Network, read: Tensor, memory: Memory) -> None:
        self._network = network
        with torch.inference_mode():
            self._logits, self._memory = network(read, memory)

    def distribution(self) -> Floats:
        return softmax(as_vector(self._logits))

    def then(self, word: int) -> Cursor:
        return _RecurrentCursor(self._network, torch.tensor([[word]]), self._memory)
