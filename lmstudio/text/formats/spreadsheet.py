"""Excel and OpenDocument spreadsheets. Each sheet is a table."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator

from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

from lmstudio.errors import InputError
from lmstudio.text import tables
from lmstudio.text.charset import NoText
from lmstudio.text.formats.base import Input, Record
from lmstudio.text.formats.catalogue import OLD_OFFICE
from lmstudio.text.formats.package import open_package

#: A sheet is held whole, with its empty cells.
MAX_CELLS = 30_000_000
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


def read(file: Input) -> Iterator[Record]:
    for rows in sheets_of(file, lambda row: tables.is_header(row, file.settings.text_column)):
        yield from tables.records_of(rows, file)


def sheets_of(file: Input, is_header: Callable[[list[str]], bool]) -> list[list[tables.Row]]:
    """The rows of each sheet that holds the table."""
    _check(file)
    with file.parsing():
        try:
            workbook = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        except PasswordError:
            raise file.encrypted() from None
    names = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = {name: list(_rows(workbook, name, file)) for name in names}
    sheets = {name: rows for name, rows in sheets.items() if rows}
    wanted = _with_text(sheets, is_header) if sheets else []
    if others := [name for name in sheets if name not in wanted]:
        file.notes.append(f"{file.name}: passed over the sheets {', '.join(others)}.")
    return [sheets[name] for name in wanted]


def _with_text(
    sheets: dict[str, list[tables.Row]], is_header: Callable[[list[str]], bool]
) -> list[str]:
    """The sheets with a heading for text, or else the largest and those as wide. Not a cover."""
    headed = [
        name for name, rows in sheets.items() if any(is_header(cells) for _, cells in rows[:20])
    ]
    largest = max(sheets.values(), key=lambda rows: sum(len("".join(c)) for _, c in rows))
    width = len(largest[0][1])
    return headed or [name for name, rows in sheets.items() if len(rows[0][1]) == width]


def _check(file: Input) -> None:
    if file.data.startswith(OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in file.data:
            raise file.encrypted()
        if "WordDocument".encode("utf-16-le") in file.data:
            raise InputError(f"{file.name} is in Word's old format. Save it as .docx.")
        # Its sheets are in a stream called Workbook or Book.
        if "ook\0".encode("utf-16-le") not in file.data:
            raise NoText(f"{file.name} is binary, and is no spreadsheet.")
        return
    with open_package(file) as package:
        for part in package.namelist():
            if "worksheets/" in part and (extent := _EXTENT.search(package.open(part).read(2000))):
                columns = sum((c - 64) * 26**at for at, c in enumerate(reversed(extent[1])))
                if columns * int(extent[2]) > MAX_CELLS:
                    raise InputError(
                        f"{file.name} has a sheet past the limit of {MAX_CELLS:,} cells. "
                        "Copy its table to a new one."
                    )


def _rows(workbook: CalamineWorkbook, name: str, file: Input) -> Iterator[tables.Row]:
    size = 0
    with file.parsing():
        sheet = workbook.get_sheet_by_name(name)
        for number, cells in enumerate(sheet.iter_rows() if sheet.height else (), 1):
            if number % 200 == 0:
                file.report(number / sheet.height)
            if any(texts := list(map(_text_of, cells))):
                # A text that recurs is stored once, so a small file may still hold too much.
                size += sum(map(len, texts))
                file.check_unpacked(size)
                yield number, texts


def _text_of(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(cell).lower() if isinstance(cell, bool) else str(cell).strip()
