"""Files to tables of items. A corpus takes two columns of a table, and this takes them all."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import IO

from lmstudio.errors import InputError
from lmstudio.progress import SILENT, Progress
from lmstudio.text import tables
from lmstudio.text.files import Collector, File, check_size
from lmstudio.text.formats import delimited, json, nested
from lmstudio.text.formats.base import Input
from lmstudio.text.formats.catalogue import FORMATS
from lmstudio.text.formats.detection import format_of
from lmstudio.text.item_table import (
    BAD_WORDS,
    GOOD_WORDS,
    ITEM_HEADINGS,
    ItemTable,
    is_number,
    unique_headings,
)
from lmstudio.text.prose import ends_in_stop
from lmstudio.text.reading_settings import ReadingSettings
from lmstudio.text.sentences import lines_of

MOST_CELLS = 10_000_000
_USUAL_HEADINGS = {
    *itertools.chain(*ITEM_HEADINGS),
    *GOOD_WORDS,
    *BAD_WORDS,
    *("sentence good", "sentence bad", "item", "condition"),
}


def read_item_tables(
    source: Path | IO[bytes],
    named: Sequence[str | None] = (),
    encoding: str | None = None,
    progress: Progress = SILENT,
) -> list[ItemTable]:
    """The table in a file, or those in a folder or an archive.

    `named` are the columns that the user has asked for, which help to find the header.
    """
    collector, settings = Collector(), ReadingSettings(encoding=encoding or "auto")
    if isinstance(source, Path):
        name, files = source.name, collector.collect(source, progress)
    else:
        name = "Standard input"
        files = collector.unpack(source, PurePath(name), progress)
    headings = [heading for heading in named if heading and not heading.isdecimal()]
    found = [_read(file, headings, settings, share) for file, share in files]
    if not found:
        raise InputError(f"{name} is empty, or holds no table.")
    return found


def read_item_table(
    source: Path | IO[bytes],
    named: Sequence[str | None] = (),
    encoding: str | None = None,
    progress: Progress = SILENT,
) -> ItemTable:
    first, *others = read_item_tables(source, named, encoding, progress)
    if others:
        raise InputError(f"There are several tables here, such as {first.name}. Choose one.")
    return first


def table_of_records(name: str, records: Iterable[object], notes: Sequence[str] = ()) -> ItemTable:
    """From dictionaries, as JSON and Parquet have them. A field inside another is `outer.inner`."""
    flat, count = [], 0
    for record in records:
        fields = nested.fields_of(record)
        count += len(fields)
        _check_cells(count, name)
        flat.append({path: "\n".join(filter(None, lines)) for path, lines in fields.items()})
    # A field is the same one in any letter case, unless a record has it in two.
    has_twins = any(len(set(map(str.casefold, fields))) < len(fields) for fields in flat)
    key = str if has_twins else str.casefold
    headings: dict[str, str] = {}
    for path in itertools.chain.from_iterable(flat):
        headings.setdefault(key(path), path)
    _check_cells(len(headings) * len(flat), name)
    keyed = ({key(path): cell for path, cell in fields.items()} for fields in flat)
    rows = [[cells.get(each, "") for each in headings] for cells in keyed]
    return _table(name, list(headings.values()), list(filter(any, rows)), notes)


def _read(
    source: File, named: Sequence[str], settings: ReadingSettings, progress: Progress
) -> ItemTable:
    check_unpacked = partial(check_size, name=source.path.name)
    file = Input(source.path, source.data, settings, progress, check_unpacked)
    file.format = format_of(file)
    # The libraries for these two are slow to import.
    if file.format == "parquet":
        from lmstudio.text.formats import parquet

        return table_of_records(file.name, parquet.rows_of(file), file.notes)
    if file.format == "sheet":
        from lmstudio.text.formats import spreadsheet

        sheets = spreadsheet.sheets_of(file, lambda row: _is_usual_header(row, named))
        return _joined(file, [_table_of_rows(file, rows, named) for rows in sheets])
    if file.format == "jsonl":
        return table_of_records(file.name, json.items_as_typed(file), file.notes)
    # A table with a word on each row looks like CoNLL.
    if file.format not in ("table", "conll", "text"):
        raise InputError(
            f"{file.name} is {FORMATS[file.format].title}, not a table. "
            "Use CSV, TSV, JSON Lines, a spreadsheet or Parquet."
        )
    rows, separator = delimited.rows_of(file)
    if file.format == "text":
        top = itertools.islice(lines_of(file.text), 6)
        cut = ([cell.strip(' "') for cell in line.split(separator)] for line in top)
        if not any(_is_usual_header(row, named) and _could_be_header(row) for row in cut):
            lines = [[line.strip()] for line in lines_of(file.text) if line.strip()]
            return _table(file.name, ["text"], lines, file.notes)
    return _table_of_rows(file, rows, named, separator)


def _table_of_rows(
    file: Input, numbered: Iterable[tables.Row], named: Sequence[str], separator: str = ","
) -> ItemTable:
    filled, count = [], 0
    for line, cells in numbered:
        file.progress.check()
        _check_cells(count := count + len(cells), file.name)
        if any(cells):
            filled.append((line, cells))
    if not filled:
        raise InputError(f"{file.name} is empty.")
    rows = [tables.trimmed(cells) for _, cells in filled]
    first, has_header = _find_header(rows[: tables.SAMPLE], named)
    header = rows[first] if has_header else []
    if not has_header:
        file.notes.append(f"{file.name} has no header, so its columns go by their numbers.")
    body = []
    for (line, _), cells in zip(
        filled[first + has_header :], rows[first + has_header :], strict=True
    ):
        if cells == header and len(header) > 1:
            continue  # Tables were pasted together.
        if has_header and len(cells) > len(filled[first][1]):
            if len(header) > 1:
                raise InputError(
                    f"{file.name}, line {line}: {len(cells)} cells, but the table has "
                    f"{len(header)} columns. Put quotation marks around a text that contains "
                    f"{separator!r}."
                )
            cells = [f"{separator} ".join(cells)]
        body.append(cells)
    width = max(map(len, [header, *body]))
    _check_cells(width * len(body), file.name)
    header, *body = ([*cells, *[""] * (width - len(cells))] for cells in [header, *body])
    used = [at for at in range(width) if header[at] or any(cells[at] for cells in body)]
    body = [[cells[at] for at in used] for cells in body]
    return _table(file.name, [header[at] for at in used], body, file.notes)


def _find_header(rows: list[list[str]], named: Sequence[str]) -> tuple[int, bool]:
    """The first row below any titles, and whether it is a header."""
    width = tables.usual_width(rows)
    first = next(index for index, row in enumerate(rows) if len(row) >= width)
    for index, row in enumerate(rows[: first + 1]):
        # One cell above a header is a title. Above sentences with commas, it is their heading.
        could_head = len(row) > 1 or index == first or not _could_be_header(rows[first])
        if could_head and _is_usual_header(row, named):
            return index, True
    # A title may be as wide as the table. A word of a passage may be "word", but is then alone.
    is_header = _could_be_header(rows[first]) and not tables.recurs(first, rows)
    for index, row in enumerate(rows[first + 1 : first + 6], first + 1):
        usual = sum(_is_usual_header([cell], named) for cell in row)
        if usual > is_header and len(row) >= width and _could_be_header(row):
            return index, True
    return first, is_header


def _is_usual_header(row: Sequence[str], named: Sequence[str]) -> bool:
    known = _USUAL_HEADINGS | set(map(tables.plain_heading, named))
    headings = (tables.plain_heading(cell) for cell in row if 0 < len(cell) < 200)
    return tables.is_header(row) or not known.isdisjoint(headings)


def _could_be_header(row: Sequence[str]) -> bool:
    cells = list(filter(None, row))
    is_data = any(is_number(cell) or (" " in cell and ends_in_stop(cell)) for cell in cells)
    return not is_data and not all(map(tables.is_phrase, cells))


def _joined(file: Input, sheets: Sequence[ItemTable]) -> ItemTable:
    """Sheets with the same columns are one table."""
    if not sheets:
        raise InputError(f"{file.name} is empty.")
    if len({sheet.headings for sheet in sheets}) > 1:
        raise InputError(
            f"{file.name} has tables with different columns on its sheets. Save one on its own."
        )
    rows = [row for sheet in sheets for row in sheet.rows]
    return _table(file.name, sheets[0].headings, rows, file.notes)


def _table(
    name: str, headings: Sequence[str], rows: Sequence[Sequence[str]], notes: Sequence[str]
) -> ItemTable:
    if not rows:
        raise InputError(f"{name} has no rows.")
    return ItemTable(name, unique_headings(headings), rows, tuple(dict.fromkeys(notes)))


def _check_cells(count: int, name: str) -> None:
    if count > MOST_CELLS:
        raise InputError(f"{name} is past the limit of {MOST_CELLS:,} cells. Use a part of it.")
