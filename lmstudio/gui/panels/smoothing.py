"""Every model's distribution in the selected context, against the raw relative frequencies."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from lmstudio.analysis.focus import Focus
from lmstudio.analysis.next_words import AgainstCounts, WordShare, against_counts
from lmstudio.analysis.notation import probability
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.gui import terms, theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.bars import Bar, BarChart, BarRow
from lmstudio.gui.widgets.basics import row
from lmstudio.gui.widgets.canvas import RIGHT, Canvas, fill, text_width, write
from lmstudio.gui.widgets.cards import fitted_name
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL, Hidden
from lmstudio.gui.widgets.markers import paint_marker
from lmstudio.progress import Progress
from lmstudio.workspace.entries import ModelEntry

MOST_WORDS = 12
Compared = tuple[Sequence[ModelEntry], AgainstCounts]


def compare(entries: Sequence[ModelEntry], focus: Focus, progress: Progress) -> Compared:
    dataset, models = entries[0].dataset, [entry.model for entry in entries]
    assert dataset is not None
    return entries, against_counts(dataset, models, focus, MOST_WORDS)


class UnseenShares(Canvas):
    """What each model gives to all unseen words together. It is also the chart's legend."""

    def __init__(self) -> None:
        super().__init__("Probability given to unseen words")
        self.shares: Sequence[tuple[ModelEntry, float]] = ()
        self._subject = ""

    def show_shares(self, entries: Sequence[ModelEntry], unseen: WordShare, where: str) -> None:
        self.shares = list(zip(entries, unseen.p, strict=True))
        self._subject = f"the {unseen.words:,} words never seen {where}"
        self.update()

    def draw(self, painter: QPainter) -> None:
        look, px = theme.current(), theme.current().px
        title = QRectF(0, 0, self.width(), px(18))
        fits = text_width("to unseen words", 11, bold=True) <= self.width()
        write(painter, title, "to unseen words" if fits else "to unseen", size=11, bold=True)
        about = f"The probability that each model gives to {self._subject}."
        self.mark(title, f"{about}\n{terms.SMOOTHING}")
        height = min((self.height() - px(20)) / max(len(self.shares), 1), px(44))
        for index, (entry, share) in enumerate(self.shares):
            area = QRectF(0, px(20) + index * height, self.width(), height)
            track = QRectF(px(14), area.top(), self.width() - px(14), min(height - 2, px(15)))
            paint_marker(painter, QPointF(px(5), track.center().y()), entry.color, 9)
            if height >= px(32):
                write(painter, track, fitted_name(entry.name, track.width(), 10), size=10)
                track.translate(0, px(16))
            fill(painter, track, look.color("inset"))
            color = look.model_color(entry.color)
            color.setAlphaF(0.2 if entry.stale else 0.55)
            if not self.cover.hides():
                fill(painter, track.adjusted(0, 0, -track.width() * max(1 - share, 0), 0), color)
            figure = "?" if self.cover.hides() else probability(share)
            write(painter, track.adjusted(0, 0, -px(3), 0), figure, RIGHT, size=10, bold=True)
            if self.cover.hides():
                self.mark(area, CLICK_TO_REVEAL, Hidden())
            else:
                self.mark(area, f"{entry.name}\n{share:.6g} for {self._subject}", entry.id)


class SmoothingPanel(Panel):
    delay = 70

    def build(self) -> None:
        self.chart = BarChart("Smoothed against counted probabilities", "")
        self.chart.clicked.connect(self._clicked)
        self.unseen = UnseenShares()
        self.unseen.clicked.connect(self._open_mass)
        both = row(spacing=8)
        both.addWidget(self.chart, 62)
        both.addWidget(self.unseen, 38)
        self.body.addLayout(both)

    def refresh(self) -> None:
        what = "Each model's probabilities beside the raw counts"
        if self.needs_models(what):
            return
        counted = [
            entry
            for entry in self.steady
            if entry.dataset and entry.model.vocabulary == entry.dataset.vocabulary
        ]
        selected = self.workspace.selected
        leaders = [entry for entry in counted if selected and entry.id == selected.id]
        leader = next(iter(leaders or counted), None)
        if leader is None:
            self.hint(f"{what} will appear for models trained here.", "Add a model", "add_model")
            return
        # While a text is being edited, some models are still on the dataset before it.
        entries = tuple(entry for entry in counted if entry.dataset is leader.dataset)
        self.ask_about_rows(compare, entries, self.selection.focus, then=self._show)
        others = len(self.steady) - len(entries)
        self.set_subtitle(f"{others} on another text or vocabulary left out" if others else "")

    def _clicked(self, target: tuple[int | None, str]) -> None:
        self.selection.select_word(target[1], model_id=target[0])

    def _open_mass(self, model_id: int) -> None:
        self.selection.set(model_id=model_id, layout="Smoothing")
        self.command.emit("show_mass")

    def _show(self, compared: Compared) -> None:
        entries, found = compared
        vocabulary = entries[0].model.vocabulary
        context = self.notation.ngram(vocabulary, found.context)
        where = f"after “{context}”" if context else "in all"
        rows, cells = [], []
        for outcome in (*found.listed, found.unseen):
            word = outcome.word
            name = "all unseen" if word is None else self.notation.symbol(vocabulary, word)
            if word is not None:
                rows.append(_row(entries, found, outcome, name, vocabulary.symbol(word), where))
            figures = (outcome.count / found.total, *outcome.p)
            cells.append(
                [
                    Cell(name),
                    Cell(f"{outcome.count:,}", outcome.count),
                    *(Cell(probability(p, 3), p) for p in figures),
                ]
            )
        titles = (f"count {where}", "relative frequency", *(entry.name for entry in entries))
        columns = [Column("word"), *(Column(title, numeric=True) for title in titles)]
        self.plotted = Table(columns, cells, self.title)
        self.chart.axis_title = f"p {where} (frame: counted)"
        self.chart.show_rows(rows)
        self.unseen.show_shares(entries, found.unseen, where)


def _row(
    entries: Sequence[ModelEntry],
    found: AgainstCounts,
    outcome: WordShare,
    name: str,
    symbol: str,
    where: str,
) -> BarRow:
    bars = [
        Bar(p, e.color, f"{e.name}\n{name}: {p:.6g}", (e.id, symbol), probability(p), e.stale)
        for e, p in zip(entries, outcome.p, strict=True)
    ]
    share, chosen = outcome.count / found.total, outcome.word == found.selected
    tip = f"{name}: {outcome.count:,} of {found.total:,} times {where}, or {share:.4g}"
    return BarRow(name, bars, chosen, Bar(share, None, tip, (None, symbol)), optional=not chosen)
