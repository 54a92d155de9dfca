"""Tables of items in a saved file."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from lmstudio.text.item_table import ItemTable, unique_headings
from lmstudio.workspace.storage.archive import Reader, Writer, require
from lmstudio.workspace.storage.schema import TableRecord


def write_tables(writer: Writer, tables: Sequence[ItemTable]) -> tuple[TableRecord, ...]:
    records = []
    for number, table in enumerate(tables):
        folder = f"tables/{number}"
        writer.strings(f"{folder}/cells", list(itertools.chain.from_iterable(table.rows)))
        records.append(
            TableRecord(folder=folder, name=table.name, headings=table.headings, notes=table.notes)
        )
    return tuple(records)


def read_tables(reader: Reader, records: Sequence[TableRecord]) -> tuple[ItemTable, ...]:
    tables = []
    for record in records:
        cells, width = reader.strings(f"{record.folder}/cells"), len(record.headings)
        require(width and cells and not len(cells) % width, f"the table {record.name}")
        rows = [cells[start : start + width] for start in range(0, len(cells), width)]
        tables.append(ItemTable(record.name, unique_headings(record.headings), rows, record.notes))
    return tuple(tables)
