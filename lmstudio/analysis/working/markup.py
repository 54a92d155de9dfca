"""Rows of a formula as plain text and as LaTeX."""

from __future__ import annotations

import re

from lmstudio.analysis.notation import printable
from lmstudio.analysis.working.expression import Atom, Over, Piece, Power, Row

#: Splits a symbol into runs that are on the line and below it, in turn.
SUBSCRIPT = re.compile(r"_([A-Za-z0-9]+\+?)")

_GREEK = {"α": "alpha", "β": "beta", "γ": "gamma", "θ": "theta", "λ": "lambda", "Σ": "Sigma"}
_MATH = {letter: f"\\{name} " for letter, name in _GREEK.items()}
_MATH |= {"·": r"\cdot ", "−": "-", "∞": r"\infty ", "≈": r"\approx ", "|": r"\mid "}
_MATH |= {"…": r"\dots "}
_TEXT = {sign: "\\" + sign for sign in "{}$&#_%"}
_TEXT |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_TEXT |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "-": "{-}"}
_TEXT |= {"␣": r"\textvisiblespace{}", "▁": r"\textunderscore{}", "★": r"$\star$"}
_TEXT |= {sign: f"${_MATH[sign].strip()}$" for sign in (*_GREEK, "·", "−", "∞", "≈")}
# pdfLaTeX has no pictures of control characters, so their code points stand in.
_TEXT |= {chr(0x2400 + code): rf"\texttt{{U+{code:04X}}}" for code in range(0x20)}
_TEXT |= {"␡": r"\texttt{U+007F}"}


def plain(row: Row) -> str:
    return "".join(map(_plain, row))


def _plain(piece: Piece) -> str:
    if isinstance(piece, Atom):
        return f" {piece.text} " if piece.role == "operator" else piece.text
    if isinstance(piece, Power):
        return f"{_grouped(piece.base)}^{_grouped(piece.exponent)}"
    return f"{_grouped(piece.top)}/{_grouped(piece.bottom)}"


def _grouped(row: Row) -> str:
    """In brackets, unless it is one thing, such as `c(h)` or `max(a − b, 0)`."""
    depth = 0
    for piece in row:
        if isinstance(piece, Atom) and piece.role == "mark":
            depth += (piece.text == "(") - (piece.text == ")")
        elif not depth and (not isinstance(piece, Atom) or piece.role == "operator"):
            return f"({plain(row)})"
    return plain(row)


def latex(row: Row) -> str:
    """For maths mode."""
    return "".join(map(_latex, row))


def latex_text(text: str) -> str:
    """For text mode: every character stands for itself."""
    return "".join(_TEXT.get(character, character) for character in printable(text))


def latex_signs(text: str) -> str:
    return "".join(_MATH.get(character, character) for character in text)


def _latex(piece: Piece) -> str:
    if isinstance(piece, Over):
        return rf"\frac{{{latex(piece.top)}}}{{{latex(piece.bottom)}}}"
    if isinstance(piece, Power):
        return f"{{{latex(piece.base)}}}^{{{latex(piece.exponent)}}}"
    text = piece.text
    if piece.role == "words" or text == "undefined":
        return rf"\text{{{latex_text(text)}}}"
    if piece.role == "operator":
        return f" {latex_signs(text).strip()} "
    if piece.role == "figure":
        return latex_signs(re.sub(r"e(-?\d+)", r" \\times 10^{\1}", text))
    text = SUBSCRIPT.sub(r"_{\1}", text).replace("*", "^{*}")
    return latex_signs(re.sub("[A-Za-z]{2,}", r"\\mathrm{\g<0>}", text))
