"""Where the library's architectures keep each part, for those that we can look inside."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """Names of modules. The first three are in the base model, and the others in each layer."""

    layers: str
    final_norm: str
    #: Empty where positions are rotary.
    position_embedding: str
    attention_norm: str
    attention: str
    feedforward_norm: str
    #: The last linear map of the feedforward part, whose input is the hidden units.
    feedforward_down: str
    #: Whether the activation is multiplied by a second linear map, as in SwiGLU.
    gated: bool = False


_GPT2 = Layout("h", "ln_f", "wpe", "ln_1", "attn", "ln_2", "mlp.c_proj")
_GPT_NEOX = Layout(
    *("layers", "final_layer_norm", "", "input_layernorm", "attention"),
    *("post_attention_layernorm", "mlp.dense_4h_to_h"),
)
_LLAMA = Layout(
    *("layers", "norm", "", "input_layernorm", "self_attn"),
    *("post_attention_layernorm", "mlp.down_proj"),
    gated=True,
)

#: By `model_type`. In each, the logits are the output layer of the base model's last state.
LAYOUTS = {
    "gpt2": _GPT2,
    "gpt_neox": _GPT_NEOX,
    "llama": _LLAMA,
    "mistral": _LLAMA,
    "qwen2": _LLAMA,
    "qwen3": _LLAMA,
}
