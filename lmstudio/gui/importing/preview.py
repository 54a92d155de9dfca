"""The import dialog's preview: the file as it is, beside the tokens that it gives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGraphicsOpacityEffect, QPushButton, QWidget

from lmstudio.gui.importing.file_view import FileView
from lmstudio.gui.sidebar.dataset_card import size_in_tokens
from lmstudio.gui.widgets.basics import (
    ElidedLabel,
    Label,
    button,
    column,
    discard,
    frame,
    holder,
    row,
    scrolling,
    set_flag,
)
from lmstudio.gui.widgets.flow import FlowLayout
from lmstudio.gui.widgets.token_rows import TokenRow, TokenRows
from lmstudio.text.advice import Advice
from lmstudio.text.corpus import PART_NAMES, PARTS
from lmstudio.text.formats.catalogue import FORMATS
from lmstudio.text.preview import Preview, size_of
from lmstudio.text.reading import ReadingDetails, ReadingSettings
from lmstudio.text.split import HELD_OUT

_LAYOUTS = {
    "prose": "prose, cut at its stops",
    "lines": "a sentence a line",
    "none": "running text",
}
_LABELS_NAMED = 6


class PreviewPane(QWidget):
    #: The changes to the reading's or the dataset's settings that the user chose.
    chosen = Signal(object)

    def __init__(self, retry: Callable[[], object]) -> None:
        super().__init__()
        self._advice: Sequence[Advice] = ()
        #: The buttons of the advice that is shown.
        self.offers: list[QPushButton] = []
        self.figures, self.notes = Label(wrap=True), Label(role="muted", wrap=True)
        self.warning, self.cause = Label(role="warning", wrap=True), Label(wrap=True)
        self._notice, self._buttons = frame("notice"), FlowLayout()
        self._notice.setLayout(notice := column(self.cause, self._buttons))
        notice.setContentsMargins(8, 5, 6, 5)

        self.file, self.file_name = FileView(), ElidedLabel(role="muted")
        self.file.chosen.connect(self.chosen)
        heading = row(Label("FILE", "heading"), self.file_name, stretch=1)
        self._file_side = holder(column(heading, scrolling(self.file), stretch=1))

        self.tokens = TokenRows("Tokens of the first training sentences")
        self.layout_name = ElidedLabel(role="muted")
        heading = row(Label("TOKENS", "heading"), self.layout_name, stretch=1)
        self._token_side = holder(column(heading, scrolling(self.tokens), stretch=1))
        self._dimming = QGraphicsOpacityEffect(self, opacity=0.45)
        self._token_side.setGraphicsEffect(self._dimming)

        self.message = Label(role="hint", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.retry = button("Try again", retry)
        self._empty = holder(column(None, self.message, row(None, self.retry, None), None))

        sides = row(spacing=14)
        for side in (self._file_side, self._token_side, self._empty):
            sides.addWidget(side, 1)
        self.setLayout(
            column(self.figures, self.notes, self.warning, self._notice, sides, stretch=4)
        )
        self._file_side.hide()
        self.hint("")

    def hint(self, text: str, can_retry: bool = False, is_error: bool = False) -> None:
        """Words in place of the tokens."""
        set_flag(self.message, "role", "error" if is_error else "hint")
        self.message.setText(text)
        self.retry.setVisible(can_retry)
        for part in (self.figures, self.notes, self.warning, self._token_side):
            part.hide()
        self._show_advice(None)
        self._empty.show()

    def ask(self, question: Advice) -> None:
        """The file cannot be read until the user has chosen."""
        self.hint("The tokens will show once you have chosen.")
        self._show_advice(question)

    def dim(self) -> None:
        """What is shown is out of date."""
        self._dimming.setEnabled(True)
        if self._token_side.isHidden():
            self.hint("Reading…")

    def show_findings(self, findings: ReadingDetails, settings: ReadingSettings) -> None:
        self._advice, sample = findings.advice, findings.sample
        self.file.show_sample(sample, settings)
        self._file_side.setVisible(sample is not None)
        if sample:
            help = "a column" if sample.grid else "an id or tag" if sample.has_pieces else ""
            about = [sample.name, FORMATS[sample.format].title, help and f"click {help}"]
            self.file_name.setText(" · ".join(filter(None, about)))

    def show_preview(self, preview: Preview) -> None:
        self.layout_name.setText(f"the start of training, read as {_LAYOUTS[preview.layout]}")
        self.figures.say(_figures(preview))
        advice = next(iter(self._advice), preview.advice)
        notes = [note for note in preview.corpus.notes if not advice or note != advice.note]
        self.notes.say(" ".join(filter(None, [_held_out(preview), _labels(preview), *notes])))
        self.warning.say(preview.warning)
        self._show_advice(advice)
        rows, label = [], None
        for sentence in preview.sentences:
            title = sentence.label if sentence.label != label else ""
            rows.append(TokenRow(sentence.tokens, sentence.unknown, title or ""))
            label = sentence.label
        self.tokens.show_rows(rows)
        self._dimming.setEnabled(False)
        self._empty.hide()
        self._token_side.show()

    def _show_advice(self, advice: Advice | None) -> None:
        while self.offers:
            discard(self.offers.pop())
        self._notice.setVisible(advice is not None)
        self.cause.setText(advice.cause if advice else "")
        for offer in advice.offers if advice else ():
            self.offers.append(button(offer.title, partial(self.chosen.emit, offer.changes)))
            self._buttons.addWidget(self.offers[-1])
            self.offers[-1].show()


def _figures(preview: Preview) -> str:
    dataset = preview.dataset
    if dataset is None:
        return f"{size_of(preview.corpus):,} characters. These tokens come from the start alone."
    count = sum(len(dataset.part(part)) for part in PARTS)
    unit = ("document" if dataset.running else "sentence") + ("" if count == 1 else "s")
    split = ", ".join(f"{len(dataset.part(part)):,} {PART_NAMES[part]}" for part in PARTS)
    if count == len(dataset.train):
        split = "all used for training"
    return f"{size_in_tokens(dataset)} · {count:,} {unit}: {split}"


def _held_out(preview: Preview) -> str:
    dataset = preview.dataset
    if dataset is None or dataset.split not in ("documents", "contiguous", "random"):
        return ""
    return f"Held out: {HELD_OUT[dataset.split]}."


def _labels(preview: Preview) -> str:
    named = ", ".join(f"{label} ({count:,})" for label, count in preview.labels[:_LABELS_NAMED])
    if len(preview.labels) > _LABELS_NAMED:
        named += f" and {len(preview.labels) - _LABELS_NAMED:,} more"
    return f"Texts by label: {named}." if named else ""
