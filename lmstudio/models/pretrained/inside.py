"""A pretrained model whose architecture we know, and so can look inside."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from lmstudio.arrays import Floats
from lmstudio.models.base import Context, Model
from lmstudio.models.explanation import Step
from lmstudio.models.pretrained.batches import PaddedBatch, Reading, padded, prefix_trees
from lmstudio.models.pretrained.hooks import Points, hooked
from lmstudio.models.pretrained.layouts import LAYOUTS
from lmstudio.models.pretrained.model import LogitBlocks, PretrainedModel
from lmstudio.models.pretrained.windows import Windows
from lmstudio.models.terms import Term
from lmstudio.models.transformer_pass import Ablation, Architecture, BlockPass, TransformerPass
from lmstudio.text.tokenizers.pretrained import PretrainedTokenizer

#: So few logits at a time stay in the processor's cache until they are summed.
_LOGITS_PER_BLOCK = 1 << 18
#: Longer texts share too little to be worth a prefix tree's larger attention.
_LONGEST_IN_A_TREE = 128
_BLOCK_POINTS = (
    *("residual_in", "attention_input", "queries", "keys", "values", "attention_weights"),
    *("head_outputs", "attention_output", "residual_middle", "feedforward_input"),
    *("feedforward_hidden", "feedforward_output", "residual_out"),
)


class InspectableModel(PretrainedModel):
    """It is a `HasTransformerPass`."""

    def __init__(
        self,
        network: Any,
        tokenizer: PretrainedTokenizer,
        windows: Windows,
        ablation: Ablation | None = None,
    ) -> None:
        self._whole_network, self._ablation = network, ablation or Ablation()
        self._layout = LAYOUTS[network.config.model_type]
        if ablation:
            network = hooked(network, self._layout, ablation)
        super().__init__(network, tokenizer, windows)
        self._points: Points = {}
        self._recorder: Any = None
        self._recording = threading.Lock()

    @property
    def architecture(self) -> Architecture:
        config, layout = self.network.config, self._layout
        heads, width = config.num_attention_heads, config.hidden_size
        activation = getattr(config, "hidden_act", None) or config.activation_function
        activation = "gelu" if activation.startswith("gelu") else activation
        gated = "swiglu" if activation == "silu" else f"gated {activation}"
        return Architecture(
            layers=config.num_hidden_layers,
            heads=heads,
            key_heads=getattr(config, "num_key_value_heads", None) or heads,
            width=width,
            head_width=getattr(config, "head_dim", None) or width // heads,
            context=self.windows.context,
            positions="learned" if layout.position_embedding else "rotary",
            norm="pre",
            feedforward=gated if layout.gated else activation,
            parallel=getattr(config, "use_parallel_residual", False),
        )

    def transformer_pass(self, context: Context) -> TransformerPass:
        seen, shape = self.seen(context), self.architecture
        with self._recording, torch.inference_mode():
            if self._recorder is None:
                self._recorder = hooked(
                    self._whole_network, self._layout, self._ablation, self._points
                )
            output = self._recorder(self.as_input([seen]), use_cache=False, logits_to_keep=1)
            points = dict(self._points)
            self._points.clear()

        def array(layer: int | None, name: str) -> Any:
            tensor = points.get((layer, name))
            return None if tensor is None else tensor[0].cpu().numpy()

        def block(layer: int) -> BlockPass:
            arrays = {name: array(layer, name) for name in _BLOCK_POINTS}
            if shape.parallel:
                arrays["residual_middle"] = None
            # The library adds its mask to the scores: 0 where a key is seen.
            added = array(layer, "mask")
            mask = np.tri(len(seen), dtype=bool) if added is None else added[0] == 0
            return BlockPass(**arrays, mask=mask, scale=float(points[layer, "scale"]))

        return TransformerPass(
            tokens=seen,
            token_embeddings=array(None, "token_embeddings"),
            position_embeddings=array(None, "position_embeddings"),
            blocks=tuple(map(block, range(shape.layers))),
            features=array(None, "features"),
            logits=self.for_each_symbol(output.logits[0, -1]),
            skipped=self.windows.read_from(len(context.ids)),
        )

    @torch.inference_mode()
    def logits_from(self, residual: Floats) -> Floats:
        stream = torch.tensor(residual, dtype=torch.float32, device=self.network.device)
        features = self.network.base_model.get_submodule(self._layout.final_norm)(stream)
        return self.for_each_symbol(self.network.get_output_embeddings()(features))

    def without(self, ablation: Ablation) -> Model:
        ablation.check(self.architecture)
        network = self._whole_network
        return InspectableModel(network, self.tokenizer, self.windows, ablation)

    def _logit_step(self, context: Context, word: int) -> Step:
        shape = self.architecture
        meaning = f"the token's logit: its {shape.width:,} weights times the context's features"
        logit = Term(float(self.logits(context)[word]), "z_w", meaning)
        words = (
            f"{shape.layers} layers of attention turn the context into {shape.width:,} numbers, "
            "f(h). The better they line up with the token's own weights, the higher its logit."
        )
        return Step("logit", logit, words)

    def _batches(self, readings: Sequence[Reading], size: int) -> Iterator[PaddedBatch]:
        """These architectures take any mask and positions, so short texts can share a row."""
        # A tree's mask would take the place of the one that slides.
        sliding = getattr(self.network.config, "sliding_window", None) or _LONGEST_IN_A_TREE
        longest = min(sliding, _LONGEST_IN_A_TREE)
        yield from prefix_trees([one for one in readings if len(one.tokens) <= longest], size)
        yield from padded([one for one in readings if len(one.tokens) > longest], size)

    def _logit_blocks(self, batch: PaddedBatch) -> LogitBlocks:
        """The output layer is half the work, so it is applied only where a token is scored."""
        tree = {}
        if batch.sees is not None and batch.positions is not None:
            added = torch.where(self.on_device(batch.sees), 0.0, -torch.inf).float()
            positions = self.on_device(batch.positions)
            tree = {"attention_mask": added[None, None], "position_ids": positions[None]}
        output = self.network.base_model(self.as_input(batch.tokens), use_cache=False, **tree)
        features = output.last_hidden_state[self.on_device(batch.wanted)]
        weights = self.network.get_output_embeddings().weight[: len(self.vocabulary)]
        columns = max(_LOGITS_PER_BLOCK // len(features), 512)
        for first in range(0, len(weights), columns):
            yield first, features @ weights[first : first + columns].T
