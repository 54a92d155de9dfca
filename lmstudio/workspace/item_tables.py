"""The tables of items that the user has opened."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lmstudio.progress import Progress
from lmstudio.text.item_table import ItemTable
from lmstudio.workspace.selection import Selection
from lmstudio.workspace.workspace import Workspace


def add(workspace: Workspace, path: Path, then: Callable[[str], object]) -> None:
    """Read a table on a worker and keep it. `then` gets its name, which no other table has."""
    selection, earlier = workspace.selection, workspace.selection.item_tables

    def work(progress: Progress) -> ItemTable:
        # The window starts without the readers.
        from lmstudio.text.item_reading import read_item_table

        table = read_item_table(path, progress=progress)
        contents = table.name, table.headings, table.rows
        return next((t for t in earlier if (t.name, t.headings, t.rows) == contents), table)

    def keep(table: ItemTable) -> None:
        if table not in (tables := selection.item_tables):
            names = [table.name, *(f"{table.name} ({n + 2})" for n in range(len(tables)))]
            taken = {other.name for other in tables}
            table = replace(table, name=next(name for name in names if name not in taken))
            selection.set(item_tables=(*tables, table))
        then(table.name)

    workspace.tell("")
    workspace.jobs.submit("item table", "files", work, keep, workspace.tell)


def remove(selection: Selection, table: ItemTable) -> None:
    selection.set(item_tables=tuple(other for other in selection.item_tables if other is not table))
