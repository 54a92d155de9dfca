"""The random choices of training.

Each is a function of the seed and the step alone. So a run that is stopped and taken up again
makes the same choices as an unbroken one, and no other thread can disturb them.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from lmstudio.arrays import Floats, Ints

_STEP, _EPOCH, _WEIGHTS, _DROPOUT = range(4)


def for_step(seed: int, step: int) -> np.random.Generator:
    return np.random.default_rng([seed, _STEP, step])


def for_epoch(seed: int, epoch: int) -> torch.Generator:
    return _generator(seed, _EPOCH, epoch)


def for_weights(seed: int) -> torch.Generator:
    return _generator(seed, _WEIGHTS)


def _generator(*keys: int) -> torch.Generator:
    return torch.Generator().manual_seed(int(np.random.SeedSequence(keys).generate_state(1)[0]))


class Shuffled:
    """Batches of the numbers below `count`, in a new order each epoch."""

    def __init__(self, count: int, batch_size: int, seed: int, where: torch.device) -> None:
        self.steps_per_epoch = -(-count // batch_size)
        self._count, self._seed, self._where = count, seed, where
        self._epoch, self._order = -1, torch.zeros(0)

    def batch(self, step: int) -> Tensor:
        epoch, number = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            generator = for_epoch(self._seed, epoch)
            order = torch.randperm(self._count, generator=generator, dtype=torch.int32)
            self._epoch, self._order = epoch, order.to(self._where)
        # Even shares, so that the last batch is no noisier than the others.
        start, end = (self._count * n // self.steps_per_epoch for n in (number, number + 1))
        return self._order[start:end]


class Dropout:
    """Silences units at random, and scales up the rest to keep the mean.

    Drawing a number for every unit would take a fifth of a step. So one long mask is drawn at the
    start, and each use takes a stretch of it from a random place.
    """

    _SLACK = 2**18

    def __init__(self, share: float, most_units: int, seed: int, where: torch.device) -> None:
        self._mask, self._where = None, where
        if share:
            draws = torch.rand(most_units + self._SLACK, generator=_generator(seed, _DROPOUT))
            self._mask = ((draws >= share) / (1 - share)).to(where)

    def __call__(self, units: Tensor, random: np.random.Generator) -> Tensor:
        return units if self._mask is None else units * self.mask(units.shape, random)

    def mask(self, shape: torch.Size, random: np.random.Generator) -> Tensor:
        """0 for each unit that is silenced, and 1 / (1 − share) for the others."""
        if self._mask is None:
            return torch.ones(shape, device=self._where)
        start = int(random.integers(len(self._mask) - shape.numel()))
        return self._mask[start : start + shape.numel()].view(shape)


class Candidates:
    """Draws the words that stand in for the whole vocabulary in a sampled softmax.

    A word's probability of being drawn grows as its count to the power 0.75, up to 1: the commonest
    words are always there. Words lie along a line, each as wide as its probability, and a comb with
    one tooth per unit falls on it, so every draw has its share of common and of rare words.
    """

    _UNIT = 2**24

    def __init__(self, counts: Ints, size: int, where: torch.device) -> None:
        inclusion = inclusion_probabilities((counts + 0.5) ** 0.75, size)
        #: Subtracted from a drawn word's logit, it makes the sum of exps unbiased.
        self.log_inclusion = torch.from_numpy(np.log(inclusion).astype(np.float32)).to(where)
        edges = np.round(np.cumsum(inclusion) * self._UNIT).astype(np.int64)
        edges[-1] = size * self._UNIT
        self._edges = torch.from_numpy(edges).to(where)
        self._teeth = torch.arange(size, device=where) * self._UNIT

    def draw(self, random: np.random.Generator) -> Tensor:
        """Distinct words, in rising order."""
        teeth = self._teeth + int(random.integers(self._UNIT))
        return torch.searchsorted(self._edges, teeth, right=True)


def inclusion_probabilities(weights: Floats, size: int) -> Floats:
    """Probabilities in proportion to `weights`, but at most 1, that add up to `size`."""
    certain = np.zeros(len(weights), bool)
    while True:
        scale = (size - certain.sum()) / weights[~certain].sum()
        inclusion: Floats = np.where(certain, 1.0, weights * scale)
        if inclusion.max() <= 1:
            return inclusion
        certain |= inclusion > 1
