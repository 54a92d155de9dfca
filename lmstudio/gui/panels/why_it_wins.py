"""Each model's loss, by how often training showed the n-gram and the word."""

from __future__ import annotations

import math
from dataclasses import dataclass

from PySide6.QtWidgets import QSpinBox

from lmstudio.analysis.evaluation.loss_by_count import Breakdown, breakdown, comparable, sample_of
from lmstudio.analysis.focus import Focus
from lmstudio.analysis.notation import number
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.gui import comparing
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.bars import Bar, BarChart, BarRow
from lmstudio.gui.widgets.basics import Label, column, row
from lmstudio.models.base import Model
from lmstudio.progress import Progress
from lmstudio.text.corpus import PART_NAMES
from lmstudio.text.dataset import Dataset


@dataclass(frozen=True)
class _Rival:
    id: int
    name: str
    color: int
    model: Model
    stale: bool


@dataclass(frozen=True)
class _Answer:
    rivals: tuple[_Rival, ...]
    order: int
    by_ngram: Breakdown
    by_word: Breakdown
    #: Which text was scored.
    text: str


class WhyItWinsPanel(Panel):
    def build(self) -> None:
        self.order = self.option("order", QSpinBox(minimum=2, maximum=6, value=3), "n-gram order")
        self.verdict, self.left_out = Label(wrap=True), Label(role="muted", wrap=True)
        self.by_ngram = BarChart("Loss by how often the n-gram was seen", "")
        self.by_word = BarChart("Loss by how often the word was seen", "")
        self._heading = Label(role="strong")
        charts = row(spacing=16)
        for heading, chart in (
            (self._heading, self.by_ngram),
            (Label("Times the word was seen in training", "strong"), self.by_word),
        ):
            chart.clicked.connect(self._choose)
            charts.addLayout(column(heading, chart, spacing=2, stretch=1), 1)
        self.body.addWidget(self.verdict)
        self.body.addLayout(charts, 1)
        self.body.addWidget(self.left_out)
        self.reveal = self.reveal_button(self.verdict)
        self._answer: _Answer | None = None

    def refresh(self) -> None:
        what = "Each model's loss on rare and frequent n-grams"
        if self.needs_models(what) or self.needs_text(what):
            return
        dataset, shown = self.workspace.dataset, self.workspace.shown
        assert dataset is not None
        entries = [entry for entry in shown if comparable(entry.model, dataset)]
        if not entries:
            self.hint(f"{what} will appear here for this text.", "Add a model", "add_model")
            return
        others = ", ".join(entry.name for entry in shown if entry not in entries)
        reason = "Left out, for another vocabulary or for giving no probabilities"
        self.left_out.say(others and f"{reason}: {others}")
        rivals = tuple(
            _Rival(e.id, comparing.ranked_name(e), e.color, e.model, e.stale) for e in entries
        )
        live = any(entry not in self.workspace.settled for entry in entries)
        arguments = rivals, dataset, self.order.value(), live
        self.ask(_compare, *arguments, then=self._show, lane="slow", dims=not live)
        if self._answer:
            self.verdict.setText(self._verdict(self._answer))

    def _loss_tables(self, answer: _Answer) -> list[Table]:
        losses = [Column(f"{r.name} ({self.notation.unit_name})", "", True) for r in answer.rivals]
        tables = []
        for title, split in ((f"{answer.order}-gram", answer.by_ngram), ("word", answer.by_word)):
            rows = [
                [
                    Cell(band.name),
                    Cell(str(band.tokens), band.tokens),
                    *(Cell(number(v), v) for v in map(self.notation.from_nats, band.losses)),
                ]
                for band in split.bands
            ]
            columns = [Column(f"{title} seen"), Column("tokens", numeric=True), *losses]
            tables.append(Table(columns, rows, f"Loss by {title} count"))
        return tables

    def _show(self, answer: _Answer) -> None:
        self._answer, self.appendix = answer, self._loss_tables(answer)
        self.set_subtitle(f"{answer.by_word.tokens:,} tokens of {answer.text}")
        self._heading.setText(f"Times the {answer.order}-gram was seen in training")
        self.verdict.setText(self._verdict(answer))
        legend = [(rival.color, rival.name) for rival in answer.rivals]
        for chart, split in ((self.by_ngram, answer.by_ngram), (self.by_word, answer.by_word)):
            chart.axis_title = f"loss in {self.notation.unit_name} per token (lower is better)"
            chart.show_rows(self._rows(answer.rivals, split), legend)

    def _rows(self, rivals: tuple[_Rival, ...], split: Breakdown) -> list[BarRow]:
        rows = []
        for band in split.bands:
            bars = []
            for rival, nats, example in zip(rivals, band.losses, band.examples, strict=True):
                loss = self.notation.from_nats(nats)
                tip = (
                    f"{rival.name}: {number(loss, 5)} {self.notation.unit_name} per token, over "
                    f"{band.tokens:,} tokens.\nClick for one on which it does well."
                )
                target, dim = (rival.id, example), rival.stale or math.isinf(loss)
                bars.append(Bar(loss, rival.color, tip, target, number(loss), dim))
            rows.append(
                BarRow(f"{band.name} ({number(100 * band.tokens / split.tokens, 2)}%)", bars)
            )
        return rows

    def _verdict(self, answer: _Answer) -> str:
        """The best trained model against the best counted one, or else the best two."""
        split, rivals = answer.by_ngram, answer.rivals
        finite = (n for n in range(len(rivals)) if math.isfinite(split.loss(n)))
        ranked = sorted(finite, key=split.loss)
        if len(ranked) < 2:
            return "With two models that give no zeros, this says where the better one gains."
        trained = [n for n in ranked if rivals[n].model.history]
        counted = [n for n in ranked if n not in trained and rivals[n].model.order]
        # The selected model stands for its own side.
        for side in (trained, counted):
            side.sort(key=lambda n: rivals[n].id != self.selection.model_id)
        pair = [trained[0], counted[0]] if trained and counted else ranked[:2]
        winner, loser = sorted(pair, key=split.loss)
        gains = [self.notation.from_nats(gain) for gain in split.gains(winner, loser)]
        parts = (f"{b.name} {gain:+.2f}" for b, gain in zip(split.bands, gains, strict=True))
        return (
            f"{rivals[winner].name} leads {rivals[loser].name} by {number(sum(gains), 2)} "
            f"{self.notation.unit_name} per token. The lead comes from {answer.order}-grams seen: "
            f"{', '.join(parts).replace(' -', ' −')}."
        )

    def _choose(self, target: tuple[int, Focus]) -> None:
        self.selection.set(model_id=target[0], focus=target[1], total=False)


def _compare(
    rivals: tuple[_Rival, ...], dataset: Dataset, order: int, live: bool, progress: Progress
) -> _Answer:
    whole = dataset.part(dataset.tuning_part)
    text, models = sample_of(dataset) if live else whole, [rival.model for rival in rivals]
    by_ngram = breakdown(models, dataset, text, order, progress)
    name = f"{PART_NAMES[dataset.tuning_part]} text{'' if text is whole else ', a sample'}"
    return _Answer(rivals, order, by_ngram, breakdown(models, dataset, text, 1), name)
