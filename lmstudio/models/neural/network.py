"""What every network shares: embeddings in, softmax(θ_w · f(context) + b_w) out."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lmstudio.arrays import Floats, Ints
from lmstudio.models.capabilities import Layer
from lmstudio.models.neural.shapes import Shapes, check_size
from lmstudio.models.training import randomness as chance
from lmstudio.models.training.device import Device
from lmstudio.models.training.learner import Learner, Weights
from lmstudio.models.training.run import Run
from lmstudio.models.training.trained import NetworkModel
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

Drop = Callable[[Tensor], Tensor]


def keep_all(units: Tensor) -> Tensor:
    return units


class Network(Learner):
    def __init__(self, settings: Any, dataset: Dataset, shapes: Shapes) -> None:
        check_size(shapes)
        super().__init__(settings, dataset)
        self.shapes = shapes
        self.optimiser = settings.optimiser
        self.weight_decay = settings.weight_decay
        self.averages = settings.average

    @abstractmethod
    def features(self, weights: Weights, sentences: Sentences) -> Iterator[tuple[Ints, Tensor]]:
        """Piece by piece: places in `sentences.ids`, and f(context) for each."""

    @abstractmethod
    def trace(
        self, weights: Weights, ids: tuple[int, ...]
    ) -> tuple[tuple[int, ...], Floats, list[Layer], Floats]:
        """For the sentence so far: the tokens read, their embeddings, the layers, f(context)."""

    def initial_weights(self) -> Weights:
        generator = chance.for_weights(self.settings.seed)
        weights = {}
        for name, shape in self.shapes.items():
            if len(shape) == 1 or name == "direct":
                weights[name] = torch.zeros(shape)
                continue
            spread = max(shape[1], 1) ** -0.5
            if name == "embedding" and not self.settings.tied:
                spread = 0.5
            weights[name] = torch.randn(shape, generator=generator) * spread
        # The network starts as a unigram model, and has only the context left to learn.
        unigram = (self.counts + 0.5) / (self.counts + 0.5).sum()
        weights["output_bias"] = torch.from_numpy(np.log(unigram).astype(np.float32))
        return weights

    def completed(self, weights: Weights) -> Weights:
        """A symbol that training never shows, such as `<unk>`, becomes the average word seen once.

        Left alone, its probability would only ever fall, and its embedding would be noise.
        """
        unseen, once = (torch.from_numpy(np.flatnonzero(self.counts == n)) for n in (0, 1))
        if len(unseen) and len(once) >= 20:
            for name in weights.keys() & {"embedding", "output", "output_bias", "direct"}:
                weights[name][unseen] = weights[name][once].mean(0)
        return weights

    def embed(self, weights: Weights, ids: Tensor) -> Tensor:
        """A word outside the vocabulary has no row, and is read as zeros."""
        rows = functional.embedding(ids.clamp(max=self.symbols), weights["embedding"])
        return rows * (ids <= self.symbols).unsqueeze(-1)

    def output_weights(self, weights: Weights) -> Tensor:
        """θ: a row for each symbol."""
        rows = weights["embedding"][:-1] if self.settings.tied else weights["output"]
        return torch.cat([rows, weights["direct"]], 1) if "direct" in weights else rows

    @torch.no_grad()
    def log_probs(self, weights: Weights, sentences: Sentences, progress: Progress) -> Floats:
        theta, bias = self.output_weights(weights), weights["output_bias"]
        words = np.minimum(sentences.ids, self.symbols - 1).astype(np.int64)
        log_probs, done = np.zeros(len(words)), 0
        # Few enough rows of logits to stay in the processor's cache.
        rows = max(32, 2**21 // self.symbols) if bias.device.type == "cpu" else 1024
        for places, features in self.features(weights, sentences):
            targets = torch.from_numpy(words[places]).to(bias.device)
            losses = []
            for some, wanted in zip(
                torch.split(features, rows), torch.split(targets, rows), strict=True
            ):
                progress.report(done / len(words), "Scoring")
                logits = functional.linear(some, theta, bias)
                losses.append(functional.cross_entropy(logits, wanted, reduction="none"))
                done += len(some)
            log_probs[places] = -torch.cat(losses).cpu().numpy()
        return log_probs

    def model(self, weights: Weights, run: Run) -> NetworkModel:
        return NetworkModel(self, weights, run)


class NetworkObjective:
    """Cross-entropy with dropout, over the whole vocabulary or a sample of it."""

    steps_per_epoch: int

    def __init__(self, network: Network, device: Device, most_units: int) -> None:
        self.network, self.device = network, device
        settings, where = network.settings, device.where
        self._drop_inputs = chance.Dropout(settings.dropout / 2, most_units, settings.seed, where)
        self._drop_hidden = chance.Dropout(settings.dropout, most_units, settings.seed, where)
        self._candidates = None
        if 0 < settings.negatives < network.symbols:
            self._candidates = chance.Candidates(network.counts, settings.negatives, where)

    def batch(self, step: int) -> tuple[Tensor, Tensor, Tensor | None]:
        """The ids read, the ids to predict, and each one's share of the loss if not all equal."""
        raise NotImplementedError

    def forward(self, weights: Weights, embedded: Tensor, inputs: Drop, hidden: Drop) -> Tensor:
        """f(context) for each id to predict, with these two kinds of dropout."""
        raise NotImplementedError

    def gradients(self, weights: Weights, step: int) -> dict[str, Tensor]:
        leaves = {name: weight.detach().requires_grad_() for name, weight in weights.items()}
        with torch.enable_grad(), self.device.mixed_precision():
            loss = self._loss(leaves, step)
        found = torch.autograd.grad(loss, list(leaves.values()), materialize_grads=True)
        return dict(zip(leaves, found, strict=True))

    def _loss(self, weights: Weights, step: int) -> Tensor:
        luck = chance.for_step(self.network.settings.seed, step)
        read, targets, shares = self.batch(step)
        drops = (lambda x: self._drop_inputs(x, luck), lambda x: self._drop_hidden(x, luck))
        if self._candidates is None:
            embedded, _ = _look_up(weights["embedding"], read, targets[:0])
            features = self.forward(weights, embedded, *drops)
            theta = self.network.output_weights(weights)
            logits = functional.linear(features, theta, weights["output_bias"])
            losses = functional.cross_entropy(logits, targets, reduction="none")
        else:
            drawn = self._candidates.draw(luck)
            words = torch.cat([targets, drawn])
            embedded, theta = self._rows(weights, read, words)
            losses = sampled_cross_entropy(
                self.forward(weights, embedded, *drops),
                theta,
                weights["output_bias"].index_select(0, words),
                words,
                self._candidates.log_chances[drawn],
            )
        return losses.mean() if shares is None else (losses * shares).sum()

    def _rows(self, weights: Weights, read: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        """The embeddings of `read`, and the output weights of `words`."""
        if self.network.settings.tied:
            embedded, theta = _look_up(weights["embedding"], read, words)
        else:
            embedded, _ = _look_up(weights["embedding"], read, words[:0])
            theta = weights["output"].index_select(0, words)
        if "direct" in weights:
            theta = torch.cat([theta, weights["direct"].index_select(0, words)], 1)
        return embedded, theta


def _look_up(table: Tensor, read: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
    """Rows for both in one look-up, because each look-up makes a gradient as large as the table."""
    rows = table.index_select(0, torch.cat([read.flatten(), words]))
    embedded, others = rows.split_with_sizes([read.numel(), len(words)])
    return embedded.view(*read.shape, table.shape[1]), others


def sampled_cross_entropy(
    features: Tensor, theta: Tensor, bias: Tensor, words: Tensor, log_chances: Tensor
) -> Tensor:
    """-log(exp(true) / (exp(true) + Σ exp(logit) / chance)), over the other words drawn.

    `words` lists each row's true word and then the words drawn. `theta` and `bias` follow it.
    """
    sizes = [len(features), len(log_chances)]
    (targets, drawn), (own, others) = words.split_with_sizes(sizes), theta.split_with_sizes(sizes)
    own_bias, other_bias = bias.split_with_sizes(sizes)
    true = (features * own).sum(1) + own_bias
    logits = functional.linear(features, others, other_bias - log_chances).float()
    with torch.no_grad():
        # A true word that was also drawn must not be its own rival.
        column = torch.searchsorted(drawn, targets).clamp(max=len(drawn) - 1).unsqueeze(1)
        logits.scatter_add_(1, column, (drawn[column] == targets.unsqueeze(1)) * -1e4)
    return functional.softplus(logits.logsumexp(1) - true)
