"""The recurrent network: embeddings, layers of one kind of cell, and the softmax.

The state starts from zeros in each sentence or document, and the first token read is `<s>`.
"""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import Tensor, nn

from lmstudio.models.neural.config import Cell, RecurrentConfig
from lmstudio.models.neural.gru_layer import GruLayer
from lmstudio.models.neural.hooks import NO_HOOKS, Hooks
from lmstudio.models.neural.lstm_layer import LstmLayer
from lmstudio.models.neural.network import Memory, Network
from lmstudio.models.neural.recurrent_layer import RecurrentLayer
from lmstudio.models.neural.rnn_layer import RnnLayer
from lmstudio.models.trace import Stage

LAYERS: dict[Cell, type[RecurrentLayer]] = {"rnn": RnnLayer, "gru": GruLayer, "lstm": LstmLayer}
#: A long text is read so many tokens at a time, which bounds the memory that it takes.
TOKENS_PER_PIECE = 2048
#: The views follow a gradient back through at most so many tokens.
TRACED_TOKENS = 64


class Recurrent(Network):
    def __init__(self, config: RecurrentConfig) -> None:
        super().__init__(config)
        self.layers = nn.ModuleList(
            LAYERS[config.cell](f"layers.{n}", inputs, units)
            for n, (inputs, units) in enumerate(pairwise(config.widths))
        )
        self._bookmark: tuple[tuple[int, ...], Memory] = (), ()

    def features(
        self, embedded: Tensor, memory: Memory = (), hooks: Hooks = NO_HOOKS
    ) -> tuple[Tensor, Memory]:
        h = hooks("embedded", embedded)  # (time, batch, embedding)
        after = []
        for n, layer in enumerate(self.layers):
            h, state = layer(h, memory[n] if memory else (), hooks)  # (time, batch, units)
            after.append(state)
        if self.projection is not None:
            h = self.projection(h, hooks)  # (time, batch, embedding)
        return hooks("features", h), tuple(after)

    def inputs_after(self, ids: tuple[int, ...]) -> tuple[Tensor, Memory]:
        """A gradient passes back through the last piece of a long text, and no further."""
        read = (self.embedding.start, *ids)
        whole_pieces = len(ids) - len(ids) % TOKENS_PER_PIECE
        memory = self._read(read[whole_pieces:-1], self._after_pieces(read[:whole_pieces]))
        return torch.tensor([read[-1:]]), memory

    def inputs_to_trace(self, ids: tuple[int, ...]) -> tuple[Tensor, Memory, int]:
        read = (self.embedding.start, *ids)
        earlier = max(len(read) - TRACED_TOKENS, 0)
        with torch.no_grad():
            _, memory = self.inputs_after(ids[:earlier])
        return torch.tensor(read[earlier:]).unsqueeze(1), memory, earlier

    @torch.no_grad()
    def _after_pieces(self, read: tuple[int, ...]) -> Memory:
        """The views ask many times about one place in a long document, so the last is kept."""
        if not read:
            return ()
        known, memory = self._bookmark
        if read[: len(known)] != known:
            known, memory = (), ()
        for first in range(len(known), len(read), TOKENS_PER_PIECE):
            memory = self._read(read[first : first + TOKENS_PER_PIECE], memory)
        self._bookmark = read, memory
        return memory

    def _read(self, ids: tuple[int, ...], memory: Memory) -> Memory:
        if not ids:
            return memory
        return self.features(self.embedding(torch.tensor(ids).unsqueeze(1)), memory)[1]

    def hidden_stages(self) -> list[Stage]:
        stages = []
        for n, layer in enumerate(self.layers, 1):
            assert isinstance(layer, RecurrentLayer)
            stages += layer.stages(str(n) if len(self.layers) > 1 else "")
        return stages
