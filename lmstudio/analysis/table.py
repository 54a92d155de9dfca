"""Rows and columns that any front can show or export."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lmstudio.analysis.notation import number
from lmstudio.arrays import Floats, Ints

#: A row of a table: words and figures, by the titles of their columns.
Record = Mapping[str, str | float | None]


@dataclass(frozen=True)
class Cell:
    text: str
    #: The exact figure, for sorting and for CSV. None for text.
    value: float | None = None
    #: Plain text.
    tooltip: str = ""
    #: The colour number of the model that this cell names.
    color: int | None = None
    strong: bool = False
    #: Out of date, or of little weight.
    dim: bool = False
    #: Whatever the view needs to know when the cell is clicked.
    target: Any = None


@dataclass(frozen=True)
class Column:
    title: str
    tooltip: str = ""
    numeric: bool = False


@dataclass(frozen=True)
class Table:
    """`rows` may be a lazy sequence of millions: a view asks only for those on screen."""

    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    title: str = ""


@dataclass(frozen=True, eq=False)
class LazyRows(Sequence[Sequence[Cell]]):
    """Rows that are written one at a time, when they are asked for."""

    length: int
    row: Callable[[int], Sequence[Cell]]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        chosen = range(self.length)[index]
        return list(map(self.row, chosen)) if isinstance(chosen, range) else self.row(chosen)


def table_of(title: str, records: Iterable[Record]) -> Table:
    """The first record names the columns."""

    def cell(value: str | float | None) -> Cell:
        return Cell(value) if isinstance(value, str) else Cell(number(value, 4), value)

    listed = list(records)
    first = listed[0] if listed else {}
    columns = [Column(name, numeric=not isinstance(value, str)) for name, value in first.items()]
    return Table(columns, [list(map(cell, record.values())) for record in listed], title)


def table_of_figures(title: str, columns: Mapping[str, Floats | Ints]) -> Table:
    """The numbers behind a plot, given by column."""
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    cells = [[Cell(f"{value:.10g}", value) for value in row] for row in rows]
    return Table([Column(name, numeric=True) for name in columns], cells, title)
