"""A token on each line and an empty line after each sentence: CoNLL-U, IOB and the like."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from lmstudio.errors import InputError
from lmstudio.text.formats.base import Input, Record, TableSample
from lmstudio.text.prose import ends_in_stop
from lmstudio.text.sentences import lines_of

_NEW_DOCUMENT = ("# newdoc", "-DOCSTART-", "#begin document", "<text", "<doc")
#: Some files mark sentences and paragraphs with a tag on a line of its own.
_MARKUP = re.compile(r"</?(?:s|p|text|doc|corpus)(?: [^<>]*)?>$")
#: `#` alone is a token, and so is a hashtag with its tag after it.
_COMMENT = re.compile(r"#[^\S\t]?[\w.:-]+\s?=|#[^\S\t][^\t]*[a-z][^\t]*$|#(?:begin|end) document")
#: A word, a contraction that stands for the words 3 to 4, or a word that is only understood.
_NUMBER = re.compile(r"\d+(?:-(\d{1,9})|(\.\d+))?")
_TAG = re.compile(r"[BIESLU]-\S+|[^a-z\s]{1,12}")


def read(file: Input) -> Iterator[Record]:
    sentences = [rows for rows in _first_sentences(file.text[:30_000]) if rows]
    if not sentences:
        return
    rows = [row for sentence in sentences for row in sentence]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    column = _word_column(sentences, width, file)
    file.grid = TableSample([""] * width, rows, column)
    file.layout, file.tokenized = "lines", True
    is_numbered = column > 0 and _counts_up(sentences, 0)

    start, lines, words, covered = 1, list[str](), list[str](), 0
    for number, line in enumerate(itertools.chain(lines_of(file.text), ["", _NEW_DOCUMENT[0]]), 1):
        line = line.strip()
        is_new_document = line.startswith(_NEW_DOCUMENT)
        if not line or is_new_document or _MARKUP.match(line):
            file.progress.check()
            if words:
                lines.append(" ".join(words))
            words, covered = [], 0
            if is_new_document and lines:
                yield Record("\n".join(lines), line=start)
                start, lines = number, []
        elif not (line.startswith("#") and (is_numbered or _COMMENT.match(line))):
            fields = _fields(line)
            if len(fields) <= column:
                raise InputError(f"{file.name}, line {number}: there is no column {column + 1}.")
            place = _NUMBER.fullmatch(fields[0]) if is_numbered else None
            if place and place[2]:
                continue
            if place and place[1]:
                covered = int(place[1]) - int(fields[0].partition("-")[0][:9]) + 1
            elif covered > 0:
                covered -= 1
                continue
            words.append(fields[column])


def has_a_token_on_each_line(head: str, is_named_so: bool) -> bool:
    """Whether the lines have like fields, and run in sentences with tags or stops."""
    sentences = [rows for rows in _first_sentences(head) if rows]
    rows = [row for sentence in sentences for row in sentence]
    if not rows or sum(" " in field for row in rows for field in row) > len(rows) / 10:
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if rows[0][0].startswith("<") and not is_named_so:
        return False
    if is_named_so or (width == 10 and _counts_up(sentences, 0) and "_" in rows[0]):
        return True
    if len(sentences) < 2 or len(rows) < 1.5 * len(sentences):
        return False
    is_tagged = any(_are_tags([row[at] for row in rows if len(row) > at]) for at in range(1, width))
    stopped = sum(any(len(f) == 1 and ends_in_stop(f) for f in s[-1][:2]) for s in sentences)
    if count < 0.95 * len(rows):
        return is_tagged and _counts_up(sentences, 2)  # Each predicate adds a column there.
    return is_tagged or stopped > len(sentences) / 2


def _first_sentences(head: str) -> list[list[list[str]]]:
    """The fields of each token of each sentence, from the first few hundred lines."""
    sentences: list[list[list[str]]] = [[]]
    lines = head.split("\n")
    lines = lines[:-1][:400] if len(head) > 20_000 else lines[:400]
    is_numbered = sum(line[:1].isdigit() for line in lines) > len(lines) / 2
    for line in map(str.strip, lines):
        if line.startswith("#") and is_numbered:
            continue
        if not line or _MARKUP.match(line):
            sentences.append([])
        elif not line.startswith(_NEW_DOCUMENT) and not _COMMENT.match(line):
            sentences[-1].append(_fields(line))
    return sentences


def _fields(line: str) -> list[str]:
    return [field.strip() for field in line.split("\t")] if "\t" in line else line.split()


def _are_tags(fields: list[str]) -> bool:
    are_codes = sum(bool(_TAG.fullmatch(field)) for field in fields) >= 0.9 * len(fields)
    has_letters = any(field.isascii() and field.isupper() for field in fields)
    return are_codes and has_letters and len(set(fields)) <= min(0.7 * len(fields), 80)


def _counts_up(sentences: list[list[list[str]]], column: int) -> bool:
    """Whether this column numbers the tokens of each sentence."""
    fields = [[row[column] if len(row) > column else "" for row in rows] for rows in sentences]
    numbers = sum(bool(_NUMBER.fullmatch(field)) for each in fields for field in each)
    starts_low = all(each[0].partition("-")[0] in ("0", "1", "0.1") for each in fields)
    return starts_low and numbers >= 0.9 * sum(map(len, fields))


def _word_column(sentences: list[list[list[str]]], width: int, file: Input) -> int:
    """The column that the user chose, or the one after the token's number, or the first."""
    chosen = file.settings.text_column.strip()
    if chosen and chosen not in map(str, range(1, width + 1)):
        raise InputError(f"{file.name} has no text column {chosen!r}. Choose one of 1 to {width}.")
    if chosen:
        return int(chosen) - 1
    numbered = [at for at in range(min(width - 1, 3)) if _counts_up(sentences, at)]
    return numbered[-1] + 1 if numbered else 0
