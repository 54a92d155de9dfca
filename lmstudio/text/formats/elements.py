"""The text of a tree of HTML or XML elements, in paragraphs."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from lxml import etree

#: lxml's elements, whose published types are incomplete.
Element = Any

_SPACE = re.compile(r"[ \t\r\n\f]+")
#: While text is gathered these mark the breaks, since a line end in the source is only a space.
_LINE, _PARAGRAPH = "\u2028", "\u2029"


def name_of(element: Element) -> str:
    """The tag without its namespace. Comments and the like have none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def parse_xml(source: bytes) -> Element:
    """Nothing outside the file is fetched or opened."""
    parser = etree.XMLParser(huge_tree=True, remove_comments=True, remove_pis=True)
    return etree.fromstring(source, parser)


def text_of(root: Element, role_of: Callable[[Element], str]) -> str:
    """Paragraphs with an empty line between them.

    An element's role is "inline", "word", "line", "block", "verbatim" or "hidden".
    """
    parts: list[str] = []
    marks = {"block": _PARAGRAPH, "verbatim": _PARAGRAPH, "line": _LINE, "word": " "}
    roles: list[str] = []
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if event == "start":
            roles.append(role_of(element))
            if roles[-1] == "hidden":
                walk.skip_subtree()
                continue
            mark, text = marks.get(roles[-1], ""), element.text
        else:
            role = roles.pop()
            mark = "" if role == "line" else marks.get(role, "")
            text = None if element is root else element.tail
        if text and "verbatim" in roles:
            text = text.replace("\n", _LINE)
        parts += (mark, text or "")
    paragraphs = (
        "\n".join(_SPACE.sub(" ", line).strip() for line in paragraph.split(_LINE)).strip()
        for paragraph in "".join(parts).split(_PARAGRAPH)
    )
    return "\n\n".join(filter(None, paragraphs))
