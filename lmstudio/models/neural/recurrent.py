"""Recurrent networks: embedding, recurrent layers, softmax. cells.py has each layer's formulas.

The state starts from zeros in each sentence, and the first token read is `<s>`.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lmstudio.arrays import Floats, Ints, ranges
from lmstudio.errors import InputError
from lmstudio.models.capabilities import Layer
from lmstudio.models.neural import shapes
from lmstudio.models.neural.activations import dense_layer
from lmstudio.models.neural.cells import CELLS
from lmstudio.models.neural.network import Drop, Network, NetworkObjective, keep_all
from lmstudio.models.training import randomness as chance
from lmstudio.models.training import windows
from lmstudio.models.training.device import Device
from lmstudio.models.training.learner import Weights
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

#: For each layer, its hidden state, and an LSTM's cell too. Each is 1 by sentences by units.
States = list[tuple[Tensor, ...]]

#: Training cuts longer sentences into stretches, and starts each from zeros. Scoring does not.
LONGEST_STRETCH = 128
_TOKENS_PER_PIECE = 2048

# cuDNN copies a layer's weights into one block at each step, which costs little, and warns of it.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")


class Recurrent(Network):
    def __init__(self, cell: str, settings: Any, dataset: Dataset) -> None:
        if not settings.hidden:
            raise InputError("A recurrent network needs at least one hidden layer.")
        super().__init__(
            settings, dataset, shapes.recurrent(cell, settings, len(dataset.vocabulary))
        )
        self.cell = cell

    def forward(
        self,
        weights: Weights,
        embedded: Tensor,
        states: States | None = None,
        inputs: Drop = keep_all,
        hidden: Drop = keep_all,
    ) -> tuple[Tensor, States]:
        """From time by sentences by embedding, to f(context) in the same layout."""
        h, after = inputs(embedded), []
        for n, state in enumerate(states or self._zeros(embedded)):
            h, state = self._layer(weights, n, h, state)
            h = hidden(h)
            after.append(state)
        return functional.linear(h, weights["projection"]) if "projection" in weights else h, after

    def _zeros(self, embedded: Tensor) -> States:
        parts = 2 if self.cell == "lstm" else 1
        return [
            (embedded.new_zeros(1, embedded.shape[1], n),) * parts for n in self.settings.hidden
        ]

    def _layer(
        self, weights: Weights, n: int, x: Tensor, state: tuple[Tensor, ...]
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        # These are what torch.nn.LSTM and its kin call. They take two biases, where one will do.
        run: Any = {"rnn": torch.rnn_tanh, "gru": torch.gru, "lstm": torch.lstm}[self.cell]
        bias = weights[f"layer{n}_bias"]
        held = [weights[f"layer{n}"], weights[f"layer{n}_state"], bias, torch.zeros_like(bias)]
        # Under mixed precision, only the CPU's LSTM has a kernel that gains from bfloat16.
        if self.cell == "lstm" and x.is_cpu and torch.is_autocast_enabled("cpu"):
            x, held = x.bfloat16(), [weight.bfloat16() for weight in held]
            state = tuple(part.bfloat16() for part in state)
        start = state if self.cell == "lstm" else state[0]
        with torch.autocast("cuda" if x.is_cuda else "cpu", enabled=False):
            h, *after = run(x, start, held, True, 1, 0.0, torch.is_grad_enabled(), False, False)
        return h, tuple(after)

    def features(self, weights: Weights, sentences: Sentences) -> Iterator[tuple[Ints, Tensor]]:
        stream, places = windows.padded(sentences, 1, self.symbols)
        where, lengths = weights["embedding"].device, sentences.lengths
        order = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths == 0) :]
        for rows in np.split(order, _cuts(lengths[order], _TOKENS_PER_PIECE)[1:-1]):
            states, longest = None, int(lengths[rows[-1]])
            for first in range(0, longest, _TOKENS_PER_PIECE):
                times = np.arange(first, min(first + _TOKENS_PER_PIECE, longest))[:, None]
                real = times < lengths[rows]
                grid = sentences.offsets[rows] + np.minimum(times, lengths[rows] - 1)
                embedded = self.embed(weights, torch.from_numpy(stream[places[grid] - 1]).to(where))
                features, states = self.forward(weights, embedded, states)
                yield grid[real], features[torch.from_numpy(real)]

    @torch.no_grad()
    def trace(
        self, weights: Weights, ids: tuple[int, ...]
    ) -> tuple[tuple[int, ...], Floats, list[Layer], Floats]:
        read = (self.symbols, *ids)
        embedded = self.embed(weights, torch.tensor(read).unsqueeze(1))
        states = self.forward(weights, embedded[:-1])[1] if ids else self._zeros(embedded)
        h: Floats = embedded[-1, 0].numpy()
        layers: list[Layer] = []
        for n, state in enumerate(states):
            matrix = torch.cat([weights[f"layer{n}"], weights[f"layer{n}_state"]], 1).numpy()
            before = tuple(part.numpy().ravel() for part in state)
            parts = CELLS[self.cell](h, before, matrix, weights[f"layer{n}_bias"].numpy())
            layers += [
                replace(p, name=f"{p.name} {n + 1}") if len(states) > 1 else p for p in parts
            ]
            h = layers[-1].outputs
        if "projection" in weights:
            matrix = weights["projection"].numpy()
            layers.append(dense_layer("projection", "P h", "linear", h, matrix, None))
        return read[-1:], embedded[-1].numpy(), layers, layers[-1].outputs

    def objective(self, device: Device, progress: Progress) -> _Stretches:
        return _Stretches(self, device)


def _cuts(lengths: Ints, tokens: int) -> list[int]:
    """Where to cut rising `lengths` into batches of at most `tokens`, padding included."""
    cuts = [0]
    while (first := cuts[-1]) < len(lengths):
        following = lengths[first : first + tokens]
        fitting = np.count_nonzero(following * np.arange(1, len(following) + 1) <= tokens)
        cuts.append(first + max(1, int(fitting)))
    return cuts


class _Stretches(NetworkObjective):
    """Batches of sentences of about one length, so that almost nothing is spent on padding."""

    network: Recurrent

    def __init__(self, network: Recurrent, device: Device) -> None:
        settings, train = network.settings, network.dataset.train
        stream, places = windows.padded(train, 1, network.symbols)
        counts = -(-train.lengths // LONGEST_STRETCH)
        skipped = ranges(np.zeros_like(counts), counts) * LONGEST_STRETCH
        starts = places[np.repeat(train.offsets[:-1], counts) + skipped]
        lengths = np.minimum(np.repeat(train.lengths, counts) - skipped, LONGEST_STRETCH)
        self._sorted = np.sort(lengths)
        self._cuts = _cuts(self._sorted, settings.batch_size)
        most = int((np.diff(self._cuts) * self._sorted[np.array(self._cuts[1:]) - 1]).max())
        super().__init__(network, device, most * max(settings.embedding, *settings.hidden))
        self._stream = torch.from_numpy(stream).to(device.where)
        self._stretches = torch.from_numpy(np.stack([starts, lengths]))
        self.steps_per_epoch = len(self._cuts) - 1
        self._share = self.steps_per_epoch / len(train.ids)
        self._epoch = -1

    def _shuffle(self, epoch: int) -> None:
        generator = chance.for_epoch(self.network.settings.seed, epoch)
        mixed = self._stretches[:, torch.randperm(len(self._sorted), generator=generator)]
        self._by_length = mixed[:, mixed[1].argsort(stable=True)].to(self.device.where)
        self._turns = torch.randperm(self.steps_per_epoch, generator=generator).tolist()
        self._epoch = epoch

    def batch(self, step: int) -> tuple[Tensor, Tensor, Tensor]:
        epoch, turn = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._shuffle(epoch)
        first, end = self._cuts[self._turns[turn] : self._turns[turn] + 2]
        starts, lengths = self._by_length[:, first:end]
        times = torch.arange(int(self._sorted[end - 1]), device=starts.device).unsqueeze(1)
        grid = starts + torch.minimum(times, lengths - 1)
        shares = (times < lengths).flatten() * self._share
        return self._stream[grid - 1].long(), self._stream[grid].long().flatten(), shares

    def forward(self, weights: Weights, embedded: Tensor, inputs: Drop, hidden: Drop) -> Tensor:
        return self.network.forward(weights, embedded, None, inputs, hidden)[0].flatten(0, 1)

    def gradients(self, weights: Weights, step: int) -> dict[str, Tensor]:
        """Clipped, because a gradient that passes back through many steps can explode."""
        gradients = super().gradients(weights, step)
        layers = [gradient for name, gradient in gradients.items() if name.startswith("layer")]
        scale = 1 / torch.stack([gradient.norm() for gradient in layers]).norm().clamp(min=1)
        for gradient in layers:
            gradient.mul_(scale)
        return gradients
