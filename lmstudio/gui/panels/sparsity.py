"""For each order, how few of the possible n-grams the training text holds."""

from __future__ import annotations

from PySide6.QtWidgets import QSpinBox

from lmstudio.analysis.counts.sparsity import Sparsity, sparsity
from lmstudio.analysis.notation import number
from lmstudio.analysis.notes import on_rare_tokens
from lmstudio.analysis.table import Cell, Column, LazyRows, Table
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, button, row, set_flag
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.statistics import Overlap, overlap

_COLUMNS = (
    Column("order"),
    Column("possible", "V to the power of the order.", numeric=True),
    Column("seen", "Distinct n-grams in the training text.", numeric=True),
    Column("seen once", "Distinct n-grams that occur exactly once in training.", numeric=True),
    Column(
        "new in test",
        "The share of the test text's n-grams that training never saw. "
        "An unsmoothed model gives each of them probability 0. "
        "Words outside the vocabulary all count as the one unknown word.",
        numeric=True,
    ),
)


def _measure(
    dataset: Dataset, highest: int, progress: Progress
) -> tuple[Dataset, list[Sparsity], Overlap]:
    return dataset, sparsity(dataset, highest, progress), dataset.derived(overlap)


def _cells(order: Sparsity) -> list[Cell]:
    share = order.unseen_share
    new = Cell("–", tooltip="There is no test text of this length.")
    if share is not None:
        of = f"{order.unseen_in_test:,} of {order.in_test:,}"
        new = Cell(f"{number(100 * share)}%", 100 * share, of, strong=True)
    seen = f"{number(100 * order.seen / order.possible)}% of those possible"
    once = f"{order.seen_once / max(order.seen, 1):.1%} of those seen"
    return [
        Cell(f"{order.order}-grams"),
        Cell(number(float(order.possible)), float(order.possible), f"{order.possible:,}"),
        Cell(f"{order.seen:,}", order.seen, seen),
        Cell(f"{order.seen_once:,}", order.seen_once, once),
        new,
    ]


class SparsityPanel(Panel):
    def build(self) -> None:
        highest = QSpinBox(minimum=1, maximum=10, value=5)
        self.highest = self.option("highest", highest, "up to order")
        self.orders = TableView("N-grams of each order")
        self.repeated = TableView("Test sentences that occur in training")
        self.repeated.chosen.connect(lambda text: self.selection.select_sentence(text))
        self.overlap = Label(role="muted", wrap=True)
        self.listing = button("List them", role="link")
        self.listing.setCheckable(True)
        self.option("repeated", self.listing)
        self.body.addWidget(self.orders, 1)
        self.body.addWidget(self.repeated, 1)
        self.rare = Label(role="muted", wrap=True)
        self.body.addWidget(self.rare)
        self.body.addLayout(row(self.overlap, self.listing, stretch=0))
        self.repeated.hide()

    def refresh(self) -> None:
        if not self.needs_text("The n-grams that are possible and those that were seen"):
            arguments = self.workspace.dataset, self.highest.value()
            self.ask(_measure, *arguments, then=self._show, lane="slow", interrupt=True)
            self._show_either()

    def _show_either(self) -> None:
        is_listing = self.listing.isChecked() and bool(self.repeated.table.rows)
        self.listing.setText("Back to the orders" if is_listing else "List them")
        self.repeated.setVisible(is_listing)
        self.orders.setVisible(not is_listing)

    def _show(self, result: tuple[Dataset, list[Sparsity], Overlap]) -> None:
        dataset, orders, repeated = result
        rare = on_rare_tokens(dataset)
        self.rare.say(rare and f"{rare} So does this table: fewer are seen once than in the text.")
        self.orders.show_table(Table(_COLUMNS, [_cells(order) for order in orders], self.title))
        texts, indices = dataset.test.texts, repeated.indices
        rows = LazyRows(len(indices), lambda i: [Cell(texts[indices[i]], target=texts[indices[i]])])
        self.repeated.show_table(
            Table([Column("test sentence, also in training")], rows, "Overlap")
        )
        fine = "No test sentence occurs in the training text."
        self.overlap.setText(repeated.warning or (fine if texts else "There is no test text."))
        set_flag(self.overlap, "role", "warning" if repeated.is_serious else "muted")
        self.listing.setVisible(bool(len(indices)))
        self._show_either()
        self.set_subtitle(f"V = {len(dataset.vocabulary):,}")
