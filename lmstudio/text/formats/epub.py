"""EPUB books: a document for each chapter, in reading order."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from lmstudio.errors import InputError
from lmstudio.text.charset import decode
from lmstudio.text.formats import html
from lmstudio.text.formats.base import Input, Record
from lmstudio.text.formats.elements import parse_xml
from lmstudio.text.formats.package import open_package
from lmstudio.text.formats.plain import chapters_as_records

#: XHTML closes these on the spot. To an HTML parser they would stay open, and hide the chapter.
_EMPTY_ELEMENT = re.compile(r"<(?:title|script|style)\b[^<>]*/>")


def read(file: Input) -> Iterator[Record]:
    chapters = []
    with open_package(file) as book:
        container = parse_xml(book.read("META-INF/container.xml"))
        index = container.find(".//{*}rootfile").get("full-path")
        contents = parse_xml(book.read(index))
        items = {item.get("id"): item for item in contents.iter("{*}item")}
        spine = dict.fromkeys(items[entry.get("idref")] for entry in contents.iter("{*}itemref"))
        locked = set()
        if "META-INF/encryption.xml" in book.namelist():
            listed = parse_xml(book.read("META-INF/encryption.xml")).iter("{*}CipherReference")
            locked = {unquote(each.get("URI")) for each in listed}
        for done, item in enumerate(spine):
            file.report(done / len(spine))
            path = posixpath.join(posixpath.dirname(index), unquote(item.get("href")))
            path = posixpath.normpath(path)
            if path in locked:
                raise InputError(f"{file.name} is encrypted (DRM), so its text cannot be read.")
            is_chapter = "nav" not in item.get("properties", "").split()
            if is_chapter and "html" in item.get("media-type", "html"):
                page = decode(book.read(path), file.name, None, file.notes)
                chapters.append(html.plain_text(_EMPTY_ELEMENT.sub("", page)))
    return chapters_as_records(chapters, file)
