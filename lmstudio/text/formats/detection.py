"""Which format a file has, by what it holds, and reading it as that."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator

from lmstudio.errors import require_library
from lmstudio.text.charset import NoText
from lmstudio.text.formats import conll, delimited
from lmstudio.text.formats.base import Input, Record
from lmstudio.text.formats.catalogue import FORMATS, SUFFIXES, format_of_bytes

#: How many characters tell the format.
_HEAD = 30_000
#: How a text in each of these formats begins.
_BEGINNINGS = {
    "html": r"(?is)(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)?<(?:!doctype html|html)\b",
    "xml": r"<\?xml\s|<!DOCTYPE\s",
    "jsonl": r'(?:\[\s*)*\{\s*"(?:[^"\\\n]|\\.)*"\s*:|(?:\[\s*)+"(?:[^"\\\n]|\\.)*"\s*(?:,|\]\s*$)',
    "subtitles": r"WEBVTT\b|\[Script Info\]|(?:\d+\s+)?\d+:\d\d:\d\d[,.]\d+ *--> *\d+:",
}
_JSON_STARTS = ("{", "[", '"', "//", "```")
_OPENING_TAG = re.compile(r"<(?!s>|unk>)([A-Za-z][\w:.-]*)(?:\s[^<>]*)?>[ \t]*\n")


def read_records(file: Input) -> Iterator[Record]:
    """The records of the file that hold text."""
    file.format = format_of(file)
    if file.format == "parquet":
        require_library("pyarrow", f"Reading {file.name}")
    reader = importlib.import_module(f"{__package__}.{FORMATS[file.format].module}")
    count = blank = size = checked = 0
    for record in reader.read(file):
        if not record.text or record.text.isspace():
            blank += 1
            continue
        count += 1
        size += len(record.text)
        if size > checked + 10_000:
            file.check_unpacked(checked := size)
        yield record
    file.check_unpacked(size)
    if not count:
        raise NoText(f"{file.name} is empty" + (": no row holds a text." if file.grid else "."))
    if blank and file.grid:
        rows = "row" if blank == 1 else "rows"
        file.notes.append(f"{file.name}: passed over {blank:,} {rows} with no text.")


def format_of(file: Input) -> str:
    return format_of_bytes(file.data, file.path.suffix) or _format_of_text(file)


def _format_of_text(file: Input) -> str:
    if file.data.startswith(b"{\\rtf"):
        raise NoText(f"{file.name} is rich text (RTF). Save it as .docx or plain text.")
    if file.settings.format != "auto":
        return file.settings.format
    by_suffix = SUFFIXES.get(file.path.suffix.lower(), "text")
    if not FORMATS[by_suffix].is_text and b"\0\0" in file.data[:_HEAD]:
        file.format = by_suffix
        raise file.damaged("its first bytes are wrong")
    head = file.text[:_HEAD].lstrip()
    for name, beginning in _BEGINNINGS.items():
        if re.match(beginning, head):
            return name
    if by_suffix in ("html", "xml") and re.search(r"<\w", head):
        return by_suffix
    if by_suffix == "markdown" or (by_suffix == "jsonl" and head.startswith(_JSON_STARTS)):
        return by_suffix
    if conll.has_a_token_on_each_line(head, is_named_so=by_suffix == "conll"):
        return "conll"
    if (tag := _OPENING_TAG.match(head)) and file.text[-200:].rstrip().endswith(f"</{tag[1]}>"):
        return "xml"
    return "table" if by_suffix == "table" or delimited.is_table(head) else "text"
