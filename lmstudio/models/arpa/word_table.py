"""Looking up all the words of a piece of the file at once, without making a string of each."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from lmstudio.arrays import Ints, offsets_of

#: The table holds the words shorter than this many bytes, each as two 64-bit numbers.
_WIDTH = 16
#: Row n fills what follows a word of n bytes with 0xFF, a byte that UTF-8 never uses.
_FILLERS = np.triu(np.full((_WIDTH + 1, _WIDTH), 0xFF, np.uint8)).view(np.uint64)
#: Nor does it use 0xFE, so no word is found in an empty slot.
_EMPTY = 0xFEFE_FEFE_FEFE_FEFE
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SLOTS_PER_WORD, _MOST_BITS = 16, 24


class WordTable:
    """A hash table that numpy can ask, in front of a dictionary.

    The dictionary answers for a long word, and for one whose slot another word has taken.
    """

    def __init__(self, ids: Mapping[bytes, int]) -> None:
        self._ids = ids
        self._bits = min((_SLOTS_PER_WORD * len(ids) + 1).bit_length(), _MOST_BITS)
        short = {word: number for word, number in ids.items() if len(word) < _WIDTH}
        offsets = offsets_of(np.fromiter(map(len, short), np.int64))
        words, slots = self._hashed(b"".join(short), offsets[:-1], offsets[1:])
        numbers = np.fromiter(short.values(), np.int32)
        # An empty slot holds -1, which leads to the spare row at the end of the words.
        self._slot_ids = np.full(1 << self._bits, -1, np.int32)
        self._words = np.full((numbers.max(initial=0) + 2, 2), _EMPTY, np.uint64)
        # The last word keeps a slot, so this favours the first, which are often the commonest.
        self._slot_ids[slots[::-1]] = numbers[::-1]
        self._words[numbers] = words

    def find(self, text: bytes, starts: Ints, ends: Ints) -> Ints:
        """The id of each `text[start:end]`, or -1."""
        words, slots = self._hashed(text, starts, ends)
        found = self._slot_ids.take(slots)
        differs = self._words.take(found, axis=0) != words
        missed = np.flatnonzero(differs[:, 0] | differs[:, 1])
        spans = zip(starts[missed].tolist(), ends[missed].tolist(), strict=True)
        found[missed] = [self._ids.get(text[start:end], -1) for start, end in spans]
        return found

    def _hashed(self, text: bytes, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """The first bytes of each word as two numbers, and its slot."""
        padded = text + bytes(_WIDTH)
        from_each_byte = np.ndarray(len(text) + 1, f"V{_WIDTH}", padded, strides=(1,))
        words = from_each_byte[starts].view(np.uint64).reshape(-1, 2)
        words |= _FILLERS.take(ends - starts, axis=0, mode="clip")
        hashes = words[:, 1] * _MULTIPLIER
        hashes += words[:, 0]
        hashes *= _MULTIPLIER
        hashes >>= 64 - self._bits
        return words, hashes.view(np.int64)
