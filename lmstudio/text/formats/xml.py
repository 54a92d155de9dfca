"""XML: a document in paragraphs, such as TEI, or else a list of records."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from html.entities import name2codepoint
from typing import Any

from lxml import etree

from lmstudio.errors import InputError
from lmstudio.text.advice import Advice, Ambiguous, Offer
from lmstudio.text.formats import nested
from lmstudio.text.formats.base import Input, Record
from lmstudio.text.formats.elements import Element, name_of, parse_xml, text_of
from lmstudio.text.formats.plain import END_OF_DOCUMENT, chapters_as_records
from lmstudio.text.tables import is_phrase

#: The names that TEI, DocBook, JATS and annotated corpora give to the parts of running text.
_ROLES = {
    **dict.fromkeys(("p", "para", "ab", "u", "head", "title", "speaker"), "block"),
    **dict.fromkeys(("l", "s"), "line"),
    **dict.fromkeys(("w", "c", "pc", "lb"), "word"),
    **dict.fromkeys(("teiHeader", "front", "back", "info", "note", "fw", "del"), "hidden"),
}
_RUNNING_TEXT = ("{*}p", "{*}para", "{*}l", "{*}s", "{*}u", "{*}w", "{*}ab")
#: What corpora hold though XML forbids it: HTML's entities, and a bare & or <. CDATA may.
_LOOSE = re.compile(
    r"&(?:([A-Za-z]\w{1,8});|(?![#\w.-]{1,40};))|<(?:!\[CDATA\[(?s:.*?)(?:\]\]>|\Z)|(?=[\s\d=<]))"
)
_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")


def read(file: Input) -> Iterator[Record]:
    root = _parse(file)
    if name_of(root) == "mediawiki":
        from lmstudio.text.formats import mediawiki

        return mediawiki.articles(root, file)
    units = _units(root)
    if _is_running_text(root) and not file.settings.text_column:
        return chapters_as_records(_chapters(root, units), file)
    try:
        items = [(unit.sourceline, _value(unit, is_record=True)) for unit in units]
    except RecursionError:
        raise InputError(f"{file.name} is XML that is nested too deeply to be read.") from None
    return nested.records_of(items, file)


def _parse(file: Input) -> Element:
    text = _DECLARATION.sub("", file.text)
    if "<!DOCTYPE" not in text[:10_000]:
        text = f"<corpus>{text}</corpus>"  # Corpora often have one element after another.
    text = _LOOSE.sub(_escaped, text)
    try:
        root = parse_xml(text.encode())
    except etree.XMLSyntaxError as error:
        cause = f"{file.name} is damaged, cut short or not valid XML ({error.args[0][:150]})."
        advice = Advice(cause, (Offer("Just leave the tags out", {"format": "html"}),))
        raise Ambiguous(advice.note, advice) from None
    return root[0] if name_of(root) == "corpus" and len(root) == 1 else root


def _escaped(loose: re.Match[str]) -> str:
    if len(loose[0]) == 1:
        return f"&#{ord(loose[0])};"
    is_html = loose[1] in name2codepoint and loose[1] not in ("amp", "lt", "gt", "quot")
    return f"&#{name2codepoint[loose[1]]};" if is_html else loose[0]


def _is_running_text(root: Element) -> bool:
    """Whether a fair part of the text lies in paragraphs, verses or sentences."""
    inside = sum(len("".join(each.itertext())) for each in root.iter(*_RUNNING_TEXT))
    return inside > sum(len(text.strip()) for text in root.itertext()) / 4


def _units(root: Element) -> list[Element]:
    """The outermost elements that come in a series and hold most of the text."""
    while children := [each for each in root if _ROLES.get(name_of(each)) != "hidden"]:
        if _has_own_text(root):
            break
        sizes = Counter[str]()
        for child in children:
            sizes[child.tag] += sum(map(len, child.itertext())) + sum(map(len, child.values()))
        series = [child for child in children if child.tag == max(sizes, key=lambda t: sizes[t])]
        if len(series) > 1:
            return series
        if not len(series[0]):
            break
        root = series[0]
    return [root]


def _chapters(root: Element, units: list[Element]) -> list[str]:
    """A text for each unit, which also takes what lies before it, such as a title."""
    if name_of(units[0]) not in _ROLES:
        for unit in units[1:]:
            unit.addprevious(etree.Element("p"))
            unit.getprevious().text = END_OF_DOCUMENT
    return [text_of(root, _role)]


def _role(element: Element) -> str:
    parent, name = element.getparent(), name_of(element)
    if parent is not None and name_of(parent) == "choice" and element.getprevious() is not None:
        return "hidden"  # Another spelling of the same words.
    if name == "lb" and element.get("break") == "no":
        return "inline"
    if name in _ROLES:
        return _ROLES[name]
    is_in_text = next(element.iterancestors(*_RUNNING_TEXT), None) is not None
    if is_in_text:
        return "inline"
    # In a home-made format, what stands alone beside the paragraphs is an id, a date or the like.
    is_field = "tei-c" not in element.tag and not len(element) and not is_phrase(element.text or "")
    return "hidden" if is_field else "block"


def _has_own_text(element: Element) -> bool:
    return any(text and text.strip() for text in (element.text, *(each.tail for each in element)))


def _inside(element: Element) -> str:
    return {"br": "line", "p": "block"}.get(name_of(element), "inline")


def _value(element: Element, is_record: bool = False) -> Any:
    """An element as JSON would have it. Its own text is the field `text`."""
    fields: dict[str, Any] = {}
    if is_record or len(element):
        fields |= {name.rpartition("}")[2]: value for name, value in element.items()}
    if _has_own_text(element) or not len(element):
        text = text_of(element, lambda inner: "verbatim" if inner is element else _inside(inner))
        if not is_record:
            return text
        return fields | {"text": text} if text or len(fields) < 3 else fields
    for child in element:
        language = child.get("{http://www.w3.org/XML/1998/namespace}lang")
        name = f"{name_of(child)}.{language}" if language else name_of(child)
        if not isinstance(fields.get(name), list):
            fields[name] = []
        fields[name].append(_value(child))
    return fields
