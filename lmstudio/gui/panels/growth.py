"""How the number of distinct tokens grows as the training text is read."""

from __future__ import annotations

from lmstudio.analysis.notation import number
from lmstudio.analysis.notes import on_rare_tokens
from lmstudio.analysis.table import table_of_figures
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label
from lmstudio.gui.widgets.plot import Plot
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.statistics import Growth, growth


def _measure(dataset: Dataset, progress: Progress) -> tuple[Dataset, Growth]:
    return dataset, growth(dataset, progress)


class GrowthPanel(Panel):
    def build(self) -> None:
        self.plot, self.caption = Plot(self.title), Label(role="muted", wrap=True)
        self.body.addWidget(self.plot, 1)
        self.body.addWidget(self.caption)

    def refresh(self) -> None:
        if not self.needs_text("The growth of the vocabulary"):
            self.ask(_measure, self.workspace.dataset, then=self._show, lane="slow", interrupt=True)

    def _show(self, result: tuple[Dataset, Growth]) -> None:
        dataset, curve = result
        unit = dataset.tokenizer.unit
        tokens, types, fit = curve.tokens, curve.types, curve.fit
        is_long = tokens.max(initial=0) >= 20_000
        x = tokens / 1000 if is_long else tokens
        self.plot.reset(
            "thousands of tokens read" if is_long else "tokens read", f"distinct {unit}s"
        )
        self.plot.line(x, types, "accent", lambda i: f"{types[i]:,} distinct after {tokens[i]:,}")
        caption = ""
        if fit:
            formula = f"distinct ≈ {number(fit.scale)} × read^{fit.exponent:.2f}"
            self.plot.line(x, fit.at(tokens), "muted", lambda _: formula, 1.3, dashed=True)
            caption = (
                f"Dashed: Heaps' law, {formula}. By it, twice as much text would hold "
                f"{2**fit.exponent - 1:.0%} more distinct {unit}s."
            )
        self.caption.setText(f"{caption} {on_rare_tokens(dataset)}".strip())
        self.set_subtitle(f"{types.max(initial=0):,} distinct {unit}s")
        self.plotted = table_of_figures(self.title, {f"{unit}s read": tokens, "distinct": types})
