"""A network's loss on a batch: cross-entropy with dropout, over all words or a sample of them."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from lmstudio.arrays import Ints
from lmstudio.models.neural.batches import Batch, Batches
from lmstudio.models.neural.network import Memory, Network
from lmstudio.models.neural.regularisers import Regulariser
from lmstudio.models.training import randomness
from lmstudio.models.training.device import Device, rows_at
from lmstudio.models.training.optimiser import Weights
from lmstudio.models.training.options import NetworkTraining, filled


class NetworkObjective:
    def __init__(
        self,
        network: Network,
        batches: Batches,
        regulariser: Regulariser,
        settings: NetworkTraining,
        counts: Ints,
        device: Device,
        clips: bool,
    ) -> None:
        self._network, self._batches, self._device = network, batches, device
        self._parameters = dict(network.named_parameters())
        self._seed, self._clips = settings.seed, clips
        self.steps_per_epoch = batches.steps_per_epoch
        self._regulariser, self._training_tokens = regulariser, int(counts.sum())
        spread = torch.from_numpy(counts).float() ** 0.75
        #: Label smoothing gives the common symbols more, though less than in proportion.
        self._spread = (spread / spread.sum()).to(device.where)
        self._candidates = None
        if 0 < (negatives := filled(settings.negatives)) < len(counts):
            self._candidates = randomness.Candidates(counts, negatives, device.where)

    def gradients(self, step: int, carried: Weights) -> Weights:
        batch = self._batches[step]
        with torch.enable_grad(), self._device.mixed_precision():
            losses, memory = self._losses(batch, _recalled(carried, batch), step)
            loss = losses.mean() if batch.shares is None else (losses * batch.shares).sum()
        found = torch.autograd.grad(loss, list(self._parameters.values()), materialize_grads=True)
        gradients = dict(zip(self._parameters, found, strict=True))
        self._regulariser.add_penalty(gradients, self._training_tokens)
        if self._clips:
            _clip([gradient for name, gradient in gradients.items() if name.startswith("layers.")])
        if batch.continues is not None:
            # Detached, so that the next step's gradient stops at the start of its own stretch.
            carried.update({str(n): torch.stack(s).detach().float() for n, s in enumerate(memory)})
        return gradients

    def _losses(self, batch: Batch, memory: Memory, step: int) -> tuple[Tensor, Memory]:
        network, random = self._network, randomness.for_step(self._seed, step)
        read, hooks = self._regulariser.for_step(batch.read, random)
        if self._candidates is None:
            logits, memory = network(read, memory, hooks)
            logits = logits.flatten(0, -2)  # (targets, symbols)
            losses = functional.cross_entropy(logits, batch.targets, reduction="none")
            if smoothing := self._regulariser.label_smoothing:
                on_all = -(logits.float().log_softmax(1) * self._spread).sum(1)
                losses = (1 - smoothing) * losses + smoothing * on_all
            return losses, memory
        drawn = self._candidates.draw(random)
        words = torch.cat([batch.targets, drawn])
        embedded, theta = network.look_up(read, words)
        features, memory = network.features(embedded, memory, hooks)
        losses = sampled_cross_entropy(
            features.flatten(0, -2),
            theta,
            rows_at(network.output.bias, words),
            words,
            self._candidates.log_inclusion[drawn],
        )
        return losses, memory


def _recalled(carried: Weights, batch: Batch) -> Memory:
    """The memory that the last step left, with zeros for the streams that begin afresh."""
    if batch.continues is None:
        return ()
    kept = batch.continues.unsqueeze(1)
    # Each layer's is (parts, streams, units).
    return tuple(torch.where(kept, carried[str(n)], 0).unbind() for n in range(len(carried)))


def _clip(gradients: list[Tensor]) -> None:
    """Scale the gradients down, if need be, so that together they have a norm of at most 1."""
    scale = 1 / torch.stack([gradient.norm() for gradient in gradients]).norm().clamp(min=1)
    for gradient in gradients:
        gradient.mul_(scale)


def sampled_cross_entropy(
    features: Tensor, theta: Tensor, bias: Tensor, words: Tensor, log_inclusion: Tensor
) -> Tensor:
    """-log(exp(true) / (exp(true) + Σ exp(logit) / q)), over the other words drawn.

    q is a word's probability of being drawn. `words` lists each row's true word and then the words
    drawn. `theta` and `bias` follow it.
    """
    sizes = [len(features), len(log_inclusion)]
    (targets, drawn), (own, others) = words.split_with_sizes(sizes), theta.split_with_sizes(sizes)
    own_bias, other_bias = bias.split_with_sizes(sizes)
    true = (features * own).sum(1) + own_bias
    logits = functional.linear(features, others, other_bias - log_inclusion).float()
    with torch.no_grad():
        # A true word that was also drawn must not be its own rival.
        column = torch.searchsorted(drawn, targets).clamp(max=len(drawn) - 1).unsqueeze(1)
        is_true = drawn[column] == targets.unsqueeze(1)
        logits.scatter_add_(1, column, torch.where(is_true, -1e4, 0.0))
    return functional.softplus(logits.logsumexp(1) - true)
