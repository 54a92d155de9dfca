"""Many windows in one pass of the network, with as little wasted work as possible."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmstudio.arrays import Bools, Ints


class Reading(NamedTuple):
    """One window of one text."""

    tokens: tuple[int, ...]
    #: Where its predictions go in the result. They are those after the last of `tokens`.
    places: range


@dataclass(frozen=True, eq=False)
class PaddedBatch:
    #: (texts, time), both: what is read, and the tokens after which a prediction is wanted.
    tokens: Ints
    wanted: Bools
    #: For each prediction, its place in the result, and which of the wanted tokens makes it.
    places: Ints
    rows: Ints
    #: In a prefix tree: (time,) each token's position, and (time, time) the tokens that it sees.
    positions: Ints | None = None
    sees: Bools | None = None


def padded(readings: Sequence[Reading], size: int) -> Iterator[PaddedBatch]:
    """Texts of about one length go together, so that little of the `size` tokens is padding.

    Padding follows a text, where it shifts no position and no real token can see it.
    """
    waiting, done = sorted(readings, key=lambda reading: -len(reading.tokens)), 0
    while done < len(waiting):
        longest = len(waiting[done].tokens)
        together = waiting[done : done + max(size // longest, 1)]
        tokens = np.zeros((len(together), longest), np.int64)
        wanted = np.zeros(tokens.shape, bool)
        for row, (read, own) in enumerate(together):
            tokens[row, : len(read)] = read
            wanted[row, len(read) - len(own) : len(read)] = True
        places = np.concatenate([reading.places for reading in together])
        yield PaddedBatch(tokens, wanted, places, np.arange(len(places)))
        done += len(together)


def prefix_trees(readings: Sequence[Reading], size: int) -> Iterator[PaddedBatch]:
    """Texts in one row of about `size` tokens, where a beginning that they share stands once.

    Each token sees only those before it in its own text. There is no padding.
    """
    tree = _PrefixTree()
    for reading in sorted(readings, key=lambda reading: reading.tokens):
        if len(tree.tokens) >= size:
            yield tree.batch()
            tree = _PrefixTree()
        tree.add(reading)
    if tree.tokens:
        yield tree.batch()


class _PrefixTree:
    def __init__(self) -> None:
        self.tokens: list[int] = []
        #: The node of each token after a parent node, where -1 stands before every text.
        self._nodes: dict[tuple[int, int], int] = {}
        self._places: list[int] = []
        self._predicting: list[int] = []

    def add(self, reading: Reading) -> None:
        path = [-1]
        for token in reading.tokens:
            path.append(self._nodes.setdefault((path[-1], token), len(self.tokens)))
            if path[-1] == len(self.tokens):
                self.tokens.append(token)
        self._places += reading.places
        self._predicting += path[-len(reading.places) :]

    def batch(self) -> PaddedBatch:
        sees = np.eye(len(self.tokens), dtype=bool)
        for (parent, _), node in self._nodes.items():
            if parent >= 0:
                sees[node] |= sees[parent]
        predicting, rows = np.unique(self._predicting, return_inverse=True)
        wanted = np.zeros((1, len(self.tokens)), bool)
        wanted[0, predicting] = True
        tokens, places = np.array([self.tokens]), np.array(self._places)
        return PaddedBatch(tokens, wanted, places, rows, sees.sum(axis=1) - 1, sees)
