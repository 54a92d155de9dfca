"""Shows an `analysis.table.Table`, of any length."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from lmstudio.analysis.table import Cell, Table
from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import directed, tooltip
from lmstudio.gui.widgets.canvas import LEFT, RIGHT, desk_enlargement, text_width
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL, Cover
from lmstudio.gui.widgets.markers import marker_icon

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_MEASURED_ROWS = 40
#: In a hall, how far the type shrinks before columns go out of view, and how far columns widen
#: before a row's figures lose touch with its name.
_SMALLEST_TYPE, _MOST_SPREAD = 0.6, 1.4
#: In a hall, a column of sentences narrows to this before the type shrinks.
_SHORTEST_EXCERPT = 170
#: At a desk, the most spare room that a column keeps when others follow it.
_WIDEST_GAP = 120


def _cell_width(cell: Cell) -> float:
    marker = 0 if cell.color is None else theme.current().px(22)
    return text_width(cell.text, bold=cell.strong) + marker


def _on_two_lines(title: str) -> str:
    spaces = [place for place, letter in enumerate(title) if letter == " "]
    if not spaces:
        return title
    middle = min(spaces, key=lambda place: abs(2 * place - len(title)))
    return f"{title[:middle]}\n{title[middle + 1 :]}"


class _Rows(QAbstractTableModel):
    def __init__(self, view: TableView) -> None:
        super().__init__(view)
        self.table = Table((), ())
        self._cover = view.cover
        self._recent: dict[int, Any] = {}
        #: The columns' titles, with any line breaks, and the theme whose type the cells have.
        self.titles: list[str] = []
        self.look = theme.current()

    def replace(self, table: Table) -> None:
        """A table of the same shape keeps the scroll position and the current cell."""
        reshaped = (len(table.rows), len(table.columns)) != (self.rowCount(), self.columnCount())
        if reshaped:
            self.beginResetModel()
        self.table, self._recent = table, {}
        self.titles = [column.title for column in table.columns]
        if reshaped:
            self.endResetModel()

    def cell(self, row: int, column: int) -> Cell:
        if row not in self._recent:
            if len(self._recent) > 500:
                self._recent.clear()
            self._recent[row] = self.table.rows[row]
        cell: Cell = self._recent[row][column]
        return Cell("?", tooltip=CLICK_TO_REVEAL) if self.hides(column) else cell

    def hides(self, column: int) -> bool:
        return self.table.columns[column].numeric and self._cover.hides(column)

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.table.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.table.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Vertical or section >= self.columnCount():
            return None
        column = self.table.columns[section]
        if role == Role.TextAlignmentRole:
            return RIGHT if column.numeric else LEFT
        if role == Role.ToolTipRole:
            return tooltip(column.tooltip or column.title)
        return self.titles[section] if role == Role.DisplayRole else None

    def data(self, index: Index, role: int = 0) -> Any:
        cell = self.cell(index.row(), index.column())
        if role == Role.DisplayRole:
            return directed(cell.text)
        if role == Role.TextAlignmentRole:
            return RIGHT if self.table.columns[index.column()].numeric else LEFT
        if role == Role.ToolTipRole:
            return tooltip(
                cell.tooltip or (cell.text if cell.value is None else f"{cell.value:.10g}")
            )
        if role == Role.DecorationRole and cell.color is not None:
            return marker_icon(cell.color)
        if role == Role.FontRole:
            return self.look.font(bold=cell.strong)
        if role == Role.ForegroundRole and cell.dim:
            return theme.current().color("muted")
        return None


class TableView(QTableView):
    #: The `target` of the cell that was clicked, or else of the first in its row that has one.
    chosen = Signal(object)

    def __init__(self, name: str, stretch: int = 0, minor: Sequence[str] = ()) -> None:
        """Column `stretch` takes the spare room.

        In a hall, the columns with the `minor` titles are left out, in this order, to make room.
        """
        super().__init__()
        self.setAccessibleName(name)
        self._stretch, self._minor = stretch, minor
        #: It hides each column of figures until that is clicked.
        self.cover: Cover = Cover(self)
        self.cover.changed.connect(self.viewport().update)
        self._rows = _Rows(self)
        self._unmarked = self._rows.table
        #: What each column's cells need, and what they and its title need.
        self._cell_widths: list[float] = []
        self._widths: list[float] = []
        self.setModel(self._rows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setMinimumSectionSize(10)
        self.clicked.connect(self._choose)

    @property
    def table(self) -> Table:
        return self._rows.table

    @property
    def full_width(self) -> int:
        """What it takes to show the columns with nothing left out."""
        return int(sum(min(width, self._widest) for width in self._widths))

    @property
    def _widest(self) -> int:
        return theme.current().px(700 if theme.current().printing else 360)

    def text(self, row: int, column: int) -> str:
        """What a cell shows."""
        return self._rows.cell(row, column).text

    def as_tables(self) -> list[Table]:
        return [self._unmarked]

    def show_table(
        self, table: Table, sorted_by: int | None = None, descending: bool = True
    ) -> None:
        """An arrow marks the column `sorted_by`, on screen alone."""
        self._unmarked = table
        if sorted_by is not None:
            columns, arrow = list(table.columns), "▾" if descending else "▴"
            key = columns[sorted_by]
            columns[sorted_by] = replace(key, title=f"{key.title} {arrow}")
            table = replace(table, columns=columns)
        retitled = [c.title for c in table.columns] != [c.title for c in self.table.columns]
        px = theme.current().px
        self.verticalHeader().setMinimumSectionSize(px(10))
        sample = [table.rows[index] for index in range(min(len(table.rows), _MEASURED_ROWS))]
        self._cell_widths = [
            px(14) + max((_cell_width(cells[i]) for cells in sample), default=0)
            for i in range(len(table.columns))
        ]
        self._widths = self._widths_under([column.title for column in table.columns])
        self._rows.replace(table)
        if retitled:
            self.cover.hide_again()
        self._fit_columns()
        self.updateGeometries()  # So that a new row can be scrolled to at once.

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Space) and self.currentIndex().isValid():
            self._choose(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def _widths_under(self, titles: Sequence[str]) -> list[float]:
        margin = theme.current().px(14)
        return [
            max(cells, *(text_width(line, 11) + margin for line in title.split("\n")))
            for cells, title in zip(self._cell_widths, titles, strict=True)
        ]

    def _fit_columns(self) -> None:
        if theme.current().presenting:
            widths, times = self._hall_widths()
        else:
            times = self._desk_times()
            widths = [width * times for width in self._desk_widths(times)]
        look = self._rows.look = theme.current().enlarged(times)
        row = look.px(22)
        if look.presenting or times > 1:
            share = (self.height() - look.px(36)) // max(len(self.table.rows), 1)
            row = min(max(share, look.px(19)), look.px(34))
        self.verticalHeader().setDefaultSectionSize(row)
        header = self.horizontalHeader()
        title_size = look.px(look.legible(11))
        rule = "" if times == 1 else f"QHeaderView::section {{ font-size: {title_size}px }}"
        if header.styleSheet() != rule:
            header.setStyleSheet(rule)
        for index, width in enumerate(widths):
            self.setColumnHidden(index, not width)
            self.setColumnWidth(index, int(width))
        if widths:
            self._rows.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(widths) - 1)
        header.viewport().update()
        self.viewport().update()

    def _hall_widths(self) -> tuple[list[float], float]:
        """Widths that fill the room and never pass it, and how much larger the type can be."""
        look, columns = theme.current(), self.table.columns
        # Room for a scroll bar is always left, or its coming and going would change the type.
        room = self.width() - look.px(10)
        titles = [column.title for column in columns]
        if sum(self._widths) > room:
            titles = [_on_two_lines(title) for title in titles]
        self._rows.titles = titles
        widths = [min(width, self._widest) for width in self._widths_under(titles)]
        places = {column.title: index for index, column in enumerate(columns)}
        for title in self._minor:
            if title in places and sum(widths) > room:
                widths[places[title]] = 0
        if self._stretch < len(widths) and widths[self._stretch] > look.px(_SHORTEST_EXCERPT):
            others = sum(widths) - widths[self._stretch]
            widths[self._stretch] = min(
                widths[self._stretch], max(room - others, look.px(_SHORTEST_EXCERPT))
            )
        if not (total := sum(widths)):
            return widths, 1
        title_lines = 2 if any("\n" in title for title in titles) else 1
        height = look.px(19) * (len(self.table.rows) + title_lines) + look.px(4)
        most = min(room / total, self.height() / height)
        smaller = min(max(round(room / total, 2), _SMALLEST_TYPE), 1)
        times = next((times for times in look.enlargements if times <= most), smaller)
        spread = min(max(room / total, times), times * _MOST_SPREAD)
        return [width * spread for width in widths], times

    def _desk_times(self) -> float:
        """How much larger the type can be, with every row and column still in view."""
        px = theme.current().px
        across = (self.width() - px(10)) / max(sum(self._widths), 1)
        down = self.height() / (px(22) * (len(self.table.rows) + 2))
        return max(int(10 * min(across, down, desk_enlargement(self))) / 10, 1)

    def _desk_widths(self, times: float) -> list[float]:
        """Widths that fit the room once they are enlarged so many `times`."""
        px, room = theme.current().px, self.viewport().width() / times
        widths = [min(width, self._widest) for width in self._widths]
        words = [i for i, column in enumerate(self.table.columns) if not column.numeric]
        # The widest columns of words give way together.
        for cap in range(self._widest, px(110), -px(4)):
            if sum(widths) > room:
                widths = [min(w, cap) if i in words else w for i, w in enumerate(widths)]
        if self._stretch < len(widths):
            own = widths[self._stretch]
            widths[self._stretch] = max(room - sum(widths) + own, min(own, px(110)))
            # In a wide window the figures stay near their row's name, and share the spare room.
            spare = widths[self._stretch] - self._widths[self._stretch] - px(_WIDEST_GAP) / times
            if spare > 0 and self._stretch < len(widths) - 1:
                widths[self._stretch] -= spare
                share = min(spare / (len(widths) - 1 - self._stretch), px(_WIDEST_GAP) / 2)
                widths[self._stretch + 1 :] = [w + share for w in widths[self._stretch + 1 :]]
        return widths

    def _choose(self, index: QModelIndex) -> None:
        if self._rows.hides(index.column()):
            self.cover.reveal(index.column())
            return
        cells = self.table.rows[index.row()]
        targets = (cell.target for cell in (cells[index.column()], *cells))
        if (target := next((t for t in targets if t is not None), None)) is not None:
            self.chosen.emit(target)
