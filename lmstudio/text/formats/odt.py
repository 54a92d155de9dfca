"""OpenDocument texts, as LibreOffice saves them."""

from __future__ import annotations

from collections.abc import Iterator

from lmstudio.text.formats.base import Input, Record
from lmstudio.text.formats.elements import name_of, parse_xml, text_of
from lmstudio.text.formats.package import open_package
from lmstudio.text.formats.plain import chapters_as_records

_ROLES = {
    **dict.fromkeys(("p", "h"), "block"),
    **dict.fromkeys(("s", "tab"), "word"),
    **dict.fromkeys(("note", "annotation", "tracked-changes", "table-of-content"), "hidden"),
    "line-break": "line",
}


def read(file: Input) -> Iterator[Record]:
    with open_package(file) as package:
        (body,) = parse_xml(package.read("content.xml")).findall("{*}body")
    return chapters_as_records([text_of(body, lambda e: _ROLES.get(name_of(e), "inline"))], file)
