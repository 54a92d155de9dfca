"""How many n-grams were seen once, twice, and so on."""

from __future__ import annotations

from PySide6.QtWidgets import QSpinBox

from lmstudio.analysis.counts.sparsity import counts_of_counts
from lmstudio.analysis.notes import on_rare_tokens
from lmstudio.analysis.table import table_of_figures
from lmstudio.arrays import Ints
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label
from lmstudio.gui.widgets.plot import Plot
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset


def _measure(dataset: Dataset, order: int, progress: Progress) -> tuple[Dataset, int, Ints, Ints]:
    return dataset, order, *counts_of_counts(dataset, order, progress)


class CountsOfCountsPanel(Panel):
    def build(self) -> None:
        self.order = self.option("order", QSpinBox(minimum=1, maximum=10, value=2), "order")
        self.plot, self.caption = Plot(self.title), Label(role="muted", wrap=True)
        self.body.addWidget(self.plot, 1)
        self.body.addWidget(self.caption)

    def refresh(self) -> None:
        if not self.needs_text("The number of n-grams seen once, twice and so on"):
            self.ask(_measure, self.workspace.dataset, self.order.value(), then=self._show)

    def _show(self, result: tuple[Dataset, int, Ints, Ints]) -> None:
        dataset, order, r, n_r = result
        name, total = f"{order}-grams", int((r * n_r).sum())
        self.plot.reset("count r", f"{name} seen r times", log_x=True, log_y=True)
        self.plot.points(r, n_r, "accent", lambda i: f"{name} with count {r[i]:,}: {n_r[i]:,}", 5)
        once = int(n_r[r == 1].sum())
        caption = (
            f"{once:,} of the {total:,} running {name} occur once. Good and Turing take that "
            f"share, {once / total:.1%}, as the chance that the next one is new."
            if total
            else f"No sentence is long enough to hold {name}."
        )
        if rare := on_rare_tokens(dataset):
            caption += f" {rare} So do these counts, and fewer occur once than in the text."
        self.caption.setText(caption)
        self.set_subtitle(f"{n_r.sum():,} distinct {name}")
        self.plotted = table_of_figures(self.title, {"r": r, f"{name} seen r times": n_r})
