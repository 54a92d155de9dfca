"""Every model's figures on one text, in order of merit, and a paired test of any two."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QCheckBox

from lmstudio.analysis.evaluation.bootstrap import FEWEST_SENTENCES
from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.evaluation.leaderboard import Leaderboard, Standing, leaderboard
from lmstudio.analysis.evaluation.measurement import Accuracy, next_word_accuracy
from lmstudio.analysis.evaluation.paired_test import PairedTest, paired_test
from lmstudio.analysis.evaluation.passage import affordable_to_all
from lmstudio.analysis.notation import compact, duration, number
from lmstudio.analysis.table import Cell, Column, Record, Table, table_of
from lmstudio.gui import comparing, terms, theme
from lmstudio.gui.comparing import estimate_cell, percent
from lmstudio.gui.panel import Panel
from lmstudio.gui.text_choice import TextChoice
from lmstudio.gui.widgets.basics import Label, column, frame, row, tooltip
from lmstudio.gui.widgets.canvas import desk_enlargement
from lmstudio.gui.widgets.gap_chart import GapChart
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.models.base import Model
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.jobs import JobProgress
from lmstudio.workspace.other_texts import TextToMeasure

_ACCURACY = (
    "Next-word accuracy: how often the model's likeliest token is the right one. Characters are "
    "easier to guess than words, so compare it only between models with the same tokens."
)
_KNOWN = "Perplexity over the tokens that are in the model's vocabulary. Lower is better."
_MINOR = ("time", "size", "without <unk>", "accuracy", "<unk>")


def _measure(
    contenders: Sequence[Contender],
    quick: int,
    source: TextToMeasure,
    exact: bool,
    progress: JobProgress,
) -> Leaderboard:
    """The first `quick` models are shown while the networks are still being scored."""
    passage = source.passage()
    if not exact:
        passage = affordable_to_all([one.model for one in contenders], passage, progress.part(0, 0))
    if 0 < quick < len(contenders):
        progress.post(leaderboard(contenders[:quick], passage, progress.part(0, 0), exact=exact))
    return leaderboard(contenders, passage, progress, exact=exact)


def _guess(
    models: Sequence[Model], source: TextToMeasure, progress: JobProgress
) -> dict[tuple[Model, TextToMeasure], Accuracy]:
    found = {}
    for model in models if len(source.passage()) else ():
        found[model, source] = next_word_accuracy(model, source.passage(), progress)
        progress.post(dict(found))
    return found


class LeaderboardPanel(Panel):
    def build(self) -> None:
        self.text, self.reveal = TextChoice(self), self.reveal_button()
        self.whole = QCheckBox("Whole text")
        self.whole.setToolTip(tooltip("Exact figures, which may take longer than training did."))
        self.whole.toggled.connect(self.invalidate)
        self.controls.addWidget(self.whole)
        self.whole.hide()
        self.table = TableView("Leaderboard", stretch=1, minor=_MINOR)
        self.table.horizontalHeader().setMinimumSectionSize(10)
        self.table.chosen.connect(lambda model_id: self.selection.set(model_id=model_id))
        self.reason, self.warning = Label(role="muted", wrap=True), Label(role="warning", wrap=True)
        self.pair, self.chart = comparing.Pair(self), GapChart()
        self.verdict, self.grounds = Label(role="strong", wrap=True), Label(role="muted", wrap=True)
        choosers = row(self.pair.first, self.pair.against, self.pair.second, None)
        words = column(choosers, self.verdict, self.grounds, None, spacing=3)
        self.paired = frame("inset")
        self._sides = row(words, self.chart, spacing=12, stretch=0)
        self.paired.setLayout(self._sides)
        self._sides.setContentsMargins(8, 6, 8, 4)
        self.body.setSpacing(4)
        for widget, share in {
            self.reason: 0,
            self.table: 3,
            self.warning: 0,
            self.paired: 1,
        }.items():
            self.body.addWidget(widget, share)
        self.paired.hide()
        self.board: Leaderboard | None = None
        self._measured: tuple[Sequence[ModelEntry], TextToMeasure] = ((), TextToMeasure(""))
        self._accuracies: dict[tuple[Model, TextToMeasure], Accuracy] = {}

    def resizeEvent(self, event: QResizeEvent) -> None:
        """In a large window, the comparison of two models takes more of the room."""
        super().resizeEvent(event)
        times = self.chart.enlargement = desk_enlargement(self)
        self.body.setStretchFactor(self.paired, 2 if times > 1 else 1)
        self._sides.setStretchFactor(self.chart, 1 if times > 1 else 0)
        rule = f"font-size: {theme.current().px(12 * times)}px" if times > 1 else ""
        for label in (self.verdict, self.grounds):
            if label.styleSheet() != rule:
                label.setStyleSheet(rule)

    def refresh(self) -> None:
        source = self.text.source()
        if comparing.needs_steady_models(self, "A fair ranking of the models"):
            return
        if source is None:
            self.hint("The ranking needs a text to measure on.", "Open a text", "open_text")
            return
        entries = comparing.steady(self.workspace)
        contenders, models = comparing.contenders(entries), tuple(e.model for e in entries)
        quick = next((i for i, e in enumerate(entries) if e.trains_in_steps), 0)
        take = partial(self._take, entries, source)
        self.ask(
            _measure,
            contenders,
            quick,
            source,
            self.whole.isChecked(),
            then=take,
            lane="slow",
            partial_results=True,
            # Scoring a huge text must end when the box is cleared.
            interrupt=self.whole.isVisibleTo(self),
        )
        self.ask(
            _guess,
            models,
            source,
            then=self._take_accuracies,
            lane="slow",
            name="accuracy",
            partial_results=True,
            interrupt=True,
            dims=False,
        )
        if self._measured[1] == source and tuple(e.model for e in self._measured[0]) == models:
            self._measured = entries, source
        self._show()

    def _intervals(self) -> Iterator[Record]:
        for standing in self.board.standings if self.board else ():
            measured = standing.measurement
            accuracy = self._accuracies.get((measured.model, self._measured[1]))
            for name, estimate in {
                "cross-entropy, nats": measured.cross_entropy,
                "perplexity": measured.perplexity,
                "perplexity without <unk>": measured.known_perplexity,
                "bits per character": measured.bits_per_char,
                "accuracy": accuracy.share if accuracy else None,
            }.items():
                if estimate and estimate.interval:
                    low, high = estimate.interval
                    yield {
                        "model": standing.name,
                        "measure": name,
                        "value": estimate.value,
                        "low": low,
                        "high": high,
                    }

    def _take(
        self, entries: Sequence[ModelEntry], source: TextToMeasure, board: Leaderboard
    ) -> None:
        count = len(board.standings)
        # A part of the ranking does not replace an earlier, longer one on the same text.
        if count == len(entries) or self._measured[1] != source or count > len(self._measured[0]):
            self.board, self._measured = board, (entries[:count], source)
            self._show()
        if not board.passage.sample:
            # Now that the whole text is scored, the cards need not estimate either.
            for entry in entries[:count]:
                if entry.evaluation and entry.evaluation.estimate:
                    self.workspace.evaluate(entry.id)

    def _take_accuracies(self, accuracies: dict[tuple[Model, TextToMeasure], Accuracy]) -> None:
        self._accuracies = accuracies
        self._show()

    def _show(self) -> None:
        if not (board := self.board):
            return
        ruling, entries = board.ruling, self._measured[0]
        self.appendix = [table_of("95% intervals", self._intervals())]
        hidden = self.cover.hides()
        listed = board.as_given if hidden else board.standings
        self.table.show_table(
            Table(self._columns(), [self._row(board, s) for s in listed], self.title)
        )
        ranked = f"ranked by {ruling.measure}, lower is better" if ruling.measure else "not ranked"
        intervals = " · ± 95% interval" if len(board.passage) >= FEWEST_SENTENCES else ""
        self.set_subtitle(f"{board.passage.extent} · {ranked}{intervals}")
        self.whole.setVisible(board.passage.sample is not None or self.whole.isChecked())
        self.reason.say(ruling.reason)
        notes = [*ruling.warnings, comparing.not_yet_steady(self.workspace)]
        self.warning.say(" ".join(filter(None, notes)))
        self.paired.setVisible(len(entries) > 1 and not hidden)
        if len(entries) > 1:
            standings = {entries[s.index].id: s for s in board.standings}
            pair = self.pair.offer([entries[s.index] for s in board.standings])
            self.ask(
                paired_test,
                tuple(standings[entry.id].contender for entry in pair),
                board.passage,
                then=partial(self._show_test, (pair[0].color, pair[1].color)),
                lane="views",
                name="pair",
            )

    def _columns(self) -> list[Column]:
        unit = self.notation.unit_name
        entropy = f"Cross-entropy: the average surprise, in {unit} per token. Lower is better."
        return [
            Column("#", "The rank. Equal figures share one.", True),
            Column("model"),
            Column(f"cross-entropy, {unit}", entropy, True),
            Column("perplexity", terms.PERPLEXITY, True),
            Column("without <unk>", _KNOWN, True),
            Column("<unk>", "The share of the tokens that are not in the vocabulary.", True),
            Column("bits per char.", comparing.BITS_PER_CHARACTER, True),
            Column("accuracy", _ACCURACY, True),
            Column("size", "How many n-grams or parameters the model holds.", True),
            Column("time", "Training time. The first model pays for the shared counts.", True),
        ]

    def _row(self, board: Leaderboard, standing: Standing) -> list[Cell]:
        entry, measured = self._measured[0][standing.index], standing.measurement
        unit, zeros = measured.model.tokenizer.unit, measured.evaluation.zeros
        remark = f"Per {unit}. {zeros:,} tokens have probability 0." if zeros else f"Per {unit}."
        remark = remark if measured.model.is_distribution else standing.exclusion
        spelled = measured.spelling_nats.sum() / math.log(2) / board.passage.characters.sum()
        spelling = f"Of this, {number(float(spelled))} is for spelling unknown words."
        if measured.literal_unknowns:
            spelling = "Not comparable: the text itself has <unk>, with no spelling to pay for."
        per_token = [
            estimate_cell(measured.cross_entropy, self.notation.from_nats(1.0), remark=remark),
            estimate_cell(measured.perplexity, remark=remark),
            estimate_cell(measured.known_perplexity, remark=remark),
        ]
        bits = estimate_cell(measured.bits_per_char, remark=spelling)
        if board.ruling.reason:
            per_token = [replace(cell, dim=True) for cell in per_token]
        if standing.rank and board.ruling.reason:
            bits = replace(bits, strong=True)
        elif standing.rank:
            per_token[1] = replace(per_token[1], strong=True)
        cells = [
            Cell(str(standing.rank or "–"), standing.rank, standing.exclusion),
            Cell(standing.name, color=entry.color, target=entry.id),
            *per_token,
            Cell(percent(measured.unknown_rate), 100 * measured.unknown_rate),
            replace(bits, dim=True) if measured.literal_unknowns else bits,
            self._accuracy(measured.model),
            Cell(compact(entry.size), entry.size, f"{entry.size:,} {entry.model.size_unit}"),
            Cell(duration(entry.seconds), entry.seconds),
        ]
        return [replace(cell, dim=True) for cell in cells] if entry.stale else cells

    def _accuracy(self, model: Model) -> Cell:
        if not (accuracy := self._accuracies.get((model, self._measured[1]))):
            return Cell("…", tooltip="Being measured.", dim=True)
        remark = f"On {accuracy.tried:,} of the {accuracy.available:,} {model.tokenizer.unit}s."
        return estimate_cell(accuracy.share, 100, "%", remark)

    def _show_test(self, colors: tuple[int, int], test: PairedTest) -> None:
        self.verdict.setText(test.verdict)
        self.grounds.setText(test.grounds)
        self.chart.setVisible(test.resampled is not None)
        if test.resampled is not None:
            self.chart.show_gaps(test.resampled, f"bits per {test.unit}", colors)
