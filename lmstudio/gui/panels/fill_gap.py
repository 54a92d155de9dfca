"""Each model's best words for a blank, given both sides."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QLineEdit, QSpinBox

from lmstudio.analysis.focus import Focus, token_at
from lmstudio.analysis.notation import probability, visible
from lmstudio.analysis.tasks.gaps import Filler, Filling, fill_gap, sides_of, with_blank
from lmstudio.errors import InputError
from lmstudio.gui import comparing
from lmstudio.gui.comparing import percent
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, scrolling
from lmstudio.gui.widgets.matrix import Box, Heading, Matrix
from lmstudio.progress import Progress
from lmstudio.text.tokenizers import WordTokenizer
from lmstudio.workspace.entries import ModelEntry


def _fill(
    entries: Sequence[ModelEntry], text: str, count: int, label: str | None, progress: Progress
) -> list[Filling]:
    share = 1 / len(entries)
    return [
        fill_gap(entry.model, text, count, label, progress.part(i * share, (i + 1) * share))
        for i, entry in enumerate(entries)
    ]


def _blanked(focus: Focus) -> str:
    """The selected sentence, with a gap for its selected word."""
    sentence = focus.sentence
    spans = WordTokenizer().spans(sentence)
    return with_blank(sentence, *spans[token_at(spans, focus.position)]) if spans else ""


class FillGapPanel(Panel):
    def build(self) -> None:
        self.text = QLineEdit(clearButtonEnabled=True)
        self.text.setAccessibleName("A sentence with a gap")
        self.option("text", self.text).setProperty("placeholderIsValue", True)
        comparing.put_above_body(self, self.text)
        self.controls.addWidget(Label("Select a word, or type a sentence with ___ in it.", "muted"))
        self.count = self.option("count", QSpinBox(minimum=1, maximum=30, value=5), "show")
        self.matrix = Matrix("The best words for the gap", 100)
        self.matrix.clicked.connect(self._open)
        self.note = Label(role="muted", wrap=True)
        self.body.addWidget(scrolling(self.matrix), 1)
        self.body.addWidget(self.note)

    def refresh(self) -> None:
        focus = self.selection.focus
        self.text.setPlaceholderText(_blanked(focus))
        selected = focus.sentence, focus.position, self.selection.model_id
        self.matrix.select(selected)
        if self.needs_models("The best words for a gap"):
            return
        if not (text := self.text.text().strip() or self.text.placeholderText()):
            self.hint("The best words for a gap will appear here.", "Draw a sentence", "draw")
            return
        try:
            sides_of(text)
        except InputError as error:
            self.hint(str(error))
            return
        entries = self.workspace.shown
        arguments = entries, text, self.count.value(), focus.label
        self.ask(_fill, *arguments, then=partial(self._show, entries))

    def _open(self, target: tuple[str, int, int]) -> None:
        self.selection.select_sentence(*target)

    def _show(self, entries: Sequence[ModelEntry], fillings: list[Filling]) -> None:
        none = Box("zero", "for all", tip="Whatever fills the gap, this model gives probability 0.")
        self.matrix.show_boxes(
            "model",
            [Heading(entry.name, entry.color) for entry in entries],
            [Heading(f"#{n + 1}") for n in range(max(1, *(len(f.fillers) for f in fillings)))],
            [
                [_box(entry, filler, filling) for filler in filling.fillers] or [none]
                for entry, filling in zip(entries, fillings, strict=True)
            ],
        )
        self.set_subtitle("given both sides")
        self.note.setText(
            "A word's share is the probability of the sentence with it, over that with any word."
            + (" Slower models try a shortlist." if any(not f.exhaustive for f in fillings) else "")
        )


def _box(entry: ModelEntry, filler: Filler, filling: Filling) -> Box:
    tip = (
        f"{entry.name}\n{filler.focus.sentence}\n"
        f"Given both sides: {probability(filler.share, 5)}, among {filling.tried:,} tried\n"
        f"Given the left side alone: {probability(filler.forward, 5)}"
    )
    target = filler.focus.sentence, filler.focus.position, entry.id
    share = filler.share
    return Box(visible(filler.word), percent(share), share**0.5, tip, target, value=share)
