"""A table as CSV, Markdown, LaTeX or HTML. Users' text stays text in each."""

from __future__ import annotations

import csv
import html
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from lmstudio.analysis.notation import printable
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.analysis.working.markup import latex_text
from lmstudio.atomic import replacing
from lmstudio.progress import SILENT, Progress
from lmstudio.text.item_table import is_number

#: Markdown, LaTeX and HTML are for reading, and stop here. CSV has every row.
MOST_ROWS = 500

_FORMULA = re.compile(r"\s*(=|[+\-@].)", re.DOTALL)
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|$&~]")


def write_csv(table: Table, path: Path, progress: Progress = SILENT) -> None:
    """With exact figures, and the byte-order mark by which spreadsheets know UTF-8."""
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8-sig", "replace", newline="")
        writer = csv.writer(text)
        writer.writerow([_inert(column.title) for column in table.columns])
        for index in range(len(table.rows)):
            if index % 1000 == 0:
                progress.report(index / len(table.rows), "Writing the table")
            writer.writerow(map(_csv_cell, table.columns, table.rows[index]))
        text.detach()


def as_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", text)

    lines = [f"| {' | '.join(cells)} |" for cells in _written(table, escaped, "**{}**")]
    lines.insert(1, "|" + "".join("---:|" if c.numeric else "---|" for c in table.columns))
    if note := _left_out(table):
        lines += ["", note]
    return "\n".join(lines) + "\n"


def as_latex(table: Table) -> str:
    """A tabular that needs no package."""
    rows = (" & ".join(cells) for cells in _written(table, latex_text, r"\textbf{{{}}}"))
    # The \\ that ends a row would take a [ or a * that begins the next for its own.
    guarded = ("{}" + row if row.startswith(("[", "*")) else row for row in rows)
    head, *body = (row + r" \\" for row in guarded)
    sides = "".join("r" if column.numeric else "l" for column in table.columns)
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    lines.append(r"\end{tabular}")
    if note := _left_out(table):
        lines.append(f"% {note}")
    return "\n".join(lines) + "\n"


def as_html(table: Table) -> str:
    sides = [' class="figure"' if column.numeric else "" for column in table.columns]
    lines = ["<table>"]
    for index, cells in enumerate(_written(table, html.escape, "<strong>{}</strong>")):
        tag = "td" if index else "th"
        row = (f"<{tag}{side}>{cell}</{tag}>" for side, cell in zip(sides, cells, strict=False))
        lines.append(f"<tr>{''.join(row)}</tr>")
    lines.append("</table>")
    if note := _left_out(table):
        lines.append(f"<p>{note}</p>")
    return "\n".join(lines)


def _written(table: Table, escaped: Callable[[str], str], strong: str) -> Iterator[list[str]]:
    """The headings, and then each row, as they read on screen."""

    def written(cell: Cell) -> str:
        text = escaped(printable(" ".join(cell.text.split())))
        return strong.format(text) if cell.strong and text else text

    yield [written(Cell(column.title)) for column in table.columns]
    for index in range(min(len(table.rows), MOST_ROWS)):
        yield list(map(written, table.rows[index]))


def _left_out(table: Table) -> str:
    rows = len(table.rows)
    return f"The first {MOST_ROWS} of {rows:,} rows." if rows > MOST_ROWS else ""


def _csv_cell(column: Column, cell: Cell) -> str:
    if column.numeric and cell.value is not None:
        return repr(float(cell.value)).removesuffix(".0")
    return _inert(cell.text)


def _inert(text: str) -> str:
    """A spreadsheet would run text that begins like a formula. A number such as -0.5 is none."""
    return "'" + text if _FORMULA.match(text) and not is_number(text) else text
