"""Arithmetic that remembers how it was done.

A smoother writes its formula once, over `Term`s. Given arrays, that scores a whole text; given one
prediction, the same lines leave behind the tree that its explanation shows.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "max": np.maximum,
    "exp": np.exp,
}


@dataclass(frozen=True)
class Counted:
    """What a count counted, so that it can show its training sentences."""

    #: Ids, oldest first. It may begin with the start symbol.
    ngram: tuple[int, ...]
    #: "ngram": its occurrences. "context": its occurrences with any token after it.
    #: "before" and "after": the distinct tokens seen on that side of it.
    what: str = "ngram"
    #: Whether the words after a context weigh in with their continuation counts.
    adjusted: bool = False
    #: For "after": only the words with this count, where 3 stands for 3 or more. 0 for all.
    with_count: int = 0


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    """A number, or one number per prediction, with its name or the operation that made it."""

    value: Any
    #: Plain text such as `c(h,w)` or `λ_3`. An underscore starts a subscript.
    symbol: str = ""
    #: A few words on what the symbol stands for.
    meaning: str = ""
    operation: str = ""
    children: tuple[Term, ...] = ()
    counted: Counted | None = None

    def named(self, symbol: str, meaning: str) -> Term:
        """The same term, shown as a symbol that a line of its own defines."""
        return replace(self, symbol=symbol, meaning=meaning)

    def __float__(self) -> float:
        return float(np.asarray(self.value).item())

    def walk(self) -> Iterator[Term]:
        yield self
        for child in self.children:
            yield from child.walk()

    def __add__(self, other: Term | float) -> Term:
        if self is ZERO or other is ZERO:
            return as_term(other) if self is ZERO else self
        return apply("+", self, other)

    def __sub__(self, other: Term | float) -> Term:
        return apply("-", self, other)

    def __rsub__(self, other: float) -> Term:
        return apply("-", other, self)

    def __mul__(self, other: Term | float) -> Term:
        return ZERO if self is ZERO or other is ZERO else apply("*", self, other)

    def __truediv__(self, other: Term | float) -> Term:
        return apply("/", self, other)

    def __rtruediv__(self, other: float) -> Term:
        return apply("/", other, self)


#: A part that the formula does not have in this case. It drops out of sums and products.
ZERO = Term(0.0)


def as_term(value: Term | float) -> Term:
    return value if isinstance(value, Term) else Term(np.float64(value))


def apply(operation: str, *operands: Term | float) -> Term:
    children = tuple(map(as_term, operands))
    value = OPERATIONS[operation](*(child.value for child in children))
    return Term(value, operation=operation, children=children)


def maximum(left: Term | float, right: Term | float) -> Term:
    return apply("max", left, right)


def exp(term: Term) -> Term:
    return apply("exp", term)


def where(condition: Any, then: Term, otherwise: Term) -> Term:
    """One case or the other. For a single prediction, only the case that applies is kept."""
    if np.size(condition) == 1:
        return then if np.all(condition) else otherwise
    return Term(np.where(condition, then.value, otherwise.value))
