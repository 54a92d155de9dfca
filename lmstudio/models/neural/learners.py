"""How each network starts, is fed during training, and scores a text."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lmstudio.arrays import Floats, Ints
from lmstudio.memory import TOO_BIG, require_memory, require_room_for
from lmstudio.models.neural import batches
from lmstudio.models.neural.config import FeedforwardConfig, NetworkConfig, RecurrentConfig
from lmstudio.models.neural.feedforward import Feedforward
from lmstudio.models.neural.hooks import Hooks
from lmstudio.models.neural.network import Memory, Network
from lmstudio.models.neural.objective import NetworkObjective
from lmstudio.models.neural.recurrent import TOKENS_PER_PIECE, Recurrent
from lmstudio.models.neural.regularisers import (
    TOKEN_VECTORS,
    ContextNoise,
    Regulariser,
    Variational,
)
from lmstudio.models.training import randomness, windows
from lmstudio.models.training.device import Device
from lmstudio.models.training.learner import Learner
from lmstudio.models.training.muon import Muon
from lmstudio.models.training.optimiser import Optimiser, Weights
from lmstudio.models.training.options import (
    FeedforwardSettings,
    NetworkTraining,
    RecurrentSettings,
    filled,
)
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

#: The parameters that have a row for each symbol.
_PER_SYMBOL = {"embedding.weight", "output.weight", "output.bias", "direct"}
#: The layers' activations are watched on about so many tokens of the training text.
_WATCHED_TOKENS = 256
#: Vectors that do not decay do better with smaller steps. See `muon.ADAMW_SHARE`.
_VARIATIONAL_ADAMW_SHARE = 0.35
_TOO_LONG = "Most of it is for cutting the text into batches. Train on a part of the text."


class NetworkLearner(Learner):
    settings: NetworkTraining
    #: Whether the hidden layers' gradient is clipped.
    clips = False

    def __init__(self, settings: NetworkTraining, config: NetworkConfig, dataset: Dataset) -> None:
        config.check()
        super().__init__(settings, dataset)
        self.config = config
        self.shapes = {name: tuple(p.shape) for name, p in self.network().named_parameters()}
        self.stages = tuple(stage for stage in self.network().stages() if stage.drawn)
        self.optimiser = filled(settings.optimiser)
        self.weight_decay = filled(settings.weight_decay)
        self.averages = filled(settings.average)

    @abstractmethod
    def network(self) -> Network:
        """A new network, without weights."""

    @abstractmethod
    def batches(self, size: int, where: torch.device) -> batches.Batches: ...

    @abstractmethod
    def features(self, network: Network, sentences: Sentences) -> Iterator[tuple[Ints, Tensor]]:
        """Piece by piece: places in `sentences.ids`, and f(context) for each."""

    @abstractmethod
    def sample_inputs(self, sentences: Sentences, tokens: int) -> Ints:
        """What the network reads to make about so many predictions in these sentences."""

    @cached_property
    def _watched(self) -> Tensor:
        return torch.from_numpy(self.sample_inputs(self.training_probe.sample, _WATCHED_TOKENS))

    def activations(self, weights: Weights) -> dict[str, Tensor]:
        network, hooks = self.network().holding(weights).eval(), Hooks(record=True)
        read = self._watched.to(weights["output.bias"].device)
        network.features(network.embedding(read), (), hooks)
        points = [stage.point for stage in self.stages if stage.point in hooks.recorded]
        return {point: torch.cat(hooks.recorded[point]).flatten(0, -2) for point in points}

    def initial_weights(self) -> Weights:
        generator = randomness.for_weights(self.settings.seed)
        weights = {}
        # The hidden layers draw first. Another order would give each seed other weights.
        for name in sorted(self.shapes, key=lambda name: not name.startswith("layers.")):
            shape = self.shapes[name]
            if len(shape) == 1 or name == "direct":
                weights[name] = torch.zeros(shape)
                continue
            spread = max(shape[1], 1) ** -0.5
            if name == "embedding.weight" and not self.config.tied:
                spread = 0.5
            weights[name] = torch.randn(shape, generator=generator) * spread
        return weights | {"output.bias": self.unigram_logits()}

    def unigram_logits(self) -> Tensor:
        """The first biases. A network starts as a unigram model, and has the context to learn."""
        counts, unseen = self.counts + 0.5, self.counts == 0
        if self.dataset.tokenizer.brings_vocabulary:
            # However many are unseen, they get no more of the added halves than the others do.
            counts[unseen] *= min(np.sum(~unseen) / max(unseen.sum(), 1), 1)
        return torch.from_numpy(np.log(counts / counts.sum()).astype(np.float32))

    def completed(self, weights: Weights) -> Weights:
        """A symbol that training never shows, such as `<unk>`, becomes the average word seen once.

        Left alone, its probability would only ever fall, and its embedding would be noise.
        A pretrained model's vocabulary brings tens of thousands of them. Together, those are at
        most as likely as the words seen once (Good 1953).
        """
        unseen, once = (torch.from_numpy(np.flatnonzero(self.counts == n)) for n in (0, 1))
        if len(unseen) and len(once) >= 20:
            for name in weights.keys() & _PER_SYMBOL:
                weights[name][unseen] = weights[name][once].mean(0)
            if self.dataset.tokenizer.brings_vocabulary:
                weights["output.bias"][unseen] -= math.log(max(len(unseen) / len(once), 1))
        return weights

    def optimiser_with(self, moments: dict[str, Weights]) -> Optimiser:
        if self.optimiser != "muon":
            return super().optimiser_with(moments)
        inner = [n for n in self.shapes if n.endswith("weight") and n not in _PER_SYMBOL]
        return Muon(self.weight_decay, moments, inner)

    def check_memory(self, device: Device) -> None:
        # The weights in training, their gradients, the optimiser's moments and a snapshot of all.
        numbers = 10 * self.config.parameters
        if device.where.type == "cpu":
            # A step also holds three copies of the batch's logits, and of its layers' outputs.
            logits = self._logits_in_training()
            numbers += 3 * self.targets_per_step() * (logits + self.numbers_per_target())
        require_memory(4 * numbers)
        # The network must also fit beside the text's batches, and all that is in memory already.
        text = self.bytes_for_batches()
        require_room_for(4 * numbers + text, _TOO_LONG if text > 4 * numbers else TOO_BIG)

    def bytes_for_batches(self) -> int:
        """The most that it takes to cut up the training text: a padded copy, and tables of it."""
        train = self.dataset.train
        return 8 * len(train.ids) + 120 * len(train)

    def affordable_tokens(self, epochs: float) -> float:
        # Multiplications for one token. Those of training come again twice in the backward pass.
        direct = self.shapes["direct"][1] if "direct" in self.shapes else 0
        inner = self.config.own_parameters - self.symbols * direct
        per_symbol = self.config.output_width + direct
        training = 3 * (inner + self._logits_in_training() * per_symbol)
        return epochs * len(self.dataset.train.ids) * training / (inner + self.symbols * per_symbol)

    def _logits_in_training(self) -> int:
        return min(self.settings.negatives or self.symbols, self.symbols)

    def targets_per_step(self) -> int:
        return min(filled(self.settings.batch_size), len(self.dataset.train.ids))

    def numbers_per_target(self) -> int:
        """About how many the layers work out for one prediction."""
        return sum(self.config.widths)

    def objective(self, weights: Weights, device: Device, progress: Progress) -> NetworkObjective:
        network = self.network().holding(weights)
        fed = self.batches(filled(self.settings.batch_size), device.where)
        regulariser = self.regulariser(network, fed.most_targets, device.where)
        return NetworkObjective(
            network, fed, regulariser, self.settings, self.counts, device, self.clips
        )

    def regulariser(self, network: Network, most_targets: int, where: torch.device) -> Regulariser:
        return Regulariser(network, self.settings, most_targets, where)

    @torch.no_grad()
    def log_probs(self, weights: Weights, sentences: Sentences, progress: Progress) -> Floats:
        network, where = self.network().holding(weights).eval(), weights["output.bias"].device
        words = np.minimum(sentences.ids, self.symbols - 1).astype(np.int64)
        log_probs, done = np.zeros(len(words)), 0
        # Few enough rows of logits to stay in the processor's cache, or in a small GPU's memory.
        rows = max(32, (2**21 if where.type == "cpu" else 2**26) // self.symbols)
        for places, features in self.features(network, sentences):
            targets = torch.from_numpy(words[places]).to(where)
            losses = []
            for some, wanted in zip(
                torch.split(features, rows), torch.split(targets, rows), strict=True
            ):
                progress.report(done / len(words), "Scoring")
                logits = network.logits(some)
                losses.append(functional.cross_entropy(logits, wanted, reduction="none"))
                done += len(some)
            log_probs[places] = -torch.cat(losses).cpu().numpy()
        return log_probs


class FeedforwardLearner(NetworkLearner):
    config: FeedforwardConfig
    settings: FeedforwardSettings
    _TOKENS_PER_PIECE = 1024

    def network(self) -> Feedforward:
        return Feedforward(self.config)

    def regulariser(self, network: Network, most_targets: int, where: torch.device) -> Regulariser:
        kind = ContextNoise if self.settings.context_noise else Regulariser
        return kind(network, self.settings, most_targets, where)

    def suits_mps(self) -> bool:
        return True

    def bytes_for_batches(self) -> int:
        """The padded text, where each token lies in it, and the orders of two epochs."""
        train = self.dataset.train
        return 16 * len(train.ids) + (9 * self.config.context + 40) * len(train)

    def batches(self, size: int, where: torch.device) -> batches.Batches:
        train, context = self.dataset.train, self.config.context
        return batches.WindowBatches(train, self.symbols, context, size, self.settings.seed, where)

    def sample_inputs(self, sentences: Sentences, tokens: int) -> Ints:
        ids, places = windows.padded(sentences, self.config.context, self.symbols)
        spread = places[:: max(len(places) // tokens, 1)]
        return np.take(ids, spread[:, None] + np.arange(-self.config.context, 0))

    def features(self, network: Network, sentences: Sentences) -> Iterator[tuple[Ints, Tensor]]:
        ids, places = windows.padded(sentences, self.config.context, self.symbols)
        for first in range(0, len(places), self._TOKENS_PER_PIECE):
            piece = np.arange(first, min(first + self._TOKENS_PER_PIECE, len(places)))
            contexts = ids[places[piece, None] + np.arange(-self.config.context, 0)]
            read = torch.from_numpy(contexts).to(network.output.bias.device)
            yield piece, network.features(network.embedding(read))[0]


class RecurrentLearner(NetworkLearner):
    config: RecurrentConfig
    settings: RecurrentSettings
    # A gradient that passes back through many tokens can explode.
    clips = True
    #: Scoring reads long sentences side by side too, at least so many tokens of each at a time.
    _SHORTEST_PIECE = 128

    def network(self) -> Recurrent:
        return Recurrent(self.config)

    def regulariser(self, network: Network, most_targets: int, where: torch.device) -> Regulariser:
        kind = Variational if self.settings.variational else Regulariser
        return kind(network, self.settings, most_targets, where)

    def optimiser_with(self, moments: dict[str, Weights]) -> Optimiser:
        optimiser = super().optimiser_with(moments)
        if self.settings.variational:
            optimiser.undecayed = TOKEN_VECTORS
            if isinstance(optimiser, Muon):
                optimiser.adamw_share = _VARIATIONAL_ADAMW_SHARE
        return optimiser

    def _reads_streams(self) -> bool:
        """Short documents are learned whole, like sentences."""
        return self.dataset.running and self.dataset.train.lengths.max() > batches.LONGEST_STRETCH

    def batches(self, size: int, where: torch.device) -> batches.Batches:
        cut = batches.StreamBatches if self._reads_streams() else batches.SentenceBatches
        return cut(self.dataset.train, self.symbols, size, self.settings.seed, where)

    def sample_inputs(self, sentences: Sentences, tokens: int) -> Ints:
        """The beginnings of the longer sentences, side by side, so that none needs padding."""
        ids, places = windows.padded(sentences, 1, self.symbols)
        length = int(np.clip(np.median(sentences.lengths), 1, 16))
        starts = sentences.offsets[:-1][sentences.lengths >= length][: tokens // length]
        read: Ints = ids[places[starts + np.arange(length)[:, None]] - 1]
        return read

    def carried_shapes(self) -> dict[str, tuple[int, ...]]:
        if not self._reads_streams():
            return {}
        fed = self.batches(filled(self.settings.batch_size), torch.device("cpu"))
        parts, streams = 2 if self.config.cell == "lstm" else 1, fed[0].read.shape[1]
        return {str(n): (parts, streams, units) for n, units in enumerate(self.config.hidden)}

    def features(self, network: Network, sentences: Sentences) -> Iterator[tuple[Ints, Tensor]]:
        ids, places = windows.padded(sentences, 1, self.symbols)
        where, lengths = network.output.bias.device, sentences.lengths
        order = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths == 0) :]
        first_pieces = np.minimum(lengths[order], self._SHORTEST_PIECE)
        for rows in np.split(order, batches.cuts_by_length(first_pieces, TOKENS_PER_PIECE)[1:-1]):
            memory: Memory = ()
            done = 0
            while len(rows):
                end = min(done + TOKENS_PER_PIECE // len(rows), int(lengths[rows[-1]]))
                times = np.arange(done, end)[:, None]
                real = times < lengths[rows]  # (time, batch)
                grid = sentences.offsets[rows] + np.minimum(times, lengths[rows] - 1)
                read = torch.from_numpy(ids[places[grid] - 1]).to(where)
                features, memory = network.features(network.embedding(read), memory)
                yield grid[real], features[torch.from_numpy(real)]
                # The rows rise in length, so those that have ended are the first.
                ended, done = np.count_nonzero(lengths[rows] <= end), end
                rows = rows[ended:]
                memory = tuple(tuple(part[ended:] for part in state) for state in memory)
