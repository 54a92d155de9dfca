"""PDF: the text of the pages in paragraphs, without running heads and end-of-line hyphens."""

from __future__ import annotations

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator

import pypdfium2

from lmstudio.errors import InputError
from lmstudio.text.formats.base import Input, Record
from lmstudio.text.formats.plain import chapters_as_records
from lmstudio.text.prose import ends_in_stop

#: PDFium cannot be called from two threads at once.
_PDFIUM = threading.Lock()
#: What PDFium puts for a hyphen at the end of a line, which it joins to the next.
_BREAK = "\ufffe"
_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*){_BREAK}\n?(\w*)")
_LIGATURE = re.compile("[ﬀ-ﬆ]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f]")
_PAGE_NUMBER = re.compile(r"^\W*(?:\d+|[ivxl]+$)\b\W*|\W*\b\d+(?: ?(?:of|/) ?\d+)?\W*$")
#: How many lines at the top and at the foot of a page may be its running head.
_MARGIN = 2


def read(file: Input) -> Iterator[Record]:
    pages = _pages(file)
    blank = sum(not lines for lines in pages)
    if blank == len(pages):
        raise InputError(
            f"{file.name} has no text in it: its pages are scanned pictures, or empty. "
            "Run text recognition (OCR) on it first."
        )
    if blank > len(pages) / 4:
        file.notes.append(
            f"{file.name}: {blank:,} of {len(pages):,} pages have no text, and may be scanned."
        )
    lines = [line for page in _without_running_heads(pages) for line in page]
    return chapters_as_records([_without_hyphens(_in_paragraphs(lines), file)], file)


def _pages(file: Input) -> list[list[str]]:
    pages, size = [], 0
    with _PDFIUM, file.parsing():
        try:
            document = pypdfium2.PdfDocument(file.data)
        except pypdfium2.PdfiumError as error:
            if "password" in str(error) or "security" in str(error):
                raise file.encrypted() from None
            raise
        with document:
            for number in range(len(document)):
                file.report(number / len(document))
                page = document[number]
                text = page.get_textpage().get_text_range()
                page.close()
                size += len(text)
                file.check_unpacked(size)
                text = _CONTROL.sub("", text.replace("\x02", _BREAK))
                text = _LIGATURE.sub(lambda sign: unicodedata.normalize("NFKC", sign[0]), text)
                lines = text.replace(_BREAK, f"{_BREAK}\n").split("\n")
                pages.append([line.strip() for line in lines if line.strip()])
    return pages


def _without_running_heads(pages: list[list[str]]) -> Iterator[list[str]]:
    """A running head recurs in the margins of pages, but for its page number, and not between."""

    def wording(line: str) -> str:
        return _PAGE_NUMBER.sub("", line[:200])

    def is_in_margin(index: int, page: list[str]) -> bool:
        return index < _MARGIN or index >= len(page) - _MARGIN

    margins = Counter(w for p in pages for w in {*map(wording, p[:_MARGIN] + p[-_MARGIN:])})
    inside = Counter(line for page in pages for line in page[_MARGIN:-_MARGIN])

    def is_head(line: str) -> bool:
        count = margins[wording(line)]
        if not wording(line):
            return True
        is_sentence = ends_in_stop(line) and count < 0.8 * len(pages)
        return count >= max(min(3, len(pages)), 2) and inside[line] < count / 2 and not is_sentence

    for page in pages:
        kept = [
            line for at, line in enumerate(page) if not (is_in_margin(at, page) and is_head(line))
        ]
        yield kept if kept or len(page) == 1 else page


def _in_paragraphs(lines: list[str]) -> str:
    """A line that fills its column runs on, and so does one that stops in mid-sentence."""
    if sum("." in line or ends_in_stop(line) for line in lines) < len(lines) / 20:
        return "\n".join(lines)  # A list, not prose.
    parts: list[str] = []
    for index, line in enumerate(lines):
        nearby = sorted(map(len, lines[max(index - 4, 0) : index + 5]))
        following = lines[index + 1] if index + 1 < len(lines) else ""
        width = nearby[len(nearby) * 3 // 4]
        is_full = width >= 25 and len(line) + len(following.partition(" ")[0][:15]) >= 0.85 * width
        is_unspaced = unicodedata.east_asian_width(line[-1]) in "WF"
        if line.endswith(_BREAK):
            gap = ""
        elif line.endswith("-") and line[-2:-1].isalpha() and following[:1].islower():
            line, gap = line[:-1] + _BREAK, ""  # At the end of a page or column.
        elif following.startswith("•"):
            gap = "\n\n"
        elif is_full or (following[:1].islower() and not ends_in_stop(line)):
            gap = "" if is_unspaced else " "
        else:
            gap = "\n\n"
        parts += (line, gap)
    return "".join(parts)


def _without_hyphens(text: str, file: Input) -> str:
    """A word that a line end broke keeps its hyphen if the text spells it so elsewhere."""
    if _BREAK not in text:
        return text
    paragraphs, spellings = text.split("\n\n"), Counter[str]()
    for paragraph in paragraphs:
        file.progress.check()
        spellings.update(word.strip(".,;:!?()“”\"'") for word in paragraph.lower().split())

    def mended(broken: re.Match[str]) -> str:
        joined, hyphenated = broken[1] + broken[2], f"{broken[1]}-{broken[2]}"
        is_name = broken[2][:1].isupper() and not joined.isupper()
        is_compound = spellings[hyphenated.lower()] > spellings[joined.lower()]
        return hyphenated if is_name or is_compound or not joined.isalpha() else joined

    return "\n\n".join(_BROKEN_WORD.sub(mended, each).replace(_BREAK, "") for each in paragraphs)
