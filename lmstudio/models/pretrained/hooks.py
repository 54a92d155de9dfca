"""Recording and switching off the parts of one of the library's models, without rewriting it."""

from __future__ import annotations

import copy
import sys
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from lmstudio.models.pretrained.layouts import Layout
from lmstudio.models.transformer_pass import Ablation

#: The name under which the library finds `_hooked_attention`.
_IMPLEMENTATION = "lmstudio"
#: What a pass recorded, by the layer and the point's name. The layer of the others is None.
Points = dict[tuple[int | None, str], Any]


def hooked(network: Any, layout: Layout, ablation: Ablation, points: Points | None = None) -> Any:
    """A twin of the network that shares its weights, so that other passes meet no hooks.

    It has the parts of `ablation` switched off, and records each pass in `points`.
    """
    AttentionInterface.register(_IMPLEMENTATION, _hooked_attention)
    AttentionMaskInterface.register(_IMPLEMENTATION, eager_mask)
    shared = {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())}
    twin = copy.deepcopy(network, shared)
    twin.config._attn_implementation = _IMPLEMENTATION
    for number, layer in enumerate(twin.base_model.get_submodule(layout.layers)):
        attention = layer.get_submodule(layout.attention)
        attention.hook = partial(_after_attention, ablation.heads_in(number), points, number)
        if number in ablation.layers:
            layer.register_forward_hook(lambda layer, inputs, output: inputs[0])
    if points is not None:
        _record_in(points, twin, layout)
    return twin


def _record_in(points: Points, network: Any, layout: Layout) -> None:
    def watch(module: Any, layer: int | None, output_name: str, input_name: str = "") -> None:
        def record(module: Any, inputs: tuple[Tensor, ...], output: Any) -> None:
            points[layer, output_name] = output[0] if isinstance(output, tuple) else output
            if input_name:
                points[layer, input_name] = inputs[0]

        module.register_forward_hook(record)

    base = network.base_model
    watch(network.get_input_embeddings(), None, "token_embeddings")
    if layout.position_embedding:
        watch(base.get_submodule(layout.position_embedding), None, "position_embeddings")
    watch(base.get_submodule(layout.final_norm), None, "features")
    for number, layer in enumerate(base.get_submodule(layout.layers)):
        part = layer.get_submodule
        watch(layer, number, "residual_out", "residual_in")
        watch(part(layout.attention_norm), number, "attention_input")
        watch(part(layout.attention), number, "attention_output")
        watch(part(layout.feedforward_norm), number, "feedforward_input", "residual_middle")
        watch(part(layout.feedforward_down), number, "feedforward_output", "feedforward_hidden")


def _hooked_attention(
    module: Any, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, Tensor]:
    """The architecture's own plain attention, which unlike the fused one gives its weights."""
    attend = sys.modules[type(module).__module__].eager_attention_forward
    outputs, weights = attend(module, queries, keys, values, mask, **options)
    found = {"queries": queries, "keys": keys, "values": values, "attention_weights": weights}
    return module.hook(outputs, found | {"mask": mask, "scale": options["scaling"]}), weights


def _after_attention(
    heads_off: list[int], points: Points | None, layer: int, outputs: Tensor, found: dict[str, Any]
) -> Tensor:
    """`outputs` is (batch, time, heads, head_width)."""
    if heads_off:
        outputs = outputs.index_fill(2, torch.tensor(heads_off, device=outputs.device), 0)
    if points is not None:
        found["head_outputs"] = outputs.transpose(1, 2)
        points.update({(layer, name): value for name, value in found.items()})
    return outputs
