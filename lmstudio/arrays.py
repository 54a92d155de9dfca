"""Names for array types, and index arithmetic that several layers need."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

#: Long arrays are worked on in pieces this long, which bounds the memory that the work takes.
_PIECE = 1 << 18


def slices(length: int, piece: int = _PIECE) -> list[slice]:
    return [slice(start, start + piece) for start in range(0, length, piece)]


def tally_of(numbers: Ints, length: int) -> Ints:
    """`np.bincount` in a fraction of its memory: how often each number below `length` occurs."""
    tally = np.zeros(length, np.int32)
    for piece in slices(len(numbers)):
        np.add.at(tally, numbers[piece].astype(np.intp), np.int32(1))
    return tally


def offsets_of(lengths: Ints) -> Ints:
    """Where each run starts when runs of these lengths lie end to end, and where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`arange(start, start + length)` for every pair, end to end."""
    offsets = offsets_of(lengths)
    shifts, indices = starts - offsets[:-1], np.arange(offsets[-1])
    # `repeat` holds the interpreter lock, so it gets a few runs at a time.
    cuts = offsets.searchsorted(range(_PIECE, len(indices), _PIECE)).tolist()
    for first, last in pairwise([0, *cuts, len(lengths)]):
        indices[offsets[first] : offsets[last]] += shifts[first:last].repeat(lengths[first:last])
    return indices


def largest(values: Floats | Ints, count: int) -> Ints:
    """The indices of the `count` largest values, largest first; ties go to the lower index."""
    if not 0 < count < len(values):
        return np.argsort(-values, kind="stable")[:count]
    candidates = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]
