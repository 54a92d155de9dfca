"""Numbers as people type them: 0.5, 0,5, 1/2 or 50%, in a list or each with its word."""

from __future__ import annotations

import re
from dataclasses import dataclass

from lmstudio.errors import InputError

LARGEST = 1e6
_DASHES = str.maketrans("−–", "--")
_DECIMAL = r"[-+]?(?:\d+(?:[.,]\d+|\.)?|\.\d+)(?:[eE][-+]?\d+)?"
_PIECE = re.compile(
    r"""
      ["'“‘](?P<quoted>[^\s"'”’][^"'”’\n]*)["'”’]\s*[:=]?
    | [Pp]\(\s*(?P<predicted>[^|()\n]*[^|()\s])[^()\n]*\)\s*[:=]?
    | (?P<named>[^\s,;:=(\[{]+|[,;:])[ \t]*[:=]
    | (?P<bare>(?:[^\s,;:=|()\[\]{}]|(?<=\d),(?=\d))+)
    """,
    re.VERBOSE,
)
#: A name for the whole list, as in "z = [2, 1]" or "logits: 2 1".
_HEADING = re.compile(r"\A\s*\w+\s*[:=](?=[^:=]*\Z)(?=\s*[(\[]|(?:[\s,;]+[-+.\d/%]+){2,}\s*\Z)")


@dataclass(frozen=True)
class Named:
    #: Empty if the number was typed without one.
    name: str
    value: float


def read_numbers(line: str, where: str) -> list[float]:
    """In "0,5 1,5" the commas are decimal. In "1,0" and "0.5,1.5" they separate."""
    pieces = re.sub(r",(?!\d)|[][();|]", " ", line.translate(_DASHES)).split()
    decimal = len(pieces) > 1 and "." not in line and all(p.count(",") < 2 for p in pieces)
    pieces = " ".join(pieces).replace(",", "." if decimal else " ").split()
    return [_number(piece, where) for piece in pieces]


def read_named(text: str, lone_comma_is_decimal: bool = False) -> list[Named]:
    """Such as "2 1 0.1", "rain 2, sun 1", "rain = 60%", or a row of words over a row of numbers.

    A lone "2,5" may be one number or two, and the caller knows which is likelier.
    """
    text = _HEADING.sub("", text.translate(_DASHES))
    text = re.sub(r"(?<=\d) *(/) *(?=\d)|(?<=\d) +(%)", r"\1\2", text)
    text = re.sub(r"(?<!\S)- (?=\d)", "-", text)
    runs = re.findall(r"[\d.,]*\d", text)
    has_points = any("." in run for run in runs)
    text = re.sub(r"(/\d+),(?=\d)", r"\1, ", text)
    stands_alone = len(runs) == 1 and not re.search(r"[^\W\d]|%", text)
    decimal = not has_points and all(run.strip(",").count(",") < 2 for run in runs)
    if not decimal or (stands_alone and not lone_comma_is_decimal):
        text = re.sub(r"(?<=\d),(?=\d)", ", ", text)
    pieces: list[str | float] = []
    for found in _PIECE.finditer(text):
        piece = found[found.lastgroup or 0]
        is_number = found["bare"] and re.match(r"[-+]?(?:\.?\d|∞|inf$)", piece)
        pieces.append(_named_number(piece) if is_number else piece)
    return _paired(pieces)


def _named_number(piece: str) -> float:
    """A logit of minus infinity masks its word."""
    if piece in ("-∞", "-inf"):
        return float("-inf")
    if not re.fullmatch(rf"{_DECIMAL}(?:/{_DECIMAL})?%?\.?", piece):
        raise InputError(f"“{piece[:20]}” is not a number. If it is a word, put a colon after it.")
    return _number(piece.replace(",", ".").removesuffix("."), "The list")


def _number(piece: str, where: str) -> float:
    above, slash, below = piece.removesuffix("%").partition("/")
    try:
        value = float(above) / float(below if slash else 1)
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{where}: “{piece[:20]}” is not a number.") from None
    if not abs(value) <= LARGEST:
        raise InputError(f"{where}: keep each number within a million of 0.")
    return value / 100 if piece.endswith("%") else value


def _paired(pieces: list[str | float]) -> list[Named]:
    words = [piece for piece in pieces if isinstance(piece, str)]
    values = [piece for piece in pieces if isinstance(piece, float)]
    if not words:
        return [Named("", value) for value in values]
    if len(words) == len(values):
        return list(map(Named, words, values))
    # A name may be several words. All stand before their numbers, or all after.
    names_lead = isinstance(pieces[0], str)
    paired, name = [], list[str]()
    for piece in pieces if names_lead else reversed(pieces):
        if isinstance(piece, str):
            name.append(piece)
        elif name:
            paired.append(Named(" ".join(name if names_lead else reversed(name)), piece))
            name = []
        else:
            raise InputError(f"{piece:g} has no word. Give a word to every number, or to none.")
    if name:
        raise InputError(f"“{name[0][:20]}” has no number.")
    return paired if names_lead else paired[::-1]
