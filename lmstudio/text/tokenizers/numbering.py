"""Numbering the runs between the spaces of a long text, without making a string of each.

A dictionary gives each new run the next number. In front of it stands a cache that numpy can ask
about a hundred thousand runs at once, so that only the rare ones reach the dictionary.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from lmstudio.arrays import Ints
from lmstudio.text.packed import in_utf8

#: The cache holds the runs shorter than this many bytes, each as two 64-bit numbers.
_WIDTH = 16
#: Row n fills what follows a run of n bytes with 0xFF, a byte that UTF-8 never uses.
_FILLERS = np.triu(np.full((_WIDTH + 1, _WIDTH), 0xFF, np.uint8)).view(np.uint64)
#: Nor does it use 0xFE, so no run is found in a slot that is still empty.
_EMPTY = 0xFEFE_FEFE_FEFE_FEFE
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_MOST_BITS = 20


class RunNumbering:
    def __init__(self, characters: int) -> None:
        """`characters` is about how long the whole text is, and only sizes the cache."""
        self._numbers = defaultdict[bytes, int](itertools.count().__next__)
        self._bits = min((characters // 32 + 1).bit_length(), _MOST_BITS)
        self._cached_runs = np.full((1 << self._bits, 2), _EMPTY, np.uint64)
        self._cached_numbers = np.zeros(1 << self._bits, np.int32)

    @property
    def runs(self) -> list[str]:
        """The distinct runs so far, in the order of their numbers."""
        return [run.decode(errors="surrogatepass") for run in self._numbers]

    def number(self, texts: Sequence[str]) -> tuple[Ints, Ints]:
        """The number of each run in `text.split(" ")` of each text, and how many each has."""
        data, sizes = in_utf8(texts, " ")
        data += bytes(_WIDTH)
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(" "))
        starts = np.concatenate([[0], ends[:-1] + 1])
        lengths = ends - starts

        from_each_byte = np.ndarray(len(data) - _WIDTH + 1, f"V{_WIDTH}", data, strides=(1,))
        runs = from_each_byte[starts].view(np.uint64).reshape(-1, 2)
        runs |= _FILLERS.take(lengths, axis=0, mode="clip")
        hashes = runs[:, 1] * _MULTIPLIER
        hashes += runs[:, 0]
        hashes *= _MULTIPLIER
        hashes >>= 64 - self._bits
        slots = hashes.view(np.int64)
        numbers = self._cached_numbers.take(slots)

        differs = self._cached_runs.take(slots, axis=0) != runs
        missed = np.flatnonzero(differs[:, 0] | differs[:, 1])
        spans = zip(starts[missed].tolist(), ends[missed].tolist(), strict=True)
        numbers[missed] = [self._numbers[data[start:end]] for start, end in spans]
        short = missed[lengths[missed] < _WIDTH]
        self._cached_runs[slots[short]] = runs[short]
        self._cached_numbers[slots[short]] = numbers[short]

        text_ends = np.cumsum(np.array(sizes) + 1)
        return numbers, np.diff(ends.searchsorted(text_ends), prepend=0)
