"""How much of the text each minimum count would turn into the unknown word."""

from __future__ import annotations

from functools import partial

from lmstudio.analysis.notation import number
from lmstudio.analysis.table import table_of_figures
from lmstudio.arrays import Floats
from lmstudio.gui import terms
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label
from lmstudio.gui.widgets.plot import Ink, Plot
from lmstudio.progress import Progress
from lmstudio.text.corpus import PART_NAMES
from lmstudio.text.dataset import Dataset
from lmstudio.text.statistics import UnknownRates, unknown_rates

_HIGHEST_SHOWN = 200


def _measure(dataset: Dataset, progress: Progress) -> tuple[Dataset, UnknownRates]:
    highest = min(max(dataset.settings.min_count, 20), _HIGHEST_SHOWN)
    return dataset, unknown_rates(dataset, highest, progress)


class UnknownRatePanel(Panel):
    def build(self) -> None:
        self.plot, self.caption = (
            Plot(self.title),
            Label(role="muted", wrap=True, tip=terms.UNKNOWN_WORD),
        )
        self.plot.clicked.connect(self._use)
        self.body.addWidget(self.plot, 1)
        self.body.addWidget(self.caption)

    def refresh(self) -> None:
        if not self.needs_text("The share of unknown words at each minimum count"):
            self.ask(_measure, self.workspace.dataset, then=self._show)

    def _use(self, min_count: int) -> None:
        if active := self.workspace.active:
            self.workspace.edit_dataset(active.id, min_count=min_count)

    def _show(self, result: tuple[Dataset, UnknownRates]) -> None:
        dataset, rates = result
        unit, settings, counts = dataset.tokenizer.unit, dataset.settings, rates.min_counts
        curves: list[tuple[str, Floats, Ink]] = [("training", 100 * rates.train, "muted")]
        if rates.held_out_part and rates.held_out is not None:
            curves.append((PART_NAMES[rates.held_out_part], 100 * rates.held_out, "accent"))

        def tip(name: str, percent: Floats, i: int) -> str:
            return (
                f"Minimum count {counts[i]} keeps {rates.kept[i]:,} {unit}s.\n"
                f"{number(percent[i])}% of the {name} text is unknown.\nClick to use it."
            )

        self.plot.reset("minimum count", f"unknown, % of {unit}s")
        for name, percent, ink in curves:
            tips = partial(tip, name, percent)
            dashed, targets = name != curves[-1][0], counts.tolist()
            self.plot.line(counts, percent, ink, tips, 2, dashed, not dashed, targets)
        name, percent, _ = curves[-1]
        caption = f"Solid: {name} text. Dashed: training text. " if len(curves) > 1 else ""
        at = settings.min_count - 1
        if not settings.unknown_word:
            caption += "The unknown word is switched off, so the minimum count has no effect."
        elif at >= len(counts) or len(dataset.vocabulary.words) < rates.kept[at]:
            caption += (
                f"The present vocabulary, of {len(dataset.vocabulary):,}, is not on this curve."
            )
        else:
            here = partial(tip, name, percent, at)
            self.plot.points([at + 1], [percent[at]], "text", lambda _: here(), 15, ring=True)
            caption += (
                f"The present minimum count of {at + 1} leaves {number(percent[at])}% of the "
                f"{name} text unknown. Click a point to retrain with another."
            )
        self.caption.setText(caption)
        self.set_subtitle(f"V = {len(dataset.vocabulary):,}")
        figures = {f"% unknown in {name} text": percent for name, percent, _ in curves}
        self.plotted = table_of_figures(
            self.title, {"minimum count": counts, f"{unit}s kept": rates.kept, **figures}
        )
