"""Texts and labels from CSV, TSV and JSON Lines."""

from __future__ import annotations

import csv
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lmstudio.errors import InputError
from lmstudio.text.normalising import normalise
from lmstudio.text.sentences import lines_of

#: Usual headings, the surest first.
_TEXT_HEADINGS = (
    ("text", "texts", "tekst", "текст"),
    ("sentence", "message", "content", "body", "review", "tweet", "comment", "document", "sms"),
)
_LABEL_HEADINGS = (
    ("label", "labels", "silt", "метка"),
    ("class", "category", "target", "sentiment"),
    ("language", "lang", "author", "topic", "genre", "tag"),
)
#: How many rows are looked at to find the separator, the header and the columns.
_SAMPLE = 200
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]\ufeff]*")
_LINE_BREAK = re.compile(r"(?<!\n)\r?\n(?!\r?\n)")

#: The number of the line where a row begins, and its cells.
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Record:
    line: int
    text: str
    label: str | None


@dataclass(frozen=True)
class Columns:
    """The user's choice of columns, by heading or by number from 1. Empty means: find it."""

    text: str = ""
    label: str = ""


def read_table(text: str, name: str, columns: Columns) -> Iterator[Record]:
    separator = _find_separator(text, name)
    quoting = _quoting(text, separator)
    sample = list(itertools.islice(_rows(text, name, separator, quoting), _SAMPLE))
    if not sample:
        return
    first, has_header = _find_start([cells for _, cells in sample], columns)
    top = sample[first][1]
    body = [cells for _, cells in sample[first + has_header :]]
    width = len(top) if has_header else max(map(len, body))
    headings = top if has_header else [""] * width
    text_at, label_at = _choose_columns(headings, body, name, columns)
    for line, cells in itertools.islice(_rows(text, name, separator, quoting), first, None):
        if has_header and cells == top:
            continue  # Also where it recurs, in tables that were pasted together.
        if len(cells) > width:
            raise InputError(
                f"{name}, line {line}: {len(cells)} cells, but the table has {width} columns. "
                f"Put quotation marks around a text that contains {separator!r}."
            )
        yield _record(line, cells, text_at, label_at)


def read_json_lines(text: str, name: str, columns: Columns) -> Iterator[Record]:
    sample = [fields for _, fields in itertools.islice(_objects(text, name), _SAMPLE)]
    if not sample:
        return
    keys = list(dict.fromkeys(key for fields in sample for key in fields))
    body = [[_cell(fields.get(key)) for key in keys] for fields in sample]
    text_at, label_at = _choose_columns(keys, body, name, columns)
    wanted = [keys[text_at]] if label_at is None else [keys[text_at], keys[label_at]]
    for line, fields in _objects(text, name):
        if wanted[0] not in fields:
            raise InputError(f"{name}, line {line}: there is no {wanted[0]!r} field.")
        for key in wanted:
            if isinstance(fields.get(key), list | dict):
                raise InputError(f"{name}, line {line}: {key!r} must be one value, such as text.")
        yield _record(line, [_cell(fields.get(key)) for key in wanted], 0, 1)


def _record(line: int, cells: list[str], text_at: int, label_at: int | None) -> Record:
    text = _at(cells, text_at)
    text = _LINE_BREAK.sub(" ", text) if "\n" in text else text
    return Record(line, text, None if label_at is None else normalise(_at(cells, label_at)) or None)


def _at(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _objects(text: str, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each JSON object with its line. They may also be spread over lines, or form one array."""
    decoder, line, start, end = json.JSONDecoder(strict=False), 1, 0, 0
    while (gap := _BETWEEN_RECORDS.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too large or nested too deeply")
            raise InputError(f"{name}, line {line}: not valid JSON ({cause}).") from None
        if isinstance(value, str) and not text.endswith("[", 0, start):
            value = {"text": value}
        if not isinstance(value, dict):
            raise InputError(f'{name}, line {line}: expected an object such as {{"text": "..."}}.')
        yield line, {_heading(key): item for key, item in value.items()}


def _cell(value: object) -> str:
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which is not a character.
        return value.encode(errors="replace").decode().replace("\0", "").strip()
    return "" if value is None or isinstance(value, list | dict) else json.dumps(value)


def _rows(text: str, name: str, separator: str, quoting: Any) -> Iterator[Row]:
    """The rows that hold anything, without their trailing empty cells."""
    csv.field_size_limit(2**31 - 1)
    # Spaces between a closing quotation mark and the separator would trip the strict reader.
    padding = re.compile(rf'" +(?={re.escape(separator)}|$)')
    lines = (padding.sub('"', line) + "\n" for line in lines_of(text))
    reader = csv.reader(
        lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not (line == 1 and cells[0].lower().startswith("sep=")):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{name}, line {line}: a quotation mark is not closed, or text follows it. "
            'Write a quotation mark inside a quoted cell as "".'
        ) from None


def _quoting(text: str, separator: str) -> Any:
    """Tab-separated files often have no quoting, and then a quotation mark is just text."""
    if separator == "\t":
        try:
            for _ in _rows(text, "", separator, csv.QUOTE_MINIMAL):
                pass
        except InputError:
            return csv.QUOTE_NONE
    return csv.QUOTE_MINIMAL


def _find_separator(text: str, name: str) -> str:
    """The separator that uncovers a header, or else gives most rows the same width."""
    head = text[:100_000]

    def fit(separator: str) -> tuple[int, float, int]:
        rows: list[list[str]] = []
        try:
            for _, cells in _rows(head, name, separator, _quoting(head, separator)):
                rows.append(cells)
        except InputError:
            pass  # The rows so far still count; a real fault is reported when the table is read.
        header = max((r for r in rows[:20] if _is_header(r, Columns())), key=len, default=[])
        widths = Counter(len(row) for row in rows if len(row) > 1)
        share = max(widths.values(), default=0) / (len(rows) or 1)
        if len(header) == 1:
            # One column: what stands after its heading is a separator, and the rest is text.
            return 1, -len(header[0]) - share, len(rows)
        return len(header), share if share > 0.6 else 0, len(rows)

    return max("\t,;|", key=fit)


def _heading(cell: str) -> str:
    return " ".join(re.split(r"[\W_]+", normalise(cell).casefold())).strip()


def _is_header(row: list[str], columns: Columns) -> bool:
    named = _heading(columns.text)
    known = [named] if named and not named.isdecimal() else itertools.chain(*_TEXT_HEADINGS)
    return not set(known).isdisjoint(map(_heading, row))


def _find_start(rows: list[list[str]], columns: Columns) -> tuple[int, bool]:
    """The first row below any titles, and whether it is a header."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = max(Counter(filled).items(), key=lambda item: item[::-1])[0]
    for index, row in enumerate(rows[:20]):
        # A heading does not recur below; a label that happens to be called "review" does.
        if filled[index] >= usual and _is_header(row, columns) and not _recurs(index, rows):
            return index, True
    first = next(index for index, count in enumerate(filled) if count >= usual)
    is_short = all(len(cell.split()) <= 2 and not cell.isdecimal() for cell in rows[first])
    could_head = usual > 1 or _heading(rows[first][0]) in _LABEL_HEADINGS[0]
    return first, could_head and is_short and not _recurs(first, rows)


def _recurs(index: int, rows: list[list[str]]) -> bool:
    """Whether a cell of this row comes again in its column, in a different row."""
    top = rows[index]
    below = [row for row in rows[index + 1 :] if row != top]
    return any(cell == _at(row, at) for at, cell in enumerate(top) if cell for row in below)


def _choose_columns(
    headings: Sequence[str], body: list[list[str]], name: str, columns: Columns
) -> tuple[int, int | None]:
    """Where the text and the label are: as chosen, or by heading, or by what the cells hold."""
    cells = [[cell for row in body if (cell := _at(row, at))] for at in range(len(headings))]
    used = [at for at, column in enumerate(cells) if column or headings[at]]
    listed = ", ".join(f"{at + 1} {headings[at] or repr(cells[at][0][:20])}" for at in used[:20])

    def find(role: str, chosen: str, usual: Sequence[Sequence[str]], among: list[int]) -> list[int]:
        for names in [[_heading(chosen)]] if chosen else usual:
            if found := [at for at in among if _heading(headings[at]) in names]:
                return found
        if chosen.isdecimal() and len(chosen) < 10 and int(chosen) - 1 in among:
            return [int(chosen) - 1]
        if chosen:
            raise InputError(f"{name} has no {role} column {chosen!r}. Its columns: {listed}.")
        return [at for at in among if set(_heading(headings[at]).split()) & set(usual[0])]

    texts = find("text", columns.text.strip(), _TEXT_HEADINGS, used)
    if not texts:
        possible = [at for at in used if _heading(headings[at]) not in _LABEL_HEADINGS[0]]
        texts = possible if len(used) == 1 else [at for at in possible if _reads_as_text(cells[at])]
    if len(texts) != 1:
        raise InputError(
            f"Cannot tell which column of {name} holds the text. Choose the text column, "
            f"or give it the heading 'text'. Its columns: {listed}."
        )
    others = [at for at in used if at != texts[0]]
    labels = find("label", columns.label.strip(), _LABEL_HEADINGS, others)
    if len(labels) > 1:
        raise InputError(
            f"Cannot tell which column of {name} holds the labels. Choose the label column, "
            f"or give it the heading 'label'. Its columns: {listed}."
        )
    labels = labels or [at for at in others if 1 < len(set(cells[at])) <= len(cells[at]) / 2]
    return texts[0], labels[0] if len(labels) == 1 else None


def _reads_as_text(cells: list[str]) -> bool:
    """Whether most cells are phrases that differ from each other."""
    phrases = {cell for cell in cells if cell.count(" ") >= 2 or len(cell.encode()) > 24}
    return sum(any(map(str.isalpha, cell)) for cell in phrases) > len(cells) / 2
