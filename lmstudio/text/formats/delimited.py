"""CSV and TSV."""

from __future__ import annotations

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from lmstudio.errors import InputError
from lmstudio.text import tables
from lmstudio.text.formats.base import Input, Record
from lmstudio.text.sentences import lines_of

_SEPARATORS = "\t,;|"
#: How many lines of titles may stand above a table that its suffix does not announce.
_MOST_TITLES = 5
#: The line under the header of a table that is drawn with bars, as Markdown and databases do.
_RULE = re.compile(r"[-:+= ]{4,}")


def read(file: Input) -> Iterator[Record]:
    (rows, separator), lines = rows_of(file), file.text.count("\n") + 1
    for record in tables.records_of(rows, file, separator):
        if record.line % 200 == 0:
            file.report(record.line / lines)
        yield record


def rows_of(file: Input) -> tuple[Iterator[tables.Row], str]:
    """The rows, and the separator that they were cut at."""
    text = _with_tabs(file.text)
    separator = _find_separator(text[:100_000])
    return _rows(text, separator, file.name), separator


def is_table(head: str) -> bool:
    """Whether nearly all lines have the same cells, which the commas of prose never give."""
    head = _with_tabs(head)
    for separator in _SEPARATORS:
        if head.count(separator) < 2:
            continue
        # Tabs that indent a paragraph divide nothing.
        rows = [row for row in _first_rows(head, separator) if row]
        body = list(itertools.dropwhile(lambda row: sum(map(bool, row)) < 2, rows))
        widths = Counter(len(row) for row in body if sum(map(bool, row)) > 1)
        if len(body) < 2 or len(rows) - len(body) > min(_MOST_TITLES, len(body) - 1):
            continue
        fitting = widths.total() if separator == "\t" else max(widths.values())
        is_headed = tables.is_header(body[0]) and not any(map(tables.is_phrase, body[0]))
        # People put a space after a comma, and programs do not.
        tight = re.findall(rf"(?m)^[^{separator}\n]*[{separator}][^\s\d{separator}]", head)
        is_machine_made = len(body) > 2 and len(tight) >= 0.9 * len(body) and _has_phrases(body)
        if fitting >= 0.9 * len(body) and (separator == "\t" or is_headed or is_machine_made):
            return separator == "\t" or is_headed or _has_codes(body)
    return False


def _with_tabs(text: str) -> str:
    """Tabs in place of a run of signs, such as `|||`, that cuts every line into three or more."""
    lines = [line for line in text[:5000].split("\n")[:-1] if line.strip()]
    run = re.search(r" [|+$#*=:~^]{2,9} ", lines[0]) if len(lines) > 1 else None
    if run and len(counts := {line.count(run[0]) for line in lines}) == 1 and min(counts) > 1:
        return text.replace(run[0], "\t")
    return text


def _has_phrases(rows: list[list[str]]) -> bool:
    return sum(any(map(tables.is_phrase, row)) for row in rows) > len(rows) / 2


def _has_codes(rows: list[list[str]]) -> bool:
    """Whether the first or last column holds numbers or a few labels, as no verse does."""
    columns = ([row[at] for row in rows] for at in (0, -1))
    return any(all(map(str.isdecimal, c)) or len(set(c)) <= len(c) / 2 for c in columns)


def _find_separator(head: str) -> str:
    """The separator that uncovers a header, or else gives most rows the same width."""

    def fit(separator: str) -> tuple[int, float, int]:
        rows = [row for row in _first_rows(head, separator) if row]
        header = max(filter(tables.is_header, rows[:20]), key=len, default=[])
        widths = Counter(len(row) for row in rows if len(row) > 1)
        share = max(widths.values(), default=0) / (len(rows) or 1)
        if len(header) == 1:
            # One column: what stands after its heading is a separator, and the rest is text.
            return 1, -len(header[0]) - share, len(rows)
        return len(header), share if share > 0.6 else 0, len(rows)

    return max(_SEPARATORS, key=fit)


def _first_rows(head: str, separator: str) -> list[list[str]]:
    rows = []
    # The rows before a fault still count. It is reported when the table is read.
    with contextlib.suppress(InputError):
        for _, cells in itertools.islice(_rows(head, separator), tables.SAMPLE):
            rows.append(tables.trimmed(cells))
    return rows


def _rows(text: str, separator: str, name: str = "") -> Iterator[tables.Row]:
    if separator == "\t" and not _has_quoted_cells(text):
        cells = ([cell.strip() for cell in line.split("\t")] for line in lines_of(text))
        rows: Iterator[tables.Row] = enumerate(cells, 1)
    else:
        rows = _quoted_rows(text, separator, name)
    if separator == "|":
        rows = (row for row in rows if not _RULE.fullmatch("".join(row[1])))
    return (row for row in rows if row[0] > 1 or not "".join(row[1]).lower().startswith("sep="))


def _has_quoted_cells(text: str) -> bool:
    """In most tab-separated files a quotation mark is just text, and may close rows later."""
    if '"' not in text:
        return False
    try:
        cells = (cell for _, row in _quoted_rows(text, "\t") for cell in row)
        return not any("\n" in cell and "\t" in cell for cell in cells)
    except InputError:
        return False


def _quoted_rows(text: str, separator: str, name: str = "") -> Iterator[tables.Row]:
    csv.field_size_limit(2**31 - 1)
    # Spaces between a closing quotation mark and the separator would trip the strict reader.
    padding = re.compile(rf'(?<!")("(?:"")*+) ++(?={re.escape(separator)}|$)')
    lines = ((padding.sub(r"\1", line) if '" ' in line else line) + "\n" for line in lines_of(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, list(map(str.strip, row))
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{name}, line {line}: a quotation mark is not closed, or text follows it. "
            'Write a quotation mark inside a quoted cell as "".'
        ) from None
