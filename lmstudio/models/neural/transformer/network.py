"""The decoder-only transformer (Vaswani et al. 2017), with the norms where GPT-2 has them.

    x = √width · E[token], plus its position            the residual stream
    x = x + attention(norm(x))                          ⎫ once for
    x = x + feedforward(norm(x))                        ⎭ each layer
    p = softmax(U norm(x) + b)

The points of the pass, beside those that hooks.py lists:

    positions                       what is added to the embeddings, if anything is
    layers.N.inputs, .middle        the stream before layer N, and between its two parts
    layers.N                        the stream after it
    layers.N.attention.inputs       what attention reads; likewise .feedforward.inputs
    layers.N.attention.query, .key, .value      all heads end to end, before any rotation
    layers.N.attention.queries, .keys, .values  head by head, as attention uses them
    layers.N.attention.scores, .weights         before and after the softmax
    layers.N.attention.heads        the heads' outputs, end to end
    layers.N.feedforward.hidden     the units, after their activation
    layers.N.attention.output       what the part adds to the stream; likewise .feedforward.output
"""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmstudio.models.capabilities import Layer
from lmstudio.models.neural.hooks import NO_HOOKS, Hooks
from lmstudio.models.neural.layers import Dense, as_vector, parameter
from lmstudio.models.neural.network import Memory, Network
from lmstudio.models.neural.transformer.positions import rotated, rotations, sinusoids
from lmstudio.models.neural.transformer.settings import TransformerConfig
from lmstudio.models.neural.transformer.stages import stages_of
from lmstudio.models.neural.transformer.windows import last_window
from lmstudio.models.trace import Stage
from lmstudio.models.transformer_pass import Ablation

#: The diagram and the chain rule follow so many of the last tokens, and take the rest as given.
TRACED_TOKENS = 16
#: Added to the variance, so that a norm never divides by 0.
NORM_EPSILON = 1e-5
#: What a layer keeps of the tokens that it has read: their keys and values, and for the token
#: shift the last vector that came to each part. It is empty at the start of a window.
Cache = tuple[Tensor, ...]


def norm(x: Tensor) -> Tensor:
    """(x - mean) / standard deviation, over the numbers of each token."""
    return functional.layer_norm(x, x.shape[-1:], eps=NORM_EPSILON)


def causal_mask(queries: int, keys: int, where: torch.device) -> Tensor:
    """Whether each of the last `queries` tokens may see each key: its own and the earlier ones."""
    return torch.ones(queries, keys, dtype=torch.bool, device=where).tril(keys - queries)


class Attention(nn.Module):
    """softmax(q·k / √head_width, with later keys masked) v, for each head."""

    def __init__(self, name: str, config: TransformerConfig, heads_off: list[int]) -> None:
        super().__init__()
        self.name, self.heads, self.heads_off = name, config.heads, heads_off
        width, joined = config.embedding, config.heads * config.head_width
        self.query = Dense(f"{name}.query", width, joined, bias=False)
        self.key = Dense(f"{name}.key", width, joined, bias=False)
        self.value = Dense(f"{name}.value", width, joined, bias=False)
        self.output = Dense(f"{name}.output", joined, width, bias=False)

    def forward(
        self, x: Tensor, rotation: Tensor | None, cache: Cache, hooks: Hooks
    ) -> tuple[Tensor, Cache]:
        batch, time, _ = x.shape
        q = self.query(x, hooks).view(batch, time, self.heads, -1)
        k = self.key(x, hooks).view(batch, time, self.heads, -1)
        v = self.value(x, hooks).view(batch, time, self.heads, -1)
        if rotation is not None:
            q, k = rotated(q, rotation), rotated(k, rotation)
        q = hooks(f"{self.name}.queries", q.transpose(1, 2))  # (batch, heads, time, head_width)
        k = hooks(f"{self.name}.keys", k.transpose(1, 2))
        v = hooks(f"{self.name}.values", v.transpose(1, 2))
        if cache:
            k, v = torch.cat([cache[0], k], 2), torch.cat([cache[1], v], 2)

        if cache or hooks.reach(*(f"{self.name}.{p}" for p in ("scores", "weights", "heads"))):
            scores = q @ k.mT / math.sqrt(q.shape[-1])  # (batch, heads, time, keys)
            scores = scores.masked_fill(~causal_mask(time, k.shape[2], x.device), -math.inf)
            weights = hooks(f"{self.name}.scores", scores).softmax(-1)
            heads = hooks(f"{self.name}.weights", weights) @ v  # (batch, heads, time, head_width)
        else:
            # The same four lines, in one kernel that never stores the scores.
            heads = functional.scaled_dot_product_attention(q, k, v, is_causal=True)

        if self.heads_off:
            heads = heads.index_fill(1, torch.tensor(self.heads_off, device=x.device), 0)
        joined = hooks(f"{self.name}.heads", heads.transpose(1, 2).flatten(2))
        return self.output(joined, hooks), (k, v)  # (batch, time, width)


class FeedforwardPart(nn.Module):
    """W_2 g(W_1 x), for each token alone. SwiGLU has silu(W_g x) ⊙ W_1 x for g(W_1 x)."""

    def __init__(self, name: str, config: TransformerConfig) -> None:
        super().__init__()
        self.name = name
        width, units, gated = config.embedding, config.hidden[0], config.feedforward == "swiglu"
        activation = "linear" if gated else config.feedforward
        self.up = Dense(f"{name}.up", width, units, activation, bias=False)
        self.gate = Dense(f"{name}.gate", width, units, "silu", bias=False) if gated else None
        self.output = Dense(f"{name}.output", units, width, bias=False)

    def forward(self, x: Tensor, hooks: Hooks) -> Tensor:
        hidden = self.up(x, hooks)  # (batch, time, units)
        if self.gate is not None:
            hidden = self.gate(x, hooks) * hidden
        output: Tensor = self.output(hooks(f"{self.name}.hidden", hidden), hooks)
        return output  # (batch, time, width)


class Block(nn.Module):
    """One layer. Each of its parts reads the residual stream, and adds to it."""

    def __init__(self, name: str, config: TransformerConfig, heads_off: list[int]) -> None:
        super().__init__()
        self.name, self.norm = name, config.norm
        self.attention = Attention(f"{name}.attention", config, heads_off)
        self.attention_shift = parameter(config.embedding) if config.shift else None
        self.feedforward, self.feedforward_shift = None, None
        if config.feedforward != "none":
            self.feedforward = FeedforwardPart(f"{name}.feedforward", config)
            self.feedforward_shift = parameter(config.embedding) if config.shift else None

    def forward(
        self, x: Tensor, rotation: Tensor | None, cache: Cache, hooks: Hooks
    ) -> tuple[Tensor, Cache]:
        x = hooks(f"{self.name}.inputs", x)  # (batch, time, width)
        read, last = self._read(x, self.attention_shift, cache[2:3])
        read = hooks(f"{self.name}.attention.inputs", read)
        added, keys_and_values = self.attention(read, rotation, cache[:2], hooks)
        x = hooks(f"{self.name}.middle", self._sum(x, added))
        kept = (*keys_and_values, last)
        if self.feedforward is not None:
            read, last = self._read(x, self.feedforward_shift, cache[3:])
            read = hooks(f"{self.name}.feedforward.inputs", read)
            x = self._sum(x, self.feedforward(read, hooks))
            kept += (last,)
        return hooks(self.name, x), kept

    def _read(self, x: Tensor, shift: Tensor | None, cache: Cache) -> tuple[Tensor, Tensor]:
        """What a part reads of the stream, and the last token's vector for the cache."""
        if self.norm == "pre":
            x = norm(x)
        last = x[:, -1:]
        if shift is not None:
            # The token shift of RWKV (Peng et al. 2023): x_t + shift ⊙ x_(t-1).
            first = cache[0] if cache else torch.zeros_like(last)
            x = torch.addcmul(x, shift, torch.cat([first, x[:, :-1]], 1))
        return x, last

    def _sum(self, x: Tensor, added: Tensor) -> Tensor:
        return norm(x + added) if self.norm == "post" else x + added


class Transformer(Network):
    config: TransformerConfig

    def __init__(self, config: TransformerConfig, ablation: Ablation) -> None:
        super().__init__(config)
        self.layers_off = ablation.layers
        learned = config.positions == "learned"
        self.positions = parameter(config.context, config.embedding) if learned else None
        self.layers = nn.ModuleList(
            Block(f"layers.{n}", config, ablation.heads_in(n)) for n in range(config.layers)
        )

    def features(
        self, embedded: Tensor, memory: Memory = (), hooks: Hooks = NO_HOOKS
    ) -> tuple[Tensor, Memory]:
        """`memory` is the key-value cache of the tokens before these."""
        config, earlier = self.config, memory[0][0].shape[2] if memory else 0
        places = torch.arange(earlier, earlier + embedded.shape[1], device=embedded.device)
        x = hooks("embedded", embedded) * math.sqrt(config.embedding)  # (batch, time, width)
        rotation = rotations(places, config.head_width) if config.positions == "rotary" else None
        if self.positions is not None:
            x = x + hooks("positions", self.positions[places])
        elif config.positions == "sinusoidal":
            x = x + hooks("positions", sinusoids(places, config.embedding))
        caches = []
        for n, block in enumerate(self.layers):
            after, cache = block(x, rotation, memory[n] if memory else (), hooks)
            if n not in self.layers_off:
                x = after
            caches.append(cache)
        return hooks("features", self.final_norm(x)), tuple(caches)

    def final_norm(self, x: Tensor) -> Tensor:
        return x if self.config.norm == "none" else norm(x)

    def window(self, ids: tuple[int, ...]) -> tuple[int, ...]:
        """What is read to predict the token after `<s>` and `ids`."""
        return last_window((self.embedding.start, *ids), self.config.context)

    def inputs_after(self, ids: tuple[int, ...]) -> tuple[Tensor, Memory]:
        window = self.window(ids)
        return torch.tensor([window[-1:]]), self._cache_of(window[:-1])

    @torch.no_grad()
    def inputs_to_trace(self, ids: tuple[int, ...]) -> tuple[Tensor, Memory, int]:
        window = self.window(ids)
        earlier, traced = window[:-TRACED_TOKENS], window[-TRACED_TOKENS:]
        return torch.tensor([traced]), self._cache_of(earlier), len(earlier)

    def _cache_of(self, read: tuple[int, ...]) -> Memory:
        return self.features(self.embedding(torch.tensor([read])))[1] if read else ()

    def dropout_points(self) -> list[str]:
        """What each part adds, and never the stream itself."""
        parts = ("attention", "feedforward")
        return [f"layers.{n}.{part}.output" for n in range(self.config.layers) for part in parts]

    def hidden_stages(self) -> list[Stage]:
        return stages_of(self.config)

    def describe(self, hooks: Hooks) -> list[Layer]:
        modules, layers = dict(self.named_modules()), []
        for stage in (stage for stage in self.hidden_stages() if stage.drawn):
            if isinstance(module := modules.get(stage.point), Dense):
                layers.append(module.describe(hooks, stage))
            else:
                outputs = as_vector(hooks[stage.point])
                layers.append(Layer(stage.point, stage.title, stage.formula, outputs))
        return layers
