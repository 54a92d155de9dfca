"""The feedforward network of Bengio et al. (2003).

x = the embeddings of the last order - 1 tokens, end to end
h = g(W x + b), once for each hidden layer
p = softmax(U h + b_out), plus D x inside the softmax with direct connections

With tied embeddings, or with no hidden layer, h is first projected to the size of an embedding.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lmstudio.arrays import Floats, Ints
from lmstudio.models.capabilities import Layer
from lmstudio.models.neural import shapes
from lmstudio.models.neural.activations import dense_layer
from lmstudio.models.neural.network import Drop, Network, NetworkObjective, keep_all
from lmstudio.models.training import randomness as chance
from lmstudio.models.training import windows
from lmstudio.models.training.device import Device
from lmstudio.models.training.learner import Weights
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

_ACTIVATIONS: dict[str, Drop] = {
    "gelu": functional.gelu,
    "relu": torch.relu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
}
_TOKENS_PER_PIECE = 1024


class Feedforward(Network):
    def __init__(self, settings: Any, dataset: Dataset) -> None:
        super().__init__(settings, dataset, shapes.feedforward(settings, len(dataset.vocabulary)))
        self.length: int = settings.order - 1

    def forward(
        self, weights: Weights, embedded: Tensor, inputs: Drop = keep_all, hidden: Drop = keep_all
    ) -> Tensor:
        g = _ACTIVATIONS[self.settings.activation]
        x = h = inputs(embedded.flatten(1))
        for n in range(len(self.settings.hidden)):
            h = hidden(g(functional.linear(h, weights[f"layer{n}"], weights[f"layer{n}_bias"])))
        if "projection" in weights:
            h = functional.linear(h, weights["projection"])
        return torch.cat([h, x], 1) if self.settings.direct else h

    def features(self, weights: Weights, sentences: Sentences) -> Iterator[tuple[Ints, Tensor]]:
        stream, places = windows.padded(sentences, self.length, self.symbols)
        for first in range(0, len(places), _TOKENS_PER_PIECE):
            piece = np.arange(first, min(first + _TOKENS_PER_PIECE, len(places)))
            contexts = stream[places[piece, None] + np.arange(-self.length, 0)]
            read = torch.from_numpy(contexts).to(weights["embedding"].device)
            yield piece, self.forward(weights, self.embed(weights, read))

    def trace(
        self, weights: Weights, ids: tuple[int, ...]
    ) -> tuple[tuple[int, ...], Floats, list[Layer], Floats]:
        tokens = windows.last(ids, self.length, self.symbols)
        embedded = self.embed(weights, torch.tensor(tokens, dtype=torch.int64)).numpy()
        x = h = embedded.ravel()
        layers, below, g = [], "x", self.settings.activation
        several = len(self.settings.hidden) > 1
        for n in range(len(self.settings.hidden)):
            matrix, bias = weights[f"layer{n}"].numpy(), weights[f"layer{n}_bias"].numpy()
            name, symbol = (f"hidden layer {n + 1}", f"h{n + 1}") if several else ("hidden", "h")
            layers.append(dense_layer(name, f"{symbol} = {g}(W {below} + b)", g, h, matrix, bias))
            h, below = layers[-1].outputs, symbol
        if "projection" in weights:
            matrix = weights["projection"].numpy()
            layers.append(dense_layer("projection", f"P {below}", "linear", h, matrix, None))
            h = layers[-1].outputs
        return tokens, embedded, layers, np.concatenate([h, x]) if self.settings.direct else h

    def objective(self, device: Device, progress: Progress) -> _Windows:
        return _Windows(self, device)


class _Windows(NetworkObjective):
    """Batches of tokens from all over the text, each with the tokens before it."""

    network: Feedforward

    def __init__(self, network: Feedforward, device: Device) -> None:
        settings, train = network.settings, network.dataset.train
        widest = max((network.length * settings.embedding, *settings.hidden))
        super().__init__(network, device, min(settings.batch_size, len(train.ids)) * widest)
        stream, places = windows.padded(train, network.length, network.symbols)
        self._stream = torch.from_numpy(stream).to(device.where)
        self._places = torch.from_numpy(places).to(device.where)
        self._window = torch.arange(-network.length, 1, device=device.where)
        self._order = chance.Shuffled(len(places), settings.batch_size, settings.seed, device.where)
        self.steps_per_epoch = self._order.steps_per_epoch

    def batch(self, step: int) -> tuple[Tensor, Tensor, None]:
        ngrams = self._stream[self._places[self._order.batch(step), None] + self._window].long()
        return ngrams[:, :-1], ngrams[:, -1], None

    def forward(self, weights: Weights, embedded: Tensor, inputs: Drop, hidden: Drop) -> Tensor:
        return self.network.forward(weights, embedded, inputs, hidden)
