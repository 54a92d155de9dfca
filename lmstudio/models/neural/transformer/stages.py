"""A transformer's points as the diagram, the chain rule and the plots of layers name them.

Three are drawn for each layer: the stream after attention, the feedforward units, and the stream
after those. The rest are steps of the chain rule.
"""

from __future__ import annotations

from functools import partial

from lmstudio.models.neural.layers import sums_before
from lmstudio.models.neural.transformer.settings import TransformerConfig
from lmstudio.models.trace import Stage, WeightBlock

_drawn = partial(Stage, each_token=True)
_undrawn = partial(Stage, each_token=True, drawn=False)


def stages_of(config: TransformerConfig) -> list[Stage]:
    table = (WeightBlock("positions", "P"),) if config.positions == "learned" else ()
    added = " + P[position]" if config.positions in ("learned", "sinusoidal") else ""
    formula = f"h0 = √{config.embedding} x{added}"
    stages = [_drawn("layers.0.inputs", "stream", "h0", formula, table)]
    for layer in range(config.layers):
        stages += _attention(config, layer, stages[-1].symbol)
        if config.feedforward != "none":
            stages += _feedforward(config, layer, stages[-1].symbol)
    if config.norm != "none":
        stages.append(_drawn("features", "final norm", "f", f"f = norm({stages[-1].symbol})"))
    return stages


def _attention(config: TransformerConfig, layer: int, below: str) -> list[Stage]:
    block, part, n = f"layers.{layer}", f"layers.{layer}.attention", layer + 1
    matrices = {"output": "W_O", "query": "W_Q", "key": "W_K", "value": "W_V"}
    weights = [WeightBlock(f"{part}.{name}.weight", symbol) for name, symbol in matrices.items()]
    if config.shift:
        weights.append(WeightBlock(f"{part}_shift", "s"))
    formula = f"a{n} = " + _summed(config, below, f"attention({_read(config, below)})")
    return [
        _undrawn(f"{part}.inputs", f"input of attention {n}", f"r{n}"),
        _undrawn(f"{part}.query", f"query {n}", f"q{n}"),
        _undrawn(f"{part}.key", f"key {n}", f"k{n}"),
        _undrawn(f"{part}.value", f"value {n}", f"v{n}"),
        _undrawn(f"{part}.heads", f"outputs of the heads {n}", f"o{n}"),
        _drawn(f"{block}.middle", f"attention {n}", f"a{n}", formula, tuple(weights), layer=block),
    ]


def _feedforward(config: TransformerConfig, layer: int, below: str) -> list[Stage]:
    block, part, n = f"layers.{layer}", f"layers.{layer}.feedforward", layer + 1
    read = _read(config, below)
    weights = [WeightBlock(f"{part}.up.weight", "W_1")]
    if config.shift:
        weights.append(WeightBlock(f"{part}_shift", "s"))
    title, symbol = f"feedforward {n}", f"u{n}"
    if config.feedforward == "swiglu":
        weights.append(WeightBlock(f"{part}.gate.weight", "W_g"))
        formula = f"{symbol} = silu(W_g {read}) ⊙ W_1 {read}"
        units = [_drawn(f"{part}.hidden", title, symbol, formula, tuple(weights), layer=block)]
    else:
        formula = f"{symbol} = {config.feedforward}(W_1 {read})"
        stage = _drawn(
            f"{part}.up", title, symbol, formula, tuple(weights), config.feedforward, block
        )
        units = [sums_before(stage), stage]
    down = (WeightBlock(f"{part}.output.weight", "W_2"),)
    formula = f"h{n} = " + _summed(config, below, f"W_2 {symbol}")
    return [
        _undrawn(f"{part}.inputs", f"input of feedforward {n}", f"g{n}"),
        *units,
        _drawn(block, f"layer {n}", f"h{n}", formula, down, layer=block),
    ]


def _read(config: TransformerConfig, stream: str) -> str:
    normed = f"norm({stream})" if config.norm == "pre" else stream
    return f"shift({normed})" if config.shift else normed


def _summed(config: TransformerConfig, stream: str, added: str) -> str:
    return f"norm({stream} + {added})" if config.norm == "post" else f"{stream} + {added}"
