"""Between numpy's arrays and Arrow's, which can work on many strings at once.

An Arrow array of strings is one run of bytes, and the offset at which each string starts. Arrays
are made here from such buffers, because `pyarrow.array` and `to_numpy` would import pandas.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow

# pyarrow.compute offers these same two, but first spends 70 ms on writing its own docstrings.
from pyarrow._compute import CastOptions, call_function

from lmstudio.arrays import Floats, Ints, offsets_of

Column = Any
#: Arrow's own allocator would keep a second store of freed memory beside numpy's.
_POOL = pyarrow.system_memory_pool()


def parse_floats(text: bytes, starts: Ints, ends: Ints) -> Floats:
    """The number in each `text[start:end]`. A ValueError if one is spelled in an unusual way."""
    offsets = np.zeros(2 * len(starts) + 1, np.int64)
    offsets[1::2], offsets[2::2] = starts, ends
    # What lies between two numbers is a string too, and is marked as null.
    every_second = bytes([0b10101010]) * (len(starts) // 4 + 1)
    numbers = _cut(text, offsets, pyarrow.py_buffer(every_second))
    parsed = call_function("cast", [numbers], CastOptions(pyarrow.float64()), _POOL)
    return np.frombuffer(parsed.buffers()[1], np.float64, len(parsed))[1::2]


def strings(texts: Sequence[str]) -> Column:
    encoded = [text.encode() for text in texts]
    return _cut(b"".join(encoded), offsets_of(np.fromiter(map(len, encoded), np.int64)))


def end_to_end(columns: Sequence[Column], places: Ints) -> bytes:
    """The strings at these places, joined. The places run on from each column to the next."""
    buffers = [None, pyarrow.py_buffer(places.astype(np.int64, copy=False))]
    indices = pyarrow.Array.from_buffers(pyarrow.int64(), len(places), buffers)
    taken = call_function("take", [pyarrow.concat_arrays(columns, _POOL), indices], None, _POOL)
    _, offsets, text = taken.buffers()
    return bytes(text[: np.frombuffer(offsets, np.int64)[len(taken)]])


def _cut(text: bytes, offsets: Ints, not_null: pyarrow.Buffer | None = None) -> Column:
    """The strings from each offset to the next, without a copy."""
    buffers = [not_null, pyarrow.py_buffer(offsets), pyarrow.py_buffer(text)]
    return pyarrow.Array.from_buffers(pyarrow.large_string(), len(offsets) - 1, buffers)
