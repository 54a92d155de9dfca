"""Work on a string of a gigabyte, in steps between which the window can draw.

One C call holds the interpreter lock throughout, and one over such a string takes a second.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import AnyStr

#: In characters.
_STEP = 1 << 23


def joined(pieces: Iterable[str]) -> str:
    """`"".join(pieces)`, which would also hold every piece until the end."""
    text, waiting, size = "", [], 0
    for piece in pieces:
        waiting.append(piece)
        size += len(piece)
        if size >= _STEP:
            # Python lengthens a string in place if nothing else refers to it.
            text += "".join(waiting)
            waiting, size = [], 0
    text += "".join(waiting)
    return text


def find(text: str, wanted: str, start: int, end: int) -> int:
    """`text.find(wanted, start, end)`."""
    for at in range(start, end, _STEP):
        if (found := text.find(wanted, at, min(at + _STEP + len(wanted), end))) >= 0:
            return found
    return -1


def count(text: AnyStr, wanted: AnyStr, end: int | None = None) -> int:
    """`text.count(wanted, 0, end)`, for what cannot overlap itself."""
    end = len(text) if end is None else end
    steps = range(0, end, _STEP)
    return sum(text.count(wanted, at, min(at + _STEP + len(wanted) - 1, end)) for at in steps)
