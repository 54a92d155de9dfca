"""The formats that can be read, and how the binary ones are recognised."""

from __future__ import annotations

import io
from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    title: str
    #: The module of this package whose `read` reads it. It is imported when it is first needed.
    module: str
    suffixes: tuple[str, ...]
    #: Whether the file is made of characters, so that the user may say it has another format.
    is_text: bool = True


FORMATS = {
    "text": Format("plain text", "plain", (".txt", ".text")),
    "table": Format("a table", "delimited", (".csv", ".tsv", ".tab")),
    "jsonl": Format("JSON", "json", (".jsonl", ".ndjson", ".json")),
    "conll": Format("a token on each line", "conll", (".conllu", ".conll", ".iob", ".bio")),
    "html": Format("HTML", "html", (".html", ".htm", ".xhtml")),
    "xml": Format("XML", "xml", (".xml", ".tei")),
    "markdown": Format("Markdown", "markdown", (".md", ".markdown")),
    "subtitles": Format("subtitles", "subtitles", (".srt", ".vtt", ".ass", ".ssa")),
    "pdf": Format("PDF", "pdf", (".pdf",), is_text=False),
    "word": Format("a Word document", "word", (".docx",), is_text=False),
    "odt": Format("an OpenDocument text", "odt", (".odt",), is_text=False),
    "epub": Format("an EPUB book", "epub", (".epub",), is_text=False),
    "sheet": Format("a spreadsheet", "spreadsheet", (".xlsx", ".xls", ".xlsb", ".ods"), False),
    "parquet": Format("a Parquet table", "parquet", (".parquet", ".arrow"), is_text=False),
}
SUFFIXES = {suffix: name for name, each in FORMATS.items() for suffix in each.suffixes}

#: How Office files began before 2007. Those with a password still do.
OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_SIGNATURES = {
    b"%PDF-": "pdf",
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "parquet",
    b"\xff\xff\xff\xff": "parquet",
    OLD_OFFICE: "sheet",
}
#: The member that tells what a zip is.
_MEMBERS = {
    "word/document.xml": "word",
    "xl/workbook.xml": "sheet",
    "xl/workbook.bin": "sheet",
    "META-INF/container.xml": "epub",
}
_MEDIA_TYPES = {b"opendocument.text": "odt", b"opendocument.spreadsheet": "sheet"}


def format_of_bytes(data: bytes, suffix: str = "") -> str:
    """The name of the binary format, "zip" for any other zip, and nothing for the rest."""
    if suffix.lower() == ".pdf" and b"%PDF-" in data[:1024]:
        return "pdf"
    if not data.startswith(b"PK\3\4"):
        return next((name for start, name in _SIGNATURES.items() if data.startswith(start)), "")
    import zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = set(archive.namelist())
            if found := [name for member, name in _MEMBERS.items() if member in members]:
                return found[0]
            media_type = archive.open("mimetype").read(100) if "mimetype" in members else b""
    except Exception:  # Whichever reader gets it will say how it is damaged.
        named = SUFFIXES.get(suffix.lower(), "text")
        return "zip" if FORMATS[named].is_text else named
    return next((name for end, name in _MEDIA_TYPES.items() if end in media_type), "zip")
