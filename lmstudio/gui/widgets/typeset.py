"""Setting formulas in type: subscripts, stacked fractions, powers and line breaks.

It only places runs of text in the screen's own fonts, so it keeps up with a slider, and it knows
where each count stands, so that a click can open it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFont, QFontMetricsF

from lmstudio.analysis.working.expression import Atom, Over, Piece, Power, Row, bracketed, mark
from lmstudio.analysis.working.formula import Side
from lmstudio.analysis.working.markup import SUBSCRIPT

_FAMILIES = ["Cambria", "STIX Two Text", "Noto Serif", "DejaVu Serif", "Times New Roman"]
#: Sizes and distances, as parts of the size of the type.
_SCRIPT, _ASCENT, _DESCENT, _AXIS, _GAP = 0.72, 0.84, 0.28, 0.32, 0.24


@dataclass(frozen=True)
class Glyphs:
    """A run of text, by the left end of its baseline."""

    x: float
    y: float
    text: str
    font: QFont
    atom: Atom


@dataclass(frozen=True)
class TypesetBox:
    """Things placed around a baseline that starts at (0, 0). y grows downwards."""

    width: float = 0
    ascent: float = 0
    descent: float = 0
    glyphs: tuple[Glyphs, ...] = ()
    #: Fraction bars.
    rules: tuple[QRectF, ...] = ()
    #: Where each atom lies.
    areas: tuple[tuple[QRectF, Atom], ...] = ()

    @property
    def height(self) -> float:
        return self.ascent + self.descent


def assemble(placed: Iterable[tuple[float, float, TypesetBox]]) -> TypesetBox:
    """One box of several, each moved by its (x, y)."""
    parts = list(placed)
    return TypesetBox(
        max((x + box.width for x, _, box in parts), default=0),
        max((box.ascent - y for _, y, box in parts), default=0),
        max((box.descent + y for _, y, box in parts), default=0),
        tuple(
            Glyphs(g.x + x, g.y + y, g.text, g.font, g.atom) for x, y, b in parts for g in b.glyphs
        ),
        tuple(rule.translated(x, y) for x, y, box in parts for rule in box.rules),
        tuple((area.translated(QPointF(x, y)), a) for x, y, box in parts for area, a in box.areas),
    )


@lru_cache(maxsize=128)
def set_equation(
    left: Row, lines: tuple[tuple[Side, ...], ...], size: float, width: float
) -> TypesetBox:
    """Each group of sides starts a line, under the first `=`. Long lines break at operators."""
    head = _row(left, size)
    indent = head.width if head.width < width / 4 else size / 2
    rows: list[list[tuple[float, TypesetBox]]] = [[]]
    x = 0.0

    def put(box: TypesetBox, breaks_to: float) -> None:
        nonlocal x
        if rows[-1] and x + box.width > width and x > breaks_to:
            rows.append([])
            x = breaks_to
        rows[-1].append((x, box))
        x += box.width

    for box in _unbreakable(left, size, width):
        put(box, indent)
    for number, sides in enumerate(lines):
        if number:
            rows.append([])
            x = indent
        for side in sides:
            row = (Atom(side.relation, "operator"), *side.row)
            for place, box in enumerate(_unbreakable(row, size, width - indent)):
                put(box, min(indent + (size if place else 0), max(width - box.width, 0)))

    placed, y = list[tuple[float, float, TypesetBox]](), 0.0
    for row_of_boxes in rows:
        line = assemble((x, 0, box) for x, box in row_of_boxes)
        y += line.ascent + size * _GAP if placed else 0
        placed.append((0, y, line))
        y += line.descent
    return assemble(placed)


def _unbreakable(row: Row, size: float, width: float) -> Iterator[TypesetBox]:
    """The parts of a row between the operators that are outside brackets, each fitting `width`."""
    parts: list[list[Piece]] = [[]]
    depth = 0
    for piece in row:
        if isinstance(piece, Atom) and piece.role == "mark":
            depth += (piece.text == "(") - (piece.text == ")")
        elif isinstance(piece, Atom) and piece.role == "operator" and parts[-1] and not depth:
            parts.append([])
        parts[-1].append(piece)
    for part in map(tuple, parts):
        box = _row(part, size)
        if box.width * 0.8 > width:
            yield from (_piece(piece, size) for piece in _on_one_level(part))
        else:
            yield box if box.width <= width else _row(part, size * width / box.width * 0.98)


def _on_one_level(row: Row) -> Iterator[Piece]:
    """With fractions written a/b and words apart, so that the row can break anywhere."""
    for piece in row:
        if isinstance(piece, Over):
            top, bottom = (r if len(r) == 1 else bracketed(r) for r in (piece.top, piece.bottom))
            yield from _on_one_level((*top, mark("/"), *bottom))
        elif isinstance(piece, Atom) and piece.role == "words":
            yield from (Atom(word, "words") for word in re.findall(r"\S{1,16} ?", piece.text))
        else:
            yield piece


def _row(row: Row, size: float) -> TypesetBox:
    return _side_by_side(_piece(piece, size) for piece in row)


def _side_by_side(boxes: Iterable[TypesetBox]) -> TypesetBox:
    placed, x = [], 0.0
    for box in boxes:
        placed.append((x, 0.0, box))
        x += box.width
    return assemble(placed)


@lru_cache(maxsize=4096)
def _piece(piece: Piece, size: float) -> TypesetBox:
    if isinstance(piece, Atom):
        return _atom(piece, size)
    if isinstance(piece, Power):
        base, exponent = _row(piece.base, size), _row(piece.exponent, size * 0.85)
        return assemble([(0, 0, base), (base.width + 1, -size * 0.75, exponent)])
    top, bottom = _row(piece.top, size), _row(piece.bottom, size)
    width, axis = max(top.width, bottom.width) + size * 0.4, -round(size * _AXIS)
    bar = TypesetBox(width, rules=(QRectF(size * 0.1, axis, width - size * 0.2, 1),))
    above = (width - top.width) / 2, axis - top.descent - 1.5, top
    below = (width - bottom.width) / 2, axis + bottom.ascent + 3, bottom
    return assemble([(0, 0, bar), above, below])


def _atom(atom: Atom, size: float) -> TypesetBox:
    glyphs, margin = [], 0.0
    if atom.role == "operator":
        margin = size * (0.16 if atom.text == "·" else _GAP)
    x = margin
    runs = SUBSCRIPT.split(atom.text) if atom.role in ("symbol", "mark") else [atom.text]
    for number, run in enumerate(runs):
        lowered = number % 2
        # Only a symbol's letters lean.
        for text in re.split(r"([^\W\d]+)", run) if atom.role == "symbol" else [run]:
            italic = atom.role == "symbol" and len(text) == 1 and text.isalpha()
            font, metrics = _font(size * _SCRIPT if lowered else size, italic)
            if text:
                glyphs.append(Glyphs(x, lowered * size * 0.2, text, font, atom))
                x += metrics.horizontalAdvance(text) + italic * size * 0.04
    ascent, descent = size * _ASCENT, size * _DESCENT
    area = QRectF(0, -ascent, x + margin, ascent + descent)
    return TypesetBox(x + margin, ascent, descent, tuple(glyphs), (), ((area, atom),))


@lru_cache(maxsize=256)
def _font(size: float, italic: bool) -> tuple[QFont, QFontMetricsF]:
    font = QFont(_FAMILIES)
    font.setStyleHint(QFont.StyleHint.Serif)
    font.setPixelSize(max(int(size + 0.25), 6))
    font.setItalic(italic)
    return font, QFontMetricsF(font)
