"""Word documents: the body with its tables, without page headers, footnotes or deleted text."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from lmstudio.text import tables
from lmstudio.text.formats.base import Input, Record
from lmstudio.text.formats.elements import Element, name_of, parse_xml
from lmstudio.text.formats.package import open_package
from lmstudio.text.formats.plain import chapters_as_records

_SIGNS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_WRITTEN = ("{*}t", "{*}p", *(f"{{*}}{name}" for name in _SIGNS))


def read(file: Input) -> Iterator[Record]:
    with open_package(file) as package:
        body = parse_xml(package.read("word/document.xml"))
    # A text box is stored twice, and so is text that was moved.
    for copy in list(body.iter("{*}Fallback", "{*}moveFrom", "{*}tabs", "{*}rt")):
        copy.clear()
    chapters: list[list[str]] = [[]]
    for paragraph in body.iter("{*}p"):
        file.progress.check()
        if next(paragraph.iterancestors("{*}p"), None) is None:
            if _begins_chapter(paragraph):
                chapters.append([])
            chapters[-1].append(_text_of(paragraph))
    texts = ["\n\n".join(filter(None, paragraphs)) for paragraphs in chapters]
    for table in body.iter("{*}tbl"):
        rows = [[_text_of(cell) for cell in row.iter("{*}tc")] for row in table.iter("{*}tr")]
        is_the_document = sum(map(len, itertools.chain(*rows))) > sum(map(len, texts)) / 2
        is_headed = any(tables.is_header(row, file.settings.text_column) for row in rows[:3])
        if is_the_document and (is_headed or file.settings.text_column):
            return tables.records_of(enumerate(rows, 1), file)
    return chapters_as_records(texts, file)


def _text_of(element: Element) -> str:
    signs = _SIGNS | {"p": "\n"}
    written = element.iter(*_WRITTEN)
    return "".join(signs.get(name_of(each), each.text or "") for each in written).strip()


def _begins_chapter(paragraph: Element) -> bool:
    style = paragraph.find("{*}pPr/{*}pStyle")
    return style is not None and "Heading1" in style.values()
