"""Every n-gram of the training text, to search, sort and scroll through."""

from __future__ import annotations

from PySide6.QtWidgets import QLineEdit, QSpinBox

from lmstudio.analysis.counts.ngram_list import list_ngrams
from lmstudio.analysis.table import Table
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, tooltip
from lmstudio.gui.widgets.table_view import TableView


class NgramListPanel(Panel):
    view_state = ("_sorted_by", "_descending")

    def build(self) -> None:
        self.order = self.option("order", QSpinBox(minimum=1, maximum=10, value=2), "Order")
        self.search = QLineEdit(placeholderText="of the *", clearButtonEnabled=True)
        self.search.setToolTip(
            tooltip("Tokens in a row. * is any token, free* any that begins so.")
        )
        self.option("search", self.search, "Holding")
        self.table = TableView("All n-grams")
        self.table.chosen.connect(lambda p: self.selection.select_word(p.word, p.context))
        self.table.horizontalHeader().sectionClicked.connect(self._sort)
        self.nothing = Label(role="hint", wrap=True)
        self.nothing.hide()
        self.body.addWidget(self.nothing)
        self.body.addWidget(self.table, 1)
        self._sorted_by, self._descending = 1, True

    def refresh(self) -> None:
        if self.needs_text("A list of all n-grams"):
            return
        about = (self.workspace.dataset, self.order.value(), self.notation, self.search.text())
        sorting = (self._sorted_by, self._descending)
        self.ask(list_ngrams, *about, *sorting, then=self._show, interrupt=True)

    def _sort(self, column: int) -> None:
        """Figures start from the largest, and n-grams from A. A second click turns it round."""
        self._descending = not self._descending if column == self._sorted_by else column > 0
        self._sorted_by = column
        self.invalidate()

    def _show(self, table: Table) -> None:
        self.table.show_table(table, self._sorted_by, self._descending)
        self.table.scrollToTop()
        self.set_subtitle(table.title)
        searched = "holds those tokens in a row" if self.search.text().strip() else "was seen"
        self.nothing.say("" if table.rows else f"No n-gram of this order {searched}.")
