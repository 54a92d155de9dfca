"""Millions of sentences in one buffer.

As strings of their own they would take twice the memory, and freeing them or looking them over for
cycles would stop every thread for as long as it takes.
"""

from __future__ import annotations

import itertools
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import overload

import numpy as np

from lmstudio.arrays import Ints, offsets_of, slices

#: Up to this many texts stay in a list, which is quicker to read.
MOST_IN_A_LIST = 200_000
_AT_ONCE = 4096
#: In characters. One C call holds the interpreter lock throughout, so long texts go in pieces.
_SHORTEST_PIECE, _LONGEST_PIECE = 8_000, 200_000
#: Typed text can hold half of a surrogate pair.
_UTF8 = "utf-8", "surrogatepass"


class PackedTexts(Sequence[str]):
    """Text i is `data[starts[i]:ends[i]]`, in UTF-8. A line feed follows each."""

    def __init__(self, data: bytearray, starts: Ints, ends: Ints) -> None:
        self.data, self.starts, self.ends = data, starts, ends

    @classmethod
    def of_sizes(cls, data: bytearray, sizes: Ints) -> PackedTexts:
        offsets = offsets_of(sizes + 1)
        return cls(data, offsets[:-1], offsets[1:] - 1)

    def __len__(self) -> int:
        return len(self.starts)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if not isinstance(index, slice):
            return self.data[self.starts[index] : self.ends[index]].decode(*_UTF8)
        starts, ends = self.starts[index], self.ends[index]
        if 0 < len(starts) <= _AT_ONCE and (starts[1:] == ends[:-1] + 1).all():
            lines = self.data[starts[0] : ends[-1]].decode(*_UTF8).split("\n")
            # There are more lines than texts where a text holds a line feed of its own.
            if len(lines) == len(starts):
                return lines
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        return [self.data[start:end].decode(*_UTF8) for start, end in spans]

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(self[piece] for piece in slices(len(self), _AT_ONCE))


def packed(texts: Iterable[str]) -> Sequence[str]:
    """`list(texts)`, or else `PackedTexts` if there are very many."""
    rest = iter(texts)
    first = list(itertools.islice(rest, MOST_IN_A_LIST + 1))
    if len(first) <= MOST_IN_A_LIST:
        return first
    data, sizes, rest = bytearray(), array("q"), itertools.chain(first, rest)
    while some := list(itertools.islice(rest, _AT_ONCE)):
        lines, lengths = in_utf8(some)
        data += lines
        sizes.fromlist(lengths)
    return PackedTexts.of_sizes(data, np.frombuffer(sizes, np.int64))


def in_utf8(texts: Sequence[str], after_each: str = "\n") -> tuple[bytes, list[int]]:
    """The texts end to end, and the size of each in bytes."""
    text = after_each.join([*texts, ""])
    if text.isascii():
        return text.encode(), list(map(len, texts))
    return text.encode(*_UTF8), [len(each.encode(*_UTF8)) for each in texts]


def picked(texts: Sequence[str], indices: Ints) -> Sequence[str]:
    """`texts[indices]`. Packed texts go on sharing their buffer."""
    if isinstance(texts, PackedTexts):
        return PackedTexts(texts.data, texts.starts[indices], texts.ends[indices])
    return [texts[index] for index in indices.tolist()]


def sizes_of(texts: Sequence[str]) -> Ints:
    """About how long each text is, for cutting work into pieces: in characters, or in bytes."""
    if isinstance(texts, PackedTexts):
        return texts.ends - texts.starts
    return np.fromiter(map(len, texts), np.int64, len(texts))


def pieces_of(sizes: Ints) -> Iterator[slice]:
    """Texts of these sizes in pieces. The first are short, since nearly all their words are new."""
    ends, first, done = np.cumsum(sizes + 1), 0, 0
    while first < len(sizes):
        size = min(_SHORTEST_PIECE + done // 2, _LONGEST_PIECE)
        last = min(int(ends.searchsorted(done + size)) + 1, len(sizes))
        yield slice(first, last)
        first, done = last, int(ends[last - 1])
