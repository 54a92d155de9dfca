"""The training text as windows that fit a transformer's context."""

from __future__ import annotations

import numpy as np
import torch

from lmstudio.arrays import ranges
from lmstudio.models.neural.batches import Batch, cuts_by_length
from lmstudio.models.training import randomness, windows
from lmstudio.text.encoded import Sentences


class ContextBatches:
    """Windows of about one length side by side, as (batch, time).

    A sentence or document that fits the context is one window. A longer one is covered by full
    windows: one at its start, one at its end, and between them others that move with each epoch.
    """

    def __init__(
        self, text: Sentences, start: int, context: int, size: int, seed: int, where: torch.device
    ) -> None:
        ids, origins = windows.padded_sentences(text, 1, start)
        self._ids = torch.from_numpy(ids).to(where)
        self._context, self._seed, self._where = context, seed, where
        counts = -(-text.lengths // context)
        number = ranges(np.zeros_like(counts), counts)
        self._lengths = np.minimum(np.repeat(text.lengths, counts), context)
        # For each window: where its sentence begins, how far in it can start, and how far it does.
        self._origins = np.repeat(origins, counts)
        self._room = np.repeat(text.lengths, counts) - self._lengths
        self._skipped = np.minimum(number * context, self._room)
        self._moves = (self._skipped > 0) & (self._skipped < self._room)
        rising = np.sort(self._lengths)
        self._cuts = cuts_by_length(rising, size)
        self.most_targets = int((np.diff(self._cuts) * rising[np.array(self._cuts[1:]) - 1]).max())
        self.steps_per_epoch = len(self._cuts) - 1
        self._share = self.steps_per_epoch / self._lengths.sum()
        self._epoch = -1

    def _shuffle(self, epoch: int) -> None:
        generator = randomness.for_epoch(self._seed, epoch)
        move = int(torch.randint(self._context, (), generator=generator)) - self._context // 2
        skipped = np.clip(self._skipped + np.where(self._moves, move, 0), 0, self._room)
        self._starts = self._origins + skipped
        mixed = torch.randperm(len(self._lengths), generator=generator).numpy()
        self._by_length = mixed[np.argsort(self._lengths[mixed], kind="stable")]
        self._turns = torch.randperm(self.steps_per_epoch, generator=generator).tolist()
        self._epoch = epoch

    def __getitem__(self, step: int) -> Batch:
        epoch, turn = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._shuffle(epoch)
        first, end = self._cuts[self._turns[turn] : self._turns[turn] + 2]
        rows = self._by_length[first:end, None]
        times, lengths = np.arange(self._lengths[rows].max()), self._lengths[rows]
        # A short window is padded with repeats of its last token, which no earlier token can see.
        grid = torch.from_numpy(self._starts[rows] + np.minimum(times, lengths - 1)).to(self._where)
        shares = torch.from_numpy(np.where(times < lengths, self._share, 0).astype(np.float32))
        targets = self._ids[grid].long().flatten()
        return Batch(self._ids[grid - 1].long(), targets, shares.flatten().to(self._where))
