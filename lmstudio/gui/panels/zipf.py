"""How often each token occurs against its rank, with the power law that fits."""

from __future__ import annotations

import numpy as np

from lmstudio.analysis.counts.keyword_in_context import phrase_for
from lmstudio.analysis.notation import number, visible
from lmstudio.analysis.notes import on_rare_tokens
from lmstudio.analysis.table import Cell, Column, LazyRows, Table
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label
from lmstudio.gui.widgets.plot import Plot
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.statistics import Zipf, spread, zipf
from lmstudio.workspace.options import CONCORDANCE_PHRASE


def _measure(dataset: Dataset, progress: Progress) -> tuple[Dataset, Zipf]:
    return dataset, zipf(dataset)


class ZipfPanel(Panel):
    def build(self) -> None:
        self.plot, self.caption = Plot(self.title), Label(role="muted", wrap=True)
        self.plot.clicked.connect(lambda text: self.selection.set_option(CONCORDANCE_PHRASE, text))
        self.body.addWidget(self.plot, 1)
        self.body.addWidget(self.caption)

    def refresh(self) -> None:
        if not self.needs_text("Each token's count against its rank"):
            self.ask(_measure, self.workspace.dataset, then=self._show)

    def _show(self, result: tuple[Dataset, Zipf]) -> None:
        dataset, law = result
        unit, counts = dataset.tokenizer.unit, law.counts
        # More points than these would lie on top of each other.
        ranks = spread(len(counts), 700)
        tokens = [law.tokens[rank - 1] for rank in ranks]

        def tip(i: int) -> str:
            figures = f"rank {ranks[i]:,}, count {counts[ranks[i] - 1]:,}"
            return f"{visible(tokens[i])}\n{figures}\nClick to look it up in the concordance."

        self.plot.reset(f"rank of the {unit}", "count in training text", log_x=True, log_y=True)
        phrases = [phrase_for(dataset, token) for token in tokens]
        self.plot.points(ranks, counts[ranks - 1], "accent", tip, size=4, targets=phrases)
        caption = (
            f"{np.count_nonzero(counts == 1):,} of {len(counts):,} distinct {unit}s occur once."
        )
        if law.fit:
            formula = f"count ≈ {number(law.fit.scale)} / rank^{-law.fit.exponent + 0:.2f}"
            ends = ranks[[0, -1]]
            self.plot.line(ends, law.fit.at(ends), "muted", lambda _: formula, 1.3, dashed=True)
            caption = f"Dashed: {formula}, where Zipf's law has rank^1 exactly. {caption}"
        self.caption.setText(f"{caption} {on_rare_tokens(dataset)}".strip())
        self.set_subtitle(f"slope {law.fit.exponent:.2f}" if law.fit else "")

        def row(i: int) -> list[Cell]:
            return [Cell(str(i + 1), i + 1), Cell(law.tokens[i]), Cell(str(counts[i]), counts[i])]

        columns = Column("rank", numeric=True), Column(unit), Column("count", numeric=True)
        self.plotted = Table(columns, LazyRows(len(counts), row), self.title)
