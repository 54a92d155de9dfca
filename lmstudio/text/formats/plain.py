"""Plain text: one document, unless it holds several books or marks where each document ends."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from lmstudio.text import long_text
from lmstudio.text.formats.base import Input, Record
from lmstudio.text.sentences import PIECE

END_OF_DOCUMENT = "<|endoftext|>"

_GUTENBERG_START = re.compile(
    r"^(?:\*{3} ?START OF TH\w+ PROJECT GUTENBERG[^*]{0,300}\*+|\*END\*? ?THE SMALL PRINT).*\n"
    r"(?:\s*(?:Produced|E-?text prepared) by.*\n(?:.+\n){0,5}(?=\n))?",
    re.IGNORECASE | re.MULTILINE,
)
_GUTENBERG_END = re.compile(
    r"^(?:\*{3} ?)?End of (?:the |this )?Project Gutenberg", re.IGNORECASE | re.MULTILINE
)


def read(file: Input) -> Iterator[Record]:
    return _records(file.text, file)


def chapters_as_records(chapters: Iterable[str], file: Input) -> Iterator[Record]:
    """For the formats that a book may come in, since Gutenberg's header comes with it."""
    records = _records(f"\n{END_OF_DOCUMENT}\n".join(chapters), file)
    texts = filter(None, (record.text.strip() for record in records))
    return (Record(text, line=number) for number, text in enumerate(texts, 1))


def _records(text: str, file: Input) -> Iterator[Record]:
    books = _gutenberg_books(text) if file.settings.strip_gutenberg else []
    if books:
        file.notes.append(f"{file.name}: Project Gutenberg's header and licence were left out.")
    line, counted = 1, 0
    for start, end in books or [(0, len(text))]:
        while start < end:
            mark = long_text.find(text, END_OF_DOCUMENT, start, end)
            stop = end if mark < 0 else mark
            line, counted = line + text.count("\n", counted, start), start
            yield Record(text[start:stop], line=line)
            start = stop + len(END_OF_DOCUMENT)


def _gutenberg_books(text: str) -> list[tuple[int, int]]:
    """Where each book lies between Project Gutenberg's header and its licence."""
    is_gutenberg = "gutenberg" in text[:PIECE].lower()
    header = _GUTENBERG_START.search(text, 0, PIECE) if is_gutenberg else None
    books = []
    while header:
        licence = _search(_GUTENBERG_END, text, header.end())
        books.append((header.end(), licence.start() if licence else len(text)))
        header = _search(_GUTENBERG_START, text, licence.end()) if licence else None
    return books


def _search(pattern: re.Pattern[str], text: str, start: int) -> re.Match[str] | None:
    """A search in pieces, between which the window can draw."""
    for at in range(start, len(text), PIECE):
        if match := pattern.search(text, at, at + PIECE + 400):
            return pattern.match(text, match.start())
    return None
