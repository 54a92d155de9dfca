"""Each model's order of a few candidate sentences, and how often it picks the real one."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from functools import lru_cache, partial

from PySide6.QtWidgets import QPlainTextEdit

from lmstudio.analysis.evaluation.fairness import ENDS_LEFT_OUT, why_not_perplexity
from lmstudio.analysis.evaluation.measurement import Accuracy, Measurement, counts_ends, measure
from lmstudio.analysis.evaluation.passage import affordable_to_all
from lmstudio.analysis.notes import on_new_words
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.analysis.tasks.rank import Disorder, OrderTest, Ranking, disordered, rank
from lmstudio.errors import InputError
from lmstudio.gui import comparing, terms, theme
from lmstudio.gui.comparing import estimate_cell, percent
from lmstudio.gui.panel import Panel
from lmstudio.gui.text_choice import TextChoice
from lmstudio.gui.widgets.basics import Label, button, scrolling
from lmstudio.gui.widgets.canvas import text_width
from lmstudio.gui.widgets.matrix import Box, Heading, Matrix
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.progress import Progress
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.other_texts import TextToMeasure

MOST_CANDIDATES, LONGEST = 50, 2000
_LONGEST_NOTE = 240
_VIEWS = {
    "candidates": "these candidates",
    "shuffle": "sentences among shuffles",
    "swap": "sentences among swaps",
}
_TESTS: dict[str, Disorder] = {"shuffle": "shuffle", "swap": "swap"}
_RIVALS = {"shuffle": "shuffled copies", "swap": "copies with two neighbouring words swapped"}

#: The candidates, each model's ranking, and the notes on words that models do not know.
Ranked = tuple[list[str], list[Ranking], list[str]]
Sat = tuple[float, list[tuple[Accuracy, Measurement]]]


def _rank(
    entries: Sequence[ModelEntry], typed: str, sentence: str, label: str | None, progress: Progress
) -> Ranked:
    """With nothing typed, the candidates are the sentence and a few swaps of it."""
    lines = [line for line in typed.splitlines() if line.strip()]
    if len(lines) > MOST_CANDIDATES or max(map(len, lines or [sentence])) > LONGEST:
        raise InputError(f"Give up to {MOST_CANDIDATES} lines of up to {LONGEST:,} characters.")
    lines = lines or [sentence, *disordered(sentence, 3, "swap")]
    candidates = list(dict.fromkeys(line.strip() for line in lines))
    rankings = [rank(entry.model, candidates, label, progress) for entry in entries]
    return candidates, rankings, _notes_on_new_words(entries, candidates)


def _notes_on_new_words(entries: Sequence[ModelEntry], candidates: list[str]) -> list[str]:
    """A note that holds for only some of the models names them."""
    names: dict[str, list[str]] = {}
    for entry in entries:
        for note in on_new_words(entry.model, *candidates):
            names.setdefault(note, []).append(entry.name)
    return [
        note if len(some) == len(entries) else f"{', '.join(some)}: {note}"
        for note, some in names.items()
    ]


@lru_cache(maxsize=2)
def _order_test(source: TextToMeasure, how: Disorder) -> OrderTest:
    return OrderTest.of(source.passage(), how)


def _sit(
    entries: Sequence[ModelEntry], source: TextToMeasure, how: Disorder, progress: Progress
) -> Sat:
    test, results = _order_test(source, how), []
    models = [entry.model for entry in entries]
    ends, passage = counts_ends(models), affordable_to_all(models, source.passage())
    for i, model in enumerate(models):
        stage = progress.part(i / len(models), (i + 1) / len(models))
        accuracy = test.accuracy(model, stage.part(0, 0.6))
        results.append((accuracy, measure(model, passage, stage.part(0.6, 1), ends=ends)))
    return test.chance, results


def _excerpt(text: str, first: str) -> str:
    """A long candidate is shown from just before it departs from the first."""
    pairs = enumerate(zip(text + "\n", first + "\n", strict=False))
    shared = next((place for place, (own, other) in pairs if own != other), 0)
    px = theme.current().px
    if text_width(text[:shared]) < px(160) or text_width(text) < px(300):
        return text
    start = next(i for i in range(shared, -1, -1) if text_width(text[i:shared]) > px(100))
    return "… " + text[start:shared].split(" ", 1)[-1] + text[shared:]


class RankPanel(Panel):
    def build(self) -> None:
        self.view = self.choice("view", _VIEWS, "rank")
        self.shuffle = button("Shuffle the sentence", partial(self._disorder, "shuffle"), "link")
        self.swap = button("Swap two of its words", partial(self._disorder, "swap"), "link")
        self.controls.addWidget(self.shuffle)
        self.controls.addWidget(self.swap)
        self.edit = button("Edit", self.invalidate, "link")
        self.edit.setCheckable(True)
        self.controls.addWidget(self.edit)
        self.text = TextChoice(self)
        self.candidates = QPlainTextEdit(tabChangesFocus=True)
        self.candidates.setPlaceholderText(
            "Type alternatives, one on each line, such as a speech recogniser's guesses.\n"
            "Until then, the sentence above stands among a few swaps of its words."
        )
        self.option("candidates", self.candidates)
        comparing.put_above_body(self, self.candidates)
        self.matrix = Matrix("Each model's order of the candidates", 46, 130)
        self.matrix.clicked.connect(self._open)
        self._area, self.table = scrolling(self.matrix), TableView("Ranking accuracy")
        self.table.chosen.connect(lambda model_id: self.selection.set(model_id=model_id))
        self.note = Label(role="muted", wrap=True)
        self.unknown = Label(role="warning", wrap=True)
        self.unknown.hide()
        self.body.addWidget(self.unknown)
        for widget in (self._area, self.table):
            self.body.addWidget(widget, 1)
        self.body.addWidget(self.note)
        self._draws = 0

    def refresh(self) -> None:
        how, source = _TESTS.get(self.view.currentData()), self.text.source()
        for widget in (self.shuffle, self.swap, self._area):
            widget.setVisible(not how)
        # In a hall the box would say again what the rows say, and take their room.
        in_hall = theme.current().presenting
        self.edit.setVisible(in_hall and not how)
        self.candidates.setVisible(not how and (self.edit.isChecked() or not in_hall))
        self.table.setVisible(bool(how))
        self.unknown.setVisible(not how and bool(self.unknown.text()))
        self.text.set_visible(bool(how))
        self.candidates.setFixedHeight(theme.current().px(74))
        focus, typed = self.selection.focus, self.candidates.toPlainText().strip()
        total = (focus.sentence, self.selection.model_id) if self.selection.total else None
        self.matrix.select(total)
        for each in (self.shuffle, self.swap):
            each.setEnabled(0 < len(focus.sentence.strip()) <= LONGEST)
        what = "Each model's order of the candidates"
        if comparing.needs_steady_models(self, what) if how else self.needs_models(what):
            return
        entries = comparing.steady(self.workspace) if how else self.workspace.shown
        if how and source:
            then = partial(self._show_accuracy, entries, how)
            self.ask(_sit, entries, source, how, then=then, lane="slow", interrupt=True)
        elif how:
            self.hint("The accuracy needs a text to measure on.", "Open a text", "open_text")
        elif typed or focus.sentence.strip():
            arguments = typed, "" if typed else focus.sentence, focus.label
            self.ask(_rank, entries, *arguments, then=partial(self._show_ranks, entries))
        else:
            self.hint(f"{what} will appear here.", "Draw a sentence", "draw")

    def _disorder(self, how: Disorder) -> None:
        self._draws += 1
        sentence = self.selection.focus.sentence.strip()
        lines = [sentence, *disordered(sentence, 3, how, self._draws)]
        self.candidates.setPlainText("\n".join(lines))

    def _open(self, target: tuple[str, int]) -> None:
        if not self.candidates.toPlainText().strip():
            # They were made from the selected sentence, which is about to change.
            self.candidates.setPlainText("\n".join(row.text for row in self.matrix.rows))
        self.selection.select_sentence(target[0])
        self.selection.select_total(target[1])

    def _show_ranks(self, entries: Sequence[ModelEntry], ranked: Ranked) -> None:
        candidates, rankings, notes = ranked
        self.unknown.say(textwrap.shorten(" ".join(notes), _LONGEST_NOTE, placeholder=" …"))
        columns = [
            self._boxes(entry, candidates, ranking)
            for entry, ranking in zip(entries, rankings, strict=True)
        ]
        self.matrix.show_boxes(
            "candidate",
            [Heading(text, excerpt=_excerpt(text, candidates[0])) for text in candidates],
            [Heading(entry.name, entry.color) for entry in entries],
            list(zip(*columns, strict=True)),
        )
        self.set_subtitle("#1 is the model's choice")
        uneven = any(len(set(ranking.lengths.tolist())) > 1 for ranking in rankings)
        note = "Each box has the candidate's rank, and its share of their total probability."
        if uneven:
            note += " Every token costs something, which favours the shorter ones."
        self.note.setText(note)

    def _boxes(self, entry: ModelEntry, candidates: list[str], ranking: Ranking) -> list[Box]:
        boxes = []
        figures = ranking.ranks.tolist(), ranking.shares.tolist(), ranking.log_probs.tolist()
        for text, unknown, place, share, log_prob in zip(
            candidates, ranking.unknown, *figures, strict=True
        ):
            about, target = f"{entry.name}\n{text}", (text, entry.id)
            if unknown:
                about += f"\nTokens that it does not know: {unknown}"
            if log_prob == -math.inf:
                boxes.append(Box("zero", tip=f"{about}\nProbability 0", target=target, value=0))
                continue
            tip = (
                f"{about}\nShare {share:.6g}. Surprise {self.notation.surprise(log_prob)}, with "
                "the spelling of any unknown words."
            )
            figure = f"{percent(share)} · {unknown} <unk>" if unknown else percent(share)
            boxes.append(Box(f"#{place}", figure, share, tip, target, place == 1, share))
        return boxes

    def _show_accuracy(self, entries: Sequence[ModelEntry], how: Disorder, sat: Sat) -> None:
        chance, results = sat
        columns = [
            Column("model"),
            Column("accuracy", "How often the real sentence comes first. Ties share.", True),
            Column("perplexity", terms.PERPLEXITY, True),
            Column("bits per char.", comparing.BITS_PER_CHARACTER, True),
        ]
        rows = [
            [
                Cell(comparing.ranked_name(entry), color=entry.color, target=entry.id),
                estimate_cell(accuracy.share, 100, "%"),
                estimate_cell(measured.perplexity),
                estimate_cell(measured.bits_per_char),
            ]
            for entry, (accuracy, measured) in zip(entries, results, strict=True)
        ]
        self.table.show_table(Table(columns, rows, "Ranking accuracy"))
        self.set_subtitle("± 95% interval")
        models = [entry.model for entry in entries]
        unfair = why_not_perplexity(models)
        notes = [
            f"{results[0][0].tried:,} sentences, each among up to four {_RIVALS[how]}. "
            f"Guessing gets {percent(chance)}.",
            unfair and f"{unfair} Compare accuracy or bits per character instead.",
            "" if counts_ends(models) else ENDS_LEFT_OUT,
            comparing.not_yet_steady(self.workspace),
        ]
        self.note.setText(" ".join(filter(None, notes)))
