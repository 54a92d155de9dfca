"""A transformer with its weights, as the views ask it."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import torch
from torch import Tensor

from lmstudio.arrays import Floats
from lmstudio.memory import require_memory
from lmstudio.models.base import Context, Cursor
from lmstudio.models.capabilities import ForwardPass, softmax
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.neural.hooks import Hooks
from lmstudio.models.neural.layers import as_array, as_vector
from lmstudio.models.neural.model import NetworkModel
from lmstudio.models.neural.network import Memory
from lmstudio.models.neural.transformer.learner import TransformerLearner
from lmstudio.models.neural.transformer.network import NORM_EPSILON, Transformer, causal_mask
from lmstudio.models.neural.transformer.windows import last_window
from lmstudio.models.terms import Term
from lmstudio.models.transformer_pass import Ablation, Architecture, BlockPass, TransformerPass


class TransformerModel(NetworkModel):
    learner: TransformerLearner
    network: Transformer

    @property
    def architecture(self) -> Architecture:
        return self.learner.config.architecture

    def without(self, ablation: Ablation) -> TransformerModel:
        return TransformerModel(self.learner.without(ablation), self.weights, self.run)

    def forward_pass(self, context: Context) -> ForwardPass:
        """Earlier tokens reach the last one through attention, and not through a state."""
        return replace(super().forward_pass(context), remembered=0)

    def cursor(self, context: Context) -> Cursor:
        return _CachedCursor(self.network, self.network.window(context.ids))

    def distribution(self, context: Context) -> Floats:
        return self.cursor(context).distribution()

    @torch.no_grad()
    def logits_from(self, residual: Floats) -> Floats:
        stream = torch.tensor(residual, dtype=torch.float32)
        return as_array(self.network.logits(self.network.final_norm(stream)))

    @torch.no_grad()
    def transformer_pass(self, context: Context) -> TransformerPass:
        network, hooks, shape = self.network, Hooks(record=True), self.architecture
        window = network.window(context.ids)
        # The scores and the weights, in four bytes each.
        require_memory(8 * shape.layers * shape.heads * len(window) ** 2, "Try a shorter text.")
        features, _ = network.features(network.embedding(torch.tensor([window])), (), hooks)
        has_positions = "positions" in hooks.recorded
        return TransformerPass(
            tokens=window,
            token_embeddings=as_array(hooks["embedded"][0]) * math.sqrt(shape.width),
            position_embeddings=as_array(hooks["positions"]) if has_positions else None,
            blocks=tuple(self._block_pass(hooks, layer) for layer in range(shape.layers)),
            features=as_array(features[0]),
            logits=as_vector(network.logits(features[:, -1])),
            skipped=len(context.ids) + 1 - len(window),
        )

    def _block_pass(self, hooks: Hooks, layer: int) -> BlockPass:
        def at(point: str) -> Floats:
            return as_array(hooks[f"layers.{layer}{point}"][0])

        shape, time = self.architecture, len(at(".inputs"))
        has_feedforward = shape.feedforward != "none"
        recorded = BlockPass(
            residual_in=at(".inputs"),
            attention_input=at(".attention.inputs"),
            queries=at(".attention.queries"),
            keys=at(".attention.keys"),
            values=at(".attention.values"),
            scale=shape.head_width**-0.5,
            mask=causal_mask(time, time, torch.device("cpu")).numpy(),
            attention_weights=at(".attention.weights"),
            head_outputs=at(".attention.heads").reshape(time, shape.heads, -1).swapaxes(0, 1),
            attention_output=at(".attention.output"),
            residual_middle=at(".middle"),
            feedforward_input=at(".feedforward.inputs") if has_feedforward else None,
            feedforward_hidden=at(".feedforward.hidden") if has_feedforward else None,
            feedforward_output=at(".feedforward.output") if has_feedforward else None,
            residual_out=at(""),
        )
        if layer not in self.learner.ablation.layers:
            return recorded
        stream, nothing = recorded.residual_in, np.zeros_like(recorded.residual_in)
        return replace(
            recorded,
            attention_output=nothing,
            residual_middle=stream,
            feedforward_output=nothing if has_feedforward else None,
            residual_out=stream,
        )

    def _explain(self, context: Context, word: int) -> Explanation:
        explanation, seen = super()._explain(context, word), self.network.window(context.ids)
        first, *rest = explanation.steps
        return Explanation(seen, word, (replace(first, ngram=(*seen, word)), *rest))

    def _logit_step(self, context: Context, word: int) -> Step:
        """The stream is a sum and the final norm only centres and scales it, so the logit splits
        into a term for each part. A norm after each part leaves no such sum.
        """
        if self.architecture.norm == "post":
            return super()._logit_step(context, word)
        recorded = self.transformer_pass(context)
        theta = as_array(self.network.output_weights()[word]).astype(np.float64)
        if self.architecture.norm == "pre":
            stream = recorded.blocks[-1].residual_out[-1].astype(np.float64)
            theta = (theta - theta.mean()) / math.sqrt(stream.var() + NORM_EPSILON)
        embedded = recorded.blocks[0].residual_in[-1]
        terms = [Term(theta @ embedded, "e", "what the last token's own embedding adds")]
        for n, block in enumerate(recorded.blocks, 1):
            parts = {"attention": block.attention_output, "feedforward": block.feedforward_output}
            terms += [
                Term(theta @ added[-1], f"{part[0]}_{n}", f"what {part} in layer {n} adds")
                for part, added in parts.items()
                if added is not None
            ]
        bias = float(self.weights["output.bias"][word])
        logit = reduce(add, terms) + Term(bias, "b_w", "the word's bias, whatever the context")
        words = (
            "Each part of each layer adds a vector to the residual stream. Each term is one of "
            "those vectors, scaled as the whole stream is, times the word's own weights."
        )
        return Step("logit", logit.named("z_w", "the word's logit"), words)


class _CachedCursor(Cursor):
    """Keeps the keys and values of the window, so that a new token is the only one read."""

    def __init__(self, network: Transformer, window: tuple[int, ...], cache: Memory = ()) -> None:
        """`cache` is that of all the window but its last token, or is empty."""
        self._network, self._window = network, window
        with torch.inference_mode():
            read = torch.tensor([window[-1:] if cache else window])
            features, self._cache = network.features(network.embedding(read), cache)
            self._logits: Tensor = network.logits(features[:, -1])

    def distribution(self) -> Floats:
        return softmax(as_vector(self._logits))

    def then(self, word: int) -> Cursor:
        window = last_window((*self._window, word), self._network.config.context)
        # Once the window moves, every key and value has another position and context.
        has_moved = len(window) <= len(self._window)
        return _CachedCursor(self._network, window, () if has_moved else self._cache)
