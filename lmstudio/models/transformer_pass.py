"""What the views see inside any transformer, ours or a pretrained one, in plain arrays.

Ask with `isinstance(model, HasTransformerPass)`. Layers, heads and positions count from 0. In the
shapes, `time` is the number of tokens read and `width` is the size of the residual stream.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

import numpy as np

from lmstudio.arrays import Bools, Floats
from lmstudio.errors import InputError
from lmstudio.models.base import Context, Model


@dataclass(frozen=True)
class Architecture:
    layers: int
    heads: int
    #: Fewer than `heads` where groups of neighbouring heads share their keys and values.
    key_heads: int
    width: int
    head_width: int
    #: The most tokens that one pass reads.
    context: int
    #: "rotary", "learned", "sinusoidal" or "none". Empty where it is not known.
    positions: str
    #: Whether a norm comes before each part of a layer, after its sum with the stream, or never.
    norm: Literal["pre", "post", "none"]
    #: The activation, such as "gelu", "relu2" or "swiglu". "none" where there is only attention.
    feedforward: str
    #: Whether the feedforward part reads the stream beside attention, and not after it.
    parallel: bool = False


@dataclass(frozen=True)
class Ablation:
    """The parts that are switched off."""

    #: Pairs of a layer and a head, whose `head_outputs` become zeros.
    heads: frozenset[tuple[int, int]] = frozenset()
    #: Layers that hand the residual stream on as they found it.
    layers: frozenset[int] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.heads or self.layers)

    def heads_in(self, layer: int) -> list[int]:
        return sorted(head for its_layer, head in self.heads if its_layer == layer)

    def check(self, architecture: Architecture) -> None:
        layers, heads = range(architecture.layers), range(architecture.heads)
        if any(layer not in layers for layer in self.layers) or any(
            layer not in layers or head not in heads for layer, head in self.heads
        ):
            raise InputError(
                f"That part is not in this model. Its layers go up to {len(layers)}, and the "
                f"heads of each up to {len(heads)}."
            )


@dataclass(frozen=True, eq=False)
class BlockPass:
    """One layer's numbers. A point is None where the layer lacks it, or it cannot be recorded."""

    #: (time, width)
    residual_in: Floats
    #: (time, width): what attention reads, which is the stream after any norm.
    attention_input: Floats | None
    #: (heads, time, head_width), as they enter the dot product: after any norm and rotation.
    queries: Floats
    #: (key_heads, time, head_width), likewise.
    keys: Floats
    #: (key_heads, time, head_width)
    values: Floats
    #: What each q·k is multiplied by: usually 1 / √head_width.
    scale: float
    #: (time, time): whether the query of a row may see the key of a column.
    mask: Bools
    #: (heads, time, time): the softmax of each row of `masked_scores`.
    attention_weights: Floats
    #: (heads, time, head_width): the weights times the values.
    head_outputs: Floats
    #: (time, width): the heads joined and projected, which is what attention adds to the stream.
    attention_output: Floats | None
    #: (time, width): the stream between the two parts.
    residual_middle: Floats | None
    #: (time, width): what the feedforward part reads, which is the stream after any norm.
    feedforward_input: Floats | None
    #: (time, units), after the activation.
    feedforward_hidden: Floats | None
    #: (time, width): what the feedforward part adds to the stream.
    feedforward_output: Floats | None
    #: (time, width)
    residual_out: Floats

    def key_head(self, head: int) -> int:
        """The index in `keys` and `values` that this head reads."""
        return head // (len(self.queries) // len(self.keys))

    def dot_products(self, head: int) -> Floats:
        """(time, time): q·k, with a row for each query and a column for each key."""
        products: Floats = self.queries[head].astype(np.float64) @ self.keys[self.key_head(head)].T
        return products

    def scaled_scores(self, head: int) -> Floats:
        return self.dot_products(head) * self.scale

    def masked_scores(self, head: int) -> Floats:
        return np.where(self.mask, self.scaled_scores(head), -np.inf)


@dataclass(frozen=True, eq=False)
class TransformerPass:
    """Every number on the way from the tokens read to the logits of the next one."""

    #: The ids read, oldest first. The row of each predicts the token that follows it.
    tokens: tuple[int, ...]
    #: (time, width)
    token_embeddings: Floats
    #: (time, width): what is added to those. None where positions are rotary or absent.
    position_embeddings: Floats | None
    blocks: tuple[BlockPass, ...]
    #: (time, width): the stream after the final norm, which the output layer reads.
    features: Floats
    #: (symbols,): those of the token after the last one read. `logits_from` gives any others.
    logits: Floats
    #: How many tokens at the start of the context lie outside the window that was read.
    skipped: int = 0

    @property
    def residual_stream(self) -> Floats:
        """(layers + 1, time, width): before the first layer, and then after each."""
        return np.stack([self.blocks[0].residual_in, *(b.residual_out for b in self.blocks)])


@runtime_checkable
class HasTransformerPass(Protocol):
    @property
    def architecture(self) -> Architecture: ...

    def transformer_pass(self, context: Context) -> TransformerPass:
        """The pass behind `distribution(context)`. Its memory grows with the square of `time`."""

    def logits_from(self, residual: Floats) -> Floats:
        """(..., width) to (..., symbols), by the final norm and the output layer.

        Given the stream after an earlier layer, this is what that layer would predict: the
        logit lens. `model.logits_from(recorded.residual_stream[:, -1])` has a row for each.
        """

    def without(self, ablation: Ablation) -> Model:
        """The same weights with just these parts off. It is a `HasTransformerPass` too."""
