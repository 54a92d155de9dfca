"""How numbers and symbols are written, in the notation of the user's own course."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

from lmstudio.arrays import Floats
from lmstudio.settings import Settings, setting
from lmstudio.text.vocabulary import END, START, Vocabulary

Number = TypeVar("Number", float, Floats)

_NATS_PER_UNIT = {"bits": math.log(2), "nats": 1.0, "log10": math.log(10)}
_BOUNDARIES = {START: (START, END), "START": ("START", "END"), "BOS": ("BOS", "EOS")}
#: Unicode has a picture for each ASCII control character, and none for the later ones.
_CONTROLS = {code: chr(0x2400 + code) for code in range(0x20)} | {0x7F: "␡"}
_CONTROLS |= {code: f"<U+{code:04X}>" for code in range(0x80, 0xA0)}
_PICTURES = _CONTROLS | {ord(" "): "␣", ord("\n"): "↵"}
_STAND_INS = {code: shown for code, shown in _CONTROLS.items() if chr(code) not in "\t\n"}
#: A fraction with a larger denominator is no easier to read than its decimal.
LARGEST_DENOMINATOR = 10_000


@dataclass(frozen=True)
class Notation(Settings):
    unit: str = setting("bits", "The unit of surprise.", choices=tuple(_NATS_PER_UNIT))
    start: str = setting(START, "The start symbol's name.", choices=tuple(_BOUNDARIES))
    added: str = setting("k", "The name of add-k's count.", choices=("k", "λ"))

    @property
    def end(self) -> str:
        return _BOUNDARIES[self.start][1]

    @property
    def unit_name(self) -> str:
        """For axis titles, as in "bits per word"."""
        return "log10 units" if self.unit == "log10" else self.unit

    def from_nats(self, nats: Number) -> Number:
        return nats / _NATS_PER_UNIT[self.unit]

    def surprise(self, log_prob: float) -> str:
        """Such as "7.95 bits"."""
        amount = number(self.from_nats(0.0 - log_prob))
        return f"{amount} {self.unit_name.removesuffix('s') if amount == '1' else self.unit_name}"

    def symbol(self, vocabulary: Vocabulary, symbol_id: int) -> str:
        """A symbol as it is shown."""
        if symbol_id == vocabulary.start:
            return self.start
        return self.end if symbol_id == vocabulary.end else visible(vocabulary.symbol(symbol_id))

    def ngram(self, vocabulary: Vocabulary, ids: tuple[int, ...]) -> str:
        return " ".join(self.symbol(vocabulary, symbol_id) for symbol_id in ids)


def visible(token: str) -> str:
    """A token with its spaces and control characters made visible."""
    return token.translate(_PICTURES)


def printable(text: str) -> str:
    """Text that is safe in a terminal or a document. Spaces, tabs and line ends stay."""
    return text.translate(_STAND_INS)


def number(value: float | None, digits: int = 3) -> str:
    """A figure to at least `digits` significant digits. Small ones read 2.9e-4, never 0.00."""
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    if value and not 1e-3 <= abs(value) < 1e12:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        return f"{float(mantissa):g}e{int(exponent)}"
    return f"{value:.{digits}g}"


def probability(p: float, digits: int = 2) -> str:
    """Like `number`, but only a certainty reads as 1."""
    if math.isnan(p):
        return "undefined"
    return f">0.{'9' * digits}" if p < 1 - 1e-12 and number(p, digits) == "1" else number(p, digits)


def odds(p: float) -> str:
    """Such as "1 in 3,400"."""
    return f"1 in {number(float(f'{1 / p:.2g}'))}" if p > 1e-300 else "never"


def as_fraction(value: float) -> Fraction | None:
    """The small fraction that `value` is, to rounding, if there is one."""
    if not math.isfinite(value):
        return None
    fraction = Fraction(value).limit_denominator(LARGEST_DENOMINATOR)
    return fraction if abs(fraction - value) <= 1e-13 * abs(value) else None


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds * 1000, 1):.0f} ms"
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def compact(count: int) -> str:
    """A large count in few characters, such as 1.7M."""
    for size, suffix in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if count >= max(size, 10_000):
            return f"{number(count / size)}{suffix}"
    return f"{count:,}"
