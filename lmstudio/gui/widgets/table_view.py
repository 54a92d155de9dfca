"""Shows an `analysis.table.Table`, of any length."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from lmstudio.analysis.table import Cell, Table
from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import directed, tooltip
from lmstudio.gui.widgets.canvas import LEFT, RIGHT, text_width
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL, Cover
from lmstudio.gui.widgets.markers import marker_icon

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_MEASURED_ROWS = 40


class _Rows(QAbstractTableModel):
    def __init__(self, view: TableView) -> None:
        super().__init__(view)
        self.table = Table((), ())
        self._cover = view.cover
        self._recent: dict[int, Any] = {}

    def replace(self, table: Table) -> None:
        """A table of the same shape keeps the scroll position and the current cell."""
        reshaped = (len(table.rows), len(table.columns)) != (self.rowCount(), self.columnCount())
        if reshaped:
            self.beginResetModel()
        self.table, self._recent = table, {}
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
        return column.title if role == Role.DisplayRole else None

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
        if role == Role.FontRole and cell.strong:
            return theme.current().font(bold=True)
        if role == Role.ForegroundRole and cell.dim:
            return theme.current().color("muted")
        return None


class TableView(QTableView):
    #: The `target` of the cell that was clicked, or else of the first in its row that has one.
    chosen = Signal(object)

    def __init__(self, name: str, stretch: int = 0) -> None:
        """Column `stretch` takes the spare room."""
        super().__init__()
        self.setAccessibleName(name)
        self._stretch = stretch
        #: It hides each column of figures until that is clicked.
        self.cover: Cover = Cover(self)
        self.cover.changed.connect(self.viewport().update)
        self._rows = _Rows(self)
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

    def show_table(self, table: Table) -> None:
        retitled = [c.title for c in table.columns] != [c.title for c in self.table.columns]
        self._rows.replace(table)
        px = theme.current().px
        self.verticalHeader().setMinimumSectionSize(px(10))
        self.verticalHeader().setDefaultSectionSize(px(22))
        sample = [table.rows[index] for index in range(min(len(table.rows), _MEASURED_ROWS))]
        self._widths = [
            px(14)
            + max(
                [text_width(column.title, 11)]
                + [
                    text_width(cells[i].text, bold=cells[i].strong)
                    + px(22) * (cells[i].color is not None)
                    for cells in sample
                ]
            )
            for i, column in enumerate(table.columns)
        ]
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

    def _fit_columns(self) -> None:
        px = theme.current().px
        widths = [min(width, self._widest) for width in self._widths]
        words = [i for i, column in enumerate(self.table.columns) if not column.numeric]
        # The widest columns of words give way together.
        for cap in range(self._widest, px(110), -px(4)):
            if sum(widths) > self.viewport().width():
                widths = [min(w, cap) if i in words else w for i, w in enumerate(widths)]
        if self._stretch < len(widths):
            own = widths[self._stretch]
            widths[self._stretch] = max(
                self.viewport().width() - sum(widths) + own, min(own, px(110))
            )
        for index, width in enumerate(widths):
            self.setColumnWidth(index, int(width))
        self.horizontalHeader().viewport().update()
        self.viewport().update()

    def _choose(self, index: QModelIndex) -> None:
        if self._rows.hides(index.column()):
            self.cover.reveal(index.column())
            return
        cells = self.table.rows[index.row()]
        targets = (cell.target for cell in (cells[index.column()], *cells))
        if (target := next((t for t in targets if t is not None), None)) is not None:
            self.chosen.emit(target)
