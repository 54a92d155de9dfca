"""How a text that is longer than a model's context is read: in windows that overlap."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple


class Window(NamedTuple):
    """It reads the start token and `ids[read_from : end - 1]`, and scores `ids[first:end]`."""

    read_from: int
    first: int
    end: int


@dataclass(frozen=True)
class Windows:
    #: The most tokens that one pass reads, the start token among them.
    context: int
    stride: int

    def over(self, length: int) -> Iterator[Window]:
        """Each token of a text of this length is scored by exactly one."""
        first = 0
        while first < length:
            end = min(first + (self.stride if first else self.context), length)
            yield Window(max(end - self.context, 0), first, end)
            first = end

    def read_from(self, position: int) -> int:
        """Where the window that predicts this token begins, in a text that goes on after it."""
        if position < self.context:
            return 0
        return ((position - self.context) // self.stride + 1) * self.stride
