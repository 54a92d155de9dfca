"""A `Term` laid out as it would be written: a row of symbols, figures, signs and fractions.

Plain text, LaTeX and the window all draw the same rows.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

from lmstudio.analysis.notation import Notation, as_fraction
from lmstudio.models.terms import Counted, Term

#: Significant digits of a figure that has no short exact form.
DIGITS = 4
_SIGNS = {"+": "+", "-": "−", "*": "·"}


@dataclass(frozen=True)
class Atom:
    #: In a symbol, an underscore starts a subscript. Words are the user's own, taken literally.
    text: str
    #: "symbol", "figure", "words", "operator" (spaced, as +) or "mark" (a bracket, a name).
    role: str
    meaning: str = ""
    #: What a click opens: a count's training sentences, or a prediction of the sentence.
    opens: Counted | int | None = None


@dataclass(frozen=True)
class Over:
    top: Row
    bottom: Row


@dataclass(frozen=True)
class Power:
    base: Row
    exponent: Row


Piece = Atom | Over | Power
Row = tuple[Piece, ...]


def mark(text: str) -> Atom:
    return Atom(text, "mark")


def bracketed(row: Row) -> Row:
    return (mark("("), *row, mark(")"))


def joined(sign: str, rows: list[Row]) -> Row:
    pieces = [piece for row in rows for piece in (Atom(sign, "operator"), *row)]
    return tuple(pieces[1:])


def decimal(value: float, digits: int = DIGITS) -> str:
    """Whole numbers in full, others to `digits` significant digits, small ones as 2.9e-4."""
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if abs(value) < 1e15 and (value == round(value) or abs(value) >= 10**digits):
        written = str(round(value))
    elif 1e-3 <= abs(value) < 1e15:
        written = f"{value:.{digits}g}"
    else:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        written = f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"
    return "−" + written[1:] if value < 0 else written


def is_exact(value: float, digits: int = DIGITS) -> bool:
    """Whether `decimal` loses nothing."""
    if not math.isfinite(value):
        return True
    return math.isclose(float(decimal(abs(value), digits)), abs(value), rel_tol=1e-13)


def ratio(top: float, bottom: float, meaning: str = "", opens: Counted | int | None = None) -> Over:
    above, below = (Atom(decimal(n), "figure", meaning, opens) for n in (top, bottom))
    return Over((above,), (below,))


def small_fraction(value: float) -> Fraction | None:
    """The value as a fraction, where that is short and is not a whole number."""
    fraction = as_fraction(value) if value > 0 else None
    if fraction is None or fraction.denominator == 1:
        return None
    return fraction if value < 1 or fraction.numerator < 100 else None


def unreduced(term: Term) -> tuple[float, float] | None:
    """The numerator and normaliser of a quotient as it arose, such as 2/4, if both are exact."""
    if term.operation != "/":
        return None
    top, bottom = map(float, term.children)
    return (top, bottom) if is_exact(top, 6) and is_exact(bottom, 6) else None


def symbol(term: Term, notation: Notation) -> Atom:
    name = notation.added if term.symbol == "k" else term.symbol
    return Atom(name, "symbol", term.meaning, term.counted)


def in_symbols(term: Term, notation: Notation) -> Row:
    """The definition of a term, down to the named terms inside it."""
    return _Writer(notation, figures=False).definition(term, DIGITS)


def in_figures(term: Term, notation: Notation) -> Row:
    """As `in_symbols`, with each symbol's value put in."""
    return _Writer(notation, figures=True).definition(term, DIGITS)


@dataclass(frozen=True)
class _Writer:
    notation: Notation
    figures: bool

    def definition(self, term: Term, digits: int) -> Row:
        operation, operands = term.operation, _operands(term)
        if not operands:
            return self._figure(term, digits)
        digits += _digits_lost(term)
        rows = [self._operand(operand, digits) for operand in operands]
        if operation == "/":
            return (Over(*rows),)
        if operation not in _SIGNS:
            listed = [piece for row in rows for piece in (mark(", "), *row)][1:]
            return (mark(operation), *bracketed(tuple(listed)))
        for place, (operand, row) in enumerate(zip(operands, rows, strict=True)):
            is_sum = not operand.symbol and operand.operation in ("+", "-")
            binds_tighter = operation == "*" or (operation == "-" and place > 0)
            is_negative = isinstance(row[0], Atom) and row[0].text.startswith("−")
            if (is_sum and binds_tighter) or (is_negative and place > 0):
                rows[place] = bracketed(row)
        return joined(_SIGNS[operation], rows)

    def _operand(self, term: Term, digits: int) -> Row:
        if not term.symbol:
            return self.definition(term, digits)
        return self._figure(term, digits) if self.figures else (symbol(term, self.notation),)

    def _figure(self, term: Term, digits: int) -> Row:
        value = float(term)
        meaning = f"{symbol(term, self.notation).text}: {term.meaning}" if term.meaning else ""
        # A setting reads best as it was typed, 0.75, and a result as it was worked out, 3/4.
        fraction = small_fraction(value)
        if fraction and (term.children or (fraction.denominator < 100 and not is_exact(value))):
            return (ratio(fraction.numerator, fraction.denominator, meaning, term.counted),)
        return (Atom(decimal(value, digits), "figure", meaning, term.counted),)


def _operands(term: Term) -> list[Term]:
    """Its children, less a factor that is a bare 1."""
    if term.operation != "*":
        return list(term.children)
    kept = [c for c in term.children if c.symbol or c.children or float(c) != 1]
    return kept or [term.children[0]]


def _digits_lost(term: Term) -> int:
    """The extra digits that operands need for the result to be right, as in 1 − 0.99997."""
    largest, result = max(abs(float(child)) for child in term.children), abs(float(term))
    if term.operation in ("+", "-") and result:
        growth = largest / result
    else:
        growth = 1 if term.operation in ("+", "-", "*", "/", "max") else largest
    return min(math.ceil(math.log10(growth / 2)), 10) if 2 < growth < math.inf else 0
