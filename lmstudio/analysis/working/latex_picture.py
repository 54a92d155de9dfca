"""A formula that someone typed in LaTeX, as a picture of plain outlines."""

from __future__ import annotations

import html
import re
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

LONGEST_FORMULA = 600
#: The size of the type that pictures are measured in, and the most that one may measure.
EM, _LARGEST = 20, 2000
_MACRO = re.compile(r"\\(?:def|let|(?:re)?newcommand|newenvironment)(?![A-Za-z])")
_WORDS = re.compile(r"(\\(?:text[a-z]*|mbox|hbox)\s*\{)([^{}]*)")
#: All that is copied from the typesetter's drawing. None of it can name a file or an address.
_SHAPES = ("path", "rect", "ellipse")
_GEOMETRY = ("d", "x", "y", "width", "height", "cx", "cy", "rx", "ry", "stroke-width")
_COLOR = re.compile(r"#?\w+")
#: The typesetter shares its fonts between calls.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class LatexPicture:
    svg: str
    width: float
    #: How far it reaches above and below the line of text.
    ascent: float
    descent: float


@lru_cache(maxsize=256)
def latex_picture(latex: str, color: str, display: bool = False) -> LatexPicture | None:
    """None if the formula is faulty, or cannot be drawn as it was meant."""
    if len(latex) > LONGEST_FORMULA or _MACRO.search(latex) or not _is_balanced(latex):
        return None
    # Words reach the typesetter's XML unescaped, and </s> is an everyday word here.
    latex = _WORDS.sub(lambda found: found[1] + html.escape(found[2], quote=False), latex)
    with _ONE_AT_A_TIME:
        try:
            drawing = _typeset(latex, color, display)
        except Exception:  # The typesetter has no error of its own: it fails in many ways.
            return None
    if drawing is None:
        return None
    left, top, width, height = map(float, drawing.attrib["viewBox"].split())
    if not (0 < width < _LARGEST and 0 < height < _LARGEST):
        return None
    shapes = "".join(_shape(element) for element in drawing.iter() if element.tag in _SHAPES)
    box = f"{left} {top} {width} {height}"
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}">{shapes}</svg>'
    return LatexPicture(svg, width, -top, height + top)


def _is_balanced(latex: str) -> bool:
    bare = re.sub(r"\\.", "", latex)
    return bare.count("{") == bare.count("}")


def _typeset(latex: str, color: str, display: bool) -> ElementTree.Element | None:
    import ziamath

    # Qt cannot draw SVG 2's symbols.
    ziamath.config.svg2 = False
    formula = ziamath.Latex(latex, size=EM, color=color, inline=not display)
    for element in formula.element.iter():
        written = element.text or ""
        is_unknown_command = re.match(r"\\[A-Za-z]", written)
        if is_unknown_command or any(_lacks(formula.font, character) for character in written):
            return None
    drawing: ElementTree.Element = formula.svgxml()
    return drawing


def _lacks(font: Any, character: str) -> bool:
    return character.isalnum() and not font.glyphindex(character)


def _shape(element: ElementTree.Element) -> str:
    kept = {
        name: value
        for name, value in element.attrib.items()
        if name in _GEOMETRY or (name in ("fill", "stroke") and _COLOR.fullmatch(value))
    }
    return ElementTree.tostring(ElementTree.Element(element.tag, kept), encoding="unicode")
