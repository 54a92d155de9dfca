"""Qt's SVG, rewritten to look the same in browsers, office programs and drawing programs."""

from __future__ import annotations

import html
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from lmstudio.analysis.notation import printable

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NOT_XML = re.compile(r"[\ufffe\uffff]")
_SVG = "{http://www.w3.org/2000/svg}"
_POINT = re.compile(r"(-?[\d.]+(?:e[-+]?\d+)?),(-?[\d.]+(?:e[-+]?\d+)?)")
_SERIF = re.compile(r"(?<!sans )serif|times|cambria|stix", re.IGNORECASE)


def portable(svg: bytes, inches: tuple[float, float]) -> bytes:
    """`inches` are the width and the height. It is slow, and safe on a worker."""
    text = _NOT_XML.sub("\ufffd", svg.decode(errors="replace").replace("\r\n", "\n"))
    root = ElementTree.fromstring(_CONTROL.sub(lambda sign: html.escape(printable(sign[0])), text))
    for side, length in zip(("width", "height"), inches, strict=True):
        root.set(side, f"{25.4 * length:.2f}mm")
    for element in reversed(list(root.iter())):
        element[:] = [child for child in element if len(child) or child.tag != f"{_SVG}g"]
        if family := element.get("font-family"):
            # A viewer that lacks this machine's font would otherwise take any.
            generic = "serif" if _SERIF.search(family) else "sans-serif"
            element.set("font-family", f"{_css_name(family)}, {generic}")
        if element.get("transform", "").startswith("matrix("):
            _place_lines(element)
    ElementTree.register_namespace("", _SVG.strip("{}"))
    ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _css_name(family: str) -> str:
    name = family.strip("'\"")
    if name.startswith("."):
        # A Mac's own font, such as .AppleSystemUIFont, has a name that no viewer may ask for.
        return "system-ui, 'Helvetica Neue'"
    # CSS would refuse a bare name such as Source Sans 3.
    return "'" + re.sub(r"['\\]", r"\\\g<0>", name) + "'"


def _place_lines(group: Element) -> None:
    """Put a plot's lines in the page's coordinates.

    Qt gives them in the data's, and asks that their width not be scaled with them. A program
    that ignores the request draws them hundreds of times too thick.
    """
    if not any(child.get("vector-effect") == "non-scaling-stroke" for child in group):
        return
    matrix = group.attrib.pop("transform")
    a, b, c, d, e, f = map(float, matrix.removeprefix("matrix(").removesuffix(")").split(","))

    def placed(point: re.Match[str]) -> str:
        x, y = float(point[1]), float(point[2])
        return f"{a * x + c * y + e:.2f},{b * x + d * y + f:.2f}"

    for child in group:
        if points := next((name for name in ("d", "points") if name in child.attrib), None):
            child.set(points, _POINT.sub(placed, child.attrib[points]))
            child.attrib.pop("vector-effect", None)
        else:
            child.set("transform", matrix)
