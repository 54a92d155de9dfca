"""Array work on two cores. numpy lets go of the interpreter lock, so threads are enough."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

A = TypeVar("A")
R = TypeVar("R")

_THREADS = 2


def in_parallel(work: Callable[[A], R], pieces: Iterable[A]) -> Iterator[R]:
    """`map(work, pieces)`. Only a few results wait to be taken, which bounds their memory."""
    rest = iter(pieces)
    if len(first := list(islice(rest, 2))) < 2:
        yield from map(work, first)
        return
    with ThreadPoolExecutor(_THREADS) as pool:
        begun = deque[Future[R]]()
        for piece in chain(first, rest):
            begun.append(pool.submit(work, piece))
            if len(begun) > 2 * _THREADS:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
