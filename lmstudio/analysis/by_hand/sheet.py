"""A sheet of arithmetic, on which each number knows the numbers that it came from."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from lmstudio.analysis.working.expression import (
    DIGITS,
    Atom,
    Over,
    Piece,
    Power,
    Row,
    bracketed,
    decimal,
    is_exact,
    mark,
)
from lmstudio.analysis.working.formula import Equation, Side
from lmstudio.analysis.working.markup import plain

_TYPED_DIGITS = 7


@dataclass(frozen=True)
class Line:
    """One number, with its arithmetic."""

    #: Its place on the sheet.
    index: int
    value: float
    equation: Equation
    #: What it is, in a sentence.
    words: str

    @property
    def name(self) -> str:
        return plain(self.equation.left)


#: A string is symbols and signs with spaces between them. A float is a number that was typed.
Part = str | float | Line | Piece | Row


@dataclass
class Sheet:
    lines: list[Line] = field(default_factory=list)

    def add(
        self, left: Part, symbols: Part, figures: Part, value: float, words: str, unit: str = ""
    ) -> Line:
        """Write "left = symbols = figures = value". Either of the middle two may be empty."""
        result: Row = (Atom(shown(value), "figure"),)
        sides = [Side("=", written(symbols), "symbols"), Side("=", written(figures), "figures")]
        if plain(sides[1].row) == plain(result) and not sides[0].row:
            sides.pop()
        relation = "=" if is_exact(value, _digits(value)) else "≈"
        sides.append(Side(relation, (*result, Atom(f" {unit}", "words")) if unit else result))
        equation = Equation(written(left), tuple(side for side in sides if side.row))
        self.lines.append(Line(len(self.lines), value, equation, words))
        return self.lines[-1]

    def typed(self, left: Part, value: float, words: str, unit: str = "") -> Line:
        return self.add(left, "", "", value, words, unit)


def shown(value: float) -> str:
    return decimal(value, _digits(value))


def _digits(value: float) -> int:
    """A short number is written in full, and one near 1 keeps the digits that set it apart."""
    if is_exact(value, _TYPED_DIGITS):
        return _TYPED_DIGITS
    gap = abs(1 - abs(value))
    return min(DIGITS - math.ceil(math.log10(gap)), 12) if 0 < gap < 0.01 else DIGITS


def written(*parts: Part) -> Row:
    """The parts side by side. A negative number gets brackets where it follows a sign."""
    row: list[Piece] = []
    for part in parts:
        if isinstance(part, str):
            row += map(_atom, part.split())
        elif isinstance(part, Atom | Over | Power):
            row.append(part)
        elif isinstance(part, tuple):
            row += part
        else:
            number = _number(part)
            follows_sign = bool(row) and row[-1] not in (mark("("), mark(", "))
            row += bracketed((number,)) if follows_sign and number.text[0] == "−" else (number,)
    return tuple(row)


def over(top: Part, bottom: Part) -> Over:
    return Over(written(top), written(bottom))


def power(base: Part, exponent: Part) -> Power:
    return Power(written(base), written(exponent))


def added(terms: Iterable[Iterable[Part]]) -> Row:
    return written(*[part for term in terms for part in ("+", *term)][1:])


def _number(number: float | Line) -> Atom:
    if isinstance(number, Line):
        return Atom(shown(number.value), "figure", number.name, number.index)
    return Atom(shown(number), "figure")


def _atom(text: str) -> Atom:
    """A hyphen is the minus of a negative, which stands closer than that of a difference."""
    if text in ("+", "−", "·", "/"):
        return Atom(text, "operator")
    if text in ("(", ")", "-", ","):
        return mark({"-": "−", ",": ", "}.get(text, text))
    if text in ("Σ", "ln", "log_2", "log_10"):
        return mark(f"{text} ")
    return Atom(text, "figure" if text.isdigit() else "symbol")
