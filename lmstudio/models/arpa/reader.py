"""Opening an ARPA file as a model."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from lmstudio.errors import InputError, require_library
from lmstudio.models.arpa.model import ArpaModel
from lmstudio.models.arpa.sorting import sorted_listings
from lmstudio.models.arpa.tokens import COMMENT, rechosen, tokens_of
from lmstudio.progress import SILENT, Progress
from lmstudio.text.charset import REPLACEMENT, check_encoding, encoding_of
from lmstudio.text.compression import open_unpacked, without_packed_suffix

_PIECE = 600_000
_LONGEST_LINE = 1_000_000
#: Every word of a file is among its 1-grams, so its beginning tells the encoding.
_BYTES_THAT_TELL_THE_ENCODING = 4_000_000
_CHARACTERS_THAT_TELL_A_BINARY = 200_000
_HEADER = re.compile(rb"\\data\\\s+ngram\s+1\s*=", re.IGNORECASE)


def is_arpa(path: Path) -> bool:
    """Whether a file is meant as an ARPA model, by its name or its first lines."""
    return without_packed_suffix(path).suffix.lower() == ".arpa" or has_arpa_header(path)


def has_arpa_header(path: Path) -> bool:
    try:
        with open_unpacked(path) as (_, stream):
            beginning = stream.read(10_000)
    except InputError:
        return False
    # The comments of one of our exports may run on for longer than that.
    return beginning.startswith(f"{COMMENT}{{".encode()) or bool(_HEADER.search(beginning))


def read_arpa(
    path: Path,
    progress: Progress = SILENT,
    *,
    tokens: str | None = None,
    lowercase: bool | None = None,
    encoding: str | None = None,
) -> ArpaModel:
    """The model in an ARPA file, which may be packed. What is left as None, the file decides."""
    require_library("pyarrow", "Reading an ARPA file")
    # It loads Arrow, which a program that opens no such file need not wait for.
    from lmstudio.models.arpa.parser import Parser

    parser, chosen = Parser(path.name), None if encoding == "auto" else encoding
    encoding = _encoding_of(path, chosen)
    parser.read(_pieces(path, encoding, progress.part(0, 0.8)))
    notes = parser.finish()
    if not chosen and not encoding.lower().startswith("utf"):
        notes.append(f"The file is not Unicode, and was read as {encoding}, which is a guess.")
    if damaged := [word for word in parser.written if REPLACEMENT in word]:
        notes.append(
            f"Words with bytes that are not valid {encoding}: {len(damaged):,}, "
            f"such as {damaged[0]!r}."
        )
    vocabulary, sections = parser.vocabulary, parser.sections
    while not any(sections[-1]):
        sections.pop()
    listings = sorted_listings(sections, vocabulary, progress.part(0.8, 1))
    if repeats := sum(parser.found.values()) - sum(one.size for one in listings):
        notes.append(f"Lines that repeat an n-gram: {repeats:,}. The last of each is used.")
    try:
        tokenizer, layout = tokens_of(vocabulary, parser.comments)
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"{path.name}: the lines that begin {COMMENT.strip()!r} are damaged. "
            "Delete them, and choose the tokens."
        ) from None
    return ArpaModel(rechosen(tokenizer, tokens, lowercase), layout, listings, notes)


def _encoding_of(path: Path, chosen: str | None) -> str:
    with open_unpacked(path) as (_, stream):
        beginning = stream.read(_BYTES_THAT_TELL_THE_ENCODING)
    if chosen is None:
        return encoding_of(beginning)
    check_encoding(chosen)
    # A command's one choice serves its texts too, and must not spoil a model in flawless UTF-8.
    whole_lines = beginning.rpartition(b"\n")[0].decode(errors="replace")
    return chosen if REPLACEMENT in whole_lines or "\0" in whole_lines else "utf-8"


def _pieces(path: Path, encoding: str, progress: Progress) -> Iterator[bytes]:
    """The file in runs of whole lines, as UTF-8."""
    with open_unpacked(path) as (file, stream):
        text = io.TextIOWrapper(stream, encoding, errors="replace")
        size = os.fstat(file.fileno()).st_size
        try:
            piece = text.read(_PIECE).removeprefix("\ufeff")
        except UnicodeError:  # UTF-16 without its byte-order mark, for one.
            raise InputError(f"{path.name} is not valid {encoding}.") from None
        if not piece:
            raise InputError(f"{path.name} is empty.")
        if "\0" in piece[:_CHARACTERS_THAT_TELL_A_BINARY]:
            raise InputError(f"{path.name} is a binary file. Only ARPA's text form can be read.")
        while piece:
            progress.report(file.tell() / size, f"Reading {path.name}")
            rest = text.readline(_LONGEST_LINE)
            if len(piece) - piece.rfind("\n") + len(rest) > _LONGEST_LINE:
                raise InputError(f"{path.name} has a line of over {_LONGEST_LINE:,} characters.")
            lines = piece + rest
            yield (lines if lines.endswith("\n") else lines + "\n").encode()
            piece = text.read(_PIECE)
