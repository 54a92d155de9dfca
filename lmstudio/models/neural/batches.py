"""The training text cut into batches, one for each step."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from lmstudio.arrays import Ints, ranges
from lmstudio.models.training import randomness, windows
from lmstudio.text.encoded import Sentences

#: A longer sentence is cut into stretches, each of which starts from a state of zeros.
LONGEST_STRETCH = 128
#: In running text, a gradient passes back through at most so many tokens.
BACKPROPAGATION_LENGTH = 32


@dataclass(frozen=True)
class Batch:
    #: The ids that the network reads.
    read: Tensor
    #: The ids to predict, in one row.
    targets: Tensor
    #: Each target's share of the loss, which is 0 for padding. None where all are equal.
    shares: Tensor | None = None
    #: For each stream, whether it goes on from the batch before. None where there are no streams.
    continues: Tensor | None = None


class Batches(Protocol):
    steps_per_epoch: int
    #: The number of targets in the largest batch.
    most_targets: int

    def __getitem__(self, step: int) -> Batch: ...


class WindowBatches:
    """Tokens from all over the text, each with the `context` tokens before it."""

    def __init__(
        self, text: Sentences, start: int, context: int, size: int, seed: int, where: torch.device
    ) -> None:
        ids, _ = windows.padded_sentences(text, context, start)
        self._ids = torch.from_numpy(ids).to(where)
        # In four bytes where that will do, since there is one for every token.
        places = np.arange(len(ids), dtype=np.int32 if len(ids) < 2**31 else np.int64)[ids != start]
        self._places = torch.from_numpy(places).to(where)
        self._window = torch.arange(-context, 1, device=where)
        self._order = randomness.Shuffled(len(places), size, seed, where)
        self.steps_per_epoch = self._order.steps_per_epoch
        self.most_targets = min(size, len(places))

    def __getitem__(self, step: int) -> Batch:
        ngrams = self._ids[self._places[self._order.batch(step), None] + self._window].long()
        return Batch(ngrams[:, :-1], ngrams[:, -1])


class _StretchedText:
    """A text cut into stretches of at most `longest` tokens, none of which spans two sentences."""

    def __init__(self, text: Sentences, start: int, longest: int, where: torch.device) -> None:
        ids, origins = windows.padded_sentences(text, 1, start)
        self._ids = torch.from_numpy(ids).to(where)
        #: How many stretches each sentence has.
        self.counts = -(-text.lengths // longest)
        #: For each stretch: how many tokens of its sentence stand before it, its place, its length.
        self.skipped = ranges(np.zeros_like(self.counts), self.counts) * longest
        self.starts = np.repeat(origins, self.counts) + self.skipped
        self.lengths = np.minimum(np.repeat(text.lengths, self.counts) - self.skipped, longest)

    def batch(
        self,
        starts: Tensor,
        lengths: Tensor,
        longest: int,
        share: float,
        continues: Tensor | None = None,
    ) -> Batch:
        """These stretches side by side. A short one is padded with repeats of its last token."""
        times = torch.arange(longest, device=starts.device).unsqueeze(1)
        grid = starts + torch.minimum(times, lengths - 1)  # (time, batch)
        shares = (times < lengths).flatten() * share
        return Batch(
            self._ids[grid - 1].long(), self._ids[grid].long().flatten(), shares, continues
        )


class SentenceBatches:
    """Sentences of about one length, so that almost nothing is spent on padding."""

    def __init__(
        self, text: Sentences, start: int, size: int, seed: int, where: torch.device
    ) -> None:
        self._text = _StretchedText(text, start, LONGEST_STRETCH, where)
        self._seed, self._where = seed, where
        self._sorted = np.sort(self._text.lengths)
        self._cuts = cuts_by_length(self._sorted, size)
        longest = self._sorted[np.array(self._cuts[1:]) - 1]
        self.most_targets = int((np.diff(self._cuts) * longest).max())
        self.steps_per_epoch = len(self._cuts) - 1
        self._share = self.steps_per_epoch / len(text.ids)
        self._epoch = -1

    def _shuffle(self, epoch: int) -> None:
        generator = randomness.for_epoch(self._seed, epoch)
        stretches = torch.from_numpy(np.stack([self._text.starts, self._text.lengths]))
        mixed = stretches[:, torch.randperm(len(self._sorted), generator=generator)]
        self._by_length = mixed[:, mixed[1].argsort(stable=True)].to(self._where)
        self._turns = torch.randperm(self.steps_per_epoch, generator=generator).tolist()
        self._epoch = epoch

    def __getitem__(self, step: int) -> Batch:
        epoch, turn = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._shuffle(epoch)
        first, end = self._cuts[self._turns[turn] : self._turns[turn] + 2]
        starts, lengths = self._by_length[:, first:end]
        return self._text.batch(starts, lengths, int(self._sorted[end - 1]), self._share)


class StreamBatches:
    """Running text, for truncated backpropagation through time.

    Each epoch lays the documents end to end in a new order, and cuts that line into equal streams.
    A step reads the next stretch of every stream, from the state that the one before it left.
    """

    def __init__(
        self, text: Sentences, start: int, size: int, seed: int, where: torch.device
    ) -> None:
        # A small batch has short stretches, so that it still draws on eight places in the text.
        usual_length = len(text.ids) // len(text)
        self._length = max(1, min(BACKPROPAGATION_LENGTH, size // 8, max(usual_length, 8)))
        self._text = _StretchedText(text, start, self._length, where)
        self._seed, self._where = seed, where
        stretches = len(self._text.starts)
        # A stream of fewer than four stretches would seldom have a state to go on from.
        self._streams = max(1, min(size // self._length, stretches // 4))
        self.steps_per_epoch = -(-stretches // self._streams)
        self.most_targets = self._streams * self._length
        self._share = self.steps_per_epoch / len(text.ids)
        self._epoch = -1

    def _shuffle(self, epoch: int) -> None:
        generator, text = randomness.for_epoch(self._seed, epoch), self._text
        documents = torch.randperm(len(text.counts), generator=generator).numpy()
        firsts = np.cumsum(text.counts) - text.counts
        line = ranges(firsts[documents], text.counts[documents])
        # The streams begin at other places in each epoch, even if there is only one document.
        line = np.roll(line, int(torch.randint(len(line), (), generator=generator)))
        # The last stream is filled up with stretches of no length.
        table = np.zeros((3, self._streams * self.steps_per_epoch), np.int64)
        table[0] = text.starts[0] + 1
        table[:, : len(line)] = text.starts[line], text.lengths[line], text.skipped[line]
        self._table = torch.from_numpy(table).view(3, self._streams, -1).to(self._where)
        self._epoch = epoch

    def __getitem__(self, step: int) -> Batch:
        epoch, turn = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._shuffle(epoch)
        starts, lengths, skipped = self._table[:, :, turn]
        continues = (skipped > 0) & (turn > 0)
        return self._text.batch(starts, lengths, self._length, self._share, continues)


def cuts_by_length(lengths: Ints, tokens: int) -> list[int]:
    """Where to cut rising `lengths` into batches of at most `tokens`, padding included."""
    cuts = [0]
    while (first := cuts[-1]) < len(lengths):
        following = lengths[first : first + tokens]
        fitting = np.count_nonzero(following * np.arange(1, len(following) + 1) <= tokens)
        cuts.append(first + max(1, int(fitting)))
    return cuts
